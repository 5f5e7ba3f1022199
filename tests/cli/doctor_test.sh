#!/bin/bash
# SPDX-License-Identifier: MIT
# The doctor, on a made-up healthy node with one thing at a time wrong.
source tests/tap.sh
source tests/cli/daemon_lib.sh

config=$work/vernier.conf
root=$VERNIER_SYSROOT
modules=$root/lib/modules/9.9.9
port=/sys/class/infiniband/mlx5_0/ports/1

# module_file PATH VERMAGIC CRC: enough of a module, which both imports and exports ib_query_qp.
module_file() {
	mkdir -p "$(dirname "$1")"
	${CC:-cc} -c -x c -o "$1" - <<-EOF
		#define IN(name) __attribute__((section(name), used))
		static const char info[] IN(".modinfo") = "license=GPL\0vermagic=$2";
		static const struct { unsigned long crc; char name[64 - sizeof(long)]; }
			imports[] IN("__versions") = { { 1, "printk" }, { $3, "ib_query_qp" } };
		const unsigned __crc_ib_pack IN("__kcrctab") = 2, __crc_ib_query_qp IN("__kcrctab") = $3;
	EOF
}

healthy() {
	rm -rf "$root" "$work/spool"
	cp -r "$work/healthy" "$root"
	configure "$config"
	jq --arg spool "$work/spool" '.spool.path = $spool' >"$work/status" <<-EOF
		{"version": "$(vernierctl --version | cut -d ' ' -f 2)", "host": "n1", "pid": 42,
		 "config": "$config", "spool": {"failed_writes": 0, "pending": 0, "error": null},
		 "sources": [
		  {"name": "module", "state": "active", "hooks": [{"name": "a", "state": "active"}],
		   "messages": {"made": 5000, "dropped": 0}, "events": {"made": 9, "dropped": 0}},
		  {"name": "bpf", "state": "standby"}, {"name": "processes", "state": "active"},
		  {"name": "attach", "state": "active"}, {"name": "counters", "state": "active"}]}
	EOF
}

unloaded() { rmdir "$root/sys/module/vernier"; }
status_is() { jq "$1" "$work/status" >"$work/next" && mv "$work/next" "$work/status"; }
report() { vernierctl doctor --config "$config" --json | jq -r "$1"; }
states() { report '[.sources[].state] | join(" ")'; }

# finds NAME CHECKS REGEX: exactly these checks have a problem, and each a way out. Heals the node.
finds() {
	local json status=0
	json=$(vernierctl doctor --config "$config" --json) || status=$?
	check_match "$1" "^$([ -n "$2" ] && echo 1 || echo 0) \\[$2\\] .*$3" "$status $(jq -r '
		[.checks[] | select(.result == "problem" and .mend) | .check] as $problems |
		"[\($problems | join(" "))] \([.checks[] | "\(.result): \(.message)"] | join("; "))"' \
		<<<"$json")"
	healthy
}

put /proc/sys/kernel/osrelease 9.9.9
put /proc/modules ""
for pid in self 42; do put "/proc/$pid/status" 'Name:\tx\nCapEff:\t000001ffffffffff'; done
put /sys/kernel/security/lockdown '[none] integrity confidentiality'
put /sys/module/ib_core/initstate live
for file in /sys/kernel/btf/{vmlinux,ib_core} /sys/bus/event_source/devices/uprobe/type \
	/sys/fs/cgroup/cgroup.controllers; do put "$file" ""; done
put $port/state '4: ACTIVE'
put /lib/modules/9.9.9/modules.dep \
	'kernel/ib_core_extra.ko:\nextra/vernier.ko: updates/ib_core.ko.xz\nupdates/ib_core.ko.xz:'
module_file "$modules/extra/vernier.ko" "9.9.9 SMP modversions" 7
module_file "$modules/updates/ib_core.ko" "9.9.9 SMP modversions" 7
xz "$modules/updates/ib_core.ko"
mkdir "$root/sys/module/vernier"
cp -r "$root" "$work/healthy"
healthy

check_equal "without a daemon, it foresees the sources" "ready standby ready ready ready ready" "$(states)"
finds "and says that nothing is recorded" daemon 'not running.*unknown: which hooks'
unloaded
check_equal "a module that only wants loading" "ready standby ready ready ready ready" "$(states)"
rm "$modules/modules.dep"
check_equal "BPF steps in for an absent one" "unavailable ready ready ready ready ready" "$(states)"
rm "$root/sys/kernel/btf/vmlinux"
check_equal "without BTF only counters are left" \
	"unavailable unavailable unavailable unavailable ready ready" "$(states)"
check_match "and it says what is lost" '"attach" is not available.*Far ends' "$(report '.not_seen[]')"
healthy
put /proc/self/status 'Name:\tx\nCapEff:\t0000000000000000'
check_equal "no privileges" "unavailable unavailable unavailable unavailable ready ready" "$(states)"
healthy
if [ "$(id -u)" = 0 ]; then
	check_exit "an unwritable spool" 1 "uid 4001 cannot write to $work" \
		as_user 4001 vernierctl doctor --config "$config"
else
	tap_skip "an unwritable spool" "needs root"
fi

control_mock "$VERNIER_SOCKET" "$work/status" 2>"$work/log" &
wait_until 10 vernierctl status
finds "a healthy node" "" 'vernier.ko is loaded'
check_exit "it takes the file from the daemon" 0 "$config is valid" vernierctl doctor
check_exit "a real adapter hides users' messages" 0 'Not seen.*real adapter.*vernierctl attach' \
	vernierctl doctor
