#!/bin/bash
# SPDX-License-Identifier: MIT
# What survives kill -9 of the daemon, a reload, and a full disk.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh

start() {
	daemon_start 1 "checkpoint_interval = 2s" "[sources]" "processes = off"
}

spool_has() {
	vernierctl job show "$1" --spool "$SPOOL" --json | json_has "$2"
}

status_has() {
	ctl 1 status --json | json_has "$1"
}

mkdir "$SPOOL"
mount -t tmpfs -o size=256k spool "$SPOOL"
module_load
start

traffic 401 0 1 ib_write_bw -n 500 -s 64
check "a running job is checkpointed" wait_until 10 spool_has 401 '.messages == 500'
traffic_endless 401 0 1
wait_until 30 spool_has 401 '.messages > 600'
killed_ns=$(date +%s%N)
daemon_stop 1 KILL
kept=$(spool_has 401 .messages)
start
check "the next daemon picks the running job up" wait_until 20 spool_has 401 ".messages > $kept"
job_end 401
wait "$traffic_pid"
check "the job ends" wait_until 20 spool_has 401 '.state == "ended"'
gap_ns=$(spool_has 401 '.gaps[] | select(.cause == "recorder-died").start_ns / 1e6 | floor')000000
tap_note "the last checkpoint was $(((killed_ns - gap_ns) / 1000000)) ms before the kill"
# Emulation makes a tick late now and then, hence the half second.
check "at most one checkpoint interval is lost" test $((killed_ns - gap_ns)) -le 2500000000
check_match "the dump says so" "died.*checkpoint" "$(vernierctl show "$SPOOL/401" | tr '\n' ' ')"
check_equal "the dump is not called complete" false \
	"$(vernierctl show "$SPOOL/401" --by op --json | jq .complete)"

traffic 402 0 1 ib_write_bw -n 100 -s 64
daemon_configure 1 "checkpoint_interval = 2s" "[sources]" "processes = off" "ring_size = 64KiB" \
	"[filter]" "exclude_jobs = 403"
check "a reload reopens the sources" ctl 1 reload
traffic 402 0 1 ib_write_bw -n 100 -s 64
traffic 403 0 1 ib_write_bw -n 100 -s 64
check_equal "a job's counts go on across it" "write:200:12800" "$(op_totals 1 402)"
check_equal "its filter holds" "401 402" "$(ctl 1 job list --json | jq -r '[.jobs[].id] | sort | join(" ")')"

wait_until 10 spool_has 402 '.messages == 200'
earlier=$(cat "$SPOOL"/401/* | cksum)
cat /dev/zero >"$SPOOL/filler" 2>/dev/null
traffic 402 0 1 ib_write_bw -n 100 -s 64
job_end 402
check "a full disk shows in the status" wait_until 20 status_has '.jobs == 1 and (.spool.error | test("space"))'
check_equal "an earlier dump is untouched" "$earlier" "$(cat "$SPOOL"/401/* | cksum)"
check "the job's earlier checkpoint is whole" spool_has 402 '.messages == 200'
check_equal "the daemon still answers for the job" "write:300:19200" "$(op_totals 1 402)"
rm "$SPOOL/filler"
check "its dump is stored once there is room" \
	wait_until 20 spool_has 402 '.messages == 300 and .state == "ended"'
daemon_stop 1
check_equal "the daemon stops cleanly" 0 $?
umount "$SPOOL"
tap_done
