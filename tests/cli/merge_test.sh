#!/bin/bash
# SPDX-License-Identifier: MIT
# vernierctl merge: any order, any repetition, and no harm to the output on failure.
. tests/tap.sh
. tests/cli/scenes.sh
cd "$scratch" || exit

mkdir parts
scene_end 1 0 1 full "$(scene_series send 4x10)" "stream_id s sequence 1 state running" |
	make_dump parts/checkpoint.vernier
scene_end 1 0 1 full "$(scene_series send 9x10)" "stream_id s sequence 2" | make_dump parts/a.vernier
scene_end 1 1 0 full "$(scene_series recv 9x10)" | make_dump parts/b.vernier

check "a directory merges" vernierctl merge parts -o all.vernier
check_json "to the newest snapshots, with peers resolved" '[[[0,1,9]],true]' \
	'[[.rows[] | [.src, .dst, .messages]], .complete]' show all.vernier --by pair
check_equal "for its owner alone" 600 "$(stat -c %a all.vernier)"
vernierctl merge parts/b.vernier all.vernier - parts/checkpoint.vernier -o - <parts/a.vernier >again.vernier
check "order and repetition change nothing" cmp all.vernier again.vernier
check "the output may be an input" vernierctl merge again.vernier parts -o again.vernier
check "and is then the same" cmp all.vernier again.vernier

scene_end 1 2 0 full "" "size_buckets { edges 64 }" | make_dump edges.vernier
check_exit "unequal edges are refused" 2 "edges" vernierctl merge parts edges.vernier -o again.vernier
check_exit "a missing input is named" 2 "absent.vernier" vernierctl merge absent.vernier -o again.vernier
check_exit "so is a missing directory" 2 "nowhere/x" vernierctl merge parts -o nowhere/x
check_exit "-o is needed" 2 "missing -o FILE" vernierctl merge parts
check_exit "a terminal gets no binary" 2 "binary" script -qec 'vernierctl merge parts -o -' /dev/null </dev/null

scene_grid 10 10 10 | make_dump grid.vernier
head -c "$(($(stat -c %s grid.vernier) * 2 / 3))" grid.vernier >cut.vernier
check_exit "damage is refused" 2 "cut.vernier.*--salvage" vernierctl merge cut.vernier -o again.vernier
check_exit "a file size limit is an error" 2 "too large" \
	bash -c 'ulimit -f 1 && vernierctl merge grid.vernier -o again.vernier'
check "no failure touched the output" cmp all.vernier again.vernier
check_exit "--salvage warns" 0 "warning: cut.vernier" vernierctl merge --salvage cut.vernier -o saved.vernier
check_json "and keeps the whole frames" true '.messages > 100000 and .messages < 260000' \
	show saved.vernier --by op
vernierctl merge --salvage parts <(head -c 50 grid.vernier) -o saved.vernier 2>/dev/null
check_json "what was salvaged stays marked, even where whole recordings were lost" '[9,["salvaged"]]' \
	'[.messages, [.reasons[].kind]]' show saved.vernier --by op
tap_done
