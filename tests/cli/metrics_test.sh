#!/bin/bash
# SPDX-License-Identifier: MIT
# Debian's Prometheus, with native histograms, scrapes two daemons that share one MPI job.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/mpi/lib.sh
. tests/mpi/lib.sh
# shellcheck source=tests/prometheus.sh
. tests/prometheus.sh
# shellcheck source=tests/cli/stand_ins_lib.sh
. tests/cli/stand_ins_lib.sh
declare -A ports
pids=()
trap 'kill "${pids[@]}" ${prometheus_pid-} 2>/dev/null; wait; mpi_clean' EXIT

# configure NODE [LINE...]: the lines go on from [metrics].
configure() {
	printf '%s\n' "[sources]" "module = off" "bpf = off" "processes = off" "attach = off" "counters = off" \
		"[daemon]" "host = $1" "socket = $work/$1.socket" "spool = $work/spool" "devices = none" \
		"[metrics]" "enabled = on" "port = 0" "${@:2}" >"$work/$1.conf"
}

# node_start NODE [LINE...]
node_start() {
	configure "$@"
	VERNIER_SEGMENTS=$work/$1.segments vernierd --config "$work/$1.conf" 2>>"$work/log" &
	pids+=($!)
	wait_until 30 vernierctl status --socket "$work/$1.socket"
	ports[$1]=$(vernierctl status --socket "$work/$1.socket" --json | jq .metrics.port)
}

# scrape NODE [OPTION...]
scrape() {
	curl -sS --noproxy '*' --fail-with-body "${@:2}" "${scheme:-http}://127.0.0.1:${ports[$1]}${path:-/metrics}"
}

lacks_jobs() {
	! scrape "$1" | grep -q jobid
}

check "promtool passes the rules" promtool check rules packaging/prometheus/vernier.rules.yml
check "one user's word, a silenced part, a stale verdict and an uncabled port fire none" \
	promtool test rules tests/cli/rules.yml

node_start a "verdicts_file = $work/verdicts.prom" "linger = 1h"
node_start b "linger = 0"
check_match "it listens on loopback alone" "^ *[0-9]+: 0100007F:" \
	"$(grep -h ":$(printf %04X "${ports[a]}") 0*:0000 0A" /proc/net/tcp*)"
prometheus_start "$work/prometheus" "${ports[a]}" "${ports[a]}" "${ports[b]}" -- --enable-feature=native-histograms

# Ranks 0 and 1 are on a, and rank 2 on b. It stops after 50 rounds, when the others have sent 51.
ring=$(mpi_program openmpi gated_ring)
mpi_launcher openmpi 2
on() { echo env "LD_PRELOAD=$libvernier" VERNIER_LEVEL=timing "VERNIER_SEGMENTS=$work/$1.segments" "$ring" 50 "$work/go"; }
# shellcheck disable=SC2046
"${launcher[@]}" $(on a) : -n 1 $(on b) </dev/null >"$work/output" 2>&1 &
mpirun=$!
sends='vernier_job_message_size_bytes{layer="mpi", op="send"}'
check_query "a running job's messages, over both" "histogram_count(sum($sends))" 152
check_query "and its bytes" "histogram_sum(sum($sends))" 608
check "arrive as a native histogram, in the bucket from 2 to 4" prometheus_gives "sum($sends)" '"buckets":[[0,"2","4","152"]]'
check "with barriers in the bucket for zero" prometheus_gives \
	'histogram_fraction(-0.1, 0.1, sum(vernier_job_message_size_bytes{op="collective"}))' ',"1"]'
# shellcheck disable=SC2016
check "a duration's buckets hold its sum, but for their 7%" json_has '.data.result[0].histogram[1] |
	(.buckets | map(map(tonumber))) as $buckets | (.sum | tonumber) as $sum |
	($buckets | map(.[1] * .[3]) | add | . > 0 and . < $sum) and $sum <= 1.074 * ($buckets | map(.[2] * .[3]) | add)' \
	< <(prometheus_ask 'sum(vernier_job_message_duration_seconds{op="recv"})')

