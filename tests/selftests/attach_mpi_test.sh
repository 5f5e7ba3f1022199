#!/bin/bash
# SPDX-License-Identifier: MIT
# "vernierctl attach" on MPI jobs that use no verbs: hung ones, C and Fortran, both libraries.
# shellcheck disable=SC2317
. tests/tap.sh
. tests/mpi/lib.sh
. tests/selftests/lib.sh
trap 'lab_cleanup; mpi_clean' EXIT

DEFINITIONS=/sys/kernel/tracing/uprobe_events
# Under emulation, every plug-in that is not loaded saves a good part of a second.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_ess_singleton_isolated=1
export OMPI_MCA_coll=basic,libnbc,self OMPI_MCA_plm=isolated OMPI_MCA_osc=sm OMPI_MCA_op=^avx
export OMPI_MCA_rmaps=round_robin OMPI_MCA_routed=direct OMPI_MCA_ras=^slurm,gridengine,simulator
export PMIX_MCA_gds=hash PMIX_MCA_psec=native HWLOC_PLUGINS_PATH=$work UCX_MODULE_DIR=$work
# The guest's CPUs take turns, so a rank that spins on an idle one would halve everyone's speed.
taskset -p 1 $$ >/dev/null

daemon_configure() {
	printf '%s\n' "[daemon]" "host = host0" "devices = none" "socket = $LAB/host0.socket" \
		"spool = $SPOOL" "[sources]" "module = off" "bpf = off" "processes = off" \
		"counters = off" "ring_size = 4KiB" >"$LAB/host0.conf"
}

