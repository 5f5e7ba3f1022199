#!/bin/bash
# SPDX-License-Identifier: MIT
# The sampler against the kernel's sysfs, ethtool and RDMA netlink, on soft-RoCE.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh

coproc sampler { exec adapters_probe follow 'rxe[019]'; }

# Leaves a fresh sample in $sample. A subshell cannot reach the coprocess.
take() {
	echo >&"${sampler[1]}"
	read -r sample <&"${sampler[0]}"
}

# expect NAME VALUE FILTER
expect() {
	check_equal "$1" "$2" "$(jq -c "$3" <<<"$sample")"
}

sent_packets() {
	cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts
}

take
before=$(sent_packets)
expect "only the wanted devices are read, and their management queue pairs are left out" \
	'[3,["rxe0","rxe1"],[]]' '[.parts, (.ports | map(.device) | sort), .queue_pairs]'
expect "a port has its interface, its address and no setting among its counters" \
	'[1,1,"host0",true,false]' '.ports[] | select(.device == "rxe0") |
	[.active, .soft_roce, .interface, any(.gids[]; . == "::ffff:10.0.0.2"), (.counters | has("lifespan"))]'

# A stopped client keeps the connection up and quiet.
in_job 1 rping -s -a 10.0.0.2 -p 18001 >/dev/null 2>&1 &
server=$!
wait_until 30 sh -c 'rdma resource show cm_id | grep -q LISTEN'
in_job 1 rping -c -I 10.0.1.2 -a 10.0.0.2 -p 18001 -v >"$LAB/pings" 2>&1 &
client=$!
wait_until 30 test -s "$LAB/pings"
xargs kill -STOP <"$JOB_CGROUPS/job_1/step_0/user/task_0/cgroup.procs"
take
expect "both ends of a connection are listed, with the far end's address" \
	'[["rxe0",2,3,1,"::ffff:10.0.1.2"],["rxe1",2,3,1,"::ffff:10.0.0.2"]]' \
	'.queue_pairs | map([.device, .type, .state, .port, .peer]) | sort'
expect "numbers and owners are those that iproute2 shows" \
	"$(rdma -j resource show qp | jq -c 'map(select(.type == "RC") | [.ifname, .lqpn, .rqpn, .pid]) | sort')" \
	'.queue_pairs | map([.device, .number, .remote, .pid]) | sort'
job_end 1 2>/dev/null
wait "$server" "$client" 2>/dev/null

take
rise=$(($(sent_packets) - before))
expect "a total is the counter's rise, and ended queue pairs are gone" "[$rise,true,[]]" \
	'[(.ports[] | select(.device == "rxe0") | .counters.sent_pkts | ., . > 0), .queue_pairs]'

# expect_spare NAME REGEX: as expect, but without jq, which is slow to start here.
expect_spare() {
	check_match "$1" "^\\{\"parts\":3,.*\"device\":\"rxe9\",$2[^{]*\\{[^}]*\"sent_pkts\"" "$sample"
}

up='"active":1,[^{]*"::ffff:192.0.2.1"'
ip link add spare0 type veth peer name spare1
rdma link add rxe9 type rxe netdev spare0
take
expect_spare "a new device is picked up, with its port down" '"active":0,'
ip -batch - <<<$'link set spare0 up\nlink set spare1 up\naddr add 192.0.2.1/24 dev spare0'
wait_until 10 grep -q c000:0201 /sys/class/infiniband/rxe9/ports/1/gids/{0..3}
take
expect_spare "its port comes up and gains an address" "$up"
rdma link delete rxe9
rdma link add rxe9 type rxe netdev spare0
take
expect_spare "one that replaces it between two samples is read" "$up"
check_equal "ethtool's statistics are those that ethtool shows" \
	"$(ethtool -S spare0 | sed -n 's/^ \+//p')" "$(adapters_probe ethtool spare0)"
rdma link delete rxe9
ip link delete spare0
take
expect "a device goes quietly" '[3,2]' '[.parts, (.ports | length)]'
check_equal "no netlink socket stays open to hold ib_core" 0 \
	"$(awk '$2 == 20 && $3 != 0' /proc/net/netlink | wc -l)"

result=$(adapters_probe churn rxe2)
check_match "no full list lacks a queue pair while others are destroyed" \
	'^0 lacking, 80 left, parts 2;' "$result"
tap_note "$result"
check "a queue pair keeps its process when its thread ends" adapters_probe orphan rxe3
tap_note "$(adapters_probe cost rxe0)"

echo end >&"${sampler[1]}"
wait
tap_done
