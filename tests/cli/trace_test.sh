#!/bin/bash
# SPDX-License-Identifier: MIT
# Tracing a flow through Linux routers with ECMP, in network namespaces, beside where its packets go.
#
#   near -- leaf0 == spine0, spine1 == leaf1 -- far
if [ -z "${TRACE_TEST_INSIDE-}" ] && unshare --net --mount sh -c \
	'mount -t tmpfs none /run && ip link add name near type veth peer name far' 2>/dev/null; then
	TRACE_TEST_INSIDE=1 exec unshare --net --mount "$0"
fi
# shellcheck source=tests/tap.sh
. tests/tap.sh
if [ -z "${TRACE_TEST_INSIDE-}" ]; then
	tap_skip "tracing" "no network namespace with veth can be made here"
	tap_done
fi
mount -t tmpfs none /run || exit 2
PATH=$PATH:/usr/sbin:/sbin

# cable N A B: the networks 10.0.N.0 and fd00:N::, with A at 1 and B at 2.
cable() {
	local end=1 name
	ip link add name "c$1" netns "$2" type veth peer name "c$1" netns "$3"
	for name in "$2" "$3"; do
		printf '%s\n' "addr add 10.0.$1.$end/24 dev c$1" "addr add fd00:$1::$end/64 dev c$1 nodad" \
			"link set c$1 up" | ip -n "$name" -batch -
		end=2
	done
}

# route NAME N|default CABLE:END...
route() {
	local hop v4=() v6=() to4=10.0.$2.0/24 to6=fd00:$2::/64
	[ "$2" != default ] || to4=0.0.0.0/0 to6=::/0
	for hop in "${@:3}"; do
		v4+=(nexthop via "10.0.${hop/:/.}")
		v6+=(nexthop via "fd00:${hop/:/::}")
	done
	ip -n "$1" route add "$to4" "${v4[@]}"
	ip -n "$1" -6 route add "$to6" "${v6[@]}"
}

for name in near leaf0 spine0 spine1 leaf1 far; do
	ip netns add $name
	ip netns exec $name sysctl -qw net.ipv4.{ip_forward=1,icmp_ratemask=0,fib_multipath_hash_policy=1} \
		net.ipv4.{icmp_errors_use_inbound_ifaddr=1,conf.{all,default}.rp_filter=0} \
		net.ipv6.{conf.all.forwarding=1,conf.default.accept_dad=0,icmp.ratelimit=0,fib_multipath_hash_policy=1}
done
cable 1 near leaf0
cable 2 leaf0 spine0
cable 3 leaf0 spine1
cable 4 spine0 leaf1
cable 5 spine1 leaf1
cable 6 leaf1 far
route near default 1:2
route leaf0 6 2:2 3:2
route spine0 6 4:2
route spine1 6 5:2
route spine0 1 2:1
route spine1 1 3:1
route leaf1 default 4:1
route far default 6:1
# Linux 5.14 on can hash the fields themselves; before, it reuses a hash that the sender's socket set.
ip netns exec leaf0 sysctl -qw net.ipv{4,6}.fib_multipath_hash_{policy=3,fields=0x37} 2>/dev/null ||
	{ tap_skip "tracing" "this kernel cannot hash chosen fields"; tap_done; }

trace() {
	ip netns exec near trace_flow "$@"
}

# spine_carrying PORT: by the routers' own counts, of 20 large datagrams from that port.
spine_carrying() {
	local before after
	before=$(ip netns exec spine0 cat /sys/class/net/c2/statistics/rx_bytes)
	ip netns exec near python3 -c "import socket
s = socket.socket(type=socket.SOCK_DGRAM)
s.bind(('10.0.1.1', $1))
for _ in range(20): s.sendto(bytes(1000), ('10.0.6.2', 4791))"
	after=$(ip netns exec spine0 cat /sys/class/net/c2/statistics/rx_bytes)
	echo $((after - before < 20000))
}

near=::ffff:10.0.1.1 far=::ffff:10.0.6.2 expected='' found='' port=49152
declare -a port_by_spine
while ((port < 49158 || (${#port_by_spine[@]} < 2 && port < 49200))); do
	spine=$(spine_carrying $port)
	port_by_spine[spine]=$port
	expected+="::ffff:10.0.1.2 ::ffff:10.0.$((2 + spine)).2 ::ffff:10.0.$((4 + spine)).2 by 3; "
	found+="$(trace $near $far $port 3); "
	port=$((port + 1))
done
check_equal "the flows use both spines" 2 "${#port_by_spine[@]}"
check_equal "each is traced through the spine that carries it, by one datagram a switch" "$expected" "$found"
check_match "with no length given, a trace ends at the destination" '^([^ ]+ ){3}by 4$' \
	"$(trace $near $far 49152 0)"
check_match "IPv6" '^fd00:1::2 fd00:[23]::2 fd00:[45]::2 by [3-6]$' "$(trace fd00:1::1 fd00:6::2 49152 3)"
check_equal "an address that is not this node's is refused" "Cannot assign requested address" \
	"$(trace $far $near 49152 3)"
ip -n spine1 route add blackhole 10.0.6.2
check_equal "a switch that is silent cuts the trace short" "::ffff:10.0.1.2 by 3" \
	"$(trace $near $far "${port_by_spine[1]}" 3)"
tap_done
