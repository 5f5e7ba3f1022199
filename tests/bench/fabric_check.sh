#!/bin/bash
# SPDX-License-Identifier: MIT
# "fabric check" beside ibdmchk, on the files that OpenSM's ftree leaves of 5,184 simulated hosts;
# then alone on 43,904. Exits with 1 if it is not 20 times as fast.
set -euo pipefail
PATH=$PWD/build/bin:$PATH
. tests/fabric/ibsim.sh
work=$(mktemp -d)
trap 'ibsim_stop; rm -rf "$work"' EXIT
ulimit -c 0

# measure WHAT COMMAND...: keep its output, and its CPU seconds in $cpu. The output is judged
# and not the status, since ibdmchk crashes after its verdicts.
measure() {
	local wall user system kib
	command time -q -f '%e %U %S %M' -o "$work/time" "${@:2}" >"$work/output" 2>&1 || true
	read -r wall user system kib <"$work/time"
	cpu=$(awk "BEGIN { print $user + $system }")
	printf '%-42s %7.2f s wall %7.2f s CPU %5d MiB\n' "$1:" "$wall" "$cpu" $((kib / 1024))
}

# expect_healthy HOSTS
expect_healthy() {
	jq -en --argjson hosts "$1" 'input | .pairs.routed == $hosts * ($hosts - 1) and
		any(.checks[]; .kind == "credit-loop" and .findings == 0)' <"$work/output" >/dev/null
}

vernierctl fabric export --shape fattree:36,16 --format ibnetdiscover >"$work/fabric.net"
ibsim_start "$work" "$work/fabric.net"
ibsim_route ftree
ibsim_stop
[ "$(ibsim_engine)" = ftree ]

measure "fattree:36,16, ibdmchk" stdbuf -oL ibdmchk -s "$work/opensm-subnet.lst" \
	-f "$work/opensm.fdbs" -m "$work/opensm.mcfdbs"
grep -q "Scanned:$((5184 * 5183)) CA to CA paths" "$work/output"
grep -q 'no credit loops found' "$work/output"
theirs=$cpu
measure "fattree:36,16, fabric check" vernierctl fabric check --json \
	--topology "$work/opensm-subnet.lst" --routes "$work/opensm.fdbs"
expect_healthy 5184
ours=$cpu
rm "$work"/opensm*

measure "fattree:56, fabric check of the shape" vernierctl fabric check --json --shape fattree:56
expect_healthy 43904
vernierctl fabric export --shape fattree:56 --format ibnetdiscover >"$work/fabric.net"
# Its tables are 188 million lines, so they come through a pipe, and the wall time has their writing.
measure "fattree:56, fabric check of its dump" vernierctl fabric check --json \
	--topology "$work/fabric.net" --routes - < <(vernierctl fabric export --shape fattree:56 --format lfts)
expect_healthy 43904

awk "BEGIN {
	met = $theirs >= 20 * $ours
	printf \"%.0f times as fast as ibdmchk, against a target of 20: %s\n\", $theirs / $ours, met ? \"met\" : \"MISSED\"
	exit !met
}"
