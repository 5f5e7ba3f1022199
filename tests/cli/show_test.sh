#!/bin/bash
# SPDX-License-Identifier: MIT
# vernierctl show: tables, drawings, and what it says of all that it cannot know.
. tests/tap.sh
. tests/cli/scenes.sh
cd "$scratch" || exit

# with HEADER_FIELDS: a dump, on stdout, of one sender that has these in its header.
with() {
	scene_end 1 0 1 full "$(scene_series send 1x8)" "$1" | make_dump -
}

# check_reason NAME KIND REGEX HEADER_FIELDS: they make the result incomplete, in text and JSON.
check_reason() {
	with "$4" >reason.vernier
	check_json "$1 is a reason" "[false,[\"$2\"]]" '[.complete, [.reasons[].kind]]' \
		show reason.vernier --by pair
	check_exit "$1 is put in words" 0 "Complete +no.*$3" vernierctl show reason.vernier
}

{
	scene_end 4711 0 1 full "$(scene_series send 1000x4096,2x0 'durations 1002x3000')
		$(scene_series read 5x100) $(scene_series recv 7x8)
		patterns { name halo } peers { rank_known 1 rank 1 }
		series { process 1 layer mpi op send pattern 1 peer 2 sizes 10x400000 }" "timing 1"
	scene_end 4711 1 0 full "$(scene_series recv 1000x4096,2x0) $(scene_series send 7x8)" \
		"size_buckets { scale 2 }"
} | make_dump job.vernier

check_json "pairs have integer ranks, and each message once" \
	'[[[0,1,1007,4096500],[1,0,7,56]],0,true]' \
	'[[.rows[] | [.src, .dst, .messages, .bytes]], .dropped, .complete]' \
	show job.vernier --by pair --layer verbs
check_json "layers are rows apart, and totals are of one" \
	'[["verbs","verbs","mpi"],"verbs",4096556,[4096556,4000000]]' \
	'[[.rows[].layer], .layer, .bytes, [.layers[].bytes]]' show job.vernier --by pair
check_json "--op and --rank narrow the pairs" '[[0,1,1002]]' '[.rows[] | [.src, .dst, .messages]]' \
	show job.vernier --by pair --layer verbs --op send --rank 0
check_json "operations are as recorded" '[["send",1009,4096056],["read",5,500],["recv",1009,4096056]]' \
	'[.rows[] | [.op, .messages, .bytes]]' show job.vernier --by op --layer verbs
check_json "ranks" '[[0,"node0",100,1007,7],[1,"node1",101,7,1007]]' \
	'[.rows[] | [.rank, .host, .pid, .messages, .received_messages]]' \
	show job.vernier --by rank --layer verbs
check_json "nodes" '[["node0",4096500],["node1",56]]' '[.rows[] | [.node, .bytes]]' \
	show job.vernier --by node --layer verbs
check_json "ports" '["node1","mlx5_0",1,56,4096000]' \
	'.rows[1] | [.host, .device, .port, .bytes, .received_bytes]' show job.vernier --by port
check_json "patterns" '[["halo",10]]' '[.rows[] | [.pattern, .messages]]' \
	show job.vernier --by pattern --layer mpi --pattern halo
check_json "sizes of two scales" '[[0,0,2],[5,8,7],[2049,4096,1000]]' \
	'[.rows[] | [.min_bytes, .max_bytes, .messages]]' \
	show job.vernier --by size --layer verbs --op send
check_json "--top cuts each layer, and counts the rest" '[["verbs","mpi"],1]' \
	'[[.rows[].layer], .rows_omitted]' show job.vernier --by pair --top 1
check_json "the summary has durations where they were recorded" '[[2049,4096,1002,3006000]]' \
	'[.histograms[] | select(.metric == "duration") | .buckets[] | [.min, .max, .messages, .sum]]' \
	show job.vernier
check_json "a layer that nothing saw is null" '[null,false]' '[.messages, .complete]' \
	show job.vernier --by op --layer shmem
check_exit "a rank that is not there is an error" 2 "no process has rank 9" \
	vernierctl show job.vernier --rank 9
check_exit "and so is a pattern" 2 'no pattern "hallo"' vernierctl show job.vernier --pattern hallo

text=$(vernierctl show - <job.vernier)
check_match "the histogram is drawn" "2 KiB +4 KiB +1,000 +99.1% +3.91 MiB +#{24}" "$text"
check_match "a small matrix has figures" $'\n  0 +\\. +3.91 MiB\n  1 +56 B +\\.\n' "$text"
check_equal "the C locale gets ASCII, with no colour or trailing space" "" \
	"$(grep -P '[^ -~]| $' <<<"$text")"
