#!/bin/bash
# SPDX-License-Identifier: MIT
# The BPF source and a kernel user: NVMe over RDMA, from host 0 to a target on host 1.
. tests/selftests/lib.sh
set -e

modprobe -a nvmet_rdma nvme_rdma
mkdir "$LAB/configfs"
mount -t configfs configfs "$LAB/configfs"
subsystem=$LAB/configfs/nvmet/subsystems/bpf
port=$LAB/configfs/nvmet/ports/77
truncate -s 4M "$LAB/disk"
mkdir "$subsystem"{,/namespaces/1} "$port"
echo 1 >"$subsystem/attr_allow_any_host"
echo -n "$LAB/disk" >"$subsystem/namespaces/1/device_path"
echo 1 >"$subsystem/namespaces/1/buffered_io"
echo 1 >"$subsystem/namespaces/1/enable"
echo rdma >"$port/addr_trtype"
echo ipv4 >"$port/addr_adrfam"
echo 10.0.1.2 >"$port/addr_traddr"
echo 4420 >"$port/addr_trsvcid"
ln -s "$subsystem" "$port/subsystems/bpf"

set +e
status=0
bpf_kernel_users || status=$?

rm "$port/subsystems/bpf"
rmdir "$port" "$subsystem"{/namespaces/1,}
umount "$LAB/configfs"
rmmod nvme_rdma nvmet_rdma
exit "$status"
