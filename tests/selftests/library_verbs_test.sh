#!/bin/bash
# SPDX-License-Identifier: MIT
# libvernier on the real libibverbs, with no daemon and no module.
# shellcheck disable=SC2317
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh

LIBRARY=$PWD/build/lib/libvernier.so
mkdir "$LAB"/{segments,linked,opened,pair,cut,dead}
export VERNIER_SEGMENTS=$LAB/segments VERNIER_SOCKET=$LAB/socket

# tally NAME LEVEL PROGRAM STEP...: what the program says that it has sent and received.
tally() {
	VERNIER_OUTPUT=$LAB/$1 VERNIER_LEVEL=$2 LD_PRELOAD=$LIBRARY "$3" rxe0 rxe1 <<<"${*:4}" | tail -n 1
}

# shown NAME FILTER
shown() {
	vernierctl show "$LAB/$1" --json | jq -r "[$2] | join(\" \")"
}

# The name of an end, in FILTER.
END='def end_name: "\(.device)/\(.address)/\(.pid > 0)";'

packets_received() {
	echo "$(</sys/class/infiniband/rxe1/ports/1/hw_counters/rcvd_pkts)"
}

has_received() {
	(($(packets_received) > $1))
}

expected=$(tally linked counts verbs_traffic connect classic classic list-cut list-refused \
	connect-shared sends connect-extended batch void-batches batch terse connect-datagram sends \
	batch-datagram batch-datagram)
check_equal "both families and both kinds of queue are exact" "${expected:-a tally}" \
	"$(dump_totals "$LAB/linked")"

expected=$(tally opened timing build/verbs/opened_traffic connect classic connect-extended batch)
check_equal "a program that uses dlopen() and dlvsym() is seen" "${expected:-a tally}" \
	"$(dump_totals "$LAB/opened")"
check_equal "each of its signalled requests has a duration" 12 \
	"$(shown opened '[.histograms[] | select(.metric == "duration").buckets[].messages] | add')"

# The server is rank 0 and the client rank 1, by their devices.
# shellcheck disable=SC2016
printf '%s\n' '#!/bin/sh' 'case "$*" in *rxe0*) rank=0 ;; *) rank=1 ;; esac' \
	"SLURM_PROCID=\$rank VERNIER_OUTPUT=$LAB/pair LD_PRELOAD=$LIBRARY exec \"\$@\"" >"$LAB/ranked"
TRAFFIC_WRAPPER="sh $LAB/ranked" check "perftest runs" traffic 401 0 1 ib_send_bw -n 200 -s 1000 -e
check_equal "perftest is exact" "recv:200:200000 send:200:200000" "$(dump_totals "$LAB/pair")"
check_equal "its far end is a rank" "1>0:200:200000" \
	"$(shown pair '.pairs[] | "\(.src)>\(.dst):\(.messages):\(.bytes)"')"

before=$(packets_received)
VERNIER_OUTPUT=$LAB/cut LD_PRELOAD=$LIBRARY traffic_endless 402 0 1
wait_until 30 has_received $((before + 200))
link_impair 1 loss 100%
wait "$traffic_pid"
job_end 402
vernierctl collect >/dev/null
check_equal "librdmacm: a cut link is one fault, with both ends" \
	"rxe1/10.0.1.2/true>rxe0/10.0.0.2/true: retry exceeded, true" \
	"$(shown cut "$END"'.faults[] | "\(.local | end_name)>\(.remote | end_name): \(.status), \(.delivered)"')"

tally dead counts verbs_traffic connect-impatient unanswered >/dev/null
link_impair 1
check_match "retry exceeded with nothing delivered points at addressing" \
	"^10.0.1.2: retry exceeded, false: [^:]*: check addressing[^:]*$" \
	"$(shown dead '.faults[] | "\(.remote.address): \(.status), \(.delivered): \(.hint)"')"
tap_done
