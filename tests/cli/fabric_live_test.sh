#!/bin/bash
# SPDX-License-Identifier: MIT
# --live, on ibsim, beside what the real tools dump of the same fabric.
. tests/tap.sh
. tests/fabric/ibsim.sh

if ! ibsim_available; then
	tap_skip "--live" "ibsim, OpenSM or infiniband-diags is not installed"
	tap_done
fi
work=$(mktemp -d)
trap 'ibsim_stop; rm -rf "$work"' EXIT

live() { ibsim_run vernierctl fabric "$@" --live --rate 1000000; }
whole() { vernierctl fabric export "$@" && vernierctl fabric export --format lfts "$@"; }

# compare NAME TOPOLOGY ROUTES: the last snapshot equals these dumps.
compare() {
	check "$1: --live equals $2 and $3" cmp <(whole --snapshot "$ibsim_dir/kept" || echo none) \
		<(whole --topology "$ibsim_dir/$2" --routes "$ibsim_dir/$3" 2>&1)
}

ibsim_start "$work/small" tests/samples/fabric/ibnetdiscover.txt
# A multicast group, as if three ports had joined it.
{
	echo "MC Group 0xc001 : mgid=0xff12401bffff0000:0x0000000000000001 port_gid=0x0:0x0 qkey=0x00000b1b" \
		"mlid=0xc001 mtu=0x84 tclass=0x00 pkey=0xffff rate=0x82 pkt_life=0x92 sl_flow_hop=0x00000000" \
		"scope_state=0x21 proxy_join=0x0"
	printf 'mcm_port: port_gid=0xfe80000000000000:0x0200000200000%s scope_state=0x21 proxy_join=0x0\n' 001 101 301
} >"$work/groups"
ibsim_route minhop -S "$work/groups"
ibsim_dump
ibsim_console 'PerformanceSet "S-0200000100000000"[16] PortCounters.SymbolErrorCounter=9'
ibsim_console 'PerformanceSet "S-0200000100000100"[2] PortCounters.LocalLinkIntegrityErrors=15'
ibsim_run vernierctl fabric snapshot -o kept --rate 1000000 >/dev/null
compare "mixed rates" ibnetdiscover.txt dump_fts.txt
compare "mixed rates" opensm-subnet.lst opensm.fdbs
ibsim_run ibnetdiscover -g -s >"$ibsim_dir/grouped.txt" 2>&1
compare "mixed rates" grouped.txt opensm-lfts.dump
live show --list counters --json >"$work/live.json"
check "the switches' counters are read, and reading left them alone" json_has \
	'[.counters[] | [.name, .port, .counter, .value, .saturated]] ==
	[["leaf0", 16, "symbol_error", 9, false], ["leaf1", 2, "local_link_integrity_errors", 15, true]] and
	.ports_with_counters == 11 and .multicast_groups == 1 and .warnings == []' <"$work/live.json"
SIM_HOST=H-0200000200000000 check_exit "--device, from a host" 0 "Links +8" live show --device ibsim0:1
check_exit "a device that is not there" 2 "found no InfiniBand port on absent" live show --device absent

# A sweep asks each of the three switches for its 18 ports at least.
start=${EPOCHREALTIME/[.,]/}
ibsim_run vernierctl fabric show --live --rate 200 >/dev/null
check "--rate spaces the queries" test $((${EPOCHREALTIME/[.,]/} - start)) -ge $((3 * 18 * 5000))

# Attribute 25 is the forwarding table.
ibsim_console 'Error "S-0200000100000100" 100 25'
live show --json >"$work/live.json" 2>/dev/null
check "a table that does not answer is unknown" json_has \
	'.tables.cut_short == 1 and .warnings == ["\"leaf1\" does not answer for its forwarding table"]' <"$work/live.json"

# 64 LIDs, which is the first of a block; then two for each port; then with a cable out.
vernierctl fabric export --shape torus:4x8 >"$work/torus.net"
ibsim_start "$work/torus" "$work/torus.net"
ibsim_route dor
ibsim_dump
live snapshot -o kept >/dev/null
compare torus ibnetdiscover.txt opensm.fdbs
check "dump_fts breaks no route by leaving out LID 64" json_has '.pairs.broken == 0 and .pairs.routed == 992' \
	< <(vernierctl fabric check --json --topology "$ibsim_dir/ibnetdiscover.txt" --routes "$ibsim_dir/dump_fts.txt")
ibsim_console 'Unlink "S-0200000100000100"[1]'
ibsim_route updn -l 1 -r
ibsim_dump
live snapshot -o kept >/dev/null
compare "torus with LMC 1, less a cable" ibnetdiscover.txt dump_fts.txt

vernierctl fabric export --shape fattree:4 >"$work/tree.net"
vernierctl fabric export --shape fattree:4 --format lfts >"$work/tree.lfts"
ibsim_start "$work/tree" "$work/tree.net"
ibsim_route file -U "$work/tree.lfts"
check "OpenSM loads a shape's tables, and --live gives them back" cmp "$work/tree.lfts" <(live export --format lfts)
tap_done
