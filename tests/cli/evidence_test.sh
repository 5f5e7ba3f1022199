#!/bin/bash
# SPDX-License-Identifier: MIT
# The daemon's HTTP server as curl and protoc see it, and "diagnose --watch" over stand-ins.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/cli/daemon_lib.sh
. tests/cli/daemon_lib.sh
# shellcheck source=tests/cli/stand_ins_lib.sh
. tests/cli/stand_ins_lib.sh

config=$work/vernier.conf token=0123456789abcdef-token
(umask 077; printf '\xef\xbb\xbf%s\r\n' $token >"$work/token"; rev <<<$token >"$work/key")
http=("library = off" "[daemon]" "host = node1" "devices = none" "[http]" "enabled = on" "port = 0")

# request PATH [OPTION...]: prints the status, and leaves the body in $work/body.
request() {
	curl -s --noproxy '*' -o "$work/body" -w '%{http_code}' "${@:2}" "http://127.0.0.1:$port$1"
}

authorized() {
	request "$@" -H "Authorization: Bearer $token"
}

# post_plan TEXT
post_plan() {
	protoc-c --encode vernier.ProbePlan -I userspace core/evidence.proto <<<"$1" |
		authorized /evidence --data-binary @-
}

# refused NAME REGEX LINE...
refused() {
	configure_harmless "$config" "${@:3}"
	check_exit "$1" 2 "$2" timeout 60 "$real_daemon" --config "$config"
}

# It goes on meanwhile, until the lossy link is named.
stand_ins_start "$work/fabric" 16 16 0 20
"${watch[@]}" --json >"$work/reports" &
watcher=$!

refused "a token that is missing" "absent: there is no token; make one" "${http[@]}" "token_file = $work/absent"
install -m 644 "$work/token" "$work/open"
refused "a token that every user can read" "open: the token is open to every user" "${http[@]}" \
	"token_file = $work/open"
install -m 660 "$work/token" "$work/open"
refused "a token that a group can change" "open: its group can change the token" "${http[@]}" \
	"token_file = $work/open"
install -m 600 <(echo short) "$work/short"
refused "a short key" "short: a key is one word of 16 to 256" "${http[@]}" "token_file = $work/token" \
	"[probes]" "enabled = on" "key_file = $work/short"
refused "a key that is the token" "token: the key is the same as the token" "${http[@]}" \
	"token_file = $work/token" "[probes]" "enabled = on" "key_file = $work/token"
check_exit "--check-config warns of that" 0 "would not start here: .*the same as the token" \
	"$real_daemon" --check-config "$config"
refused "a partition that could be decimal" ':11: partition: "8001" is not a partition key' "[probes]" \
	"partition = 8001"
refused "probes without HTTP" ':11: \[probes\] needs "enabled = on" in \[http\]' "[probes]" "enabled = on"
refused "an address with a port" ':11: address: "127.0.0.1:80" is not an IP address' "[http]" \
	"address = 127.0.0.1:80"

configure_harmless "$config" "library = off"
"$real_daemon" --config "$config" --daemonize
check "both are off by default" json_has '.http == {state: "off"} and .probes == {state: "off"}' \
	< <(vernierctl status --json)
vernierctl stop >/dev/null

configure_harmless "$config" "${http[@]}" "token_file = $work/token" "[probes]" "enabled = on" \
	"key_file = $work/key"
"$real_daemon" --config "$config" --daemonize
port=$(vernierctl status --json | json_has .http.port)
check_match "it listens on loopback alone" "^ *[0-9]+: 0100007F:$(printf %04X "$port") " \
	"$(grep -h ":$(printf %04X "$port") 0*:0000 0A" /proc/net/tcp*)"
check_equal "no token" 401 "$(request /evidence)"
check_equal "the token less its last letter" 401 "$(request /evidence -H "Authorization: Bearer ${token%?}")"
check_equal "the token and one more" 401 "$(request /evidence -H "Authorization: Bearer ${token}x")"
check_equal "a stranger learns no path" 401 "$(request /other)"
check_equal "the token" 200 "$(authorized /evidence)"
check_match "protoc reads the answer" 'host: "node1"' \
	"$(protoc-c --decode vernier.Evidence -I userspace core/evidence.proto <"$work/body")"
check_equal "another path" 404 "$(authorized /other)"
check_equal "another method" 405 "$(authorized /evidence -X DELETE)"
check_equal "a body past the limit" 413 "$(head -c 200000 /dev/zero | authorized /evidence --data-binary @-)"
check_equal "a body that is no plan" "400 a ProbePlan is malformed" \
	"$(authorized /evidence -d nonsense) $(<"$work/body")"
check_equal "a plan" 200 "$(post_plan 'targets { gid: "0123456789abcdef" qp_numbers: 17 }')"
check_equal "a plan for a management queue pair" "400 target 1 is no unicast address" \
	"$(post_plan 'targets { gid: "0123456789abcdef" qp_numbers: 1 }') $(<"$work/body")"
check_equal "a plan for an IPv4 multicast group" 400 \
	"$(post_plan 'targets { gid: "\0\0\0\0\0\0\0\0\0\0\377\377\340\0\0\1" qp_numbers: 17 }')"
exec {silent}<>"/dev/tcp/127.0.0.1/$port"
printf 'GET /evid' >&$silent
check_equal "a client that falls silent holds up no other" 200 "$(authorized /evidence)"
exec {silent}>&-

check_match "status" "Evidence +served on 127.0.0.1 port $port.*Probes +unavailable.*no RDMA port is active" \
	"$(vernierctl status)"
check_match "doctor" "without the right token: 4.*no other node can reach.*not every port can probe" \
	"$(vernierctl doctor --config "$config" --json | jq -r '.. | objects | select(.check?) | [.check, .message] | @tsv' |
		sort -s -k 1,1)"
sed -i 's/^port = 0/port = 1/' "$config"
check_exit "a reload does not move it" 2 '\[http\] changes only with a restart' vernierctl reload

real=(vernierctl diagnose --shape ring:4 --watch --nodes "127.0.0.1:$port" --rounds 1)
check_exit "--watch with another token" 2 "it refuses the token.*no daemon answers" \
	"${real[@]}" --token-file "$work/fabric/token"
check_exit "--watch says that a daemon has nothing to tell" 1 "1 of 1 daemons answer.*node1 +it has no RDMA port" \
	"${real[@]}" --token-file "$work/token"
check_exit "--nodes without --watch" 2 "--nodes needs --watch" vernierctl diagnose --shape ring:4 --nodes a
check_exit "a URL for a node" 2 '"a/b" is not HOST or HOST:PORT' \
	vernierctl diagnose --shape ring:4 --watch --nodes a/b

link_is_named() {
	jq -es 'last.suspects | map([.kind, (.links[] | .a.name, .b.name)] | sort) ==
		[["leaf1", "lossy-link", "spine0"]]' "$work/reports"
}
check "--watch names the stand-ins' lossy link" wait_until 120 link_is_named
kill $watcher
wait $watcher
check_equal "a signal ends it, with the status of its last diagnosis" 1 $?
check "the dead daemon is listed, and every other path is traced" json_has '.watch | .answering == 15 and
	.traced_paths == .probed_paths and (.troubles | map(.reason)) == ["cannot connect: Connection refused"]' \
	< <(jq -s last "$work/reports")
stand_ins_stop
tap_done
