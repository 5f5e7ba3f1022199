#!/bin/bash
# SPDX-License-Identifier: MIT
# Inside the guest: one MPI job runs well, then over a lossy link, then with a rank that computes
# slowly, and "job explain" must tell which was which.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh

export UCX_TLS=rc_verbs,ud_verbs,self UCX_IB_GID_INDEX=1 UCX_UD_VERBS_ETH_DGID_CHECK=n \
	UCX_RC_VERBS_TIMEOUT=250ms VERNIER_OUTPUT=$SPOOL VERNIER_SEGMENTS=$LAB/segments
mkdir "$VERNIER_SEGMENTS"

# run JOB ARGUMENT...: "uneven" on four ranks, each on its own host's adapter.
run() {
	# shellcheck disable=SC2016
	in_job "$1" timeout 120 mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none -np 4 \
		--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any --mca btl self \
		--mca mpi_yield_when_idle 1 --mca oob_tcp_if_include lo \
		bash -c 'UCX_NET_DEVICES=rxe$OMPI_COMM_WORLD_RANK:1 LD_PRELOAD=$0 exec "$@"' \
		"$CHECKOUT/build/lib/libvernier.so" "$CHECKOUT/build/mpi/openmpi/uneven" "${@:2}" </dev/null
	job_end "$1"
}

# explains NAME REGEX JOB [OPTION...]
explains() {
	local text
	text=$(vernierctl job explain "${@:3}" --spool "$SPOOL" 2>&1)
	tap_note "$text"
	check_match "$1" "$2" "$text"
}

module_load
for host in 0 1 2 3; do daemon_start $host "[sources]" "soft_roce = off" "counter_interval = 1s"; done
run 1 100 20000
for uplink in up0 up1; do tc -n leaf1 qdisc add dev $uplink root netem loss 3%; done
run 2 100 20000
link_impair 1
run 3 100 20000 2 120000
daemons_stop
rm -rf /run/out/explain
cp -r "$SPOOL" /run/out/explain

explains "a good run" "^Job 1: unknown" 1
explains "a lossy link" "^Job 2: network" 2
explains "... against the baseline" "^Job 2: network" 2 --baseline 1
explains "a rank that computes slowly" "^Job 3: application.*Rank 2 " 3
explains "... against the baseline" "^Job 3: application.*Rank 2 " 3 --baseline 1
tap_done
