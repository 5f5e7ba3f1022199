#!/bin/bash
# SPDX-License-Identifier: MIT
# How start chooses between systemd and the daemon itself, and loads the module: all by mocks.
source tests/tap.sh
source tests/cli/daemon_lib.sh

config=$work/vernier.conf
# Whatever file it is given, the mock runs a daemon with its sources off.
configure_harmless "$work/harmless.conf"
run_daemon="exec $real_daemon --daemonize --config $work/harmless.conf"
mock vernierd "$run_daemon"
put /proc/sys/kernel/osrelease 9.9.9

# check_start NAME STATUS REGEX CALLS [ARGUMENT...]: CALLS are the mocks' lines, joined by "; ".
check_start() {
	: >"$work/calls"
	check_exit "$1" "$2" "$3" vernierctl start "${@:5}"
	check_equal "$1: calls" "$4" "$(sed -z 's/\n$//; s/\n/; /g' "$work/calls")"
	vernierctl stop >/dev/null
}

# unit STATE ARGUMENTS [SCRIPT]: what systemd knows of the unit, and does on "start".
unit() {
	mock systemctl "if [ \$1 = show ]; then
		echo 'ExecStart={ path=/usr/sbin/vernierd ; argv[]=/usr/sbin/vernierd $2 ; pid=0 }'
		echo LoadState=$1
	else ${3-$run_daemon}; fi"
}

direct="vernierd --daemonize --config $config"
show="systemctl show --property=LoadState,ExecStart vernierd.service"
by_unit="$show; systemctl start vernierd.service"

configure_harmless "$config"
check_start "without systemd, from PATH" 0 'vernierd started,' "$direct" --config "$config"
mock vernierd 'echo "vernierd: no luck" >&2; exit 2'
check_start "the daemon's reason is passed on" 2 'no luck' "$direct" --config "$config"
mock vernierd 'exit 0'
check_start "a daemon that vanishes" 2 'nothing listens' "$direct" --config "$config"
mock vernierd "$run_daemon"

mkdir -p "$VERNIER_SYSROOT/run/systemd/system"
unit not-found ""
check_start "no unit" 0 'vernierd started,' "$show; $direct" --config "$config"
unit loaded "--config $config"
check_start "the unit's own file" 0 'started by systemd' "$by_unit"
ln -s vernier.conf "$work/link.conf"
unit loaded "--config=$config"
check_start "that file by another name" 0 'started by systemd' "$by_unit" --config "$work/link.conf"
unit loaded ""
check_start "another file" 0 'reads /etc/vernier/vernier.conf, not .*without systemd' \
	"$show; $direct" --config "$config"
unit masked "--config $config" 'echo "Unit is masked." >&2; exit 1'
check_start "a masked unit" 2 'systemd did not start.*masked' "$by_unit"
echo nonsense >"$work/bad.conf"
unit loaded "--config $work/bad.conf"
check_start "the unit's file is checked" 2 'bad.conf:1: ' "$show"
rm -r "$VERNIER_SYSROOT/run"

if [ "$(id -u)" != 0 ]; then
	tap_skip "loading the module" "needs root"
	tap_done
fi

configure "$config" "module = auto"
mock modprobe "exit 0"
check_start "modprobe" 0 '^vernierd started' "modprobe vernier; $direct" --config "$config"
mock modprobe 'echo "Key was rejected by service" >&2; exit 1'
check_start "auto goes on without the module" 0 'without the module.*Key was rejected.*started' \
	"modprobe vernier; $direct" --config "$config"
configure "$config" "module = on"
check_start "on does not" 2 'module = on.*Key was rejected' "modprobe vernier" --config "$config"
check_exit "a user does not try" 2 'only root' as_user 4001 vernierctl start --config "$config"

mkdir -p "$work/kmod/9.9.9"
touch "$work/kmod/9.9.9/vernier.ko"
mock insmod "exit 0"
check_start "the build tree's module" 0 started \
	"modprobe ib_core; insmod $work/kmod/9.9.9/vernier.ko; $direct" --config "$config"
mkdir -p "$VERNIER_SYSROOT/sys/module/vernier"
check_start "a loaded module" 0 started "$direct" --config "$config"
tap_done
