#!/bin/bash
# SPDX-License-Identifier: MIT
# growth.sh [SECONDS...]: the size of a dump of steady traffic after SECONDS (3 and 20), and after
# ten times as long. The traffic is sleepy, so all jobs run at once. Fails past 1.25 times.
set -uo pipefail
. tests/mpi/lib.sh

pause_us=20000 status=0
[ $# -gt 0 ] || set -- 3 20

for seconds; do
	for level in counts timing; do
		for length in "$seconds" $((10 * seconds)); do
			VERNIER_LEVEL=$level MPI_TIMEOUT=$((5 * length + 60)) TMPDIR=$(mktemp -d) \
				mpi_preloaded openmpi 2 "$work/$seconds-$level-$length" \
				"$(mpi_program openmpi ring)" $((length * 1000000 / pause_us)) "$pause_us" &
		done
	done
done
wait

# dump_bytes SECONDS LEVEL LENGTH: of a rank's dump, on average.
dump_bytes() {
	vernierctl show "$work/$1-$2-$3" --json | jq -en 'input.complete' >/dev/null &&
		echo $(($(cat "$work/$1-$2-$3"/* | wc -c) / 2))
}

for seconds; do
	for level in counts timing; do
		short=$(dump_bytes "$seconds" "$level" "$seconds") &&
			long=$(dump_bytes "$seconds" "$level" $((10 * seconds))) || exit 2
		echo "$level: $short bytes a rank after $seconds s, $long after $((10 * seconds)) s:" \
			"$(awk "BEGIN { printf \"%.2f\", $long / $short }") times"
		[ $((4 * long)) -le $((5 * short)) ] || status=1
	done
done
exit "$status"
