#!/bin/bash
# SPDX-License-Identifier: MIT
# run.sh TEST...: run TAP tests, and end with "N passed, N failed, N skipped".
#
# Tests under tests/selftests run in the guest, once for each kernel in SERIES, while the others
# run on the host. They share one boot, but for those with a line "# boot: OPTIONS". One with a
# line "# series: SERIES" runs on that kernel alone. Each test's output is kept in build/results.
set -uo pipefail

results=$PWD/build/results
read -ra all_series <<<"${SERIES:-6.1 6.12}"

# tally NAME: count build/results/NAME.tap, and keep what did not pass for the end.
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
	grep '^ok .*# SKIP' "$log" | sed 's/^/     /'
	if [ "$bad" != 0 ]; then
		grep -vE '^ok |^# +(RUN|OK) ' "$log" | tail -n 60 | sed "s|^|$1: |" >>"$results/details"
		grep -A 1 '^not ok ' "$log" | grep -vE '^(ok |--)' | cut -c 1-240 | head -n 6 |
			sed "s|^|$1: |" >>"$results/failures"
	fi
	echo "$good $bad $skips" >>"$results/counts"
}

# The guest must have a core whenever it wants one, or its transports time out.
run_on_host() {
	local test name start
	for test; do
		name=$(basename "$test" .sh) start=$SECONDS
		PATH=$PWD/build/bin:$PWD/build/tools:$PATH nice -n 10 timeout -k 5 300 "$test" \
			>"$results/$name.tap" 2>&1 </dev/null
		echo "$? $((SECONDS - start))" >"$results/$name.exit"
		tally "$name"
	done
}

# run_in_guest SERIES OPTIONS TEST...
run_in_guest() {
	local test
	echo "     booting $1${2:+ with $2} for $(($# - 2)) test script(s)"
	LAB_OUT=$results/$1 LAB_APPEND=$2 LAB_TIMEOUT=$((300 + 240 * ($# - 2))) \
		tests/lab/guest.sh "$1" "tests/selftests/run.sh ${*:3}"
	for test in "${@:3}"; do tally "$1/$(basename "$test" .sh)"; done
}

# run_on_series SERIES TEST...: where only one kernel was asked for, every test runs on it.
run_on_series() {
	local test only options
	local -A boots=()
	for test in "${@:2}"; do
		only=$(sed -n 's/^# series: //p' "$test")
		[[ ${only:-$1} = "$1" || ${#all_series[@]} = 1 ]] || continue
		boots[" $(sed -n 's/^# boot: //p' "$test")"]+=" $test"
	done
	for options in "${!boots[@]}"; do
		# shellcheck disable=SC2086
		run_in_guest "$1" "${options# }" ${boots[$options]}
	done
}

rm -rf "$results"
mkdir -p "$results"
touch "$results"/{counts,details,failures}
host_tests=() guest_tests=()
for test; do
	if [[ $test = tests/selftests/* ]]; then guest_tests+=("$test"); else host_tests+=("$test"); fi
done
# A pipe, since a background job would ignore SIGINT and hand that on to the tests.
{
	run_on_host "${host_tests[@]}" >&3 3>&- |
		for series in "${all_series[@]}"; do run_on_series "$series" "${guest_tests[@]}" </dev/null; done
} 3>&1

cat "$results/details"
awk '{ good += $1; bad += $2; skips += $3 }
	END { printf "%d passed, %d failed, %d skipped\n", good, bad, skips; exit bad || !good }' \
	"$results/counts" | tee "$results/summary"
