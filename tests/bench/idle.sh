#!/bin/bash
# SPDX-License-Identifier: MIT
# idle.sh [PID]: what a daemon with no jobs costs, beside a process that only wakes once a second.
# Without PID it starts one that loads no probe, which is safe on any machine.
set -euo pipefail
seconds=30
started=()
work=$(mktemp -d)
trap 'kill "${started[@]}"; wait; rm -rf "$work"' EXIT

cpu_ns() {
	cat "/proc/$1"/task/*/schedstat | awk '{ total += $1 } END { printf "%.0f", total }'
}

# Resident memory, less the module's and BPF's rings.
resident_kib() {
	awk '/^[0-9a-f]+-/ { ring = /\/dev\/vernier|bpf-map/ } /^Rss:/ && !ring { total += $2 }
		END { print total }' "/proc/$1/smaps"
}

daemon=${1-}
if [ -z "$daemon" ]; then
	printf '%s\n' "[daemon]" "socket = $work/socket" "spool = $work/spool" "[sources]" \
		{module,bpf,processes,attach}" = off" >"$work/config"
	VERNIER_SEGMENTS=$work/segments build/bin/vernierd --config "$work/config" 2>/dev/null &
	daemon=$!
	started+=("$daemon")
fi
mkfifo "$work/silence"
bash -c 'while :; do read -rt 1; done' <>"$work/silence" &
baseline=$!
started+=("$baseline")

sleep 3
before=("$(cpu_ns "$daemon")" "$(cpu_ns $baseline)")
sleep $seconds
awk -v daemon=$(($(cpu_ns "$daemon") - before[0])) -v baseline=$(($(cpu_ns $baseline) - before[1])) \
	-v seconds=$seconds -v kib="$(resident_kib "$daemon")" -v baseline_kib="$(resident_kib $baseline)" 'BEGIN {
	share = daemon / seconds / 1e7
	printf "idle: a waking shell %.3f%% of a core, vernierd %.3f%% (target 0.1%%: %s)\n",
		baseline / seconds / 1e7, share, share < 0.1 ? "met" : "MISSED"
	printf "idle: a waking shell %.1f MiB, vernierd %.1f MiB (target 16 MiB: %s)\n",
		baseline_kib / 1024, kib / 1024, kib < 16384 ? "met" : "MISSED"
}'
