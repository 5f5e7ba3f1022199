#!/bin/bash
# SPDX-License-Identifier: MIT
# "vernierctl attach" as the only source of messages, against a program that tallies its own.
# shellcheck disable=SC2317
. tests/tap.sh
. tests/selftests/lib.sh

PROVIDER=$(realpath /usr/lib/*/libibverbs/librxe-rdmav*.so)
FAULT="10.0.0.2>10.0.1.2: remote access error, 0"
declare -A pids inputs outputs tallies

# One daemon watches both ends of the traffic.
daemon_configure() {
	printf '%s\n' "[daemon]" "host = host0" "devices = rxe[01]" "socket = $LAB/host0.socket" \
		"spool = $SPOOL" "[sources]" "module = off" "bpf = off" "processes = off" "${@:2}" \
		>"$LAB/host0.conf"
}

# program_start JOB [WRAPPER...]: verbs_traffic from rxe0 to rxe1, waiting for its steps.
program_start() {
	local input output
	mkfifo "$LAB/$1".{in,out}
	(
		for input in "${inputs[@]}"; do exec {input}>&-; done
		job_enter "$1"
		exec "${@:2}" verbs_traffic rxe0 rxe1 <"$LAB/$1.in" >"$LAB/$1.out"
	) &
	pids[$1]=$!
	exec {input}>"$LAB/$1.in" {output}<"$LAB/$1.out"
	inputs[$1]=$input outputs[$1]=$output
	steps "$1" forget
}

program_end() {
	local input=${inputs[$1]}
	unset "inputs[$1]"
	exec {input}>&-
	wait "${pids[$1]}"
}

# steps JOB STEP...: the provider's own remarks are passed over.
steps() {
	local step line
	for step in "${@:2}"; do
		echo "$step" >&"${inputs[$1]}"
		while read -r -t 30 -u "${outputs[$1]}" line || line="failed:$step"; do
			[[ -z $line || $line == *:* ]] && break
		done
		tallies[$1]=$line
	done
}

# check_steps NAME JOB STEP...: after the steps, the daemon's totals are the program's.
check_steps() {
	steps "${@:2}"
	check_equal "$1" "${tallies[$2]:-no traffic}" "$(op_totals 0 "$2")"
}

attach_status() {
	ctl 0 status --json | jq -r ".sources[] | select(.name == \"attach\") | $1"
}

# How many bytes of a process's verbs code differ from the files': its breakpoints.
breakpoints() {
	local range offset start
	grep ' r-xp .*libibverbs' "/proc/$1/maps" | while read -r range _ offset _; do
		start=$((16#${range%-*}))
		cmp -l -i "$start:$((16#$offset))" -n $((16#${range#*-} - start)) \
			"/proc/$1/mem" "/proc/$1/map_files/$range"
	done | wc -l
}

probes_reach() {
	[ "$(breakpoints "$1")" -ge "$2" ]
}

# Each queue pair of a job as "LOCAL>REMOTE:COVERAGE", without repeats.
connections() {
	ctl 0 job show "$1" --json | jq -r '[.queue_pairs[] |
		"\(.local.address)>\(.remote.address):\(.coverage)"] | unique | join(" ")'
}

# The far end of a queue pair older than the attach comes from the daemon's listing.
connection_is_listed() {
	ctl 0 job show "$1" --json | json_has '[.queue_pairs[].state] == ["RTS", "RTS"]'
}

# Those with a status. The far end of a bad write fails too, but gets no completion.
faults() {
	ctl 0 fault list --job "$1" --json | jq -r '[.faults[] | select(.status) |
		"\(.local.address)>\(.remote.address): \(.status), \(.vendor_code)"] | join("; ")'
}

test_bad_pids() {
	check_exit "no such process" 2 "no such process" ctl 0 attach 4194303
	check_exit "a kernel thread" 2 "kernel thread" ctl 0 attach 2
	check_exit "the daemon" 2 "vernierd itself" ctl 0 attach "${daemon_pids[0]}"
	check_exit "a thread" 2 "is a thread" ctl 0 attach \
		"$(find "/proc/${daemon_pids[0]}/task" -mindepth 1 -maxdepth 1 -printf '%f\n' |
			sort -n | sed -n 2p)"
	check_exit "detach without attach" 2 "not attached" ctl 0 detach 1
}

test_running() {
	program_start 1
	steps 1 connect sends forget shift
	check_exit "an address inside a function is refused" 2 \
		"post_send in librxe.*no function begins" ctl 0 attach "${pids[1]}"
	check_equal "and leaves no probe" 0 "$(breakpoints "${pids[1]}")"
	steps 1 unshift
	check "attach to a running process" ctl 0 attach "${pids[1]}"
	[ "$tap_failed" = 0 ] || tap_done
	check_exit "twice is refused" 2 "attached already" ctl 0 attach "${pids[1]}"
	check_equal "four probes in libibverbs, two in the provider" 6 "$(breakpoints "${pids[1]}")"
	steps 1 classic
	check_equal "every opcode, 16 pieces, inline and empty" \
		"atomic:1:8 read:1:100 recv:4:1450 send:3:1390 write:1:60" "$(op_totals 0 1)"
	check_match "its earlier messages are said to be missing" ":part" "$(connections 1)"
	check_steps "a long list, and lists that the provider cuts short" 1 list list-cut list-refused
	check_steps "new threads with new queue pairs, and a shared receive queue" 1 \
		threads connect-shared sends
}

# The provider is a copy that exists only in the process's own mount namespace.
test_extended_in_container() {
	mkdir "$LAB/private"
	# shellcheck disable=SC2016
	program_start 2 unshare --mount sh -c 'mount -t tmpfs none "$0" && cp "$1" "$0/copy" &&
		mount --bind "$0/copy" "$1" && shift && exec "$@"' "$LAB/private" "$PROVIDER"
	steps 2 connect-extended batch forget
	wait_until 30 connection_is_listed 2
	check_equal "a process that is not attached has no probe" 0 "$(breakpoints "${pids[2]}")"
	check "attach in another mount namespace" ctl 0 attach "${pids[2]}"
	steps 2 batch
	check_equal "ibv_wr_* and an extended completion queue" \
		"atomic:1:8 read:1:300 recv:2:1017 send:2:1017 write:2:172" "$(op_totals 0 2)"
	check_steps "aborted and refused batches do not count" 2 void-batches batch
	check_steps "completions asked only for their length, or for nothing" 2 terse mute
	check_equal "the latter are dropped" 5 "$(attach_status .dropped_by_cause.completion_not_read)"
	check_steps "datagrams by both families" 2 connect-datagram sends batch-datagram
	check_equal "every datagram's peer is known" "host0/${pids[2]}:25" \
		"$(ctl 0 job dump 2 -o - | vernierctl show - --by pair --op send --json |
			jq -r '.rows[] | "\(.dst):\(.messages)"')"
	steps 2 connect-extended fault
	check_equal "an error on an extended queue" "$FAULT" "$(faults 2)"
	program_end 2
}

test_held() {
	program_start 3 hold "$LAB/host0.socket"
	check_steps "held before libibverbs is loaded" 3 connect sends classic
	check_equal "both ends are known, and nothing was missed" \
		"10.0.0.2>10.0.1.2:full 10.0.1.2>10.0.0.2:full" "$(connections 3)"
	check_steps "another attached process on the same library is counted apart" 1 sends
	check "detach" ctl 0 detach "${pids[1]}"
	check_equal "leaves no probe" 0 "$(breakpoints "${pids[1]}")"
	local before=${tallies[1]}
	steps 1 sends
	check_equal "nor counts any more" "$before" "$(op_totals 0 1)"
	check_steps "while the other goes on" 3 sends
}

test_faults() {
	steps 3 flush destroy
	check_equal "flushes are no fault" 0 "$(ctl 0 fault list --job 3 --json | jq '.faults | length')"
	check_steps "requests that fail were posted all the same" 3 connect sends fault
	check_equal "the first error is the one fault" "$FAULT" "$(faults 3)"
}

test_endings() {
	check_equal "a process that ended was let go" 1 "$(attach_status .processes)"
	check_equal "every message made was folded or dropped" true \
		"$(attach_status '.messages | .made == .folded + .dropped and .dropped == 5')"
	check_equal "the daemon had nothing to warn of" "" "$(grep attach: "$LAB/host0.log")"
	daemon_stop 0
	check_equal "a daemon that stops leaves no probe" 0 "$(breakpoints "${pids[3]}")"
	steps 3 forget connect sends
	check_equal "and the process runs on" "recv:10:1000 send:10:1000" "${tallies[3]}"
}

# 4 KiB hold 51 records, and a stopped daemon takes none out.
test_full_ring() {
	daemon_start 0 "ring_size = 4KiB"
	ctl 0 attach "${pids[1]}" >/dev/null
	kill -STOP "${daemon_pids[0]}"
	steps 1 list
	kill -CONT "${daemon_pids[0]}"
	check_equal "a full ring drops and counts" "300 51 249 249" "$(attach_status \
		'"\(.messages | "\(.made) \(.folded) \(.dropped)") \(.dropped_by_cause.ring_full)"')"

	# The provider has 21 functions for extended queue pairs and queues.
	steps 1 connect-extended
	check "functions that a process shows later are probed" \
		wait_until 10 probes_reach "${pids[1]}" 27
	daemon_stop 0 KILL
	check_equal "a daemon that is killed leaves no probe" 0 "$(breakpoints "${pids[1]}")"
}

daemon_start 0 || exit 2
test_bad_pids
test_running
test_extended_in_container
test_held
test_faults
test_endings
test_full_ring
program_end 1
program_end 3
tap_done
