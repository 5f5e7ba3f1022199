#!/bin/bash
# SPDX-License-Identifier: MIT
# verbs.sh [NEAR FAR ROUNDS [NAME...]]: the instructions that libvernier adds to each verbs request
# or poll, by callgrind at two loop lengths. Without arguments it runs on the mock provider.
# Fails if a plain post of either family costs more than LIMIT at the counts level.
set -euo pipefail

LIMIT=60
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
if [ $# = 0 ]; then
	export LD_LIBRARY_PATH=$PWD/build/verbs
	set -- mock0 mock1 100
fi
mkdir "$work/segments"
export VERNIER_SEGMENTS=$work/segments VERNIER_SOCKET=$work/socket VERNIER_OUTPUT=$work

for level in bare counts timing; do
	preload=$PWD/build/lib/libvernier.so
	[ $level != bare ] || preload=
	LD_PRELOAD=$preload VERNIER_LEVEL=$level valgrind -q --tool=callgrind --collect-atstart=no \
		--combine-dumps=yes --callgrind-out-file="$work/$level" build/bench/verbs_post "$@"
done

cd "$work"
awk -v limit=$LIMIT '
	/^desc: Trigger:/ { name = $3 == "Client" ? $5 : ""; messages = $6 }
	/^totals:/ && name {
		key = FILENAME SUBSEP name
		if (key in shorter)
			cost[key] = ($2 - shorter[key]) / (messages - shorter_messages[key])
		else if (FILENAME == "bare")
			names[++count] = name
		shorter[key] = $2
		shorter_messages[key] = messages
	}
	END {
		printf "%-26s %8s %8s %8s\n", "INSTRUCTIONS", "BARE", "+COUNTS", "+TIMING"
		for (i = 1; i <= count; i++) {
			name = names[i]
			bare = cost["bare", name]
			added = cost["counts", name] - bare
			over = name ~ /^(post_send|wr)(:16-queue-pairs)?$/ && (added > limit || added < 1)
			printf "%-26s %8.1f %8.1f %8.1f%s\n", name, bare, added,
				cost["timing", name] - bare, over ? "  not within " limit : ""
			failed += over
		}
		exit failed || !count
	}' bare counts timing
