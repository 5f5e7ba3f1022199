#!/bin/bash
# SPDX-License-Identifier: MIT
# A halo recorded on 27 ranks and sampled on 108, beside a real run on 108. Both are measured by
# recording them: a rank's partners are the ranks that it sent to.
MPI_TIMEOUT=600
. tests/replay/lib.sh

# Each prints "VALUE WEIGHT".
partners() {
	mpi_pairs "$1" | awk '{ count[$1]++ } END { for (rank = 0; rank < 108; rank++) print count[rank] + 0, 1 }'
}

sizes() {
	vernierctl export "$1" --format csv --table buckets -o - 2>/dev/null |
		awk -F , '$3 == "send" && $6 ~ /^size/ { print $8, $9 }'
}

# distance METRIC DUMP DUMP: Kolmogorov and Smirnov's, at every value that either has.
distance() {
	{ "$1" "$2" | sed 's/$/ 0/' && "$1" "$3" | sed 's/$/ 1/'; } | sort -n | awk '
		{ value[NR] = $1; weight[NR] = $2; side[NR] = $3; total[$3] += $2 }
		END {
			if (!total[0] || !total[1]) exit 1
			for (i = 1; i <= NR; i++) {
				below[side[i]] += weight[i] / total[side[i]]
				gap = below[0] - below[1]
				if ((i == NR || value[i] != value[i + 1]) && gap * gap > most * most) most = gap
			}
			printf "%.4f\n", most < 0 ? -most : most
		}'
}

halo=$(mpi_program openmpi replay_halo)
check "27 ranks run" mpi_preloaded openmpi 27 "$work/small" "$halo" 10
check "108 ranks run" mpi_preloaded openmpi 108 "$work/real" "$halo" 10
replay_recorded openmpi 108 "$work/small" --pattern halo
check "the replay runs" ledger_went_well
tap_note "messages and bytes, real and sampled:" "$(for dump in "$work/real" "$job/dumps"; do
	mpi_pairs "$dump" | awk '{ m += $3; b += $4 } END { printf "%d %.0f, ", m, b }'
done)"
for metric in partners sizes; do
	found=$(distance "$metric" "$work/real" "$job/dumps")
	check "$metric: the distance, $found, is within 0.05" awk "BEGIN { exit !(${found:-1} <= 0.05) }"
done
tap_done
