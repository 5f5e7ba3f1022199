#!/bin/bash
# SPDX-License-Identifier: MIT
# Inside a guest with one CPU: perftest's message rate with capture on, beside capture off.
#
# An emulator's speed drifts by half between runs. So one long run is sampled in short windows
# while a daemon, watching both ends, comes and goes; and each window with it is set against the
# two without it on either side. With no daemon the module has no hook armed.
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh
set -o pipefail

rounds=7
window_seconds=1.5
mkfifo "$LAB/silence"

pause() {
	read -rt "$1" <>"$LAB/silence" || true
}

# Sets rate. A message of 64 bytes is one packet, and the client sends no others.
window() {
	local counter=/sys/class/infiniband/rxe1/ports/1/hw_counters/sent_pkts before after start
	pause 0.3
	read -r before <$counter
	start=${EPOCHREALTIME/./}
	pause $window_seconds
	read -r after <$counter
	rate=$(((after - before) * 1000000 / (${EPOCHREALTIME/./} - start)))
}

# capture_window SOURCE
capture_window() {
	printf '%s\n' "[daemon]" "devices = rxe0, rxe1" "socket = $LAB/host0.socket" "spool = $SPOOL" \
		"[sources]" "$1 = on" "$([ "$1" = bpf ] && echo module || echo bpf) = off" \
		"processes = off" >"$LAB/config"
	vernierd --config "$LAB/config" 2>>"$LAB/log" &
	daemon_pids[0]=$!
	until [ -S "$LAB/host0.socket" ]; do pause 0.1; done
	ctl 0 status >/dev/null
	# Past the first checkpoint, whose code the emulator has yet to translate.
	pause 1.5
	window
	if [[ ! $(ctl 0 status --json) =~ \"folded\":\ ?[1-9][0-9]{2,},\ ?\"dropped\":\ ?0 ]]; then
		echo "capture.sh: $1 did not count the messages: $(cat "$LAB/log")" >&2
		exit 1
	fi
	daemon_stop 0
}

# report NAME FILE, whose lines are: off before, on, off after.
report() {
	awk '{ off = ($1 + $3) / 2; print $2 / off, off }' "$2" | sort -g | awk -v name="$1" '
		{ ratio[NR] = $1; off += $2 }
		END {
			median = ratio[int((NR + 1) / 2)]
			quarter = int((NR + 3) / 4)
			printf "%s: off %.0f messages/s, on/off %.2f, quartiles %.2f to %.2f (target 0.90: %s)\n",
				name, off / NR, median, ratio[quarter], ratio[NR + 1 - quarter],
				(median >= 0.9 ? "met" : "MISSED")
		}'
}

# measure JOB TOOL [OPTION...]
measure() {
	local round source off on
	traffic "$1" 0 1 "${@:2}" -s 64 -n 100000000 -N 2>/dev/null &
	until window && ((rate > 100)); do kill -0 $! || exit 1; done
	window
	for ((round = 0; round < rounds; round++)); do
		for source in module bpf; do
			off=$rate
			capture_window $source
			on=$rate
			window
			echo "$off $on $rate" >>"$LAB/$2.$source"
		done
	done
	job_end "$1"
	wait
	for source in module bpf; do report "$2, $source" "$LAB/$2.$source"; done
}

# With fixed addresses the emulator need not translate each new daemon again.
sysctl -qw kernel.randomize_va_space=0
module_load
measure 501 ib_send_bw -e -r 4096
measure 502 ib_write_bw -t 1024

echo "An idle daemon here, emulated, with the module and the process probes"
daemon_start 0
tests/bench/idle.sh "${daemon_pids[0]}"
