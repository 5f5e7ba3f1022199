#!/bin/bash
# SPDX-License-Identifier: MIT
# Every benchmark, each beside its baseline. Documentation/performance.md has the method.
set -euo pipefail

echo "== Drain and fold, on $(sed -n 's/^model name.*: //p;T;q' /proc/cpuinfo)"
build/bench/fold
echo "== An idle daemon on this machine, without probes"
tests/bench/idle.sh
for series in $SERIES; do
	echo "== perftest under Linux $series, in the guest"
	LAB_TIMEOUT=1500 tests/lab/guest.sh "$series" tests/bench/capture.sh
done
