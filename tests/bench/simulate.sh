#!/bin/bash
# SPDX-License-Identifier: MIT
# Flit-hops a second: an 8x8x8 torus for 100,000 cycles at 20% load, with the routers in ROUTERS.
# Exits with 1 if a run takes a minute, or does not carry its load.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
PATH=$PWD/build/bin:$PATH

verdict=met
for router in ${ROUTERS:-tables adaptive}; do
	command time -f '%e %U %S %M' -o "$work/time" vernierctl simulate --shape torus:8x8x8 \
		--router "$router" --load 0.2 --cycles 100000 --json >"$work/output"
	hops=$(jq -e '.runs[0] | select(.state == "steady" and .accepted > 0.19) | .flits.hops' "$work/output")
	awk -v router="$router" -v hops="$hops" '{
		printf "%-10s %6.2f s wall %6.2f s CPU %4d MiB %6.1f million flit-hops, %5.1f million a CPU second\n",
			router, $1, $2 + $3, $4 / 1024, hops / 1e6, hops / 1e6 / ($2 + $3)
		exit $1 >= 60
	}' "$work/time" || verdict=MISSED
done
echo "100,000 cycles in under a minute: $verdict"
[ $verdict = met ]
