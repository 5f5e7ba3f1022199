#!/bin/bash
# SPDX-License-Identifier: MIT
# The table of routers in Documentation/simulate.md: an 8x8 torus, whole and with parts down.
set -euo pipefail
PATH=$PWD/build/bin:$PATH

# rows TITLE ARGUMENT...
rows() {
	local run=(vernierctl simulate --shape torus:8x8 --router "tables,dimension,adaptive,express"
		--cycles 5000 --json "${@:2}")
	{ "${run[@]}" --load 0.1 && "${run[@]}" --sweep; } | jq -rs --arg title "$1" '
		def percent: "\(. * 100 | round)%";
		.[1].routers as $routers | .[0].runs | to_entries[] | .key as $i | .value |
		[if $i == 0 then $title else "" end, .router, (.latency.mean_cycles | round),
		 ($routers[$i].sustained_load | percent), (.unroutable_packets / .packets | percent)] |
		"| \(join(" | ")) |"'
}

echo "| Traffic and faults | Router | Cycles at 10% load | Load sustained | No route |"
echo "|---|---|---|---|---|"
rows "Uniform"
rows "Transpose" --traffic transpose
rows "Uniform, four cables down" --down 1,1:1 --down 3,6:3 --down 4,2:3 --down 6,5:1
rows "Uniform, two adjacent switches down" --down 3,3 --down 3,4
