#!/bin/bash
# SPDX-License-Identifier: MIT
# vernierctl diff: distances whose right values are known, and the exit status.
. tests/tap.sh
. tests/cli/scenes.sh
cd "$scratch" || exit

distances='.measures | map(select(.distance > 0) | {(.measure): (.distance * 1000 | round / 1000)}) | add'

scene_ring 4 10x1000 | make_dump base.vernier
check_exit "a run is like itself" 0 "^The runs are alike: the distance is 0.00" \
	vernierctl diff base.vernier base.vernier --threshold 0

scene_ring 4 10x4000 | make_dump larger.vernier
check_json "four times the size is two doublings" '{"bytes_per_rank":2,"sizes":2}' "$distances" \
	diff base.vernier larger.vernier
check_json "either way round" 2 .distance diff larger.vernier base.vernier
check_exit "which the text says, with the pattern and the pairs" 1 \
	"^The runs differ.*Message sizes +1000 B +3.91 KiB +\+300.0% +2.00.*halo +40 .*Pairs that changed" \
	vernierctl diff base.vernier larger.vernier
check_exit "a threshold lets it pass" 0 "alike" vernierctl diff base.vernier larger.vernier --threshold 2

scene_ring 4 10x1030 | make_dump edge.vernier
check_json "crossing a bucket's edge is as small a change as it is" '[false,43]' \
	'[.changed, (.distance * 1000 | round)]' diff base.vernier edge.vernier
scene_ring 4 20x500 | make_dump split.vernier
check_json "the same bytes in twice the messages" '{"messages_per_rank":1,"sizes":1}' "$distances" \
	diff base.vernier split.vernier
scene_ring 4 5x500,5x1500 | make_dump spread.vernier
check_json "the same mean from other sizes" '{"sizes":0.792}' "$distances" diff base.vernier spread.vernier

scene_ring 8 10x1000 | make_dump wide.vernier
check_json "with twice the ranks, only the way round the ring is longer" '[4,8,["rank_distances"],[],[]]' \
	"[.ranks_before, .ranks_after, ($distances | keys), .ops, .pairs]" diff base.vernier wide.vernier

scene_ring 4 10x1000 "$(scene_mpi collective - 10x1000 "call bcast communicator 1")" | make_dump more.vernier
check_json "a new operation" '[0.5,[["bcast",0,40]]]' \
	"[($distances).operations, [.ops[] | [.op, .before.messages, .after.messages]]]" diff base.vernier more.vernier
check_exit "is outside --pattern" 0 "alike" vernierctl diff base.vernier more.vernier --pattern halo

timed() {
	scene_ring 2 1x8 "$(scene_mpi send 0 4x8 "durations 4x$1")
		pattern_profiles { process 1 pattern 1 layer mpi instances 2 durations 2x$2 }" "timing 1"
}
timed 100 1000 | make_dump fast.vernier
timed 800 2000 | make_dump slow.vernier
check_exit "times do not count as bytes" 0 "alike" vernierctl diff fast.vernier slow.vernier
check_json "--metric time" '{"durations":3}' "$distances" diff fast.vernier slow.vernier --metric time
check_json "of a pattern's instances" '{"instance_durations":1}' "$distances" \
	diff fast.vernier slow.vernier --metric time --pattern halo
check_exit "no times is no likeness" 2 "no times to compare" \
	vernierctl diff base.vernier base.vernier --metric time --pattern halo

{ scene_end 1 0 1 none; scene_end 1 1 0 none; } | make_dump blind.vernier
check_exit "nor is traffic that nobody saw" 2 "observed in both" vernierctl diff blind.vernier blind.vernier
scene_ring 4 10x1000 "" "sources { source library layer mpi dropped 3 }" | make_dump lossy.vernier
check_exit "a run that is not complete is named" 0 'warning: lossy.vernier: .*"complete": false' \
	vernierctl diff base.vernier lossy.vernier --json
check_exit "a pattern that one run lacks" 2 'base.vernier: no pattern "io"' \
	vernierctl diff base.vernier wide.vernier --pattern io
check_exit "a threshold that is no number" 2 '"0,1" is not a distance' \
	vernierctl diff base.vernier base.vernier --threshold 0,1
tap_done
