#!/bin/bash
# SPDX-License-Identifier: MIT
# run.sh TEST...: run TAP tests, and end with "N passed, N failed, N skipped".
#
# Tests under tests/selftests run in the guest, once for each kernel in SERIES. They share one
# boot, but for those with a line "# boot: OPTIONS". Each test's output is kept in build/results.
set -uo pipefail

results=$PWD/build/results
passed=0 failed=0 skipped=0

# tally NAME: count build/results/NAME.tap, and show what did not pass.
tally() {
	local log=$results/$1.tap status=none seconds="?" good bad skips plan
	[ ! -e "$results/$1.exit" ] || read -r status seconds <"$results/$1.exit"
	touch "$log"
	skips=$(grep -c '^ok .*# SKIP' "$log")
	good=$(($(grep -c '^ok ' "$log") - skips))
	bad=$(grep -c '^not ok ' "$log")
	plan=$(sed -n 's/^1\.\.\([0-9]*\).*/\1/p' "$log" | tail -n 1)
	if [ "$bad" = 0 ] && [[ $status != 0 || $plan != $((good + skips)) || $plan = 0 ]]; then
		echo "not ok $1 ended with status $status after $((good + skips)) of ${plan:-?} tests" >>"$log"
		bad=1
	fi
	printf '%-4s %-36s %4d passed %5s s\n' "$([ "$bad" = 0 ] && echo ok || echo FAIL)" "$1" "$good" "$seconds"
	if [ "$bad" = 0 ]; then grep '^ok .*# SKIP' "$log"; else grep -v '^ok ' "$log" | tail -n 60; fi |
		sed 's/^/     /'
	passed=$((passed + good)) failed=$((failed + bad)) skipped=$((skipped + skips))
}

run_on_host() {
	local name start=$SECONDS
	name=$(basename "$1" .sh)
	PATH=$PWD/build/bin:$PWD/build/tools:$PATH timeout -k 5 300 "$1" >"$results/$name.tap" 2>&1 </dev/null
	echo "$? $((SECONDS - start))" >"$results/$name.exit"
	tally "$name"
}

# run_in_guest SERIES OPTIONS TEST...
run_in_guest() {
	local test
	echo "     booting $1${2:+ with $2} for $(($# - 2)) test script(s)"
	LAB_OUT=$results/$1 LAB_APPEND=$2 LAB_TIMEOUT=$((300 + 240 * ($# - 2))) \
		tests/lab/guest.sh "$1" "tests/selftests/run.sh ${*:3}"
	for test in "${@:3}"; do tally "$1/$(basename "$test" .sh)"; done
}

rm -rf "$results"
mkdir -p "$results"
declare -A boots
for test; do
	if [[ $test = tests/selftests/* ]]; then
		boots[" $(sed -n 's/^# boot: //p' "$test")"]+=" $test"
	else
		run_on_host "$test"
	fi
done
for series in ${SERIES:-6.1 6.12}; do
	for options in "${!boots[@]}"; do
		# shellcheck disable=SC2086
		run_in_guest "$series" "${options# }" ${boots[$options]}
	done
done

echo "$passed passed, $failed failed, $skipped skipped" | tee "$results/summary"
[ "$failed" = 0 ] && [ "$passed" -gt 0 ]
