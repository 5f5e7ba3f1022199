#!/bin/bash
# SPDX-License-Identifier: MIT
# Loading, unloading and losing devices under traffic. Needs LAB_APPEND=slub_debug=FZP, with which
# the kernel reports a write to freed memory, and each object left in the module's own cache.
# Adding U names who allocated it, but makes an emulated boot take minutes.
# boot: slub_debug=FZP
. tests/tap.sh
. tests/selftests/lib.sh

cycles=${MODULE_CYCLES:-200}

# Rings and per-CPU counters are outside the slab allocator.
rings_left() {
	grep -cE 'ring_allocate|session_|\[vernier\]| 0xffffffffc[0-9a-f]{7} .*vmalloc' /proc/vmallocinfo
}

# Runs inside a session. The traffic's queue pairs are alive when their device goes.
# shellcheck disable=SC2317
lose_devices() {
	local host
	ib_write_bw -d rxe2 -x 1 -p 18999 -F -s 64 -t 4 -D 600 >/dev/null 2>&1 &
	local server=$!
	wait_listening 18999
	ib_write_bw -d rxe3 -x 1 -p 18999 -F -s 64 -t 4 -D 600 127.0.0.1 >/dev/null 2>&1 &
	local client=$!
	until (($(</sys/class/infiniband/rxe3/ports/1/hw_counters/sent_pkts) > $1 + 200)); do
		kill -0 "$client" || return
		sleep 0.2
	done
	# Soft-RoCE cannot take a device from a process, so the removal ends when they do.
	rdma link delete rxe3 &
	sleep 1
	kill "$server" "$client"
	wait
	for host in 0 1 2; do rdma link delete "rxe$host"; done
	rmmod rdma_rxe || return
	modprobe rdma_rxe
	for host in 0 1 2 3; do rdma link add "rxe$host" type rxe netdev "host$host"; done
	module_messages -t unreliable >&2
}
export -f lose_devices wait_listening

check "slub_debug is on" grep -q slub_debug=FZP /proc/cmdline
cp "$VERNIER_MODULE" "$LAB/vernier.ko"
strip --strip-debug "$LAB/vernier.ko"
dmesg -C
rings_before=$(rings_left)

# Shorter grace periods make the run quicker, and leave less time for a stale pointer to go unused.
echo 1 >/sys/kernel/rcu_expedited
check "$cycles cycles of load and unload under traffic" module_run cycles "$cycles" "$LAB/vernier.ko"
echo 0 >/sys/kernel/rcu_expedited

module_load
sent=$(</sys/class/infiniband/rxe3/ports/1/hw_counters/sent_pkts)
if report=$(module_run watch bash -c "lose_devices $sent" 2>"$LAB/output"); then
	tap_pass "rdma_rxe unloads under a session, and is counted exactly when it is back"
else
	tap_fail "rdma_rxe unloads under a session" "$(cat "$LAB/output")"
fi
check_match "a removed device's queue pairs end first" "new rxe3.*destroy rxe3.*remove rxe3.*add rxe3" \
	"$report"
check "the first session saw messages before and after" \
	json_has '.messages > 200 and all(.hooks[]; .state == "active")' <<<"$report"
module_unload

check_equal "no ring is left" "$rings_before" "$(rings_left)"
check "no cache is left" test ! -e /sys/kernel/slab/vernier_qp
check_equal "the kernel's log is clean" "" \
	"$(dmesg | grep -EA 20 'WARNING|BUG|Call Trace|still has objects|Objects remaining')"
tap_done