check_match "UTF-8 gets blocks" "████" "$(LC_ALL=C.UTF-8 vernierctl show job.vernier)"
check_match "a terminal gets colour" $'\e\\[1mJob' \
	"$(TERM=xterm NO_COLOR='' script -qec 'vernierctl show job.vernier' /dev/null </dev/null)"
check_equal "unless NO_COLOR is set" 0 \
	"$(TERM=xterm NO_COLOR=1 script -qec 'vernierctl show job.vernier' /dev/null </dev/null | grep -c $'\e')"

scene_grid 10 10 10 | make_dump grid.vernier
text=$(vernierctl show grid.vernier)
check_match "a large matrix is binned" "992-999 .*1,000 ranks, 32 to a row" "$text"
check "and fits 80 columns" test "$(wc -L <<<"$text")" -le 80
check_json "every one of its peers is found" '[26000,260000,true]' \
	'[(.rows | length), .messages, all(.rows[]; (.dst | type) == "number")]' show grid.vernier --by pair

{
	scene_end 5 0 1 none "counters { port 1 name port_xmit_data increase 4096 }"
	scene_end 5 1 0 none
} | make_dump blind.vernier
check_json "unseen pairs are null" '[[[0,1,null,null],[1,0,null,null]],null,false]' \
	'[[.rows[] | [.src, .dst, .messages, .bytes]], .messages, .complete]' show blind.vernier --by pair
for by in rank node port; do
	check_json "and so is each $by" '[null,null]' '[.rows[].messages]' show blind.vernier --by "$by"
done
check_exit "they show queue pairs, counters and the way to see more" 0 \
	"verbs: not observed.*vernierctl attach PID.*qp 20 .* qp 21 .*not observed.*port_xmit_data +4 KiB" \
	vernierctl show blind.vernier
scene_end 5 0 1 part "$(scene_series send 1x8)" | make_dump part.vernier
check_json "partial coverage is marked" '["partial",["partial"]]' '[.rows[0].coverage, [.reasons[].kind]]' \
	show part.vernier --by pair

check_reason "a drop" dropped "Dropped events: 1,234" "sources { source bpf dropped 1234 }"
check_reason "overflow" overflow 'under "other".*: 9\. Totals are exact' "overflow_messages 9"
check_reason "a filter" filtered "ops=send\): 3" "filters ops=send filtered_messages 3"
check_reason "a running job" running "still running" "state running"
check_reason "an interruption" interrupted "interrupted before" "state interrupted"
check_reason "a dead daemon" gap \
	"daemon died \(a gap of 90 s.*at most one checkpoint interval \(60 s\).*time it was down" \
	"checkpoint_interval_ns 60s gaps { cause recorder_died start_ns 1100s end_ns 1190s }"
with "omitted_dimensions peer" >omitted.vernier
check_json "an omitted dimension spoils its own table" false .complete show omitted.vernier --by pair
check_json "and no other" true .complete show omitted.vernier --by op

make_dump odd.vernier <<'END'
header { host evil\x1b[2J\x0ax job { id a\x0d\x22\x5c name \xc2\x9b1m } state 77
	sources { source 77 layer 77 } gaps { cause 77 } }
ports { device \x1b]0 } processes { name \xff\x07 } peers { }
queue_pairs { process 1 port 1 peer 1 coverage 77 source 77 } faults { kind 77 source 77 status 777 }
series { process 1 port 1 peer 1 layer 77 op 77 direction 77 sizes 1x18446744073709551615 } ;
END
for by in "" pair rank node port op pattern size; do
	text=$(LC_ALL=C.UTF-8 vernierctl show odd.vernier ${by:+--by "$by"})
	check_equal "odd names and later enums are harmless${by:+ by $by}" "0 0 false" \
		"$? $(grep -cP '[\x00-\x1f]|\xc2\x9b|^x' <<<"$text") $(vernierctl show odd.vernier ${by:+--by "$by"} --json | jq .complete)"
done

head -c -20 grid.vernier >cut.vernier
check_exit "a damaged dump names the way out" 2 "cut.vernier.*--salvage" vernierctl show cut.vernier
check_equal "and prints no result" "" "$(vernierctl show cut.vernier --json 2>/dev/null)"
check_exit "--salvage warns" 0 "warning: cut.vernier.*Complete +no.*salvaged" \
	vernierctl show cut.vernier --salvage --by op
check_exit "a file that is no dump" 2 "$OLDPWD/Makefile" vernierctl show "$OLDPWD/Makefile"
check_exit "a full disk is an error" 2 "cannot write the result" \
	bash -c 'vernierctl show job.vernier >/dev/full'
tap_done
