#!/bin/bash
# SPDX-License-Identifier: MIT
# What libvernier adds to an MPI message, beside Open MPI's own monitoring: instructions by
# callgrind, and wall time. Fails over the budget, or if a hot path locks or allocates.
# "mpi.sh LOOP..." measures only those loops of tests/bench/mpi_loop.c.
set -euo pipefail
. tests/mpi/lib.sh
. tests/bench/callgrind.sh

: "${COUNTED:=20000}" "${TIMED:=300000}" "${ROUNDS:=5}" "${PEERS:=26}"
MPI_TIMEOUT=1800
loop=build/bench/mpi_loop
monitors=(bare monitoring counts timing)
export OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=0 OMPI_MCA_ess_singleton_isolated=1
export VERNIER_OUTPUT=$work HWLOC_COMPONENTS=-x86,$HWLOC_COMPONENTS

# under MONITOR COMMAND...
under() {
	local settings=(OMPI_MCA_pml=ob1)
	case $1 in
	monitoring) settings=("OMPI_MCA_pml=ob1,monitoring" OMPI_MCA_pml_monitoring_enable=2) ;;
	counts | timing) settings+=("LD_PRELOAD=$libvernier" "VERNIER_LEVEL=$1") ;;
	esac
	timeout "$MPI_TIMEOUT" env "${settings[@]}" "${@:2}"
}

# count MONITOR LOOP...: in a rank that is alone, and in rank 0 of many.
count() {
	local counter=("${callgrind[@]}" --instr-atstart=no) launcher
	local with_peers=("$loop" count $((COUNTED / 2)) "${@:2}")
	under "$1" "${counter[@]}" --callgrind-out-file="$work/$1" $loop count "$COUNTED" "${@:2}"
	if [[ $# = 1 || $* = *peers* ]]; then
		mpi_launcher openmpi 1
		OMPI_MCA_mpi_yield_when_idle=1 under "$1" "${launcher[@]}" "${counter[@]}" \
			--callgrind-out-file="$work/peers" "${with_peers[@]}" : \
			-n "$PEERS" "${with_peers[@]}" </dev/null
		cat "$work/peers" >>"$work/$1"
	fi
	callgrind_instructions "$work/$1" | sed "s/^/$1 /"
}

# table TITLE: from lines of "MONITOR LOOP COST". Of several costs, the lowest counts.
table() {
	awk -v title="$1" '
	!seen[$2]++ { loops[++count] = $2 }
	!(($1, $2) in cost) || $3 < cost[$1, $2] { cost[$1, $2] = $3 }
	END {
		printf "%-20s %8s %12s %8s %8s\n", title, "BARE", "+MONITORING", "+COUNTS", "+TIMING"
		for (i = 1; i <= count; i++) {
			bare = cost["bare", name = loops[i]]
			printf "%-20s %8.0f %12.0f %8.0f %8.0f\n", name, bare,
				cost["monitoring", name] - bare, cost["counts", name] - bare,
				cost["timing", name] - bare
		}
	}'
}

# budget LEVEL OURS THEIRS PERCENT
budget() {
	local verdict=within
	(($2 > 0 && 100 * $2 <= $4 * $3)) || verdict=OVER
	echo "$1 adds $((100 * $2 / $3))% of what Open MPI's monitoring adds: $verdict the budget of $4%"
	[ $verdict = within ]
}

for monitor in "${monitors[@]}"; do
	count "$monitor" "$@"
done | table INSTRUCTIONS | tee "$work/instructions"

for ((round = 0; round < ROUNDS; round++)); do
	for monitor in "${monitors[@]}"; do
		under "$monitor" $loop time "$TIMED" "$@" | sed "s/^/$monitor /"
	done
done | table NANOSECONDS

status=0
for level in counts timing; do
	echo -n "$level: "
	callgrind_hazards "$work/$level" || status=1
done
if read -r _ _ monitoring counts timing < <(grep '^self ' "$work/instructions"); then
	budget counts "$counts" "$monitoring" 50 || status=1
	budget timing "$timing" "$monitoring" 125 || status=1
fi
exit $status