put /sys/class/infiniband/mlx5_0/parent eth0
put /sys/class/infiniband/mlx5_0/node_type '1: CA'
check_equal "soft-RoCE does not" "true false" \
	"$(report '"\(.sources[0].sees | test("soft-RoCE")) \(.not_seen | any(test("real")))"')"
healthy

echo "nonsense" >>"$config"
check_exit "a bad file" 1 'problem +configuration: .*vernier.conf:5: ' vernierctl doctor
healthy

unloaded
finds "not loaded" module 'vernier.ko is not loaded.*its 1 RDMA symbols agree'
unloaded; rm "$modules/modules.dep"
finds "not installed" module 'no vernier.ko is installed for kernel 9.9.9'
unloaded; rm "$root/proc/modules"
finds "no modules at all" module 'does not load modules'
unloaded; put /proc/sys/kernel/modules_disabled 1
finds "loading forbidden" module 'modules_disabled'
unloaded; truncate -s 100 "$modules/extra/vernier.ko"
finds "a broken file" module 'not a kernel module'
unloaded; module_file "$modules/extra/vernier.ko" "9.9.8 SMP" 7
finds "another kernel's" module 'built for 9.9.8, not for 9.9.9'
unloaded; module_file "$modules/extra/vernier.ko" "9.9.9 SMP modversions" 8
finds "a vendor's stack" module 'updates/ib_core.ko.xz .* 1 of 1 symbols, such as ib_query_qp'
unloaded; put /sys/kernel/security/lockdown 'none [integrity] confidentiality'
finds "unsigned under lockdown" module 'unsigned, and lockdown'
unloaded; put /sys/kernel/security/lockdown 'none [integrity] confidentiality'
put /sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c '\x06\0\0\0\x01'
finds "unsigned under Secure Boot" module 'unsigned, and Secure Boot'
unloaded; put /sys/module/module/parameters/sig_enforce Y
echo '~Module signature appended~' >>"$modules/extra/vernier.ko"
finds "signed, by whatever key" module 'is not loaded; unknown: .*key must be enrolled'
unloaded; configure "$config" "module = off"
finds "a source that is off is not checked" "" ''

put /sys/kernel/security/lockdown 'none integrity [confidentiality]'
finds "confidentiality" lockdown 'forbids kprobes'
rm "$root/sys/kernel/btf/vmlinux"
finds "no BTF" btf 'has no BTF'
rm "$root/sys/kernel/btf/ib_core"
finds "ib_core's BTF is not needed beside the module" "" ''
rm "$root/sys/kernel/btf/ib_core"; configure "$config" "bpf = on"
finds "but it is for bpf" btf 'ib_core has no BTF'
rm -r "$root/sys/bus"
finds "no uprobes" uprobes 'no uprobes'
put /proc/42/status 'Name:\tx\nCapEff:\t000001ffffffefff'
finds "the daemon's privileges" privileges 'the daemon lacks CAP_NET_ADMIN'
rm -r "$root/proc/42"
finds "hidden privileges are unknown" "" 'unknown: /proc does not show'

rm -r "$root/sys/class"
finds "no device" devices 'no RDMA device'
printf '[daemon]\nexclude_devices = mlx5_*\n' >>"$config"; put $port/state '1: DOWN'
finds "every device excluded" devices 'leaves out every'
put $port/state '1: DOWN'; put $port/phys_state '2: Polling'
finds "a port down" devices 'mlx5_0 port 1 is down \(2: Polling\)'
put $port/state '2: INIT'
finds "no subnet manager" devices 'has a link, but is not active'
rm -r "$root/sys/fs/cgroup"
finds "no cgroups" cgroups 'no cgroups'
rm -r "$root/sys/fs/cgroup"; put /sys/fs/cgroup/freezer/tasks ""
finds "cgroup v1" "" 'note: cgroup v1'

touch "$work/spool"
finds "a file in the spool's place" spool 'not a directory'
status_is '.spool += {failed_writes: 3, pending: 2, error: "No space left on device"}'
check_exit "status shows spool trouble" 0 'failed writes 3, dumps waiting 2. No space' vernierctl status
finds "failing writes" spool 'waiting: 2\): No space left'
status_is '.sources[0] += {messages: {made: 5000, dropped: 1200}, dropped_by_cause: {full: 1200, missed: 0}}'
check_exit "status shows drops" 0 'module +active +5,000 +1,200 .*dropped: 1,200 full' vernierctl status
finds "drops" drops 'dropped 1,200 of 5,000 messages and 0 of 9 events: 1,200 full;'
status_is '.sources[0].hooks += [{name: "b", state: "missing", sees: "faults", reason: "inlined"}]'
finds "a missing hook" hooks 'lacks the hook b \(inlined\).*faults'
status_is '.sources[3] += {state: "unavailable", reason: "no luck"}'
finds "an unavailable source" sources '"attach": no luck'
echo '{"sources": [null, 1], "ports": {}, "spool": 3, "pid": []}' >"$work/status"
check_exit "status bears another release's answer" 0 'Jobs +-' vernierctl status
check_equal "so does the doctor" "unknown unknown unknown unknown unknown unknown" "$(states)"

check_exit "attach" 0 '"pid": 7,.*"attached": ?true' vernierctl attach 7 --json
check_exit "detach" 0 'Detached from process 7' vernierctl detach 7
check_match "both are logged" "attach 7, asked by uid $(id -u).*detach 7, asked" "$(cat "$work/log")"
check "the doctor loaded and started nothing" test ! -e "$work/calls"
tap_done
