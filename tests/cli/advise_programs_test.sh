#!/bin/bash
# SPDX-License-Identifier: MIT
# "advise" on real programs. With ADVISE_ALL=1, at every size and level, on each MPI.
set -uo pipefail
. tests/tap.sh
. tests/mpi/lib.sh

export OMPI_MCA_memory=^patcher OMPI_MCA_osc=^ucx,rdma

# PATTERN FORM ROOT, and each COLLECTIVE:BYTES that it may be. "-" is outside every pattern.
in_every_language="allgather-ring ring - allgather:1024 allreduce:1024
allreduce-doubling recursive-doubling - allreduce:1024
allreduce-ring ring - allreduce:1024
alltoall-linear linear - alltoall:1024 allgather:1024 allreduce:1024
broadcast-linear linear 3 broadcast:1024 scatter:1024
broadcast-tree tree 3 broadcast:1024
gather-linear linear 3 gather:1024 reduce:1024
gather-tree tree 3 gather:1024
reduce-linear linear 3 gather:1024 reduce:1024
reduce-tree tree 3 reduce:1024
scatter-linear linear 3 broadcast:1024 scatter:1024
scatter-tree tree 3 scatter:1024"
in_c="allgather-bruck dissemination - allgather:1024
allgather-linear linear - alltoall:1024 allgather:1024 allreduce:1024
allgather-tree tree 3 allgather:1024
allreduce-paired recursive-doubling - allreduce:1024
allreduce-tree tree - allreduce:1024
broadcast-binary tree 3 broadcast:1024
broadcast-moving tree varies broadcast:1024
- linear 1 gather:64 reduce:64
- recursive-doubling - allreduce:512
- tree 1 broadcast:4096"
at_powers_of_two="allgather-doubling recursive-doubling - allgather:1024
allreduce-halving halving-doubling - allreduce:1024"

# found MPI RANKS COMMAND...: the collectives in a run, as above.
found() {
	local dumps
	dumps=$(mktemp -d "$work/dumps.XXXXXX")
	mpi_preloaded "$1" "$2" "$dumps" "${@:3}" >"$work/log" 2>&1 || echo "failed: $(cat "$work/log")"
	vernierctl advise "$dumps" --json | jq -rn --argjson ranks "$2" 'input |
		(select(.complete | not) | "incomplete"),
		(.notes[] | select(.kind != "no-eager-limit") | .kind),
		(.findings[] | select(.kind == "hand-built-collective") | .pattern as $pattern | .evidence |
			(select(.ranks != $ranks) | "among \(.ranks) ranks"),
			"\($pattern // "-") \(.form) \(.root // if .root_varies then "varies" else "-" end) " +
			(.collectives | map("\(.name):\(.bytes)") | join(" ")))' 2>&1 | sort
}

# check_found NAME EXPECTED MPI RANKS COMMAND...
check_found() {
	local difference
	difference=$(diff <(sort <<<"$2" | grep .) <(found "${@:3}"))
	check_equal "$1 ($3, $4 ranks, ${VERNIER_LEVEL:-counts})" "" "$difference"
}

# check_c NAME MPI RANKS PROGRAM
check_c() {
	local expected=$in_every_language$'\n'$in_c
	(($3 & ($3 - 1))) || expected+=$'\n'$at_powers_of_two
	check_found "$1" "$expected" "${@:2}"
}

check_sends() {
	check_c "collectives from sends" "$1" "$2" "$(mpi_program "$1" by_hand)"
}

check_puts() {
	check_c "collectives from OpenSHMEM's puts" openmpi "$1" build/shmem/by_hand
}

check_coarrays() {
	check_found "collectives from coarrays" "$in_every_language" "$1" "$2" \
		"$(mpi_program "$1" by_hand_coarrays)"
}

check_none() {
	check_found "none in halos or random traffic" "" "$1" "$2" "$(mpi_program "$1" no_collective)"
}

check_melt() {
	check_found "none in LAMMPS melt" "" openmpi "$1" \
		lmp -in /usr/share/lammps/examples/melt/in.melt -log none -screen none
}

if [ -n "${ADVISE_ALL:-}" ]; then
	for level in counts timing; do
		export VERNIER_LEVEL=$level
		for ranks in 7 8 16; do
			check_puts "$ranks"
			for mpi in $MPIS; do
				check_sends "$mpi" "$ranks"
				check_coarrays "$mpi" "$ranks"
			done
		done
		for mpi in $MPIS; do
			check_none "$mpi" 27
		done
	done
	export VERNIER_LEVEL=counts
	check_sends openmpi 27
	for ranks in 4 8 16; do
		check_melt "$ranks"
	done
else
	for ranks in 7 8 16; do
		check_sends openmpi "$ranks"
	done
	VERNIER_LEVEL=timing check_sends mpich 8
	check_sends openmpi 9
	check_puts 7
	check_puts 8
	check_coarrays openmpi 7
	check_coarrays openmpi 8
	check_none openmpi 27
	check_melt 4
fi
tap_done
