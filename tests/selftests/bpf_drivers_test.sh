#!/bin/bash
# SPDX-License-Identifier: MIT
# The BPF source while devices and modules come and go.
. tests/selftests/lib.sh

status=0
bpf_drivers || status=$?

modprobe -a rdma_rxe ib_uverbs rdma_ucm
for host in 0 1 2 3; do
	[ -d "/sys/class/infiniband/rxe$host" ] || rdma link add "rxe$host" type rxe netdev "host$host"
done
exit "$status"
