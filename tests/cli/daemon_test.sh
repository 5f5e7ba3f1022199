#!/bin/bash
# SPDX-License-Identifier: MIT
# start, status, reload and stop against a real daemon whose sources are all off.
source tests/tap.sh
source tests/cli/daemon_lib.sh

cp "$real_daemon" "$work/bin/"
config=$work/vernier.conf
configure_harmless "$config"

status() { vernierctl status --json | jq -r "$1"; }
# shellcheck disable=SC2317
# Its first thread is a zombie before the last has closed its files.
gone() { [ ! -e "/proc/$1" ] || [ "$(grep -cE '^(State:.Z|Threads:.1$)' "/proc/$1/status")" = 2 ]; }

for command in status reload "attach 1" "detach 1" "job list"; do
	# shellcheck disable=SC2086
	check_exit "$command says how to start a daemon" 2 'not running.*vernierctl start' \
		vernierctl $command
done
check_exit "stopping nothing is no error" 0 '"stopped": ?false' vernierctl stop --json
check_exit "a pid is a number" 2 'PID' vernierctl attach 12x

configure_harmless "$work/bad.conf" "ring_size = plenty"
check_exit "start refuses a bad file" 2 'bad.conf:10: ' vernierctl start --config "$work/bad.conf"
check_exit "start refuses a missing file" 2 'none.conf' vernierctl start --config "$work/none.conf"

check_exit "start takes a relative path" 0 'started, pid [0-9]+' \
	env -C "$work" vernierctl start --config vernier.conf
pid=$(status .pid)
check_equal "it runs the daemon beside it" "$work/bin/vernierd" "$(readlink "/proc/$pid/exe")"
check_equal "the status names the file" "$config" "$(status .config)"
check_exit "start is idempotent" 0 "already running, pid $pid" vernierctl start --config "$config"
configure_harmless "$work/other.conf"
check_exit "start does not pretend to use another file" 2 'with .*vernier.conf, not .*other.conf' \
	vernierctl start --config "$work/other.conf"
check_exit "a second daemon is refused" 2 'already running' vernierd --config "$config"
check_exit "status lists the sources" 0 'module +off.*counters +off' vernierctl status
check_exit "attach is refused where it is off" 2 'attach' vernierctl attach $$

check_exit "reload" 0 'reloaded' vernierctl reload
cp "$work/bad.conf" "$config"
check_exit "reload reports a bad file with its line" 2 'vernier.conf:10: ' vernierctl reload
check_equal "and the daemon runs on as it was" "$pid off" "$(status '"\(.pid) \(.sources[0].state)"')"
configure_harmless "$config"

kill -STOP "$pid"
check_exit "a hung daemon times out" 2 'did not answer within 1 s' \
	env VERNIER_TIMEOUT=1 vernierctl status
check_exit "and is not started twice" 2 'did not answer' \
	env VERNIER_TIMEOUT=1 vernierctl start --config "$config"
kill -CONT "$pid"

if [ "$(id -u)" = 0 ]; then
	check_exit "a user gets the status" 0 "pid $pid" as_user 4001 vernierctl status
	for command in stop reload "attach 1" "detach 1"; do
		# shellcheck disable=SC2086
		check_exit "a user may not $command" 2 'permission denied' \
			as_user 4001 vernierctl $command
	done
else
	tap_skip "other users" "needs root"
fi

check_exit "stop" 0 'has stopped' vernierctl stop
check "it returned only once the daemon had exited" gone "$pid"
check "the socket is removed" test ! -e "$VERNIER_SOCKET"

vernierctl start --config "$config" >/dev/null
pid=$(status .pid)
kill -KILL "$pid"
wait_until 10 gone "$pid"
check_exit "a killed daemon is not running" 2 'not running' vernierctl status
for i in 1 2 3 4; do vernierctl start --config "$config" --json >"$work/start$i" 2>&1 & done
wait
check_equal "of four starts at once, one starts it and all name it" "1 4 1" \
	"$(jq -rs '"\(map(select(.started)) | length) \(length) \(map(.pid) | unique | length)"' \
		"$work"/start?)"
vernierctl stop >/dev/null

if [ "$(id -u)" = 0 ]; then
	rm -rf "$work/run" "$work/spool"
	install -d -o 4001 "$work/run" "$work/spool"
	check_exit "a user starts a daemon of their own" 0 started \
		as_user 4001 vernierctl start --config "$config"
	check_exit "and reloads it" 0 reloaded as_user 4001 vernierctl reload
	check_exit "another user may not stop it" 2 'permission denied' as_user 4002 vernierctl stop
	check_exit "root may" 0 'has stopped' vernierctl stop
else
	tap_skip "a user's daemon" "needs root"
fi

check "nothing asked systemd or loaded a module" test ! -e "$work/calls"
tap_done
