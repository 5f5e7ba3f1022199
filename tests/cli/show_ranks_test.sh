#!/bin/bash
# SPDX-License-Identifier: MIT
# vernierctl show and job on the library's streams: pairs, collectives, time, patterns and caveats.
. tests/tap.sh
. tests/cli/scenes.sh
cd "$scratch" || exit

pairs='[.rows[] | [.src, .dst, .messages, .bytes]]'
reasons='[.reasons[] | [.kind, .ranks]]'

# collectives RANK: a bcast from rank 1, an allreduce among the even or the odd, and an alltoallv.
collectives() {
	echo "communicators { members { first $(($1 % 2)) count 2 stride 2 } }
		timelines { layer mpi process 1 start_ns 1000s width_ns 1s
			communication_ns $((100 * $1))s communication_ns 100s }"
	scene_mpi collective 1 "2x$(($1 == 1 ? 500 : 0))" "call bcast communicator 1"
	scene_mpi collective - 3x8 "call allreduce communicator 2"
	[ "$1" != 0 ] || scene_mpi collective - 1x70 "call alltoallv communicator 1"
}
{
	scene_rank 0 4 "$(collectives 0; scene_mpi send 1 10x100
		scene_mpi collective 1 1x30 "call alltoallv communicator 1 per_peer 1"
		scene_mpi collective 3 1x40 "call alltoallv communicator 1 per_peer 1")"
	scene_rank 1 4 "$(collectives 1; scene_mpi recv 0 11x100 "durations 11x50 gaps 10x900")" \
		"finalized 1" "timing 1"
	scene_rank 2 4 "$(collectives 2; scene_mpi send 1 1x5)"
	scene_rank 3 4 "$(collectives 3)"
} | make_dump job.vernier

check_json "sends alone" '[[[0,1,10,1000],[2,1,1,5]],true]' "[$pairs, .complete]" \
	show job.vernier --by pair --layer mpi --op send
check_json "pairs have shares, and neither roots nor receives" \
	'[[0,1,11,1030],[0,3,1,40],[2,1,1,5]]' "$pairs" show job.vernier --by pair
check_json "totals have collectives whole, and are of the layer in use" '["mpi",32,2171,["mpi"]]' \
	'[.layer, .messages, .bytes, [.layers[].layer]]' show job.vernier
check_json "receives, when asked for" '[[0,1,11,1100]]' "$pairs" show job.vernier --by pair --op recv
check_json "a rank's receives come from its senders" '[[0,3,1,40]]' "$pairs" \
	show job.vernier --by pair --rank 3
check_json "receives are unknown at the counts level" '[null,[["not-observed",null]]]' \
	"[.messages, $reasons]" show job.vernier --by op --op recv --rank 0
check_json "collectives by kind, communicator and root" \
	'["bcast MPI_COMM_WORLD 0-3 1 8 1000","alltoallv MPI_COMM_WORLD 0-3 null 1 70","allreduce null 0-2:2 null 6 48","allreduce null 1-3:2 null 6 48"]' \
	'[.rows[] | "\(.call) \(.communicator) \(.members) \(.root) \(.messages) \(.bytes)"]' \
	show job.vernier --by collective
check_json "ranks have peers, bytes and time" '[[0,2,1094,100,0.1],[1,0,1024,200,0.2],[2,1,29,300,0.3],[3,0,24,400,0.4]]' \
	'[.rows[] | [.rank, .peers, .bytes, .communication_ns / 1e9, .communication_share]]' \
	show job.vernier --by rank
check_json "and so have nodes" '[["node0",0.15],["node1",0.35]]' \
	'[.rows[] | [.node, .communication_share]]' show job.vernier --by node
check_json "a rank that was timed is no estimate" '[200,false]' \
	'.layers[0] | [.communication_ns / 1e9, .communication_estimated]' show job.vernier --rank 1
check_json "time is not split by op" null '.layers[0].communication_ns' show job.vernier --op send
check_json "durations and gaps" '[["duration",550],["gap",9000]]' \
	'[.histograms[] | select(.metric != "size") | [.metric, .buckets[0].sum]]' show job.vernier
check_exit "the text has it all" 0 \
	"Ranks +4.*Collectives +21 of those, 1.14 KiB: allreduce 12, bcast 8, alltoallv 1.In MPI +about 25.0% of the time, from 10.0% on rank 0 to 40.0% on rank 3.*Complete +yes.*bcast +MPI_COMM_WORLD \[0-3\] +1 +8" \
	vernierctl show job.vernier
