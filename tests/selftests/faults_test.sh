#!/bin/bash
# SPDX-License-Identifier: MIT
# A cut link is one fault with both ends; and what is left of a job as on a real adapter.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh

faults() {
	ctl 1 fault list --job "$1" --json | jq -r '[.faults[] |
		"\(.job) \(.local.host) \(.local.address) > \(.remote.host) \(.remote.address): \(.status)"] | join(", ")'
}

has_fault() {
	[ -n "$(faults "$1")" ]
}

job_has() {
	ctl 1 job show "$1" --json | json_has "$2"
}

start_daemons() {
	local host
	for host in 0 1; do
		daemon_start $host "checkpoint_interval = 1s" "[sources]" "processes = off" \
			"counter_interval = 1s" "$@"
	done
}

# job_freeze 1|0: perftest spins, and would leave the checks a third of the emulator.
job_freeze() {
	echo "$1" >"$JOB_CGROUPS/job_$job/cgroup.freeze"
}

cut_under_traffic() {
	link_impair 1 loss 100%
	wait "$traffic_pid"
	link_impair 1
}

module_load
for source in module bpf; do
	job=$((${job:-300} + 1))
	start_daemons "module = $([ $source = module ] && echo on || echo off)"
	traffic_endless $job 0 1
	wait_until 30 job_has $job '.messages > 100'
	cut_under_traffic
	job_end $job
	check_equal "$source: a cut link is one fault, with both ends and the first error" \
		"$job host1 10.0.1.2 > host0 10.0.0.2: retry exceeded" "$(faults $job)"
	daemons_stop
done

job=310
start_daemons "soft_roce = off"
traffic_endless $job 0 1
check "hooks off: the job shows its port counters" \
	wait_until 30 job_has $job 'any(.counters[]; .name == "sent_pkts" and .increase > 100)'
job_freeze 1
check "hooks off: the job shows its queue pairs and their peers" \
	job_has $job '[.queue_pairs[] | "\(.local.host)>\(.remote.host)"] | unique == ["host0>host1", "host1>host0"]'
check "hooks off: its messages are null, not 0" job_has $job '.messages == null and .bytes == null'
check_match "hooks off: its messages read \"not observed\"" "not observed" "$(ctl 1 job show $job)"
client=$(job_has $job 'first(.queue_pairs[].local | select(.host == "host1").pid)')
check "hooks off: attach" ctl 1 attach "$client"
job_freeze 0
check "hooks off: its messages show once attached" wait_until 20 job_has $job '.messages > 0'
job_freeze 1
check "hooks off: detach" ctl 1 detach "$client"
job_freeze 0
cut_under_traffic
job_end $job
wait_until 10 has_fault $job
check_equal "hooks off: the failure of a process that exits at once is found" \
	"$job host1 10.0.1.2 > host0 10.0.0.2: null" "$(faults $job)"

job=311
check "hooks off: a connection that ends in order" traffic $job 0 1 ib_send_bw -n 50 -s 64
check_equal "hooks off: ... is no fault" "" "$(faults $job)"
daemons_stop

job=320
start_daemons "module = off" "bpf = off"
traffic_endless $job 0 1
check "netlink alone: the job shows its queue pairs and their peers" wait_until 30 job_has $job \
	'[.queue_pairs[] | "\(.local.host)>\(.remote.host)"] | unique == ["host0>host1", "host1>host0"]'
job_end $job
wait "$traffic_pid"
tap_done
