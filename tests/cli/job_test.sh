#!/bin/bash
# SPDX-License-Identifier: MIT
# vernierctl job list, show and dump, on a spool.
. tests/tap.sh
. tests/cli/scenes.sh
cd "$scratch" || exit

mkdir spool empty
check_json "an empty spool has no jobs" '{"jobs":[]}' . job list --spool empty
{
	scene_end "4714 aliases 4711_3" 0 1 full "$(scene_series send 10x100)
		processes { pid 200 step 1 rank_known 1 rank 0 }
		series { process 2 layer verbs op write sizes 1x7 }
		timelines { layer verbs start_ns 1000s width_ns 1s messages 4 messages 0 messages 7
			bytes 400 bytes 0 bytes 607 }
		counters { port 1 name symbol_error increase 5 saturated 1 }
		counters { port 1 name port_xmit_data increase 2048 was_reset 1 }
		counters { port 1 name link_downed }"
	scene_end "4714 aliases 4711_3" 1 0 full "$(scene_series recv 10x100) $(scene_series send 1x1)
		timelines { layer verbs start_ns 1002s width_ns 2s messages 1 bytes 1 }"
	scene_end 20 2 3 none "" "state running start_ns 500s end_ns 600s"
	scene_end 30 2 3 full "" "state interrupted start_ns 3000s end_ns 3100s
		checkpoint_interval_ns 60s gaps { cause recorder_died start_ns 3100s end_ns 3200s }"
	scene_end 30 2 3 full "" "start_ns 3200s end_ns 3300s"
	scene_end 40 2 3 full "" "state interrupted start_ns 4000s end_ns 4100s"
	scene_end "40 restart 1" 3 2 full "" "start_ns 5000s end_ns 5100s size_buckets { edges 8 }"
} | make_dump spool/jobs.vernier

check_json "running jobs come first, then the latest" \
	'["20 running","40 ended","40 interrupted","30 ended","4714 ended"]' \
	'[.jobs[] | "\(.id) \(.state)"]' job list --spool spool
check_json "a job has its user, aliases and hosts" '[1000,["4711_3"],["node0","node1"]]' \
	'.jobs[-1] | [.uid, .aliases, .hosts]' job list --spool spool
check_json "--since and --until narrow the list" '["20","30"]' '[.jobs[].id]' \
	job list --spool spool --since 1970-01-01T00:40 --until @3500
check_json "an age counts back from now" '["20"]' '[.jobs[].id]' job list --spool spool --since 2h
check_exit "--top says what it cut" 0 "and 3 more" vernierctl job list --spool spool --top 2

check_json "an alias finds the job" '["4714",12,1008,3,[]]' \
	'[.id, .messages, .bytes, (.processes | length), .faults]' job show 4711_3 --spool spool
check_json "a step has its own processes and traffic" '["1",[200],7,[]]' \
	'[.step, [.processes[].pid], .bytes, .queue_pairs]' job show 4711_3.1 --spool spool
check_json "a queue pair has both ends" '["node0",20,"node1","mlx5_0","10.0.0.1",21,101,1]' \
	'.queue_pairs[0] | [.local.host, .local.qp_number] + (.remote | [.host, .device, .address, .qp_number, .pid, .rank])' \
	job show 4714 --spool spool
check_json "timelines meet at the wider window" '[2000000000,[400,608]]' \
	'.timelines[0] | [.width_ns, [.windows[].bytes]]' job show 4714 --spool spool
check_json "counters are worst first" \
	'[["symbol_error",5,true,false],["port_xmit_data",2048,false,true],["link_downed",0,false,false]]' \
	'[.counters[] | [.name, .increase, .saturated, .reset]]' job show 4714 --spool spool
check_exit "and promise nothing" 0 "shared with other jobs.*5 +saturated.*2 KiB +reset.*does not rule out" \
	vernierctl job show 4714 --spool spool
check_json "unseen messages are null, and the peer is an address" '[null,null,null,"10.0.0.3",false]' \
	'[.messages, .bytes, .queue_pairs[0].messages, .queue_pairs[0].remote.address, .complete]' \
	job show 20 --spool spool
check_json "a restart of the daemon is a gap" '["ended",["recorder-died"],false]' \
	'[.state, [.gaps[].cause], .complete]' job show 30 --spool spool
check_exit "a requeued job shows its latest run" 0 "2 jobs answer.*Restart +1" vernierctl job show 40 --spool spool
check_json "and --until an earlier one" 0 .restart job show 40 --spool spool --until @4500

check_equal "a dump holds that job alone" '[["4714"],1008]' \
	"$(vernierctl job dump 4711_3 --spool spool -o - | vernierctl show - --json | jq -c '[[.jobs[].id], .bytes]')"
check_exit "a step's dump says that it holds more" 0 "every step of job 4714" \
	vernierctl job dump 4714.1 --spool spool -o step.vernier

check_exit "an unknown job" 2 'no job "471" in spool' vernierctl job show 471 --spool spool
check_exit "an unknown step" 2 'no process in step "9"' vernierctl job show 4714.9 --spool spool
check_exit "an unknown job has no dump" 2 'no job "9"' vernierctl job dump 9 --spool spool -o none.vernier
check "and leaves no file" test ! -e none.vernier
check_exit "a missing spool" 2 "absent" vernierctl job list --spool absent
check_exit "with no daemon, --spool is offered" 2 "--spool DIR" vernierctl job list --socket "$scratch/socket"
check_exit "a bad time" 2 '--since: "soon" is not a time' vernierctl job list --spool spool --since soon
check_exit "times out of order" 2 "before --since" vernierctl job list --spool spool --since 1h --until 2h
head -c 50 spool/jobs.vernier >spool/cut.vernier
check_exit "a damaged spool" 2 "cut.vernier.*--salvage" vernierctl job list --spool spool
check_exit "can still be listed" 0 "warning.*4714" vernierctl job list --spool spool --salvage
tap_done
