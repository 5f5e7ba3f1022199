# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Stand-in daemons on loopback. They end with stand_ins_stop, or with the shell.

# stand_ins_start DIRECTORY HOSTS DEAD_EVERY SLOW_EVERY LOSS_PERCENT: sets watch to the command for them.
stand_ins_start() {
	local pid
	mkdir -p "$1"
	(umask 077; head -c 32 /dev/urandom | base64 >"$1/token")
	exec {stand_ins_fd}> >(exec stand_ins "$@")
	pid=$!
	until [ -e "$1/nodes" ]; do
		kill -0 $pid || return
		sleep 0.05
	done
	# shellcheck disable=SC2034
	watch=(vernierctl diagnose --topology "$1/cables.csv" --watch --token-file "$1/token"
		--nodes "$(<"$1/nodes")")
}

stand_ins_stop() {
	exec {stand_ins_fd}>&-
}
