#!/bin/bash
# SPDX-License-Identifier: MIT
# How long diagnose takes over a million pairs, with three lossy links, beside awk adding up one
# column of the same file. Exits with 1 if it takes 10 s or names other links.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
PATH=$PWD/build/bin:$PWD/build/bench:$PATH
shape=fattree:16

# measure WHAT COMMAND...: set "wall" to its seconds.
measure() {
	local user system kib
	command time -q -f '%e %U %S %M' -o "$work/time" "${@:2}" >"$work/output" || [ $? = 1 ]
	read -r wall user system kib <"$work/time"
	printf '%-34s %6.2f s wall %6.2f s CPU %5d MiB\n' "$1" "$wall" \
		"$(awk "BEGIN { print $user + $system }")" $((kib / 1024))
}

diagnose_trials --shape $shape --write >"$work/evidence.csv" 2>"$work/bad"
echo "$(($(wc -l <"$work/evidence.csv") - 1)) pairs on $shape"
# shellcheck disable=SC2016
measure "awk, one column" awk -F, '{ failed += $4 } END { print failed }' "$work/evidence.csv"
measure "diagnose, by tables" vernierctl diagnose --shape $shape --evidence "$work/evidence.csv" --json
jq -r '.suspects[].links[] | "\(.a.name):\(.a.port) - \(.b.name):\(.b.port)"' "$work/output" |
	sort | diff <(sort "$work/bad") -
tables=$wall
measure "diagnose, as if routed adaptively" \
	vernierctl diagnose --shape $shape --routing adaptive --evidence "$work/evidence.csv" --json
if awk "BEGIN { exit !($tables < 10 && $wall < 10) }"; then
	echo "a million pairs in under 10 s: met"
else
	echo "a million pairs in under 10 s: MISSED"
	exit 1
fi
