#!/bin/bash
# SPDX-License-Identifier: MIT
# Inside the guest: perftest's message rate with capture on, beside capture off. The modes take
# turns, since emulation drifts. "Off" has no daemon and no module; "on" has both ends' daemons.
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh

rounds=${ROUNDS:-5}
count=8000
job=500

# Messages a second. perftest prints millions.
measure() {
	job=$((job + 1))
	traffic $job 0 1 "$2" -n $count -s 64 -N || { cat "$LAB/$job".*; exit 1; }
	awk -v count=$count '$2 == count { print $5 * 1e6 }' "$LAB/$job.client" >>"$LAB/$1.$2"
	if [ "$1" != off ] && [[ $(op_totals 1 $job) != *:$count:* ]]; then
		echo "capture.sh: $1 did not count every message" >&2
		exit 1
	fi
	job_end $job
}

median() {
	sort -g "$1" | sed -n "$(((rounds + 1) / 2))p"
}

for ((round = 0; round < rounds; round++)); do
	for mode in off module bpf; do
		[ $mode != module ] || module_load
		if [ $mode != off ]; then
			for host in 0 1; do daemon_start $host "[sources]" "$mode = on" "processes = off"; done
		fi
		for tool in ib_write_bw ib_send_bw; do measure $mode $tool; done
		daemons_stop
		module_unload
	done
done

for tool in ib_write_bw ib_send_bw; do
	for mode in module bpf; do
		awk -v name="$tool, $mode" -v off="$(median "$LAB/off.$tool")" -v on="$(median "$LAB/$mode.$tool")" 'BEGIN {
			printf "%s: off %.0f messages/s, on %.0f, ratio %.2f (target 0.90: %s)\n",
				name, off, on, on / off, (on / off >= 0.9 ? "met" : "MISSED")
		}'
	done
done

echo "An idle daemon here, emulated, with the module and the process probes"
module_load
daemon_start 0
tests/bench/idle.sh "${daemon_pids[0]}"
