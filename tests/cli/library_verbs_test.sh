#!/bin/bash
# SPDX-License-Identifier: MIT
# libvernier's verbs front end, on the mock provider of tests/verbs.
# shellcheck disable=SC2016
# shellcheck source=tests/tap.sh
. tests/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/segments"
export VERNIER_SEGMENTS=$work/segments VERNIER_SOCKET=$work/socket VERNIER_LEVEL=counts
STEPS="connect sends classic classic list list-cut list-refused list threads connect-shared sends
	connect-extended batch void-batches batch batch terse connect-datagram sends batch-datagram
	batch-datagram batch-datagram connect sends fault destroy"

# record COMMAND...: its dump is then in $out, and its output in $said.
record() {
	out=$(mktemp -d "$work/out.XXXXXX")
	said=$(timeout 60 env LD_LIBRARY_PATH=build/verbs VERNIER_OUTPUT="$out" \
		LD_PRELOAD="$PWD/build/lib/libvernier.so" "$@" 2>&1) || tap_fail "$* runs" "$said"
}

scene() {
	record build/verbs/scenes "$1"
}

# shown FILTER [OPTION...]
shown() {
	build/bin/vernierctl show "$out" --json "${@:2}" | jq -r "[$1] | join(\" \")"
}

totals() {
	shown '.rows | sort_by(.op)[] | "\(.op):\(.messages):\(.bytes)"' --by op
}

durations() {
	shown '[.histograms[] | select(.metric == "duration").buckets[].messages] | add // 0' "$@"
}

destinations() {
	shown '.pairs | sort_by(.dst)[] | "\(.dst):\(.messages):\(.bytes)"'
}

job_shown() {
	build/bin/vernierctl job show --spool "$out" "$(shown '.jobs[0].id')" --json |
		jq -r "[$1] | join(\" \")"
}

# exact NAME SCENE TOTALS DURATIONS: only the timing level has durations.
exact() {
	scene "$2"
	[ "$VERNIER_LEVEL" = timing ] || set -- "${@:1:3}" 0
	check_equal "$VERNIER_LEVEL: $1" "$3 $4" "$(totals) $(durations)"
}

for VERNIER_LEVEL in counts timing; do
	record build/selftests/verbs_traffic mock0 mock1 <<<"$STEPS"
	check_equal "$VERNIER_LEVEL: both families and both kinds of queue agree with the program" \
		"${said##*$'\n'}" "$(totals)"
	check_equal "$VERNIER_LEVEL: every far end is found, also a datagram's" true \
		"$(shown '.pairs | length > 0 and all(.dst == .src)')"
	check_equal "$VERNIER_LEVEL: one fault, and not its flushes" "mock0>mock1:remote access error:136" \
		"$(shown '.faults[] | "\(.local.device)>\(.remote.device):\(.status):\(.vendor_code)"')"
	exact "four threads on one queue pair" crowd write:160000:1600000 40000
	check_equal "$VERNIER_LEVEL: the queue pair's own totals have every thread's" "160000" \
		"$(job_shown '.queue_pairs[].messages | select(. > 0)')"
	exact "queue pairs come and go in four threads" churn write:1800:12600 1800
	exact "requests that are reused before the post returns" recycled write:18:1800 18
	exact "refused posts, a provider that swaps a function, failed destruction" refusals \
		write:9:750 9
	exact "interleaved batches, segmentation, atomic writes, invalidation" rare \
		"send:6:6324 write:12:57" 0
	exact "objects of a vendor's own making" vendor write:3:90 3
	exact "a forked child leaves the parent's counts alone" fork write:12:12 12
	scene handles
	check_equal "$VERNIER_LEVEL: each datagram goes to its handle's address" \
		"lid 201:3:30 lid 202:3:30 lid 203:3:30" "$(destinations)"
	scene faults
	check_equal "$VERNIER_LEVEL: each connection's first error, and whether anything got through" \
		"lid 101:12:false lid 102:12:true lid 103:13:null" \
		"$(shown '.faults[] | "\(.remote.address):\(.status_code):\(.delivered)"')"
	check_match "$VERNIER_LEVEL: with nothing delivered the hint is about addressing" "addressing" \
		"$(shown '.faults[0].hint')"
done

scene latency
check_equal "only signalled requests have a duration" "20 20" \
	"$(durations --op write) $(durations --op send)"
check_equal "each lasts until its own completion is polled, in any thread" "true true" \
	"$(shown '.rows[] | .mean_duration_ns >= {write: 39e6, send: 79e6}[.op]' --by op)"

VERNIER_LEVEL=counts
record build/verbs/opened_traffic mock0 mock1 <<<"$STEPS"
check_equal "a program that uses dlopen() and dlvsym() is seen" "${said##*$'\n'}" "$(totals)"

scene fields
check_equal "receives need no field that the program asked for; one without a length is dropped" \
	"recv:2:300 send:3:700 1 false" "$(totals) $(shown '.dropped, .complete')"

printf '%s\n' "[pattern late]" "level = timing" >"$work/late.conf"
VERNIER_CONFIG=$work/late.conf scene patterns
check_equal "requests count for the pattern that posts them" "halo:6:60 late:1:1000" \
	"$(shown '.rows[] | select(.pattern) | "\(.pattern):\(.messages):\(.bytes)"' --by pattern |
		xargs -n 1 | sort | xargs)"
check_equal "one pattern alone is timed, though another thread polls" "1 1" \
	"$(durations) $(durations --pattern late)"

printf '%s\n' "[filter]" "min_size = 60" >"$work/filter.conf"
VERNIER_CONFIG=$work/filter.conf scene refusals
check_equal "a filter applies, also to a queue pair's totals" "write:6:600 6" \
	"$(totals) $(job_shown '.queue_pairs[].messages | select(. > 0)')"

# With a filter, even one that leaves nothing out, no request takes a fast way.
printf '%s\n' "[filter]" "max_size = 1G" >"$work/general.conf"
spread='.histograms, (.pairs | map([(.dst | select(test("lid"))), .messages, .bytes])) | tojson'
VERNIER_CONFIG=$work/general.conf record build/verbs/medley
general=$(shown "$spread")
record build/verbs/medley
check_equal "lists, batches and datagrams of every length add up, less those refused" "$said" "$(totals)"
check_equal "and have the buckets and far ends that they have under a filter" "$general" \
	"$(shown "$spread")"

printf '%s\n' "[histograms]" "max_series = 16" >"$work/bound.conf"
VERNIER_CONFIG=$work/bound.conf scene churn
check_equal "totals stay exact past the bound on queue pairs" "write:1800:12600 16" \
	"$(totals) $(job_shown '.queue_pairs | length')"

for name in direct devx; do
	scene $name
	check_match "$name use of mlx5 queues is a blind spot" "^false .*mlx5" \
		"$(shown '.complete, (.reasons[] | select(.kind == "blind-spot").message)')"
done

scene idle
check_equal "a process that only opens a device leaves nothing" "" "$(ls "$out")"
VERNIER_DISABLE=1 scene rare
check_equal "nor does one that is disabled" "" "$(ls "$out")$(ls "$work/segments")"
tap_done
