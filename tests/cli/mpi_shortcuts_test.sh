#!/bin/bash
# SPDX-License-Identifier: MIT
# The library's fast ways record what its general one does. A filter sends every message by the
# general one, also a filter that leaves nothing out.
set -uo pipefail
. tests/tap.sh
. tests/mpi/lib.sh

declare -A settings=(
	[counts]=$'[library]\nsample_instances = 2\nsample_steps = 5'
	[timing]=$'[histograms]\nlevel = timing\n[pattern b]\nlevel = counts\n[pattern c]\ndimensions = op'
	[mixed]=$'[histograms]\nsize_scale = 1\n[pattern a]\nlevel = timing\nsize_edges = 8, 100\n[pattern c]\nrecord = off'
)

# All but the times themselves: of those, how many there are.
timeless='def counted: if .metric | test("duration|gap") then
		.buckets |= (map(.count // .messages) | add) else . end;
	.dropped, (.histograms[] | counted), (.patterns[] | .histograms[] |= counted |
	del(.sample[]? | .duration_ns, .steps[].offset_ns, .steps[].duration_ns))'

# recorded NAME SETTINGS
recorded() {
	local dumps=$work/$mpi-$1
	echo "$2" >"$work/settings"
	VERNIER_CONFIG=$work/settings mpi_preloaded "$mpi" 3 "$dumps" "$(mpi_program "$mpi" medley)" &&
		dump_series "$dumps" | sort &&
		vernierctl show "$dumps" --json | jq -c "$timeless" &&
		vernierctl show "$dumps" --pattern a --json | jq -c "$timeless"
}

agree() {
	recorded "$1-fast" "${settings[$1]}" >"$work/fast" &&
		recorded "$1-general" "${settings[$1]}"$'\n[filter]\nmax_size = 1G' >"$work/general" &&
		diff "$work/general" "$work/fast" | cut -c 1-400 | head -n 20 &&
		grep '"a/b".*"rank_distance"' "$work/fast" | grep '"block"' | grep '"steps"' >/dev/null
}

for mpi in $MPIS; do
	for name in counts timing mixed; do
		check "$mpi, $name: series, histograms and samples are the same either way" agree $name
	done
done
tap_done
