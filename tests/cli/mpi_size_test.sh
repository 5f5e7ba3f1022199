#!/bin/bash
# SPDX-License-Identifier: MIT
# The library's memory and its dumps stay small.
. tests/mpi/ledger.sh

# Of 27 ranks, a third each run bare, at "counts" and at "timing".
# shellcheck disable=SC2016
choose_level='case $((${OMPI_COMM_WORLD_RANK:-$PMI_RANK} % 3)) in
	0) LD_PRELOAD=${LD_PRELOAD/"$1"} ;;
	1) export VERNIER_LEVEL=counts ;;
	2) export VERNIER_LEVEL=timing ;;
esac; exec "$0"'

# footprint THIRD COLUMN: the median, as MPI's own memory differs a little from rank to rank.
footprint() {
	awk "\$1 % 3 == $1 { print \$$2 }" "$job"/ledger/* | sort -n | sed -n 5p
}

check_footprint() {
	local private segment
	private=$(($(footprint "$2" 2) - $(footprint 0 2)))
	segment=$(footprint "$2" 3)
	tap_note "$mpi, $1: segment $segment, private $private, shared code $(footprint "$2" 4) bytes"
	check "$mpi, $1: a rank with 26 peers needs under 1 MiB" \
		test "$segment" -gt 0 -a $((segment + private)) -lt $((1 << 20))
}

# dump_bytes ROUNDS
dump_bytes() {
	ledger_job "$mpi" 2 "$(mpi_program "$mpi" ring)" "$1"
	[ "$(mpi_pairs "$job/dumps" | head -n 1)" = "0 1 $1 $((8 * $1))" ] && cat "$job"/dumps/* | wc -c
}

for mpi in $MPIS; do
	ledger_job "$mpi" 27 bash -c "$choose_level" "$(mpi_program "$mpi" footprint)" "$libvernier"
	check "$mpi: 27 ranks run" ledger_went_well
	check_equal "$mpi: 18 of them have 26 peers each" "468 18 131071" \
		"$(mpi_pairs "$job/dumps" | awk '$1 % 3 { print $3, $4 }' | uniq -c | xargs)"
	check_footprint counts 1
	check_footprint timing 2

	# At "timing" a dump also grows with the spread of durations, which depends on the machine's
	# load. tests/bench/growth.sh measures both levels.
	short=$(dump_bytes 2000) long=$(dump_bytes 20000)
	tap_note "$mpi: dumps of $short and $long bytes"
	check "$mpi: ten times the messages give at most 1.25 times the dump" \
		test "$long" -le $((short * 5 / 4))
done
tap_done
