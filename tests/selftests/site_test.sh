#!/bin/bash
# SPDX-License-Identifier: MIT
# series: 6.12
# What a year on a node brings, under traffic: the emergency switch, a hung spool and a clock step.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh
disk=$LAB/disk
trap 'fsfreeze -u "$disk" 2>/dev/null; daemons_stop; umount "$disk"; rm -f /run/vernier/disabled; lab_cleanup' EXIT

# What is attached: the module's kprobes, and the daemon's programs and uprobes.
probe_counts() {
	echo "$(grep -c . /sys/kernel/debug/kprobes/list) $(find "/proc/${daemon_pids[1]}/fd" -lname '*bpf*' -o -lname '*perf_event*' | wc -l)"
}

packets() {
	cat /sys/class/infiniband/rxe1/ports/1/hw_counters/sent_pkts
}

packets_pass() {
	(($(packets) > $1))
}

is_stored() {
	compgen -G "$SPOOL/$1/host1.????????????????????????????????.vernier"
}

mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
mkdir "$disk"
truncate -s 16M "$LAB/image"
modprobe -a loop crc32c_generic ext4 && mkfs.ext4 -q "$LAB/image" && mount -o loop "$LAB/image" "$disk"
SPOOL=$disk/spool
module_load
daemon_start 1 "checkpoint_interval = 1s" "[sources]" "module = on"

traffic_endless 801 0 1
for pid in $(<"$JOB_CGROUPS/job_801/step_0/user/task_0/cgroup.procs"); do
	[[ $(tr '\0' ' ' <"/proc/$pid/cmdline") != ib_write_bw*rxe1* ]] || ctl 1 attach "$pid" >/dev/null
done
check_match "kprobes, programs and uprobes are attached" '^[1-9][0-9]* [1-9][0-9]+$' "$(probe_counts)"
check_exit "disable falls back from a read-only /etc" 0 "only until the next boot.*every probe is detached" ctl 1 disable
check_equal "and none is left" "0 0" "$(probe_counts)"
check "the job sends on" wait_until 30 packets_pass $(($(packets) + 100))
check "the module can go" rmmod vernier
module_load
check_exit "enable" 0 "watches again" ctl 1 enable
before=$(op_totals 1 801)
check "its messages count again" wait_until 30 eval "[ \"\$(op_totals 1 801)\" != '$before' ]"
job_end 801
wait_until 30 is_stored 801
check_match "and its dump tells of the gap" 'Complete +no.*paused' "$(vernierctl show "$SPOOL/801" --by op)"

fsfreeze -f "$disk"
for job in 802 803; do
	traffic $job 0 1 ib_write_bw -n 500 -s 64
	job_end $job
done
check_equal "with the spool frozen, jobs are still folded" "write:500:32000 write:500:32000" \
	"$(op_totals 1 802) $(op_totals 1 803)"
check_match "and their dumps wait" '"pending": [1-9]' "$(ctl 1 status --json)"
fsfreeze -u "$disk"
wait_until 30 is_stored 802 && wait_until 30 is_stored 803
check_equal "until it thaws" "write:1000:64000" "$(dump_totals "$SPOOL"/80[23])"

for step in "+50 days" "-70 days" "+20 days"; do
	traffic 804 0 1 ib_write_bw -n 200 -s 64
	date -s "$step" >/dev/null
	# That has the spool pruned.
	ctl 1 reload >/dev/null
done
traffic 804 0 1 ib_write_bw -n 200 -s 64
job_end 804
wait_until 30 is_stored 804
check_equal "a job's counts are whole across steps of the clock" "write:800:51200" "$(dump_totals "$SPOOL/804")"
check_equal "and the earlier dumps stay" "write:1000:64000" "$(dump_totals "$SPOOL"/80[23])"
tap_done
