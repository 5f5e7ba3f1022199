#!/bin/bash
# SPDX-License-Identifier: MIT
# trials.sh COUNT SEED HEALTHY_SECONDS [ROUTING...]: inside the guest, COUNT trials of each kind of bad
# link under each routing. The seed picks the links. Fails where under 19 of 20 are named in time.
count=$1 seed=$2 healthy=$3 routings=${*:4} status=0
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh
# shellcheck source=tests/lab/watch_lib.sh
. tests/lab/watch_lib.sh

module_load
for routing in ${routings:-ecmp static}; do
	probers_start "$routing" || exit 2
	background_start 401 0 1
	background_start 402 2 3
	for kind in dead lossy slow; do
		named=0 times=()
		for ((i = 1; i <= count; i++)); do
			seed=$(((seed * 1103515245 + 12345) % 2147483648))
			leaf=$((seed >> 16 & 3)) spine=$((seed >> 18 & 1))
			if trial $kind $leaf $spine "$healthy"; then
				named=$((named + 1))
			else
				cp "$LAB/reports" "/run/out/missed-$routing-$kind-$i.json"
			fi
			times+=("$trial_ms")
			echo "$routing $kind $i: leaf$leaf-spine$spine $trial_ms ms $trial_note"
		done
		echo "== $routing, $kind: $named of $count within ${FAULT_SECONDS[$kind]} s; ms:" \
			"$(printf '%s\n' "${times[@]}" | sort -n | xargs)"
		((20 * named >= 19 * count)) || status=1
	done
	for job in 401 402; do
		if ! grep -q 'populated 1' "$JOB_CGROUPS/job_$job/cgroup.events"; then
			echo "== $routing: the traffic of job $job did not last"
			status=1
		fi
		job_end $job
	done
done
exit $status
