#!/bin/bash
# SPDX-License-Identifier: MIT
# Every benchmark, each beside its baseline. Documentation/performance.md has the method.
set -euo pipefail

echo "== Drain and fold, on $(sed -n 's/^model name.*: //p;T;q' /proc/cpuinfo)"
build/bench/fold
echo "== An idle daemon on this machine, without probes"
tests/bench/idle.sh
echo "== Checking a fabric"
tests/bench/fabric_check.sh
echo "== Diagnosing a million pairs"
tests/bench/diagnose.sh
echo "== Watching 2,000 stand-in daemons"
tests/bench/watch.sh
for series in ${SERIES:-6.1 6.12}; do
	echo "== perftest under Linux $series, in the guest"
	LAB_APPEND=maxcpus=1 LAB_TIMEOUT=1500 tests/lab/guest.sh "$series" tests/bench/capture.sh
done
