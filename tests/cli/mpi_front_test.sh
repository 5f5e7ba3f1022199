#!/bin/bash
# SPDX-License-Identifier: MIT
# The MPI front end from the inside: its idea of each ABI, and its fast wrappers.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/mpi/lib.sh
. tests/mpi/lib.sh

# totals DUMP OP: messages and bytes.
totals() {
	vernierctl show "$1" --by op --op "$2" --json | jq -r '.rows[] | "\(.messages) \(.bytes)"'
}

for mpi in $MPIS; do
	check_equal "$mpi: the ABI is as described" "0 differences" \
		"$(mpi_bare "$mpi" 1 "$(mpi_program "$mpi" abi)")"
	for level in counts timing; do
		dump=$work/$mpi.$level
		expected=$(VERNIER_LEVEL=$level mpi_preloaded "$mpi" 2 "$dump" \
			"$(mpi_program "$mpi" busy)" | sort)
		check_equal "$mpi, $level: the program ran" 4 "$(wc -l <<<"$expected")"
		check_equal "$mpi, $level: busy routes count exactly" "$expected" "$(mpi_pairs "$dump")"
	done
	check_equal "$mpi: and so do their receives" \
		"$(awk '{ messages += $3; bytes += $4 } END { print messages, bytes }' <<<"$expected")" \
		"$(totals "$dump" recv)"
done
tap_done
