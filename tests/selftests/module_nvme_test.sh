#!/bin/bash
# SPDX-License-Identifier: MIT
# A kernel user, NVMe over RDMA from host 0 to host 1, shows under its own name.
. tests/tap.sh
. tests/selftests/lib.sh

target=/sys/kernel/config/nvmet
name=nqn.2014-08.org.example:vernier

# The kernel's own interface stands in for nvme-cli, whose package brings services.
write_to() {
	printf %s "$2" >"$1"
}

target_start() {
	modprobe -a nvmet_rdma nvme_rdma || return
	mountpoint -q /sys/kernel/config || mount -t configfs config /sys/kernel/config
	truncate -s 16M "$LAB/disk"
	mkdir -p "$target/subsystems/$name/namespaces/1" "$target/ports/1"
	while read -r file value; do printf %s "$value" >"$target/$file" || return; done <<-END
		subsystems/$name/attr_allow_any_host 1
		subsystems/$name/namespaces/1/device_path $LAB/disk
		subsystems/$name/namespaces/1/buffered_io 1
		subsystems/$name/namespaces/1/enable 1
		ports/1/addr_trtype rdma
		ports/1/addr_adrfam ipv4
		ports/1/addr_traddr 10.0.1.2
		ports/1/addr_trsvcid 4420
	END
	ln -s "$target/subsystems/$name" "$target/ports/1/subsystems/"
}

target_stop() {
	rm "$target/ports/1/subsystems/$name"
	rmdir "$target/ports/1" "$target/subsystems/$name"{/namespaces/1,}
	rmmod nvme_rdma nvmet_rdma
	umount /sys/kernel/config
}

# totals HOST JOB: a JSON object of [messages, bytes] by operation.
totals() {
	ctl "$1" job dump "$2" -o - | vernierctl show - --by op --layer verbs --json |
		jq -c '[.rows[] | {(.op): [.messages, .bytes]}] | add // {}'
}

# growth BEFORE AFTER: as op_totals, for what came between two totals.
growth() {
	jq -rn --argjson before "$1" --argjson after "$2" '$after | to_entries | sort_by(.key) |
		map(($before[.key] // [0, 0]) as $old | select(.value != $old) |
			"\(.key):\(.value[0] - $old[0]):\(.value[1] - $old[1])") | join(" ")'
}

module_load
daemon_start 0 "[sources]" "module = on" "kernel_users = on"
daemon_start 1 "[sources]" "module = on" "kernel_users = on"
# A third daemon on host 0's device, with kernel users left off, and a spool of its own.
SPOOL=$LAB/other daemon_start 2 "[sources]" "module = on"
sed -i s/rxe2/rxe0/ "$LAB/host2.conf"
check "a daemon without kernel users watches the same device" ctl 2 reload

check "the target starts" target_start
# Keep-alives would add to the counts, so they are made rare.
options=transport=rdma,nqn=$name,traddr=10.0.1.2,trsvcid=4420,host_traddr=10.0.0.2,hostnqn=$name-host
options+=,hostid=00000000-0000-4000-8000-000000000001,nr_io_queues=2,queue_size=16,keep_alive_tmo=3600
check "the host connects" write_to /dev/nvme-fabrics "$options"
wait_until 20 dd if=/dev/nvme0n1 of=/dev/null bs=4k count=1 iflag=direct
sleep 1

host_before=$(totals 0 kernel:nvme_rdma)
target_before=$(totals 1 kernel:nvmet_rdma)
dd if=/dev/nvme0n1 of=/dev/null bs=64k count=30 iflag=direct status=none
dd if=/dev/zero of=/dev/nvme0n1 bs=32k count=20 oflag=direct status=none

# A command is 64 bytes and its answer 16. The target moves the data.
check_equal "nvme_rdma sent each command once" "recv:50:800 send:50:3200" \
	"$(growth "$host_before" "$(totals 0 kernel:nvme_rdma)")"
check_equal "nvmet_rdma moved the data once" \
	"read:20:655360 recv:50:3200 send:50:800 write:30:1966080" \
	"$(growth "$target_before" "$(totals 1 kernel:nvmet_rdma)")"
check_equal "with kernel users off, it has queue pairs and no messages" "3 null" \
	"$(ctl 2 job show kernel:nvme_rdma --json | jq -r '"\(.queue_pairs | length) \(.messages)"')"

check "the host disconnects" write_to /sys/class/nvme/nvme0/delete_controller 1
target_stop
check_equal "which is no fault" "0 0" \
	"$(for host in 0 1; do ctl "$host" fault list --json | jq '.faults | length'; done | xargs)"
tap_done