scrape a >"$work/text"
check "promtool passes the text" promtool check metrics <"$work/text"
check_equal "whose classic buckets have the same" "102 102 408 102" \
	"$(sed -n 's/^vernier_job_message_size_bytes.*op="send".*"\(4\|+Inf\|outbound\)"} //p' "$work/text" | xargs)"
check_equal "and which has no series for a rank or a peer" "" "$(grep -E '(rank|peer|pid)=' "$work/text")"
check_equal "the manual has every metric" "" "$(sed -n 's/.*"\(vernier_[a-z_]*\)".*/\1/p' userspace/{daemon,ctl}/*metrics*.c \
	userspace/daemon/exporter.c | while read -r name; do grep -q "\`$name\`" Documentation/metrics.md || echo "$name"; done)"
known=$(grep -oh 'vernier_[a-z_]*' Documentation/metrics.md | sort -u)
check_equal "and the rules and the dashboard use no other" "" \
	"$(grep -oh 'vernier_[a-z_]*' packaging/prometheus/* | sed -E 's/_(bucket|sum|count)$//' | grep -vxF "$known")"
# shellcheck disable=SC2016
check_equal "Prometheus takes each of the dashboard's queries" "" "$(jq -r '.panels[].targets[].expr' \
	packaging/prometheus/dashboard.json | sed 's/$jobid\|$instance/.*/g; s/$layer/mpi/g; s/$__rate_interval/1m/g' |
	while read -r query; do prometheus_ask "$query" | grep -v '"status":"success"'; done)"

touch "$work/go"
wait $mpirun
check_query "the totals at its end are exact" "sum(max_over_time(histogram_count($sends)[10m:500ms]))" 300
check_query "it reads as ended" "max(vernier_job_running)" 0
check "a few scrapes later its series end" wait_until 60 lacks_jobs b
check_exit "unless they are to linger" 0 "vernier_job_running.* 0" scrape a

path=/verdicts check_exit "there are no verdicts without a watcher" 22 "cannot open the verdicts_file" scrape a
ln -s "$work/a.conf" "$work/verdicts.prom"
path=/verdicts check_exit "a link is not followed" 22 "cannot open the verdicts_file" scrape a
cp --remove-destination "$work/a.conf" "$work/verdicts.prom"
path=/verdicts check_exit "nor another file served" 22 "is not from" scrape a
stand_ins_start "$work/fabric" 16 0 0 100
check_exit "a watcher that cannot write them does not begin" 2 "nowhere/x: cannot write" \
	"${watch[@]}" --metrics-file "$work/nowhere/x"
"${watch[@]}" --metrics-file "$work/verdicts.prom" >/dev/null &
pids+=($!)
check_query "the shipped alert names the stand-ins' dead cable" \
	'ALERTS{alertname="VernierPartDown", alertstate="firing", part=~"(leaf1|spine0):[0-9]+ - (leaf1|spine0):[0-9]+"}' 1
check "promtool passes the verdicts" promtool check metrics <"$work/verdicts.prom"
stand_ins_stop

(umask 077 && cd "$work" && echo 0123456789abcdef >token && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
	-nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem 2>/dev/null)
node_start c "token_file = $work/token" "certificate_file = $work/certificate.pem" "key_file = $work/key.pem"
bearer=(-H "Authorization: Bearer 0123456789abcdef")
scheme=https check_exit "TLS and a token" 0 'vernier_build_info.*host="c"' scrape c --cacert "$work/certificate.pem" "${bearer[@]}"
scheme=https check_exit "no token" 22 "401" scrape c --cacert "$work/certificate.pem"
check_equal "no TLS" "" "$(scrape c "${bearer[@]}" 2>/dev/null)"

# refused NAME REGEX LINE...
refused() {
	configure d "${@:3}"
	VERNIER_SEGMENTS=$work/d.segments check_exit "$1" 2 "$2" timeout 60 vernierd --config "$work/d.conf"
}
refused "a certificate without its key" "d.conf:15: TLS needs both" "certificate_file = $work/certificate.pem"
refused "a key that is none" 'certificate.pem and .*token: ' "certificate_file = $work/certificate.pem" "key_file = $work/token"
chmod o+r "$work/key.pem"
refused "a key that all can read" "key.pem: the key is open" "certificate_file = $work/certificate.pem" "key_file = $work/key.pem"
tap_done
