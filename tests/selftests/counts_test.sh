#!/bin/bash
# SPDX-License-Identifier: MIT
# Messages and bytes equal what unmodified tools posted: by each source alone and by all
# three, on a clean path and on one that loses 2% each way. Messages span three packets.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh

count=150
size=10000
all=$count:$((count * size))
job=100

retries() {
	cat /sys/class/infiniband/rxe[01]/ports/1/hw_counters/{completer_retry_err,out_of_seq_request} |
		awk '{ total += $1 } END { print total }'
}

# run_tools LABEL: each tool as a job of its own, between hosts 0 and 1.
run_tools() {
	local tool expected
	for tool in ibv_rc_pingpong ib_send_bw ib_write_bw ib_read_bw; do
		job=$((job + 1))
		case $tool in
		ibv_rc_pingpong) expected="host0 recv:$all send:$all, host1 recv:$all send:$all" ;;
		ib_send_bw) expected="host0 recv:$all, host1 send:$all" ;;
		ib_write_bw) expected="host0 , host1 write:$all" ;;
		ib_read_bw) expected="host0 , host1 read:$all" ;;
		esac
		if [ $tool = ibv_rc_pingpong ]; then
			# It has no closing handshake: when the last acknowledgement is lost, it waits for ever.
			TRAFFIC_WRAPPER="timeout 25 ${TRAFFIC_WRAPPER-}" traffic $job 0 1 $tool -n $count -s $size -m 4096 -e
		else
			traffic $job 0 1 $tool -n $count -s $size -t 16
		fi || tap_note "$tool: $(tail -n 3 "$LAB/$job".{server,client})"
		check_equal "$1: $tool" "$expected" "host0 $(op_totals 0 $job), host1 $(op_totals 1 $job)"
		job_end $job
	done
}

# run_sources LABEL LINE...: with those lines in [sources].
run_sources() {
	local label=$1 host before
	shift
	for host in 0 1; do
		SPOOL=$LAB/spool$host daemon_start $host "[sources]" "processes = off" "$@"
	done
	run_tools "$label"
	before=$(retries)
	link_impair 1 loss 2%
	run_tools "$label, 2% loss"
	link_impair 1
	check "$label: the loss caused retries" test "$(retries)" -gt "$before"
}

module_load
run_sources "module alone" "module = on" "bpf = off" "attach = off"
daemons_stop

module_unload
run_sources "BPF alone" "module = off" "bpf = on" "attach = off"
daemons_stop

TRAFFIC_WRAPPER="hold $LAB/host%d.socket"
run_sources "attach alone" "module = off" "bpf = off" "attach = on"
daemons_stop

module_load
run_sources "all three" "module = on" "bpf = on" "attach = on"
# Per run, host 1 sends 4 times and receives once; there were two runs.
check_equal "all three saw every message, and one counted it" \
	"module:1500:1500:0 bpf:1500:0:1500 attach:1500:0:1500" \
	"$(ctl 1 status --json | jq -r '[.sources[:3][] |
		"\(.name):\(.messages | "\(.made):\(.folded):\(.duplicate)")"] | join(" ")')"
tap_done
