#!/bin/bash
# SPDX-License-Identifier: MIT
# series: 6.12
# "diagnose --watch" over four daemons that probe, with traffic running and the soft-RoCE hooks off:
# one trial of each bad link, and what must blame none. "make link-trials" runs many.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh
# shellcheck source=tests/lab/watch_lib.sh
. tests/lab/watch_lib.sh

# How soon a link is named depends on the machine, and is for "make link-trials" to judge.
FAULT_SECONDS=([dead]=40 [lossy]=40 [slow]=40)

# check_trial ROUTING KIND LEAF SPINE
check_trial() {
	local name="$1: a $2 link is named"
	if trial "${@:2}"; then tap_pass "$name"; else tap_fail "$name"; fi
	tap_note "$trial_ms ms $trial_note"
}

reports_have() {
	jq -s . "$LAB/reports" | json_has "$1"
}

module_load
probers_start ecmp
background_start 401 0 1
check_trial ecmp slow 0 1
check_trial ecmp lossy 3 0
check_trial ecmp dead 1 0
check "ecmp: every path is traced, and those across the dead link are just those that fail" reports_have \
	'last | .watch.traced_paths == 48 and .findings == [] and (.suspects[0].evidence | .paths == .bad_paths)'
check "the daemon's own queue pairs are no job's" json_has '.jobs == 0 and .queue_pairs == 0 and
	.probes.rejected == 0 and .probes.answered > 0' < <(ctl 3 status --json)
job_end 401

probers_start static
background_start 402 0 1
check_trial static slow 2 0
check_trial static lossy 3 1
check_trial static dead 1 0
check "static: the job whose route crosses it is named" reports_have 'last.suspects[0].jobs == ["402"]'
job_end 402

traffic_endless 403 0 1
watcher_start
watcher_read $((${EPOCHREALTIME/./} + 30000000))
for pid in $(<"$JOB_CGROUPS/job_403/step_0/user/task_0/cgroup.procs"); do
	[[ $(tr '\0' ' ' <"/proc/$pid/cmdline") != ib_write_bw*--source_ip* ]] || kill -KILL "$pid"
done
kill -STOP "${daemon_pids[2]}"
sleep 1.5
kill -CONT "${daemon_pids[2]}"
wait "$traffic_pid"
job_end 403
sleep 3
watcher_stop
check "a killed process, and a daemon that is stopped for a while, blame no link" reports_have \
	'all(.[].suspects[]; .kind | endswith("-link") | not) and last.watch.probed_paths == 48'
check "... and that daemon owns up to its lapse" json_has '.probes.lapses > 0' < <(ctl 2 status --json)
check "... and the failure is reported, though the job has ended" reports_have \
	'any(last.findings[]; (.kind | startswith("peer-")) and (.message | contains("403")))'
tap_done
