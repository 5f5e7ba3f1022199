#!/bin/bash
# SPDX-License-Identifier: MIT
# vernier.ko and its reader, without the daemon.
. tests/tap.sh
. tests/selftests/lib.sh

# harness NOTE PROGRAM [OPTION...]: a check for each test of a kselftest program.
harness() {
	local output status=0 line
	output=$("${@:2}" 2>&1) || status=$?
	while read -r line; do
		case $line in
		"ok "*) tap_pass "${line#ok * }$1" ;;
		"not ok "*) tap_fail "${line#not ok * }$1" ;;
		esac
	done <<<"$output"
	[ "$status" = 0 ] || tap_fail "$2$1" "$output"
}

# hooks_in STATE: from a report of module_run, the names of the hooks in that state.
hooks_in() {
	jq -r --arg state "$1" '[.hooks[] | select(.state == $state) | .name] | join(" ")'
}

retries() {
	cat /sys/class/infiniband/rxe1/ports/1/hw_counters/duplicate_request
}

dmesg -C
module_load
harness "" module_abi
harness "" module_events
harness "" module_messages

before=$(retries)
link_impair 0 loss 2%
harness " under 2% loss" module_messages -t reliable_across_wrap_and_reset
link_impair 0
check "the loss caused retries" test "$(retries)" -gt "$before"

report=$(module_run watch sh -ec 'ip link add spare type veth peer name spare_peer
	ip link set spare_peer up; ip link set spare up
	rdma link add rxe8 type rxe netdev spare; rdma dev set rxe8 name rxe9
	ip link set spare down; sleep 0.5; rdma link delete rxe9; ip link delete spare')
check_equal "every hook is active" "" "$(hooks_in missing <<<"$report")$(hooks_in off <<<"$report")"
check_equal "a device comes, is renamed and goes" "add rxe8,remove rxe8,add rxe9,remove rxe9" \
	"$(jq -r '[.events[] | select(test("^port") | not)] | join(",")' <<<"$report")"
check_match "its port goes down" "port rxe9/1 port error" "$(jq -r '.events[]' <<<"$report")"

# The server makes a queue pair and waits for a client. The removal waits for the server.
# shellcheck disable=SC2016
report=$(module_run watch sh -ec 'ip link add spare type veth peer name spare_peer
	ip link set spare_peer up; ip link set spare up
	rdma link add rxe8 type rxe netdev spare
	timeout 30 ibv_rc_pingpong -d rxe8 -g 0 >/dev/null & server=$!
	until rdma resource show qp link rxe8/1 | grep -q "type RC"; do kill -0 $server; done
	rdma link delete rxe8 &
	while rdma dev show rxe8 >/dev/null 2>&1; do kill -0 $server; done
	kill $server; wait; ip link delete spare')
check_match "a device that goes with a queue pair was in use" "remove rxe8 in use" "$report"

module_run watch sh -c "touch $LAB/watching; exec sleep 5" >/dev/null &
wait_until 20 test -e "$LAB/watching"
check_exit "a session pins the module" 1 "in use" rmmod vernier
kill -KILL $!
wait $! 2>/dev/null
check_equal "no hook stays armed after kill -9" "" "$(cat /sys/kernel/tracing/enabled_functions)"

sysctl -qw kernel.ftrace_enabled=0
report=$(module_run watch true)
sysctl -qw kernel.ftrace_enabled=1
check_equal "without ftrace no hook claims to work" "" "$(hooks_in active <<<"$report")"
check_match "and the reason is given" "kernel.ftrace_enabled" "$report"
module_unload

check_exit "an unknown hook is refused" 1 "Invalid" module_load skip_hooks=nonsense
# Without kernel_poll, ftrace's own check finds any trace that the refused session left there.
module_load skip_hooks=qp_event,qp_last_look,kernel_poll
report=$(module_run watch sh -c 'module_messages -t unreliable >&2' 2>"$LAB/output")
check_equal "missing hooks are reported" "qp_last_look qp_event kernel_poll" \
	"$(hooks_in missing <<<"$report")"
check "the rest still counts exactly" grep -q "^ok 1 traffic.unreliable" "$LAB/output"
module_unload

check_equal "the kernel's log is clean" "" "$(dmesg | grep -E 'WARNING|BUG|Call Trace')"
tap_done
