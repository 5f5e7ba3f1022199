#!/bin/bash
# SPDX-License-Identifier: MIT
# What libvernier adds to an MPI message, beside Open MPI's own monitoring: instructions by
# callgrind, as the difference between two loop lengths, and wall time. Fails over the budget.
# "mpi.sh LOOP..." measures only those loops of tests/bench/mpi_loop.c.
set -euo pipefail
# shellcheck source=tests/mpi/lib.sh
. tests/mpi/lib.sh

: "${SHORT:=20000}" "${LONG:=120000}" "${TIMED:=2000000}" "${ROUNDS:=5}"
loop=build/bench/mpi_loop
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

# executed MONITOR LOOP MESSAGES: the instructions of the main thread, as the others only wait.
executed() {
	under "$1" valgrind -q --tool=callgrind --separate-threads=yes \
		--callgrind-out-file="$work/callgrind" $loop "$2" "$3" >/dev/null
	sed -n 's/^summary: //p' "$work/callgrind-01"
}

# instructions MONITOR LOOP: for each message.
instructions() {
	local short long
	short=$(executed "$1" "$2" "$SHORT")
	long=$(executed "$1" "$2" "$LONG")
	echo $(((2 * (long - short) + LONG - SHORT) / (2 * (LONG - SHORT))))
}

# nanoseconds MONITOR LOOP: for each message, in the fastest of a few runs.
nanoseconds() {
	for _ in $(seq "$ROUNDS"); do
		under "$1" $loop "$2" "$TIMED"
	done | sort -n | sed -n 1p
}

declare -A added

# measure LOOP MONITOR...: the first monitor is the baseline.
measure() {
	local monitor count time bare_count='' bare_time=''
	for monitor in "${@:2}"; do
		count=$(instructions "$monitor" "$1")
		time=$(nanoseconds "$monitor" "$1")
		: "${bare_count:=$count}" "${bare_time:=$time}"
		added[$1.$monitor]=$((count - bare_count))
		printf '%-9s %-11s %12d %+7d %8.1f %+8.1f\n' "$1" "$monitor" "$count" \
			"${added[$1.$monitor]}" "$time" "$(awk "BEGIN { print $time - $bare_time }")"
	done
}

# budget LEVEL PERCENT
budget() {
	local ours=${added[self.$1]} theirs=${added[self.monitoring]} verdict=within
	((100 * ours <= $2 * theirs)) || verdict=OVER
	echo "$1 adds $((100 * ours / theirs))% of what Open MPI's monitoring adds: $verdict the budget of $2%"
	[ $verdict = within ]
}

printf '%-9s %-11s %12s %7s %8s %8s\n' loop monitor instructions added ns added
(($#)) || set -- self varied pattern
for name; do
	if [ "$name" = pattern ]; then
		measure "$name" bare counts
	else
		measure "$name" bare monitoring counts timing
	fi
done
[ -v 'added[self.counts]' ] || exit 0
status=0
budget counts 50 || status=1
budget timing 125 || status=1
exit $status
