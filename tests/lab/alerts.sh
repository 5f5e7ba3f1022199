#!/bin/bash
# SPDX-License-Identifier: MIT
# Inside the guest: Prometheus scrapes four daemons on soft-RoCE, and a spine's link is cut.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh
# shellcheck source=tests/lab/watch_lib.sh
. tests/lab/watch_lib.sh
# shellcheck source=tests/prometheus.sh
. tests/prometheus.sh
trap 'kill ${watcher-} ${prometheus_pid-}; lab_cleanup' EXIT

module_load
for host in 0 1 2 3; do
	prober_start $host "[sources]" "processes = off" "library = off" \
		"[metrics]" "enabled = on" "port = 975$host" "verdicts_file = $LAB/verdicts.prom"
done
vernierctl "${WATCH[@]}" --metrics-file "$LAB/verdicts.prom" >"$LAB/reports" &
watcher=$!
prometheus_start "$LAB/prometheus" 9750 9750 9751 9752 9753

traffic 901 0 1 ibv_rc_pingpong -e -n 300 -s 1000
job='{jobid="901", layer="verbs", direction="outbound"}'
check_query "a job's messages, over both its nodes" "sum(vernier_job_message_size_bytes_count$job)" 600
check_query "and its bytes" "sum(vernier_job_message_size_bytes_sum$job)" 600000
check_query "each port has counters" 'count(vernier_port_events_total{counter="sent_pkts"} > 0)' 4
check_query "a healthy fabric has no suspect" 'vernier_watch_suspects + vernier_watch_unobserved_links' 0
check "and no alert fires" prometheus_gives 'ALERTS{alertstate="firing"}' '"result":[]'

cable_impair 1 0 loss 100%
cut=$SECONDS
check_query "the shipped alert names the cable that was cut" \
	'ALERTS{alertname="VernierPartDown", alertstate="firing", kind="dead-link", part="spine0:2 - leaf1:2"}' 1
tap_note "after $((SECONDS - cut)) s"
tap_done
