#!/bin/bash
# SPDX-License-Identifier: MIT
# Patterns from end to end, on each MPI: tests/mpi/patterns.c says what each phase does.
set -uo pipefail
. tests/tap.sh
. tests/mpi/lib.sh

unbalanced="vernier: vernier_pattern_end() without a vernier_pattern_begin() is ignored"

# job NAME RANKS PROGRAM ARGUMENT...: run with the configuration $work/NAME.conf, if there is one.
# Sets $dump and $output, and keeps the view by pattern for the functions below.
job() {
	local config=$work/$1.conf
	[ -e "$config" ] || config=/dev/null
	dump=$work/$mpi-$1
	output=$(VERNIER_CONFIG=$config mpi_preloaded "$mpi" "$2" "$dump" "$(mpi_program "$mpi" "$3")" "${@:4}" 2>&1) ||
		output+=" (exit $?)"
	vernierctl show "$dump" --by pattern --json >"$work/view" 2>&1
}

view() {
	jq -r "$1" "$work/view"
}

# totals OP: "PATTERN MESSAGES BYTES", for patterns with such messages.
totals() {
	vernierctl show "$dump" --by pattern --op "$1" --json |
		jq -r '[.rows[] | [.pattern // "-", .messages + .received_messages, .bytes + .received_bytes] |
			select(.[1] > 0) | join(" ")] | sort | join(", ")'
}

# histogram PATTERN METRIC: "UPPER_EDGE:COUNT:SUM" for each bucket, over all ranks.
histogram() {
	view "[.patterns[] | select(.pattern == \"$1\") | .histograms[] | select(.metric == \"$2\") |
		.buckets[] | select(.count > 0) | \"\(.max):\(.count):\(.sum)\"] | join(\" \")"
}

sample() {
	view ".patterns[] | select(.pattern == \"$1\") | .sample | $2"
}

pairs() {
	vernierctl show "$dump" --by pair --op send --pattern "$1" --json |
		jq -r '[.rows[] | "\(.src)>\(.dst // "?"):\(.bytes)"] | sort | join(" ")'
}

sends="- 8 80, column 8 512, early 4 4, first 40 200, funnel 6 300, main 4 28, post 4 308, \
second 40 240, start 4 132, step/halo 48 26400, wildcard 6 300"

check_defaults() {
	job defaults 4 patterns
	check_equal "$mpi: two ends too many warn once in each rank" "4 $unbalanced" "$(uniq -c <<<"$output" | xargs)"
	check_equal "$mpi: a send belongs to the innermost pattern of its thread, where it started" "$sends" "$(totals send)"
	check_equal "$mpi: so does a collective" "step/solve 24 192" "$(totals collective)"
	check_equal "$mpi: instances, with messages and without" "column 4, create 4, early 4, first 40, funnel 4, \
main 4, post 4, second 40, sleep 4, start 4, step 24, step/halo 24, step/solve 24, wait 8, wildcard 4" \
		"$(view '.patterns | group_by(.pattern) | map("\(.[0].pattern) \(map(.instances) | add)") | join(", ")')"
	check_equal "$mpi: a pattern's pairs" "0>1:600 0>3:6000 1>0:6000 1>2:600 2>1:6000 2>3:600 3>0:600 3>2:6000" \
		"$(pairs step/halo)"
	check_equal "$mpi: partners" "2:24:48, 0:1:0 1:3:3" "$(histogram step/halo partners), $(histogram funnel partners)"
	check_equal "$mpi: fan-in" "2:24:48, 0:3:0 4:1:3" "$(histogram step/halo fan_in), $(histogram funnel fan_in)"
	check_equal "$mpi: fan-in from wildcard receives" "0:3:0 4:1:3" "$(histogram wildcard fan_in)"
	check_equal "$mpi: an instance's size takes in those inside it" "2048:24:26400, 2048:24:26592" \
		"$(histogram step/halo size), $(histogram step size)"
	check_equal "$mpi: rank distance" "1:36:36 4:12:36" "$(histogram step/halo rank_distance)"
	check_equal "$mpi: block and stride, of derived datatypes alone" "16:4:64, 128:4:320, " \
		"$(histogram column block), $(histogram column stride), $(histogram step/halo block)"
	check "$mpi: duration" json_has '[.patterns[] | select(.pattern == "sleep") | .histograms[].buckets[]] |
		(map(.count) | add) == 4 and all(.sum >= .count * 19e6)' <"$work/view"
	check_equal "$mpi: the sample has the first four instances, in order" \
		"4: irecv 3 100, irecv 1 1000, isend 1 100, isend 3 1000, allreduce null 8" \
		"$(sample step '"\(length): \(map(.steps | map("\(.call) \(.peer) \(.bytes)") | join(", ")) | unique[])"')"
	check_equal "$mpi: and its times run forward" true \
		"$(sample step 'all([.steps[].offset_ns, .duration_ns] | . == sort)')"
}

