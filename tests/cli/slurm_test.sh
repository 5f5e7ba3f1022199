#!/bin/bash
# SPDX-License-Identifier: MIT
# The shipped hooks under Debian's Slurm, in namespaces: unchanged MPI programs on two nodes.
if [ "$(id -u)" != 0 ]; then
	printf '%s\n' "TAP version 13" "ok 1 Slurm # SKIP it takes root to be several users" "1..1"
	exit
fi
[ $$ = 1 ] || exec unshare --mount --net --uts --pid --fork --kill-child --mount-proc "$0"
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/mpi/lib.sh
. tests/mpi/lib.sh
# shellcheck source=tests/slurm/cluster.sh
. tests/slurm/cluster.sh

cluster_prepare
printf '%s\n' "[sources]" "module = off" "bpf = off" "processes = off" "attach = off" "counters = off" \
	"[slurm]" "nodes = n[1-2]" "partitions = w*" "exclude_users = bob" "output = $shared/%u/dumps" >/etc/vernier/vernier.conf
cp "$(mpi_program openmpi ring)" "$(mpi_program openmpi ending)" "$shared"
hooks=$prefix/libexec/vernier/slurm dumps=$shared/alice/dumps
cluster_start || tap_note "$(tail "$work"/*.log)"
check "two nodes are up" nodes_are_idle

# dump_is JOB FILTER: the job's one file has it, and nothing else is left of the job.
dump_is() {
	[ "$(cd "$dumps" && echo "$1".*)" = "$1.vernier" ] && vernierctl show "$dumps/$1.vernier" --json | json_has "$2"
}

# check_dump NAME JOB FILTER
check_dump() {
	if wait_until 90 dump_is "$2" "$3"; then
		tap_pass "$1"
	else
		tap_fail "$1" "$(ls "$dumps"; vernierctl show "$dumps/$2.vernier"; tail "$shared/slurm-$2.out" "$work"/n?.log)"
	fi
}

# under_way STATE: both ranks of "ending" have sent for a while.
under_way() {
	[ -s "$shared/$1/0.pid" ] && [ -s "$shared/$1/1.pid" ]
}

# What each rank had sent when it was killed is in the dump, and at most the send in progress more.
# killed_filter STATE
killed_filter() {
	echo "[$(od -An -tu8 "$shared/$1/0.sent"), $(od -An -tu8 "$shared/$1/1.sent")] as \$sent | .complete == false and
		(.pairs | length == 2 and all(.messages - \$sent[.src] | . == 0 or . == 1))"
}

# Slurm looks at time limits every 30 s, so this one begins first. It is stopped, to leave the cores.
late=$(submit alice "mkdir late && srun ./ending late" -N 2 -n 2 --time 10)
wait_until 60 under_way late
late_pids=$(cat "$shared"/late/*.pid)
# shellcheck disable=SC2086
kill -STOP $late_pids
scontrol update "jobid=$late" endtime=now+1

plain=$(submit alice "srun ./ring 10" -N 2 -n 4 --ntasks-per-node 2 -J ring)
check_dump "a job on two nodes leaves one dump, under its id and user" "$plain" \
	".complete and (.jobs | map([.id, .uid, .name, .scheduler, .state, .hosts]) == [[\"$plain\", 4001, \"ring\", \"slurm\", \"ended\", [\"n1\", \"n2\"]]]) and
	(.pairs | map([.src, .dst, .messages, .bytes]) | sort) == [[0, 1, 10, 80], [1, 2, 10, 160], [2, 3, 10, 240], [3, 0, 10, 320]]"
check_equal "which is the user's alone" "alice 600 alice 700" "$(stat -c '%U %a' "$dumps/$plain.vernier" "$dumps" | xargs)"

array=$(submit alice "srun ./ring 3 && mpirun -n 2 ./ring 4" -N 2 -n 2 --array 7-8)
check_dump "an array's last task has its two steps, by srun and by mpirun" "$array" \
	".complete and .jobs[0].aliases == [\"${array}_8\"] and (.worlds | length == 2) and ([.pairs[].messages] | sort) == [3, 3, 4, 4]"
check_dump "and its other task a dump of its own" $((array + 1)) ".jobs | map(.aliases) == [[\"${array}_7\"]]"

cancelled=$(submit alice "mkdir cancelled && srun ./ending cancelled" -N 2 -n 2)
wait_until 60 under_way cancelled
scancel "$cancelled"
wait_until 60 test -e "$dumps/$cancelled.vernier"
check_dump "after scancel it has all that was sent" "$cancelled" "$(killed_filter cancelled)"

for case in "alice watched" "bob watched" "alice private"; do
	submit "${case% *}" "srun printenv LD_PRELOAD" -p "${case#* }" --wait -o "preload.${case/ /.}" >/dev/null &
	waiters+=($!)
done
wait "${waiters[@]}"
check_equal "the library is on for the chosen partitions and users alone" "$prefix/lib/libvernier.so" \
	"$(cat "$shared"/preload.* | grep -v '^srun')"
prolog() { on n1 env SLURM_JOB_USER=alice SLURM_JOB_PARTITION=watched "$@" "$hooks/task-prolog"; }
check_match "and nodes" "^export .*libvernier.so:libm.so.6\|$" \
	"$(prolog SLURMD_NODENAME=n2 LD_PRELOAD=libm.so.6)|$(prolog SLURMD_NODENAME=n3)"
check_equal "and goes where srun carries it to another" "export LD_PRELOAD=libm.so.6 unset VERNIER_SLURM_PRELOADED" \
	"$(prolog SLURMD_NODENAME=n3 VERNIER_SLURM_PRELOADED=1 "LD_PRELOAD=$prefix/lib/libvernier.so:libm.so.6" | xargs)"

interrupted=$(submit alice "mkdir interrupted && srun ./ending interrupted" -w n1 -N 1 -n 2)
wait_until 60 under_way interrupted
on n1 vernierctl stop >/dev/null
scancel "$interrupted"
wait_until 60 eval "scontrol show job $interrupted | grep -q JobState=CANCELLED"
sleep 3
on n1 vernierctl start >/dev/null
check_dump "a job that ends while the daemon restarts loses nothing" "$interrupted" "$(killed_filter interrupted)"

wait_until 90 test -e "$dumps/$late.vernier"
check_match "Slurm has ended a job at its time limit" "JobState=TIMEOUT" "$(scontrol show job "$late")"
check_dump "and that has all that was sent" "$late" "$(killed_filter late)"

# Each fails or hangs in its own way. None may keep the hooks from succeeding.
hooks_succeed() {
	on n1 env SLURM_JOB_ID="$plain" SLURM_JOB_UID=4001 bash -c "$hooks/task-prolog && $hooks/epilog" 2>/dev/null
}
check_exit "the hooks succeed with no variables" 0 "SLURM_JOB_ID" on n1 env -i "$hooks/epilog"
daemon=$(on n1 vernierctl status --json | jq .pid)
kill -STOP "$daemon"
check "with a daemon that hangs" hooks_succeed
kill -KILL "$daemon"
wait_until 30 test ! -e "/proc/$daemon/fd/0"
check_equal "with a dead one, and then preload nothing" " 0" "$(hooks_succeed) $?"
echo "[broken" >>/etc/vernier/vernier.conf
check "with a broken configuration" hooks_succeed
rm /etc/vernier/vernier.conf && mkfifo /etc/vernier/vernier.conf
check "with one that never answers" hooks_succeed
rm "$prefix/bin/vernierctl"
check "and with no vernierctl" hooks_succeed
check "no node was drained" wait_until 30 nodes_are_idle
tap_done
