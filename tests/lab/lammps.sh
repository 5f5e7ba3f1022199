#!/bin/bash
# SPDX-License-Identifier: MIT
# Inside the guest, after fabric.sh: LAMMPS "melt" on four ranks, each on its own host's adapter.
set -euo pipefail
sed "s/^run.*/run ${1:-50}/" /usr/share/lammps/examples/melt/in.melt >/tmp/in.melt
# UCX hangs without DGID_CHECK=n, and at its default of 7 retries soft-RoCE never gives up on a dead path.
export UCX_TLS=rc_verbs,ud_verbs,self UCX_IB_GID_INDEX=1 UCX_UD_VERBS_ETH_DGID_CHECK=n \
	UCX_RC_VERBS_RETRY_COUNT=6 OMP_NUM_THREADS=1
# shellcheck disable=SC2016
exec mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none -np 4 \
	--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any --mca btl self \
	--mca mpi_yield_when_idle 1 --mca oob_tcp_if_include lo \
	bash -c 'UCX_NET_DEVICES=rxe$OMPI_COMM_WORLD_RANK:1 exec lmp -in /tmp/in.melt -log none' </dev/null
