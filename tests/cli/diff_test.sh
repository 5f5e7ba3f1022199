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
check_json "with twice the ranks, a ring is the same" '[4,8,0,[],[]]' \
	'[.ranks_before, .ranks_after, .distance, .ops, .pairs]' diff base.vernier wide.vernier

# each FIELDS [HEADER_FIELDS]: four ranks that record the same.
each() {
	for rank in 0 1 2 3; do scene_rank $rank 4 "$1" "finalized 1" "${2-}"; done
}
for rank in 0 1 2 3; do scene_rank $rank 4 "$(scene_mpi send $((rank ^ 2)) 10x1000)"; done | make_dump far.vernier
check_json "at one size, other distances count" '{"rank_distances":0.896}' "$distances" diff base.vernier far.vernier
for rank in 0 1 2 3; do
	scene_rank $rank 4 "$(scene_mpi send $(((rank + 1) % 4)) $((rank ? 1 : 37))x1000)"
done | make_dump skewed.vernier
check_json "the same total, nearly all from one rank" '[2.963,2.963]' \
	"$distances | [.bytes_per_rank, .messages_per_rank]" diff base.vernier skewed.vernier

# mixed MPI_SIZES SHMEM_SIZES
mixed() {
	each "$(scene_mpi send 0 "$1") series { process 1 layer shmem op write direction outbound peer 1 sizes $2 }" \
		"sources { source library layer shmem }"
}
mixed 1x8 1000x1000 | make_dump mixed.vernier
mixed 1x8 1000x64000 | make_dump puts.vernier
mixed 1x32 1000x1000 | make_dump sends.vernier
check_json "OpenSHMEM counts beside MPI" '["shmem",6]' '[.layer, .distance]' diff mixed.vernier puts.vernier
check_json "as does the lighter of the two" '["mpi",2]' '[.layer, .distance]' diff mixed.vernier sends.vernier
each "$(scene_mpi send 0 1x8)" | make_dump plain.vernier
check_exit "a layer that one run lacks is named" 0 'only one run observed the shmem layer.*"complete": false' \
	vernierctl diff plain.vernier mixed.vernier --json

scene_ring 4 10x8,10x1000,10x60000 | make_dump fine.vernier
for buckets in "edges 4096 edges 65536" "edges 5000" "scale 2"; do
	scene_ring 4 10x8,10x1000,10x60000 "" "size_buckets { $buckets }" | make_dump other.vernier
	check_exit "the same traffic in buckets of $buckets" 0 "different buckets.*alike" \
		vernierctl diff fine.vernier other.vernier --threshold 0
done
scene_ring 4 5x500,5x1500 "" "size_buckets { edges 1024 }" | make_dump other.vernier
check_exit "an edge that both have still tells sizes apart" 1 "Message sizes +1000 B +1000 B +.0.0% +0.79" \
	vernierctl diff base.vernier other.vernier
each "$(scene_mpi send 0 10x600) $(scene_mpi write 0 10x1000)" | make_dump ops.vernier
each "series { process 1 layer mpi direction outbound peer 1 sizes 10x600,10x1000 }" "omitted_dimensions op" |
	make_dump no_op.vernier
check_json "the same traffic, not kept by op" '[0,[]]' '[.distance, .ops]' diff ops.vernier no_op.vernier
check_exit "has no op to select" 2 "second run does not tell messages apart by op" \
	vernierctl diff ops.vernier no_op.vernier --op send
each "series { layer mpi op send direction outbound peer 1 sizes 10x1000 }" "omitted_dimensions process" |
	make_dump no_process.vernier
check_match "not kept by process" "alike.*4 ranks before and 4 after" \
	"$(vernierctl diff skewed.vernier no_process.vernier --threshold 0 2>&1)"
echo "header { omitted_dimensions process } series { layer mpi op send sizes 40x1000 } ;" | make_dump nobody.vernier
check_exit "with no list of processes either" 2 "second run does not say how many ranks" \
	vernierctl diff base.vernier nobody.vernier
check_exit "a selection with no message" 2 "neither run has a message" \
	vernierctl diff base.vernier larger.vernier --op atomic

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
stalled() {
	scene_ring 2 1x8 "pattern_profiles { process 1 pattern 1 layer mpi instances 100 durations $1 }" "timing 1"
}
stalled 100x1000000 | make_dump steady.vernier
stalled 96x1000000,4x1000000000 | make_dump stalled.vernier
check_json "a few long stalls count by the mean" '{"instance_durations":5.356}' "$distances" \
	diff steady.vernier stalled.vernier --metric time --pattern halo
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
