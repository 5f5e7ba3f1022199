#!/bin/bash
# SPDX-License-Identifier: MIT
# vernierctl job explain, on made-up jobs that ran from 1000 s to 2000 s, and on a real one.
. tests/tap.sh
. tests/cli/scenes.sh
. tests/mpi/lib.sh
trap 'mpi_clean; rm -rf "$scratch"' EXIT
cd "$scratch" || exit
mkdir spool

# explains NAME EXPECTED JOB [OPTION...]: the verdict, and the kind of the first reason.
explains() {
	check_json "$1" "\"$2\"" '"\(.verdict) \(.reasons[0].kind)"' job explain "${@:3}" --spool spool
}

# ranks JOB SECONDS...: each rank's time in MPI, two ranks to a host.
ranks() {
	local job=$1 rank=0 seconds
	shift
	for seconds; do
		scene_rank $rank $# "$(scene_mpi send $(((rank + 1) % $#)) "${sends:-1000}x4096")
			timelines { layer mpi process 1 start_ns 0 width_ns 2048s communication_ns ${seconds}s }" \
			"finalized 1" "job { id $job } end_ns ${end:-2000}s"
		((++rank))
	done
}

# counters JOB NAME RISE [FIELDS [COUNTER_FIELDS]]: node1's daemon, whose port sent a million packets.
counters() {
	echo "header { host node1 job { id $1 } end_ns ${end:-2000}s sources { source counters } }
		ports { device mlx5_0 number 1 } counters { port 1 name port_xmit_packets increase 1000000 }
		counters { port 1 name $2 increase $3 ${5-} } ${4-} ;"
}

# failed JOB FAULT_FIELDS [PEER_HEADER_FIELDS]: rank 0 loses rank 1.
failed() {
	scene_end "$1" 0 1 full "faults { kind queue_pair process 1 port 1 peer 1 qp_number 20 time_ns 1500s $2 }"
	scene_end "$1" 1 0 full "" "${3-}"
}

# windows FIELD VALUE...: a timeline of 128 s windows.
windows() {
	echo "start_ns 1024s width_ns 128s"
	printf "$1 %s " "${@:2}"
}
slump="timelines { layer verbs $(windows bytes 90 90 1 0 2 90 90) $(printf 'messages %s ' 9 9 1 0 1 9 9) }
	series { port 1 layer verbs op send direction outbound sizes 9x9 }"

{
	end=1500 ranks good 100 100 100 100
	end=1500 counters good port_xmit_wait 1000
	ranks lossy 600 600 600 600
	counters lossy packet_seq_err 9000
	ranks straggler 600 600 100 600
	counters straggler packet_seq_err 3
	ranks both 600 600 10 600
	counters both packet_seq_err 9000
	ranks slow-host 600 600 100 100 600 600
	ranks alone 600 600 100
	end=1500 ranks three 100 100 100
	ranks waits 600 600 600 600
	ranks works 100 100 100 100
	sends=2000 ranks bigger 200 200 200 200
	ranks congested 600 600 600 600
	counters congested port_xmit_wait 900000
	counters cable symbol_error 5000
	counters slump local_ack_timeout_err 60 "$slump" "timeline { $(windows values 0 0 20 20 20 0 0) }"
	counters pause local_ack_timeout_err 63 "$slump" "timeline { $(windows values 9 9 9 9 9 9 9) }"
	failed cut "status 12 delivery some"
	failed killed "status 12 delivery some" | sed '/number 21 type/s/state RTS/destroyed_ns 1499s/'
	failed crashed "status 12 delivery some" "state running end_ns 1490s"
	failed bug "status 10"
	failed vague ""
	scene_end adapter 0 1 full "faults { kind device port 1 time_ns 1400s }"
	for rank in 0 1; do
		scene_rank $rank 2 "" "progress_ns 1100s call { name MPI_Recv peer $((2 - rank)) since_ns 1100s }" \
			"job { id deadlock } state running"
	done
} | make_dump spool/jobs.vernier

explains "a lossy link" "network resends" lossy
explains "a rank that computes slowly" "application straggler" straggler
check_json "... is named" '[2,"node1"]' '.reasons[0] | [.rank, .host]' job explain straggler --spool spool
explains "loss is not the cause where the slowest rank hardly waits" "application straggler" both
explains "a host whose ranks all lag" "host straggler" slow-host
explains "a host's only rank lags" "application straggler" alone
explains "... and did not in the baseline" "host straggler" alone --baseline three
explains "waiting alone says nothing" "unknown null" waits
explains "... but waiting more than the baseline does" "network slower-calls" waits --baseline good
explains "every rank computes for longer" "application slower-work" works --baseline good
explains "more traffic is other work" "application more-traffic" bigger --baseline good
explains "congestion" "network congestion" congested --baseline good
explains "a job that is no slower than its baseline" "unknown duration" good --baseline good
explains "errors on a host's own link" "network link-errors" cable
explains "a few timeouts, just when traffic fell" "network slump" slump
explains "as many, spread over the run" "unknown slump" pause
explains "retry exceeded with a live peer" "network fault" cut
explains "a killed peer" "application fault" killed
explains "a host that fell silent" "host fault" crashed
explains "a bad request" "application fault" bug
explains "a fault with no cause" "unknown fault" vague
explains "a failed adapter" "host fault" adapter
explains "a deadlock" "application hang" deadlock
check_exit "text gives the verdict, the reason and the next step" 0 \
	"Job lossy: network.*packet_seq_err rose by 9,000 on node1.*vernierctl diagnose" \
	vernierctl job explain lossy --spool spool
check_json "what was not observed is said" '["counters","baseline"]' .not_observed job explain waits --spool spool
check_exit "an unknown baseline" 2 'baseline: no job "none"' vernierctl job explain lossy --baseline none --spool spool

mkdir real
MPI_RUN_OPTIONS="--level timing" \
	mpi_run openmpi 3 real/job.vernier "$(mpi_program openmpi uneven)" 10 0 1 150000 >run.log 2>&1 || cat run.log
job=$(vernierctl job list --spool real --json | jq -r '.jobs[0].id')
check_json "a real rank that computes slowly" '["application","straggler",1]' \
	'[.verdict, .reasons[0].kind, .reasons[0].rank]' job explain "$job" --spool real
tap_done
