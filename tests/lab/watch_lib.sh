# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Inside the guest, after tests/selftests/lib.sh: daemons that probe, a watcher, and trials in which
# a spine's link goes bad under traffic.

WATCH=(diagnose --topology tests/lab/cables.csv --watch --token-file "$LAB/token"
	--nodes '127.0.0.1:[9740-9743]')
declare -A FAULT_NETEM=([dead]="loss 100%" [lossy]="loss 1%" [slow]="delay 10ms")
declare -A FAULT_SECONDS=([dead]=5 [lossy]=20 [slow]=20)

# A report as one line: its time in microseconds, the traced paths, and "KIND:LINK+LINK" for each
# suspect, with a link as the names of its ends, and "?" after one with a confidence below 0.75.
# shellcheck disable=SC2016
WATCH_SUMMARY='[(.watch.time_ns / 1000 | floor), .watch.traced_paths,
	(.suspects[] | .kind + ":" + ([.links[] | [.a.name, .b.name] | sort | join("-")] | join("+")) +
	if .confidence < 0.75 then "?" else "" end)] | map(tostring) | join(" ")'

(umask 077; head -c 32 /dev/urandom | base64 | tee "$LAB/token" | rev >"$LAB/key")

# prober_start HOST [LINE...]: a daemon that probes. The lines go on from [probes].
prober_start() {
	daemon_start "$1" "[http]" "enabled = on" "port = 974$1" "token_file = $LAB/token" \
		"[probes]" "enabled = on" "key_file = $LAB/key" "${@:2}"
}

# probers_start ecmp|static: daemons that see of soft-RoCE only what they would see of a real adapter.
# Static routes are given to the watcher, and not traced.
probers_start() {
	local host
	daemons_stop
	tests/lab/fabric.sh "$1"
	watch_routes=()
	[ "$1" = ecmp ] || watch_routes=(--routes tests/lab/static-routes.csv)
	for host in 0 1 2 3; do
		prober_start $host "trace_rate = $([ "$1" = ecmp ] && echo 20 || echo 0)" \
			"[sources]" "soft_roce = off" "processes = off" "library = off" || return
	done
}

# background_start JOB SERVER CLIENT: messages back and forth until the job is ended. At 7 retries
# they stall on a dead link, and go on when it is mended.
background_start() {
	local port=$((18000 + $1))
	local command=(nice -n 19 ibv_rc_pingpong -g 1 -p "$port" -e -s 1024 -n 1000000000)
	(in_job "$1" "${command[@]}" -d "rxe$2" &) >"$LAB/$1.server" 2>&1
	wait_listening $port
	(in_job "$1" "${command[@]}" -d "rxe$3" 127.0.0.1 &) >"$LAB/$1.client" 2>&1
}

# cable_impair LEAF SPINE [NETEM OPTION...]: both directions, or with no option mend it.
cable_impair() {
	local end pids=()
	for end in "leaf$1 up$2" "spine$2 down$1"; do
		if [ $# -gt 2 ]; then
			tc -n "${end% *}" qdisc replace dev "${end#* }" root netem "${@:3}" &
		else
			tc -n "${end% *}" qdisc del dev "${end#* }" root &
		fi
		pids+=($!)
	done
	wait "${pids[@]}"
}

# Its reports go to $LAB/reports whole, and to watcher_read as lines.
watcher_start() {
	exec {watcher_fd}< <(
		{ echo "$BASHPID" >"$LAB/watcher.pid"; exec vernierctl "${WATCH[@]}" "${watch_routes[@]}" --json; } |
			tee "$LAB/reports" | jq -r "$WATCH_SUMMARY"
	)
}

watcher_stop() {
	kill "$(<"$LAB/watcher.pid")"
	while read -r -u "$watcher_fd"; do :; done
	exec {watcher_fd}<&-
}

# watcher_read DEADLINE: the next report before that time in microseconds, into report_us and suspects.
watcher_read() {
	local left_us=$(($1 - ${EPOCHREALTIME/./}))
	((left_us > 0)) && read -r -u "$watcher_fd" \
		-t "$((left_us / 1000000)).$(printf %06d $((left_us % 1000000)))" report_us _ suspects
}

# watcher_stays_quiet SECONDS: fails at the first report that has a suspect.
watcher_stays_quiet() {
	local deadline_us=$((${EPOCHREALTIME/./} + $1 * 1000000))
	while watcher_read $deadline_us; do
		[ -z "$suspects" ] || return 1
	done
}

# trial dead|lossy|slow LEAF SPINE [SECONDS]: start a watcher, let it see a healthy fabric (for that
# long after its first report), and spoil the cable. Succeeds if the watcher then has one suspect, of
# that kind and with that link alone, in time. Sets trial_ms, and trial_note to what else it said.
trial() {
	local wanted="$1-link:leaf$2-spine$3" began_us deadline_us
	trial_ms=never trial_note=
	# Adding a queue drops the packets of that moment, and changing it none.
	cable_impair "$2" "$3" loss 0%
	watcher_start
	if ! watcher_read $((${EPOCHREALTIME/./} + 30000000)) || [ -n "$suspects" ] ||
		! watcher_stays_quiet "${4:-0}"; then
		trial_note="before the fault: ${suspects:-no report}"
		cable_impair "$2" "$3"
		watcher_stop
		return 1
	fi
	began_us=${EPOCHREALTIME/./}
	deadline_us=$((began_us + FAULT_SECONDS[$1] * 1000000))
	# shellcheck disable=SC2086
	cable_impair "$2" "$3" ${FAULT_NETEM[$1]}
	while watcher_read $((deadline_us + 1000000)); do
		[ "$suspects" != "$wanted" ] || { trial_ms=$(((report_us - began_us) / 1000)); break; }
		trial_note+="${suspects:+[$(((report_us - began_us) / 1000)) ms: $suspects] }"
	done
	cable_impair "$2" "$3"
	watcher_stop
	[[ $trial_ms != never ]] && ((report_us <= deadline_us))
}
