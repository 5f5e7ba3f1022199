#!/bin/bash
# SPDX-License-Identifier: MIT
# vernierctl fabric check, route and diff: their JSON, their words and their exit status.
. tests/tap.sh
. tests/cli/scenes.sh
cd "$scratch" || exit

cat >cables.csv <<-END
	a,a_port,b,b_port
	node0/eth0,1,leaf0,1
	node1/eth0,1,leaf1,1
	leaf0,2,spine0,1
	leaf0,3,spine1,1
	leaf1,2,spine0,2
	leaf1,3,spine1,2
END
cat >good.csv <<-END
	switch,destination,port
	leaf0,default,2
	leaf1,default,3
	spine0,node1,2
	spine1,node0,1
END
sed 's/^spine0,node1,2/spine0,node1,1/' good.csv >loop.csv
grep -v '^spine0' good.csv >partial.csv
fabric=(--topology cables.csv)
findings='[.pairs[], [.findings[] | .kind, .severity]]'
hops='[.hops[] | "\(.a.name):\(.a.port)"] | join(" ")'

check_exit "a healthy fabric" 0 '2 routed, 0 broken, 0 unknown' vernierctl fabric check "${fabric[@]}" --routes good.csv
check_json "what could not be checked is not called healthy" '[false,null]' \
	'.checks[] | select(.kind == "error-counters") | [.checked, .findings]' fabric check "${fabric[@]}"
check_json "a forwarding loop" '[1,1,0,["forwarding-loop","error"]]' "$findings" \
	fabric check "${fabric[@]}" --routes loop.csv
check_exit "is printed, with what to do" 1 'leaf0:2 -> spine0:1.*Next: ' \
	vernierctl fabric check "${fabric[@]}" --routes loop.csv
check_json "a missing table leaves routes unknown" '[1,0,1,["incomplete-table","warning"]]' "$findings" \
	fabric check "${fabric[@]}" --routes partial.csv
sed '$a node2/eth0,1,leaf2,1' cables.csv >island.csv
check_exit "a leaf with no uplink left" 1 'missing-link: no cable joins leaf2 to the rest' \
	vernierctl fabric check --topology island.csv
sed '$a node0/eth1,1,rail,1\nnode1/eth1,1,rail,2' cables.csv >rails.csv
check_json "a second rail is no fault" '[4,0,0,[]]' "$findings" fabric check --topology rails.csv
check_json "a credit loop is a closed chain of links" true \
	'.findings[0] | .kind == "credit-loop" and (.lanes | unique) == [0] and
		[.links[].b.guid] == (.links[1:] + .links[:1] | map(.a.guid))' fabric check --shape kautz:12,3

check_json "a route there, and another back" \
	'["node0/eth0:1 leaf0:2 spine0:2 leaf1:1","node1/eth0:1 leaf1:3 spine1:1 leaf0:1",false]' \
	"[(.forward, .back | $hops), .symmetric]" fabric route "${fabric[@]}" --routes good.csv node0 node1
check_json "a broken one says where it ends" '["loop","leaf0","arrives",null]' \
	'[.forward.status, .forward.stopped_at.name, .back.status, .symmetric]' \
	fabric route "${fabric[@]}" --routes loop.csv node0 node1
check_json "with ECMP it is a set of links" '[[1,1],[2,0.5],[2,0.5],[3,0.5],[3,0.5],[4,1]]' \
	'[.forward.hops[] | [.hop, .share]]' fabric route "${fabric[@]}" node0 node1
check_exit "and says so" 0 'any of these shortest paths' vernierctl fabric route "${fabric[@]}" node0 node1
check_json "a switch can be an end" 2 .forward.length fabric route "${fabric[@]}" node0 spine1
check_exit "an unknown host is named" 2 '"node9"' vernierctl fabric route "${fabric[@]}" node0 node9
vernierctl fabric export --shape fattree:4 --format ibnetdiscover >tree.txt
check_json "with no tables a route is unknown, beside its shortest paths" '["unknown",0,6]' \
	'.forward | [.status, (.hops, .shortest_paths | length)]' fabric route --topology tree.txt host0 host2

sed 's/^leaf0,default,2/leaf0,default,3/; $a spine1,node1,2' good.csv >detour.csv
grep -v '^leaf0,2' cables.csv >cut.csv
{
	vernierctl fabric snapshot "${fabric[@]}" --routes good.csv -o history --time 2026-03-01
	vernierctl fabric snapshot --topology cut.csv --routes detour.csv -o history --time 2026-03-03
} >/dev/null
check_exit "a snapshot equals itself" 0 'one snapshot.*No change' vernierctl fabric diff history history
check_json "a lost cable and the detour round it" '[["lost-link","rerouted"],1,1]' \
	'[[.changes[].kind], .pairs.same, .pairs.rerouted]' fabric diff history history --at 2026-03-02
check_exit "and the other way about" 1 'new-link: .*leaf0:2' vernierctl fabric diff history history --until 2026-03-02
check_exit "a missing snapshot is named" 2 nowhere vernierctl fabric diff history nowhere

if [ -d "${VERNIER_FABRICS-}/avakas" ]; then
	real() {
		check_json "$2" "$3" "$4" fabric check --topology "$VERNIER_FABRICS/$1/ibnetdiscover-p.txt" \
			--routes "$VERNIER_FABRICS/$1/ibroute"
	}
	real avakas "avakas is routed, with one fault" '[78680,0,0,["degraded-link","warning"]]' "$findings"
	real avakas "node008 on port 6 of L107" '[true,6,true]' \
		'.findings[0].links[0] | [(.a.name | endswith("L107")), .a.port, (.b.name | startswith("node008"))]'
	grep -v 'L107.*S20\|S20.*L107' "$VERNIER_FABRICS/avakas/ibnetdiscover-p.txt" >apart.txt
	check_json "L107 without its uplinks" '[9468]' '[.findings[] | select(.kind == "missing-link").pairs]' \
		fabric check --topology apart.txt
	mkdir both
	cp "$VERNIER_FABRICS/avakas/ibnetdiscover-p.txt" both/avakas.txt
	cp "$VERNIER_FABRICS/small/ibtopotool-2.txt" both/small.txt
	check_json "two real subnets are no fault" '[2,["degraded-link"]]' '[.subnets, [.findings[].kind]]' \
		fabric check --topology both
	check_equal "plafrim2's cut table leaves routes unknown, and none broken" '[7005,0,2115,[2115]]' \
		"$(vernierctl fabric check --topology "$VERNIER_FABRICS/plafrim2/ibnetdiscover-p.txt" \
			--routes "$VERNIER_FABRICS/plafrim2/ibroute" --json 2>/dev/null |
			jq -c '[.pairs[], [.findings[] | select(.kind == "incomplete-table").pairs]]')"
	check_json "an aggregation node is not among the hosts cut off" '[2,false]' \
		'[.cut_off[].name] | [length, any(test("Aggregation"))]' \
		fabric impact --topology "$VERNIER_FABRICS/small/ufm.txt" --down r-ufm-sw95
else
	tap_skip "real fabrics" "VERNIER_FABRICS names no directory of captures"
fi
tap_done