check_json "a watched layer that was not used is zero" '[0,true]' '[.messages, .complete]' \
	show job.vernier --layer verbs
check_json "one that was not watched is not" '[null,false]' '[.messages, .complete]' \
	show job.vernier --layer shmem

{
	scene_rank 0 2 "$(scene_mpi send 1 1x10)"
	scene_rank 1 2
	scene_rank 0 3 "$(scene_mpi send 1 1x20)" "finalized 1 world x"
	scene_rank 1 3 "peers { rank_known 1 world w } $(scene_mpi send 3 1x5)" "finalized 1 world x"
} | make_dump worlds.vernier
check_json "two worlds have their own ranks" '["x:0>x:1","w:0>w:1","x:1>w:0"]' \
	'[.rows[] | "\(.world):\(.src)>\(.dst_world):\(.dst)"]' show worlds.vernier --by pair
check_json "and their own roll" '[["w",2,null],["x",3,"2"]]' '[.worlds[] | [.world, .size, .missing]]' \
	show worlds.vernier

{
	scene_rank 0 2 "" "" "labels { key run value b } labels { key case value melt }"
	scene_rank 1 2 "" "" "labels { key run value a } labels { key case value melt }"
} | make_dump labels.vernier
check_json "labels are an object" '{"case":"melt","run":"a"}' .labels show labels.vernier
check_exit "and a line" 0 "Labels +case=melt, run=a, run=b" vernierctl show labels.vernier

killed="state interrupted gaps { cause process_killed }"
spot="blind_spots { kind direct_queues layer verbs detail UCX }"
mkdir spool
{
	for rank in 0 1 2; do scene_rank $rank 12 "" "" "$killed $spot"; done
	scene_rank 3 12 "" "" "state interrupted gaps { cause process_killed start_ns 2000s end_ns 2000s } $spot"
	scene_rank 7 12 "$(scene_mpi recv 8 2x8)" "finalized 1" "timing 1 overflow_messages 3 end_ns 2001s
		gaps { cause paused start_ns 1100s end_ns 1200s }"
	# The daemon knows rank 8, but none of its calls.
	echo "header { host node4 sources { source module layer verbs } gaps { cause recorder_died } }
		processes { pid 9 world w rank_known 1 rank 8 world_size 12 } ;"
} | make_dump spool/broken.vernier
check_json "each caveat is said once, with its ranks" \
	'[["missing-ranks","4-6,8-11"],["aborted","3"],["killed","0-2"],["gap","7"],["overflow",null]]' \
	"$reasons" show spool --layer mpi
check_exit "and in words" 0 \
	"Ranks +5 of 12.*Ranks 4-6,8-11 \(7 of 12\) have no.*Rank 3 aborted.*were killed.*In 4 processes, at the verbs layer.*: UCX\..*daemon died" \
	vernierctl job show 1 --spool spool
check_json "a missing rank sent what others received, or an unknown amount" '[[8,2,"partial"]]' \
	'[.rows[] | select(.rank == 8) | [.rank, .messages, .coverage]]' show spool --by rank
check_json "processes have their fate" '["killed","killed","killed","aborted","exited",null]' \
	'[.processes[].state]' job show 1 --spool spool
check_json "any killed rank interrupts the job" '"interrupted"' '.jobs[0].state' job list --spool spool
scene_rank 0 1 "" "" "state running end_ns 1500s" | make_dump spool/running.vernier
check_json "and any running one keeps it running" '"running"' '.jobs[0].state' job list --spool spool
scene_rank 0 1 "" "finalized 1" "blind_spots { kind bypassed layer mpi }" | make_dump blind.vernier
check_json "a bypassed layer is not observed" '[null,["not-observed","blind-spot"]]' \
	'[.messages, [.reasons[].kind]]' show blind.vernier --layer mpi

