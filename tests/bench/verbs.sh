#!/bin/bash
# SPDX-License-Identifier: MIT
# verbs.sh [NEAR FAR ROUNDS [NAME...]]: the instructions that libvernier adds to each verbs request
# or poll, by callgrind at two loop lengths. Without arguments it runs on the mock provider.
# Marks each way to post that costs more than LIMIT at the counts level. Fails if a plain post of
# either family does, or if a hot path locks or allocates.
set -euo pipefail
. tests/bench/callgrind.sh

LIMIT=60
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
[ $# != 0 ] || set -- mock0 mock1 100
[[ $1 != mock* ]] || export LD_LIBRARY_PATH=$PWD/build/verbs
mkdir "$work/segments"
export VERNIER_SEGMENTS=$work/segments VERNIER_SOCKET=$work/socket VERNIER_OUTPUT=$work

for level in bare counts timing; do
	preload=$PWD/build/lib/libvernier.so
	[ $level != bare ] || preload=
	LD_PRELOAD=$preload VERNIER_LEVEL=$level "${callgrind[@]}" \
		--callgrind-out-file="$work/$level" build/bench/verbs_post "$@"
	callgrind_instructions "$work/$level" >"$work/$level.costs"
done

status=0
paste "$work"/{bare,counts,timing}.costs | awk -v limit=$LIMIT '
	BEGIN { printf "%-26s %8s %8s %8s\n", "INSTRUCTIONS", "BARE", "+COUNTS", "+TIMING" }
	{
		over = $1 ~ /^(post_send|wr)/ && ($4 - $2 > limit || $4 - $2 < 1)
		printf "%-26s %8.1f %8.1f %8.1f%s\n", $1, $2, $4 - $2, $6 - $2,
			over ? "  not within " limit : ""
		failed += over && $1 ~ /^[a-z_]+(:16-queue-pairs)?$/
	}
	END { exit failed || !NR }' || status=1
for level in counts timing; do
	echo -n "$level: "
	callgrind_hazards "$work/$level" || status=1
done
exit $status
