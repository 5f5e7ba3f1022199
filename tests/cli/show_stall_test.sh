#!/bin/bash
# SPDX-License-Identifier: MIT
# Programs that really hang, on each MPI: through a daemon, without one, and in a killed run's dump.
. tests/tap.sh
. tests/mpi/lib.sh
. tests/cli/segments_lib.sh

declare -A launchers ids
trap 'jobs_end; daemon_end; mpi_clean' EXIT

jobs_end() {
	[ ${#launchers[@]} = 0 ] || { kill "${launchers[@]}" && wait "${launchers[@]}"; } 2>/dev/null
	launchers=()
}

# The state, then each call with its ranks and whom they wait for, then the culprits.
words='.progress | [.state] + [.calls[] | "\(.ranks):\(.call)>\(.waits_for)"] +
	[.culprits[] | "\(.cause):\(.ranks)"] | join(" ")'
declare -A expected=(
	[cycle]="hung 0:MPI_Recv>1 1-2:MPI_Recv>0 deadlock:0-1"
	[waitall]="hung 0:MPI_Waitall>1-2 1:MPI_Waitall>0,2 2:MPI_Waitall>0-1 deadlock:0-2"
	[barrier]="stalled 0,2:MPI_Barrier>1 outside:1"
)

# diagnose ARGUMENT...
diagnose() {
	vernierctl "$@" --stalled-for 1s --json 2>/dev/null | jq -r "$words"
}

# diagnosis_is HOW
diagnosis_is() {
	[ "$(diagnose job show "${ids[$1]}")" = "${expected[$1]}" ]
}

# jobs_find: set "ids" from the labels of the running jobs. Fails until there is one for each.
jobs_find() {
	local id how
	ids=()
	for id in $(vernierctl job list --json | jq -r '.jobs[] | select(.state == "running").id'); do
		how=$(vernierctl job dump "$id" | vernierctl show - --json | jq -r .labels.how)
		ids[$how]=$id
	done
	[ ${#ids[@]} = ${#launchers[@]} ]
}

# Rank 2 has long been waiting, for a rank that is at work.
busy_is_cleared() {
	job_has "${ids[busy]}" '.progress | .state == "progressing" and .culprits == [] and
		any(.calls[]; .ranks == "2" and .waits_for == "0" and .age_ns >= 1e9 and (.stalled | not))' \
		--stalled-for 1s
}

for mpi in $MPIS; do
	program=$(mpi_program "$mpi" stall)
	daemon_begin "checkpoint_interval = 60s"
	mpi_launcher "$mpi" 3
	for how in "${!expected[@]}" busy; do
		mkdir -p "$work/tmp/$how"
		TMPDIR=$work/tmp/$how VERNIER_LABELS=how=$how LD_PRELOAD=$libvernier \
			"${launcher[@]}" "$program" "$how" </dev/null >/dev/null 2>&1 &
		launchers[$how]=$!
	done
	wait_until 90 jobs_find
	for how in "${!expected[@]}"; do
		wait_until 60 diagnosis_is "$how"
		check_equal "$mpi: the daemon shows a hang by $how" "${expected[$how]}" \
			"$(diagnose job show "${ids[$how]}")"
	done
	check "$mpi: a busy job is not hung" wait_until 60 busy_is_cleared

	daemon_end TERM
	check "$mpi: without a daemon, the jobs are listed" jobs_find
	jobs_find 2>/dev/null
	check_equal "$mpi: and the missing member is found" "${expected[barrier]}" \
		"$(diagnose job show "${ids[barrier]}")"
	check_exit "$mpi: --socket asks that daemon alone" 2 "--spool DIR" \
		vernierctl job list --socket "$VERNIER_SOCKET"
	jobs_end
	wait_until 30 eval '! vernierctl job list'
	check_exit "$mpi: dead segments are no jobs" 2 "--spool DIR" vernierctl job list
	rm -f "$VERNIER_SEGMENTS"/*.segment

	vernierctl run -o "$work/$mpi.vernier" -- "${launcher[@]}" "$program" cycle \
		</dev/null >"$work/summary" 2>&1 &
	launchers[null]=$!
	wait_until 90 jobs_find
	ids[cycle]=${ids[null]}
	wait_until 60 diagnosis_is cycle
	mapfile -t pids < <(vernierctl job show "${ids[cycle]}" --stalled-for 0 --json 2>/dev/null |
		jq '.processes[].pid')
	kill -KILL "${pids[@]}" 2>/dev/null
	wait "${launchers[null]}"
	launchers=()
	check_equal "$mpi: the dump of a killed run has the hang" "${expected[cycle]}" \
		"$(diagnose show "$work/$mpi.vernier")"
	check_match "$mpi: and its summary the calls" "never returned.*1-2 +MPI_Recv" "$(<"$work/summary")"
done
tap_done
