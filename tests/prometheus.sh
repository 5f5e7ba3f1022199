# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# A Prometheus on loopback that has the shipped rules, and scrapes each second.

# prometheus_start DIRECTORY VERDICTS_PORT METRICS_PORT... [-- OPTION...]: sets prometheus_pid.
prometheus_start() {
	local directory=$1 verdicts=$2 port targets=()
	for port in "${@:3}"; do
		[ "$port" != -- ] || break
		targets+=("'127.0.0.1:$port'")
	done
	mkdir -p "$directory"
	cat >"$directory/config.yml" <<-END
		global: { scrape_interval: 1s, scrape_timeout: 1s, evaluation_interval: 1s }
		rule_files: [$PWD/packaging/prometheus/vernier.rules.yml]
		scrape_configs:
		  - { job_name: nodes, static_configs: [targets: [$(IFS=, && echo "${targets[*]}")]] }
		  - { job_name: watcher, metrics_path: /verdicts, static_configs: [targets: ['127.0.0.1:$verdicts']] }
	END
	prometheus --config.file "$directory/config.yml" --storage.tsdb.path "$directory/data" \
		--web.listen-address 127.0.0.1:0 "${@:${#targets[@]}+4}" 2>"$directory/log" &
	# shellcheck disable=SC2034
	prometheus_pid=$!
	wait_until 120 grep -q 'Server is ready' "$directory/log"
	prometheus_url=http://$(sed -n 's/.*msg="Listening on" address=//p' "$directory/log")
}

# prometheus_ask EXPRESSION: the API's answer.
prometheus_ask() {
	curl -s --noproxy '*' --data-urlencode "query=$1" "$prometheus_url/api/v1/query"
}

# prometheus_gives EXPRESSION TEXT: the answer holds that text.
prometheus_gives() {
	[[ $(prometheus_ask "$1") = *"$2"* ]]
}

# check_query NAME EXPRESSION VALUE: its last sample comes to have that value.
check_query() {
	if wait_until 60 prometheus_gives "$2" ",\"$3\"]}]"; then
		tap_pass "$1"
	else
		tap_fail "$1" "$2: expected $3, got $(prometheus_ask "$2")"
	fi
}
