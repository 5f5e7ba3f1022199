# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# TAP for shell tests. Source this, make checks, and end with tap_done.

tap_count=0
tap_failed=0
echo "TAP version 13"

# tap_note TEXT...: a diagnostic, which may have many lines.
tap_note() {
	printf '%s\n' "$*" | sed 's/^/# /'
}

tap_pass() {
	echo "ok $((++tap_count)) $1"
}

# tap_fail NAME [DETAIL...]
tap_fail() {
	echo "not ok $((++tap_count)) $1"
	tap_failed=$((tap_failed + 1))
	[ $# -lt 2 ] || tap_note "${@:2}"
}

# tap_skip NAME REASON
tap_skip() {
	echo "ok $((++tap_count)) $1 # SKIP $2"
}

# check NAME COMMAND...: COMMAND succeeds. It runs in a subshell.
check() {
	local output
	if output=$("${@:2}" 2>&1); then tap_pass "$1"; else tap_fail "$1" "${*:2}: $output"; fi
}

# check_equal NAME EXPECTED ACTUAL
check_equal() {
	if [ "$2" = "$3" ]; then tap_pass "$1"; else tap_fail "$1" "expected \"$2\", got \"$3\""; fi
}

# check_match NAME REGEX TEXT
check_match() {
	if [[ $3 =~ $2 ]]; then tap_pass "$1"; else tap_fail "$1" "expected /$2/ in: $3"; fi
}

# check_exit NAME STATUS REGEX COMMAND...: COMMAND exits with STATUS and prints a match.
check_exit() {
	local output status=0
	output=$("${@:4}" 2>&1) || status=$?
	if [ "$status" = "$2" ] && [[ $output =~ $3 ]]; then
		tap_pass "$1"
	else
		tap_fail "$1" "expected exit $2 and /$3/, got exit $status and: $output"
	fi
}

# json_has FILTER: print what FILTER makes of standard input, and fail unless that is true.
# "jq -e" alone succeeds on empty input, as from a command that failed.
json_has() {
	jq -en "input | $1"
}

# wait_until SECONDS COMMAND...: try COMMAND until it succeeds.
wait_until() {
	local deadline=$((SECONDS + $1))
	until "${@:2}" >/dev/null 2>&1; do
		[ "$SECONDS" -lt "$deadline" ] || return 1
		sleep 0.2
	done
}

tap_done() {
	echo "1..$tap_count"
	exit $((tap_failed > 0))
}