# phases RANK: "halo" has edges of its own and is timed, and "fine" has scale 2.
phases() {
	echo "patterns { name solve } patterns { name halo parent 1 } patterns { name io }
		patterns { name fine parent 1 }
		pattern_profiles { process 1 pattern 1 layer mpi instances 5 durations 5x1000 }
		pattern_profiles { process 1 pattern 3 instances 2 durations 2x70 }
		pattern_profiles { process 1 pattern 4 layer mpi instances 1 size_buckets { scale 2 } }
		pattern_profiles { process 1 pattern 2 layer mpi instances 10 durations 10x100
			size_buckets { edges 1 edges 100 edges 1000 }
			partners { buckets 1 counts 10 sums 10 } fan_in { buckets 2 counts 10 sums 20 }
			bytes { buckets 3 counts 10 sums 3000 } rank_distances { buckets 1 counts 10 sums 10 }
			block_bytes { buckets 2 counts 10 sums 80 } stride_bytes { buckets 4 counts 10 sums 20000 }
			sample { duration_ns 90 truncated 1 steps { op recv call irecv bytes 300 }
				steps { op send call isend peer $((2 - $1)) bytes 300 offset_ns 40 } } }"
	scene_mpi send $((1 - $1)) "{ buckets 3 counts 10 sums 3000 }" "pattern 2 durations 10x60"
	scene_mpi send $((1 - $1)) "{ buckets 42 counts 1 sums 1100 }" "pattern 4"
	scene_mpi send $((1 - $1)) 1x4000
}
{
	scene_rank 1 2 "$(phases 1)"
	scene_rank 0 2 "$(phases 0)"
} | make_dump phases.vernier
check_json "patterns are a tree, the heaviest first" \
	'[["solve",10,0,8200],["solve/halo",20,6000,6000],["solve/fine",2,2200,2200],[null,null,8000,8000],["io",4,0,0]]' \
	'[.rows[] | [.pattern, .instances, .bytes, .nested_bytes]]' show phases.vernier --by pattern
check_exit "which text indents" 0 $'mpi +solve +10 +1 us .*\nmpi      halo +20 +100 ns +20 ' \
	vernierctl show phases.vernier --by pattern
sizes='[.rows[] | [.pattern, .min_bytes, .max_bytes, .messages]]'
check_json "a finer scale joins the rest, and other edges stay apart" \
	'[[[null,1025,2048,2],[null,2049,4096,2],["solve/halo",101,1000,20]],true]' "[$sizes, .complete]" \
	show phases.vernier --by size
check_json "a pattern that is asked for keeps its scale" '[["solve/fine",1025,1217,2]]' "$sizes" \
	show phases.vernier --by size --pattern fine
check_json "a pattern's histograms are in its own buckets" \
	'["partners 1 20","fan_in 100 40","size 1000 6000","rank_distance 1 20","block 100 160","stride null 40000","duration 128 2000"]' \
	'[.patterns[0].histograms[] | "\(.metric) \(.buckets[0].max) \(.buckets[0].sum)"]' \
	show phases.vernier --pattern halo
check_json "the sample is the lowest rank's, in order" '[0,true,[["irecv",null,0],["isend",1,40]]]' \
	'.patterns[0].sample[0] | [.rank, .truncated, [.steps[] | [.call, .peer, .offset_ns]]]' \
	show phases.vernier --pattern halo
check_json "or that of --rank" '[10,1]' '.patterns[0] | [.instances, .sample[0].rank]' \
	show phases.vernier --pattern halo --rank 1
check_exit "a timed pattern has durations at the counts level" 0 \
	"Durations of mpi send.*Sizes of mpi send in solve/halo.*Partners: mean 1.0.*Instance 1 on rank 0: 90 ns" \
	vernierctl show phases.vernier --pattern halo

# both COVERAGE: the daemon and the library each have one queue pair, its messages and its fault.
both() {
	local fault="faults { kind queue_pair process 1 port 1 peer 1 qp_number 20 time_ns 1500s"
	scene_end 1 0 1 "$1" "$([ "$1" = none ] || scene_series send 5x10) $fault }"
	scene_end 1 0 1 full "$(scene_series send 5x10) $fault status 12 }" | sed 's/source module/source library/'
}
for coverage in none full; do
	both $coverage | make_dump spool/broken.vernier
	rm -f spool/running.vernier
	check_json "a queue pair that the daemon has too (coverage $coverage) counts once" \
		'[5,1,["retry exceeded"],true]' \
		'[.messages, (.queue_pairs | length), [.faults[].status], .complete]' job show 1 --spool spool
done
scene_rank 0 1 "$(awk 'BEGIN { for (i = 0; i < 9000; i++)
	printf "patterns { name n%0254d parent %d }\n", i, i < 31 ? i : 31 }')" | make_dump deep.vernier
check_exit "a small dump cannot fill the memory with long paths" 2 "paths take over 64 MiB" \
	vernierctl show deep.vernier
tap_done
