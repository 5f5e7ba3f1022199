#!/bin/bash
# SPDX-License-Identifier: MIT
# What merging and showing 10,000 and 100,000 ranks of 26 peers cost: from one file for each rank,
# and from two halves. It needs 1 GiB in $TMPDIR. Exits with 1 if a merge misses its target.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
PATH=$PWD/build/bin:$PWD/build/bench:$PATH
status=0
declare -A cpu kib

# measure RANKS WHAT ARGUMENT...: run vernierctl, and keep its CPU seconds and its peak memory.
measure() {
	local wall user system
	command time -f '%e %U %S %M' -o "$work/time" vernierctl "${@:3}" >"$work/output"
	read -r wall user system "kib[$1 $2]" <"$work/time"
	cpu[$1 $2]=$(awk "BEGIN { print $user + $system }")
	printf '%7d ranks, %-22s %6.2f s wall %6.2f s CPU %5d MiB\n' "$1" "$2:" "$wall" \
		"${cpu[$1 $2]}" $((${kib[$1 $2]} / 1024))
}

# judge TEXT CONDITION
judge() {
	if awk "BEGIN { exit !($2) }"; then
		echo "$1: met"
	else
		echo "$1: MISSED"
		status=1
	fi
}

for grid in "25 20 20" "50 50 40"; do
	ranks=$((${grid// /*}))
	mkdir "$work/ranks" "$work/half"
	# shellcheck disable=SC2086
	make_ranks "$work/ranks" $grid
	measure $ranks "merge of rank files" merge "$work/ranks" -o "$work/all.vernier"
	measure $ranks "show of rank files" show "$work/ranks"

	find "$work/ranks" -type f | awk 'NR % 2' | xargs mv -t "$work/half"
	vernierctl merge "$work/ranks" -o "$work/a.vernier"
	vernierctl merge "$work/half" -o "$work/b.vernier"
	rm -r "$work/ranks" "$work/half"
	measure $ranks "merge of two files" merge "$work"/[ab].vernier -o "$work/both.vernier"
	measure $ranks "show of two files" show "$work"/[ab].vernier --top 1 --json

	cmp "$work/all.vernier" "$work/both.vernier"
	jq -en --argjson ranks $ranks 'input | .complete and .worlds[0].recorded == $ranks and
		.pairs_omitted == 26 * $ranks - 1' <"$work/output" >/dev/null
	echo "$ranks ranks merge into $(($(stat -c %s "$work/all.vernier") / 1024)) KiB"
done

for what in "merge of rank files" "merge of two files"; do
	judge "$what, 100,000 ranks in 10 s of CPU and 1 GiB" \
		"${cpu[100000 $what]} < 10 && ${kib[100000 $what]} < 1048576"
	awk "BEGIN { printf \"  a tenth of the ranks take %.2f of the time and %.2f of the memory\n\",
		${cpu[10000 $what]} / ${cpu[100000 $what]}, ${kib[10000 $what]} / ${kib[100000 $what]} }"
done
exit $status