cat >"$work/fine.conf" <<'END'
[histograms]
dimensions = process, op, pattern

[library]
sample_instances = 0

[pattern hal?]
level = timing
dimensions = all
size_edges = 100, 500, 1000
sample_instances = 5
sample_steps = 3

[pattern post]
level = timing

[pattern solve]
record = off
END

check_fine() {
	job fine 4 patterns
	check_equal "$mpi: fine and coarse: the totals are the same" "$sends" "$(totals send)"
	check_equal "$mpi: only the fine pattern has peers" "0>1:600, 0>?:128" \
		"$(pairs step/halo | cut -d ' ' -f 1), $(pairs column | cut -d ' ' -f 1)"
	check_equal "$mpi: and its own edges" "100:24 1000:24" "$(vernierctl show "$dump" --by size --op send \
		--pattern step/halo --json | jq -r '[.rows[] | select(.messages > 0) | "\(.max_bytes):\(.messages)"] | join(" ")')"
	check_equal "$mpi: timed patterns alone have receives, which belong where they were posted" \
		"post 4 308, step/halo 48 26400" "$(totals recv)"
	check_equal "$mpi: samples are as long as configured" "5 3 true, 0" \
		"$(sample step/halo '"\(length) \(.[0].steps | length) \(.[0].truncated)"'), $(sample step length)"
	check_equal "$mpi: a pattern that is off counts for the one around it" "step 24 192" "$(totals collective)"
}

printf '[filter]\nops = send, recv\nmin_size = 60\nmax_size = 100\n[histograms]\nlevel = timing\n' >"$work/filter.conf"
printf '[histograms]\ndimensions = process, op, peer\n' >"$work/flat.conf"

check_filters() {
	job filter 4 patterns
	check_equal "$mpi: filters apply in patterns" "column 8 512, post 4 308, step/halo 24 2400; " \
		"$(totals send); $(totals collective)"
	check_equal "$mpi: and to their histograms" "1:24:24" "$(histogram step/halo partners)"
	job flat 4 patterns
	check_equal "$mpi: without the pattern dimension the totals stay" "- 172 28504" "$(totals send)"
	VERNIER_DISABLE=1 job disabled 4 patterns
	check_equal "$mpi: VERNIER_DISABLE: no warning and no dump" "" "$output$(ls "$dump")"
}

check_limits() {
	job limits 1 patterns limits
	check_match "$mpi: passing the limits warns once" '^vernier: patterns nest more than 32 deep; [^:]*$' "$output"
	check_equal "$mpi: 32 deep, 255 bytes and 4096 names are kept, and the rest counts around them" \
		"0 2 353, 9 1 96, 159 2 65, 255 1 255" \
		"$(view '[.rows[] | select(.bytes > 0) | [(.pattern // "" | length), .messages, .bytes]] | sort |
			map(join(" ")) | join(", ")')"
	check_equal "$mpi: the dump names each limit" "255 32 4096" \
		"$(view '.reasons[].message' | grep -owE '32|255|4096' | sort -u | xargs)"
}

printf '[histograms]\ndimensions = op, pattern\n[pattern halo]\nlevel = timing\ndimensions = all\nsize_edges = 100, 150\n' \
	>"$work/mixed.conf"
printf '[histograms]\nlevel = timing\n[pattern step]\nlevel = counts\ndimensions = op\n' >"$work/coarse.conf"

check_queries() {
	job queries 3 pattern_queries
	check_equal "$mpi: a program reads its own histograms" "$(cat tests/mpi/pattern_queries.expected)" "$output"
	job mixed 3 pattern_queries
	check_equal "$mpi: unlike buckets are joined, and what was left out is not called zero" \
		"all: 3 0-0:1:0 1-150:6:418 151-18446744073709551615:2:2000
halo: 3 1-100:1:70 101-150:2:240 151-18446744073709551615:2:2000
peer 2: -4
peer 2, in part: 1 151-18446744073709551615:2:2000
durations: -4
halo durations: 5
halo gaps: 2" "$(grep -E '^(all|halo.*|peer 2.*|durations):' <<<"$output")"
	job coarse 3 pattern_queries
	check_equal "$mpi: nor is what one coarse pattern leaves out" \
		"outside: -4 step: -4 receives: -4 durations: -4 halo durations: 5" \
		"$(grep -E '^(outside|step|receives|.*durations):' <<<"$output" | xargs)"
	job module 2 pattern_module
	check_equal "$mpi: Fortran names patterns and reads them" "active T
sizes 2 65 128 1 80 129 256 2 400
partners 1 1 1 3 3
peers 1 1 3 480
step/halo 6 960" "$output
$(totals send)"
}

for mpi in $MPIS; do
	check_defaults
	check_fine
	check_filters
	check_limits
	check_queries
done

tap_done
