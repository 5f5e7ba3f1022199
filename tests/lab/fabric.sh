#!/bin/bash
# SPDX-License-Identifier: MIT
# fabric.sh [ecmp|static]: inside the guest, four soft-RoCE hosts, each under its own leaf, and two
# spines. A later call only changes the routes, if it names any; they begin as ECMP.
#
#   host N    device rxeN on interface hostN, address 10.0.N.2, GID index 1
#   leaf N    namespace leafN: "edge" to its host, up0 and up1 to the spines
#   spine S   namespace spineS: downN to leaf N
#
# cables.csv lists the cables. The static routes are those of static-routes.csv: they differ there
# and back for two pairs, so that no two links carry the same round trips.
#
# Soft-RoCE works only in the first namespace, so the hosts share it and rules force their packets out.
set -euo pipefail
[ -e /run/command ] || { echo "fabric.sh: run this inside guest.sh" >&2; exit 2; }
[[ ${1-} =~ ^(ecmp|static|)$ ]] || { echo "usage: fabric.sh [ecmp|static]" >&2; exit 2; }

add_switch() {
	ip netns add "$1"
	ip netns exec "$1" sysctl -qw net.ipv4.ip_forward=1 net.ipv4.conf.{all,default}.rp_filter=0 \
		net.ipv6.conf.{all,default}.disable_ipv6=1 net.ipv4.fib_multipath_hash_{policy=3,fields=0x37} \
		net.ipv4.icmp_ratemask=0 net.ipv4.icmp_errors_use_inbound_ifaddr=1
}

add_host() {
	local n=$1
	# rdma_cm needs the oif rule, and an interface index that no switch port has.
	# The gateway's address is fixed, since connecting fails if ARP takes over a second.
	ip -batch - <<-END
		link add host$n index 10$n mtu 4200 type veth peer name edge mtu 4200 netns leaf$n
		link add up0 mtu 4200 netns leaf$n type veth peer name down$n mtu 4200 netns spine0
		link add up1 mtu 4200 netns leaf$n type veth peer name down$n mtu 4200 netns spine1
		addr add 10.0.$n.2/24 dev host$n
		link set host$n up
		route add 10.0.0.0/8 via 10.0.$n.1 dev host$n table 10$n
		neigh add 10.0.$n.1 lladdr 02:00:00:00:0$n:01 dev host$n nud permanent
		rule add pref 10 from 10.0.$n.2 to 10.0.$n.2 lookup local
		rule add pref 100 iif lo from 10.0.$n.2 lookup 10$n
		rule add pref 101 oif host$n lookup 10$n
	END
	ip -n "leaf$n" -batch - <<-END
		link set edge address 02:00:00:00:0$n:01
		addr add 10.0.$n.1/24 dev edge
		addr add 10.10.$n.2/24 dev up0
		addr add 10.11.$n.2/24 dev up1
		link set edge up
		link set up0 up
		link set up1 up
		route add default nexthop via 10.10.$n.1 nexthop via 10.11.$n.1
	END
	for spine in 0 1; do
		ip -n "spine$spine" -batch - <<-END
			addr add 10.1$spine.$n.1/24 dev down$n
			link set down$n up
			route add 10.0.$n.0/24 via 10.1$spine.$n.2
		END
	done
	rdma link add "rxe$n" type rxe netdev "host$n"
}

# set_routes LEAF ecmp|static: port 2 of a leaf is up0, and port 3 up1.
set_routes() {
	local switch host port
	{
		echo "route flush proto static"
		while IFS=, read -r switch host port; do
			[[ $2 = static && $switch = "leaf$1" && $port != 1 ]] || continue
			echo "route add 10.0.${host#host}.0/24 via 10.1$((port - 2)).$1.1 proto static"
		done <"${0%/*}/static-routes.csv"
	} | ip -n "leaf$1" -batch -
}

build() {
	modprobe -a veth rdma_rxe ib_uverbs rdma_ucm
	sysctl -qw net.ipv4.conf.{all,default}.rp_filter=0 net.ipv4.conf.all.{accept_local=1,arp_ignore=1,arp_announce=2}
	ip rule add pref 1000 lookup local
	ip rule del pref 0
	for switch in leaf{0..3} spine{0,1}; do add_switch "$switch"; done
	for host in 0 1 2 3; do add_host "$host"; done
}

[ -e /run/netns/spine1 ] || build
[ -z "${1-}" ] || for leaf in 0 1 2 3; do set_routes "$leaf" "$1"; done
