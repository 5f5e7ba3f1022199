#!/bin/bash
# SPDX-License-Identifier: MIT
# The daemon's own directories, a scheduler's cgroup and a container; the library beside the module.
# series: 6.12
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh

unset VERNIER_SEGMENTS
actor=(setpriv --reuid 4001 --regid 4001 --clear-groups "$LAB/segment_actor")
cp build/tools/segment_actor "$LAB/"
mkdir -m 777 "$LAB"/{signs,out,apart}

# shown JOB FILTER
shown() {
	ctl 0 job show "$1" --json | json_has "$2"
}

in_job 901 "${actor[@]}" start send=11 touch="$LAB/signs/early" await="$LAB/signs/end" finish &
early=$!
wait_until 30 test -e "$LAB/signs/early"
check "without a daemon a segment is in its user's directory" compgen -G "/dev/shm/vernier-4001/*.segment"

module_load
printf '%s\n' "[daemon]" "socket = $LAB/host0.socket" "spool = $SPOOL" "[sources]" "processes = off" \
	"attach = off" "library = on" >"$LAB/host0.conf"
vernierd --config "$LAB/host0.conf" 2>"$LAB/host0.log" &
daemon_pids[0]=$!

check "a daemon that starts later finds it, and the job of its cgroup" wait_until 30 shown 901 \
	'.uid == 4001 and .scheduler == "slurm" and .processes[0].step == "0"'

in_job 902 unshare --pid --fork --mount-proc "${actor[@]}" start send=22 touch="$LAB/signs/inside" \
	await="$LAB/signs/end" finish &
contained=$!
wait_until 30 test -e "$LAB/signs/inside"
check "with a daemon it is in the shared directory, under the container's pid" \
	compgen -G "/run/vernier/segments/1-*.segment"
pid=$(sort -n "$JOB_CGROUPS/job_902/step_0/user/task_0/cgroup.procs" | tail -n 1)
check "and its job has the host's pid" wait_until 30 shown 902 "[.processes[].pid] == [$pid]"
touch "$LAB/signs/end"
wait $early $contained

preload="env LD_PRELOAD=$CHECKOUT/build/lib/libvernier.so"
TRAFFIC_WRAPPER="$preload VERNIER_OUTPUT=$LAB/out" traffic 903 0 1 ib_write_bw -n 100 -s 64
check "the module and the library both count a job's messages" shown 903 \
	'[.sources[] | select(.folded == 100).name] | sort == ["library", "module"]'
TRAFFIC_WRAPPER="$preload VERNIER_OUTPUT=$LAB/apart VERNIER_SEGMENTS=$LAB/unwatched" \
	traffic 904 0 1 ib_write_bw -n 50 -s 64
for job in 901 902 903 904; do job_end $job; done
daemon_stop 0
check_equal "and each counts once, also beside the processes' own dumps" write:100:6400 \
	"$(dump_totals "$SPOOL/903" "$LAB/out")"
check_equal "as it does where the daemon never saw the segments" write:50:3200 \
	"$(dump_totals "$SPOOL/904" "$LAB/apart")"
check "the other jobs are whole" json_has '[.rows[].messages] | add == 33' \
	< <(vernierctl show "$SPOOL"/90[12] --by op --layer mpi --json)
check_equal "no segment is left" "" "$(compgen -G '/run/vernier/segments/*'; ls /dev/shm/vernier-4001)"
rmdir /dev/shm/vernier-4001
tap_done
