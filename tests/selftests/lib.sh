# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the selftests share: the lab's four hosts, their daemons, jobs and traffic.
# Sourcing this builds the fabric. On exit, what the test started is ended and undone.

[ -e /run/command ] || { echo "run this inside tests/lab/guest.sh" >&2; exit 2; }
"$CHECKOUT/tests/lab/fabric.sh" || exit 2

LAB=$(mktemp -d /tmp/lab.XXXXXX)
chmod 755 "$LAB"
SPOOL=$LAB/spool
JOB_CGROUPS=/sys/fs/cgroup/system.slice/slurmstepd.scope
declare -a daemon_pids

# module_load [PARAMETER...]
# shellcheck disable=SC2120
module_load() {
	[ -d /sys/module/vernier ] || insmod "$VERNIER_MODULE" "$@"
}

module_unload() {
	[ ! -d /sys/module/vernier ] || rmmod vernier
}

# ctl HOST ARGUMENT...: vernierctl, talking to that host's daemon.
ctl() {
	VERNIER_SOCKET=$LAB/host$1.socket vernierctl "${@:2}"
}

# daemon_configure HOST [LINE...]: the lines go on from the [daemon] section.
daemon_configure() {
	printf '%s\n' "[daemon]" "host = host$1" "devices = rxe$1" "socket = $LAB/host$1.socket" \
		"spool = $SPOOL" "${@:2}" >"$LAB/host$1.conf"
}

# daemon_start HOST [LINE...]: returns once the daemon is watching.
daemon_start() {
	daemon_configure "$@"
	vernierd --config "$LAB/host$1.conf" 2>>"$LAB/host$1.log" &
	daemon_pids[$1]=$!
	until ctl "$1" status >/dev/null 2>&1; do
		if ! kill -0 "${daemon_pids[$1]}" 2>/dev/null; then
			sed 's/^/# /' "$LAB/host$1.log"
			return 1
		fi
		sleep 0.2
	done
}

# daemon_stop HOST [SIGNAL]: returns with the daemon's exit status.
daemon_stop() {
	local pid=${daemon_pids[$1]}
	unset "daemon_pids[$1]"
	kill "-${2:-TERM}" "$pid"
	wait "$pid" 2>/dev/null
}

daemons_stop() {
	local host
	for host in "${!daemon_pids[@]}"; do daemon_stop "$host"; done
}

# job_enter JOB: move the calling shell to where Slurm would put a task of JOB.
job_enter() {
	local task=$JOB_CGROUPS/job_$1/step_0/user/task_0
	mkdir -p "$task"
	echo "$BASHPID" >"$task/cgroup.procs"
}

# in_job JOB COMMAND...
in_job() (
	job_enter "$1"
	exec "${@:2}"
)

# job_end JOB: as Slurm does, kill what is left of it and remove its cgroups.
job_end() {
	local job=$JOB_CGROUPS/job_$1
	[ -d "$job" ] || return 0
	echo 1 >"$job/cgroup.kill"
	while grep -q 'populated 1' "$job/cgroup.events"; do sleep 0.1; done
	rmdir "$job"{/step_0{/user{/task_0,},},}
}

# wait_listening PORT
wait_listening() {
	local tries=300
	until grep -qs "$(printf ':%04X 0*:0000 0A' "$1")" /proc/net/tcp /proc/net/tcp6; do
		((tries--)) || return 1
		sleep 0.1
	done
}

# traffic JOB SERVER CLIENT TOOL [OPTION...]: a perftest tool or ibv_*_pingpong between two hosts.
# Each end runs behind the words of TRAFFIC_WRAPPER, and writes to $LAB/JOB.server or .client.
traffic() {
	local job=$1 server=$2 client=$3 port=$((18000 + $1 % 10000)) status=0 server_pid
	local -a command wrapper
	read -ra wrapper <<<"${TRAFFIC_WRAPPER-}"
	case $4 in
	ibv_*) command=("${@:4}" -g 1 -p "$port") ;;
	*) command=("${@:4}" -x 1 -p "$port" -F) ;;
	esac
	in_job "$job" "${wrapper[@]}" "${command[@]}" -d "rxe$server" >"$LAB/$job.server" 2>&1 &
	server_pid=$!
	wait_listening "$port" || return
	in_job "$job" "${wrapper[@]}" "${command[@]}" -d "rxe$client" 127.0.0.1 \
		>"$LAB/$job.client" 2>&1 || status=$?
	[ "$status" = 0 ] || { job_end "$job"; wait "$server_pid"; return "$status"; }
	wait "$server_pid"
}