# rows JOB KEYS OPTION...: those KEYS of each row that "show" gives, sorted. jq is slow to start.
rows() {
	local json key row line
	json=$(ctl 0 job dump "$1" -o - | vernierctl show - --layer mpi --json "${@:3}")
	json=${json//[[:space:]\"]/}
	json=${json#*rows:[}
	while [[ $json =~ ^,?\{([^}]*)\} ]]; do
		row=,${BASH_REMATCH[1]} json=${json#*\}} line=
		for key in $2; do
			[[ $row =~ ,$key:([^,]*) ]] && line+=${line:+:}${BASH_REMATCH[1]}
		done
		echo "$line"
	done | sort | xargs
}

pairs() {
	rows "$1" "src dst messages bytes" --by pair --op send
}

# shows JOB REGEX: "job show" has a match, in lines joined by "|" and with single spaces.
shows() {
	local text
	text=$(ctl 0 job show "$1" --stalled-for 1s | tr -s ' \n' ' |')
	echo "$text"
	[[ $text =~ $2 ]]
}

# check_shows NAME JOB REGEX: it comes to that.
check_shows() {
	if wait_until 60 shows "${@:2}"; then tap_pass "$1"; else tap_fail "$1" "$(shows "${@:2}")"; fi
}

# test_hung MPI JOB CPUS: tests/mpi/attached.c. Its blocked rank is on CPUS during the attach.
test_hung() {
	local mpi=$1 job=$2 pids=() launcher rank pid fd
	mkdir "$LAB/$job"
	mkfifo "$LAB/$job/pids"
	exec {fd}<>"$LAB/$job/pids"
	mpi_launcher "$mpi" 2
	# With a CPU to itself, a rank that never sleeps can be read only by interrupting it.
	[ "$3" = 1 ] || launcher=("${launcher[@]/*libyield.so/}")
	(in_job "$job" nice -n 19 "${launcher[@]}" "$(mpi_program "$mpi" attached)" "$LAB/$job" \
		</dev/null &) 2>/dev/null
	while [ ${#pids[@]} != 2 ] && read -r -t 120 -u "$fd" rank pid; do pids[rank]=$pid; done
	check "$mpi: attach to a rank that computes" ctl 0 attach "${pids[1]}"
	taskset -p "$3" "${pids[0]}" >/dev/null
	check "$mpi: and to one that hangs" ctl 0 attach "${pids[0]}"
	check_shows "$mpi: its call and peer are found, and the culprit" "$job" \
		'recording began after.*\| 1 1 outside .*\| 0 MPI_Recv [^|]* s 1 stalled'
	taskset -p 1 "${pids[0]}" >/dev/null

	touch "$LAB/$job/go"
	check_shows "$mpi: so is a deadlock that comes later" "$job" \
		'0-1 2 deadlock.*\| 0 MPI_Probe [^|]* s 1 stalled.*\| 1 MPI_Barrier [^|]* s 0 stalled'
	check_equal "$mpi: each send counts once, with its payload and world rank" \
		"0:0:1:8 0:1:8:312 1:0:9:312 1:1:1:8" "$(pairs "$job")"
	check_equal "$mpi: collectives by kind" \
		"allreduce:null:2:48 alltoallv:null:2:32 barrier:null:1:0 bcast:1:2:80" \
		"$(rows "$job" "call root messages bytes" --by collective)"
	check_shows "$mpi: an older persistent request is said to be unknown" "$job" \
		"made before the attach: 2"
	job_end "$job"
}

# fortran_start MPI JOB [WRAPPER...]: sets "pid", as the host has it.
fortran_start() {
	mkfifo "$LAB/$2".{in,out}
	exec {input}<>"$LAB/$2.in" {output}<>"$LAB/$2.out"
	(in_job "$2" "${@:3}" "$(mpi_program "$1" attached_fortran)" <&"$input" >&"$output" &) \
		2>/dev/null
	read -r -t 120 -u "$output"
	pid=$(tail -n 1 "$JOB_CGROUPS/job_$2/step_0/user/task_0/cgroup.procs")
}

fortran_send() {
	echo "$1" >&"$input"
	read -r -t 120 -u "$output"
}

# The library is a copy that exists only in the process's own mount namespace.
test_container() {
	mkdir "$LAB/private"
	# shellcheck disable=SC2016
	fortran_start openmpi 3 unshare --mount --pid --fork --mount-proc sh -c \
		'mount -t tmpfs none "$0" && cp "$1" "$0/libmpi.so.40" && shift &&
		LD_LIBRARY_PATH=$0 exec "$@"' "$LAB/private" "$(realpath /usr/lib/*/libmpi.so.40)"
	check "attach in a container" ctl 0 attach "$pid"
	fortran_send 5
	check_equal "openmpi: both Fortran modules" "0:0:10:320" "$(pairs 3)"
	check "detach" ctl 0 detach "$pid"
	fortran_send 5
	check_equal "ends the counting, and leaves no definition" "0:0:10:320" \
		"$(pairs 3)$(<"$DEFINITIONS")"
	job_end 3
}

test_drops() {
	local status
	fortran_start mpich 4
	check "attach to a singleton" ctl 0 attach "$pid"
	fortran_send 5
	check_equal "mpich: both Fortran modules" "0:0:10:320" "$(pairs 4)"

	# The ring holds 102 records.
	kill -STOP "${daemon_pids[0]}"
	fortran_send 100
	kill -CONT "${daemon_pids[0]}"
	check_shows "a full ring drops, and the job says so" 4 "mpi: 112 messages.*Dropped events: 98\."
	status=$(ctl 0 status --json)
	check_match "as does the status" \
		'"mpi_ring_full":98,.*"made":276,"folded":174,"filtered":0,"dropped":102}' \
		"${status//[[:space:]]/}"

	daemon_stop 0 KILL
	fortran_send 1
	check_equal "a killed daemon leaves the process running" ready "$REPLY"
	daemon_start 0
	check_equal "and the next one removes its definitions" "" "$(<"$DEFINITIONS")"
}

test_preloaded() {
	local pid
	LD_PRELOAD=$libvernier sleep 600 &
	pid=$!
	wait_until 60 grep -q libvernier "/proc/$pid/maps"
	check_exit "a process with libvernier is not counted twice" 2 "has libvernier loaded" \
		ctl 0 attach "$pid"
	kill "$pid"
}

daemon_start 0
test_preloaded
test_hung openmpi 1 1
test_hung mpich 2 2
test_container
test_drops
tap_done
