#!/bin/bash
# SPDX-License-Identifier: MIT
# How job show and show put a hang into words, from generated dumps. unit/hangs_test.c has the rules.
. tests/tap.sh
. tests/cli/scenes.sh
cd "$scratch" || exit
mkdir spool

calls='[.progress.calls[] | "\(.ranks) \(.call) \(.waits_for) \(.age_ns / 1e9) \(.stalled)"]'
culprits='[.progress.culprits[] | "\(.ranks) \(.cause) \(.hosts | join(","))"]'

# waiting RANK CALL_FIELDS: a running rank of six that stopped at 1900s.
waiting() {
	scene_rank "$1" 6 "" "progress_ns 1900s ${2:+call { $2 \}}" "state running"
}
{
	waiting 0 "name MPI_Recv peer 2"
	waiting 1 "name MPI_Waitall awaited 1"
	for rank in 2 3; do waiting $rank "name MPI_Barrier collective 1 communicator 1"; done
	waiting 4
} | make_dump spool/job.vernier
check_json "ranks are grouped by call and by whom they wait for" \
	'["0 MPI_Recv 1 100 true","1 MPI_Waitall 0 100 true","2-3 MPI_Barrier 0-1,4-5 100 true"]' "$calls" \
	job show 1 --spool spool
check_json "the culprits are where the waits end" \
	'["hung",4,["0-1 deadlock node0","4 outside node2","5 not-recorded "]]' \
	"[.progress.state, .progress.stalled_ranks, $culprits]" job show 1 --spool spool
check_exit "text says the same" 0 \
	"Progress +hung: 4 ranks have waited for up to 100 s.*0-1 +2 +deadlock +100 s +node0.*Cycle: 0 -> 1 -> 0.*2-3 +MPI_Barrier +MPI_COMM_WORLD \[0-5\] +100 s +0-1,4-5 +stalled" \
	vernierctl job show 1 --spool spool
check_json "below the threshold there are calls, and no culprit" '["progressing",3,[]]' \
	'.progress | [.state, (.calls | length), .culprits]' job show 1 --spool spool --stalled-for 2m
check_json "--rank picks one rank's call" '["3 MPI_Barrier 0-1,4-5 100 true"]' "$calls" show spool --rank 3
check_exit "a threshold needs a unit" 2 '--stalled-for: .*"5"' vernierctl show spool --stalled-for 5

for rank in 0 1; do
	scene_rank $rank 2 "timelines { layer mpi process 1 communication_ns 100s }" \
		"call { name MPI_Recv peer $((2 - rank)) }" \
		"state interrupted gaps { cause process_killed start_ns 1700s end_ns 2000s }"
done | make_dump killed.vernier
check_exit "a killed job's dump has its last calls" 0 \
	"hung when it ended: 2 ranks had waited for up to 5m 00s.*deadlock.*Calls that never returned" \
	vernierctl show killed.vernier
check_json "which count as time in MPI" 0.4 '.layers[0].communication_share' show killed.vernier
{
	scene_rank 0 2 "" "call { name MPI_Abort }" "state interrupted gaps { cause process_killed }"
	scene_rank 1 2 "" "call { name MPI_Recv peer 1 }" "state interrupted gaps { cause process_killed }"
} | make_dump aborted.vernier
check_json "a rank that died in MPI_Abort has aborted" '["ended","1","0"]' \
	'[.progress.state, .worlds[0].killed, .worlds[0].aborted]' show aborted.vernier
scene_end 1 0 1 full | make_dump verbs.vernier
check_json "without the library nothing is said of progress" '[null,null]' \
	'.progress | [.state, .stalled_ranks]' show verbs.vernier

# Of 100,000 ranks, the first 4,000 wait round a ring, and every second of the next in a barrier.
awk 'BEGIN {
	for (rank = 0; rank < 8000; rank += 1 + (rank >= 4000)) {
		print "header { host n" int(rank / 64), "state running sources { source library layer mpi }"
		print "blind_spots { kind direct_queues layer verbs } }"
		print "processes { pid", rank + 1, "rank_known 1 rank", rank, "world_size 100000 progress_ns 1900s"
		print rank < 4000 ? "call { name MPI_Recv peer 1 }" : "call { name MPI_Barrier collective 1 communicator 1 }"
		print "} peers { rank_known 1 rank", (rank + 1) % 4000, "}"
		print "communicators { members { count 100000 stride 1 } } ;"
	}
}' | make_dump spool/job.vernier
text=$(vernierctl job show 1 --spool spool | sed '/^Sources/,$d')
check_match "a large hang is named in ranges" \
	"In 6,000 processes.*0-3999 +4,000 +deadlock.*0 -> 1 -> 2 -> 3 -> 4 -> \.\.\. -> 3999 -> 0.*4001,4003,.*,\.\.\.,7999-99999 +94,000 +not-recorded.*0-3999 +MPI_Recv +- +100 s +0-3999" \
	"$text"
check "and fits a screen" test "$(wc -l <<<"$text")" -le 32
check_json "while JSON keeps each wait" '[4001,"17 MPI_Recv 18 100 true"]' "$calls | [length, .[17]]" \
	job show 1 --spool spool
tap_done
