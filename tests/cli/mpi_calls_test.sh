#!/bin/bash
# SPDX-License-Identifier: MIT
# Each kind of MPI call is recorded exactly, at both levels, outside patterns and inside them.
. tests/mpi/ledger.sh

# check_program NAME PROGRAM RANKS
check_program() {
	check_ledger "$1" "$mpi" "$3" "$(mpi_program "$mpi" "$2")"
}

check_scenes() {
	LEDGER_PATTERNS=1 check_program "$1, in patterns" "$2" 4
	check_program "$1" "$2" 4
}

is_complete='.complete and .dropped == 0'

for mpi in $MPIS; do
	check_scenes "every send mode, persistent requests, MPI_PROC_NULL and errors" sends
	check "$mpi: an orderly job is complete" job_shows "$is_complete"
	check_scenes "every receive and completion, from any source" receives
	check_scenes "predefined, derived, reused and freed datatypes" datatypes
	check_scenes "peers on any communicator are world ranks" communicators
	check_scenes "one-sided calls" windows
	check_scenes "neighbourhood collectives" neighbours
	check_scenes "every collective in every form" collectives
	check "$mpi: a communicator keeps its name" grep -qE ' 3,0,1 .* solver$' "$job/series"
	check_equal "$mpi: shares are left out of the total" \
		"$(awk '$3 == "collective" { bytes += $8 } END { print bytes }' "$job/expected")" \
		"$(vernierctl show "$job/dumps" --layer mpi --json | jq .bytes)"

	check_scenes "MPI_Pcontrol" pauses
	check "$mpi: a pause is shown" job_shows '(.complete | not) and any(.reasons[]; .kind == "gap")'
	check_program "threads" threads 2
	check_program "messages over 4 GiB" huge 2
	check_program "sessions" sessions 4 &&
		check "$mpi: a job with only a session is complete" job_shows "$is_complete"
	check_program "spawned processes" spawn 2 &&
		check "$mpi: parents and children have a world each" job_shows '
			[.rows[] | select(.src == 0 and .dst == 1 and .world == .dst_world)] |
			(map(.bytes) | sort) == [20, 50] and .[0].world != .[1].world' \
			--by pair --layer mpi --op send
done
tap_done
