#!/bin/bash
# SPDX-License-Identifier: MIT
# Under systemd in the guest: the hardened units leave every source working.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh

unit() {
	systemctl show --value -p "$1" "${2:-vernierd}"
}

totals() {
	vernierctl job dump "$1" -o "$LAB/$1.vernier" >/dev/null && dump_totals "$LAB/$1.vernier"
}

active_sources() {
	vernierctl status --json | jq -r '[.sources[] | select(.state == "active").name] | sort | join(" ")'
}

check "start" vernierctl start
check_equal "starts the unit, and its file system for segments" "active tmpfs" \
	"$(unit ActiveState) $(findmnt -no FSTYPE /run/vernier/segments)"
check_match "with no module, eBPF watches" "bpf counters library processes" "$(active_sources)"
traffic 701 0 1 ib_write_bw -n 300 -s 64
check_equal "and counts a job" "write:300:19200" "$(totals 701)"

module_load
check "a restart" systemctl restart vernierd
check_match "finds the module" "module" "$(active_sources)"
TRAFFIC_WRAPPER="env LD_PRELOAD=/run/prefix/lib/libvernier.so" traffic 702 0 1 ib_write_bw -n 200 -s 64
job_end 702
check "a preloaded job is gathered" wait_until 30 eval "vernierctl show /var/spool/vernier/702 | grep 'Seen by.*library'"
check_equal "and stored" "write:200:12800" "$(dump_totals /var/spool/vernier/702)"

traffic_endless 703 0 1
pid=$(pgrep -n ib_write_bw)
check "attach" vernierctl attach "$pid"
check "is in the journal" wait_until 30 eval "journalctl -u vernierd -p notice -o cat | grep 'attach.*$pid'"
check "reload" systemctl reload vernierd
daemon=$(unit MainPID)
kill -KILL "$daemon"
check "a daemon that is killed comes back" wait_until 60 eval "[ \$(unit NRestarts) = 1 ] && vernierctl status"
job_end 703
check "stop" vernierctl stop
check "leaves the unit stopped" wait_until 30 eval "[ \$(unit ActiveState) = inactive ]"
check "the snapshot's timer starts" systemctl start vernier-snapshot.timer
((!tap_failed)) || journalctl -o cat | tail -n 40
tap_done