# At its default of 7 retries soft-RoCE would never give up, and perftest takes another number only
# through rdma_cm.
traffic_endless_try() {
	local port=$((28000 + RANDOM % 4000)) tries=100
	local packets=/sys/class/infiniband/rxe$3/ports/1/hw_counters/sent_pkts before
	before=$(<"$packets")
	local command=(ib_write_bw -R -F -p "$port" -D 600 -s 1024 -t 4 --retry_count=6)
	(in_job "$1" "${command[@]}" -d "rxe$2" --source_ip "10.0.$2.2" >"$LAB/$1.server" 2>&1 &) 2>/dev/null
	until [[ $(rdma resource show cm_id) = *LISTEN*:$port* ]] || ! ((tries--)); do sleep 0.2; done
	# The client names no source address, so a rule must choose its host.
	ip rule del pref 500 2>/dev/null || true
	ip rule add pref 500 iif lo to "10.0.$2.2" lookup "10$3"
	(in_job "$1" "${command[@]}" -d "rxe$3" "10.0.$2.2" || true) >"$LAB/$1.client" 2>&1 &
	traffic_pid=$!
	for ((tries = 300; tries; tries--)); do
		(($(<"$packets") < before + 100)) || return 0
		kill -0 "$traffic_pid" 2>/dev/null || break
		sleep 0.1
	done
	echo 1 >"$JOB_CGROUPS/job_$1/cgroup.kill"
	wait "$traffic_pid"
	while grep -q 'populated 1' "$JOB_CGROUPS/job_$1/cgroup.events"; do sleep 0.1; done
	return 1
}

# traffic_endless JOB SERVER CLIENT: writes in the background until the job is ended or its path is
# cut; sets traffic_pid to the client. Now and then perftest's client crashes in rdma_cm while it
# connects, so it gets three tries.
traffic_endless() {
	traffic_endless_try "$@" || traffic_endless_try "$@" || traffic_endless_try "$@"
}

# dump_totals DUMP...: their verbs traffic, as "OP:MESSAGES:BYTES ..." in alphabetical order.
# It does without jq, which takes a second to start under emulation.
dump_totals() {
	local json op totals=()
	json=$(vernierctl show "$@" --by op --layer verbs --json) || { echo "no answer"; return 1; }
	json=${json//[[:space:]\"]/}
	for op in atomic read recv send write; do
		[[ ! $json =~ op:$op,[^}]*messages:([0-9a-z]+),[^}]*bytes:([0-9a-z]+) ]] ||
			totals+=("$op:${BASH_REMATCH[1]}:${BASH_REMATCH[2]}")
	done
	echo "${totals[*]}"
}

# op_totals HOST JOB: the same for a job, from that host's daemon and the spool.
op_totals() {
	ctl "$1" job dump "$2" -o - | dump_totals -
}

# link_impair HOST [NETEM OPTION...]: impair both directions of a host's path, or with none mend it.
link_impair() {
	local link
	for link in edge up0 up1; do
		if [ $# -gt 1 ]; then
			tc -n "leaf$1" qdisc replace dev "$link" root netem "${@:2}"
		else
			tc -n "leaf$1" qdisc del dev "$link" root 2>/dev/null || true
		fi
	done
}

lab_cleanup() {
	local job
	for job in "$JOB_CGROUPS"/job_*; do job_end "${job##*job_}"; done
	daemons_stop
	module_unload
	ip rule del pref 500 2>/dev/null || true
	rm -rf "$LAB"
}
trap lab_cleanup EXIT
