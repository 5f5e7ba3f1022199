#!/bin/bash
# SPDX-License-Identifier: MIT
# Reading a fabric: real captures, files as people save them, directories and snapshots.
. tests/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
samples=tests/samples/fabric

counts() { vernierctl fabric show --json "$@" | jq -r '"\(.switches) \(.adapters) \(.links) \(.aggregators)"'; }
# All that was read, and the warnings.
whole() {
	vernierctl fabric export "$@" 2>&1
	vernierctl fabric export --format lfts "$@" 2>&1
}
# As a terminal's log has it.
as_logged() {
	printf '\xef\xbb\xbf=~=~= PuTTY log 2026.03.01 =~=~=\r\n[root@admin ~]# cat %s\r\n' "$1"
	expand "$1" | sed -e 's/$/\r/' -e '3~7i ibwarn: [4711] mad_rpc: _do_madrpc failed; dport (Lid 7)\r' -e '5~9G'
	printf '[root@admin ~]# exit\r\n'
}

while read -r file expected; do
	if [ -e "${VERNIER_FABRICS-/nowhere}/$file" ]; then
		check_equal "$file" "$expected" "$(counts --topology "$VERNIER_FABRICS/$file" 2>&1)"
		check_equal "$file, from a terminal's log" "$(whole --topology "$VERNIER_FABRICS/$file" | cksum)" \
			"$(whole --topology "$(as_logged "$VERNIER_FABRICS/$file" >"$work/log" && echo "$work/log")" | cksum)"
	else
		tap_skip "$file" "VERNIER_FABRICS names no directory with this capture"
	fi
done <<-EOF
	avakas/ibnetdiscover-p.txt 25 281 569 0
	plafrim2/ibnetdiscover-p.txt 7 96 155 0
	selene-storage/ibnetdiscover.txt 160 1247 3286 0
	topograph/ibnetdiscover.txt 40 582 1114 40
	small/ufm.txt 2 13 16 1
	small/ibtopotool-1.txt 2 4 7 0
	small/ibtopotool-2.txt 1 2 2 0
	small/ibtopotool-3.txt 2 6 10 0
	small/ibtopotool-4.txt 1 1 1 0
EOF

for pair in ibnetdiscover.txt,dump_fts.txt ibnetdiscover-p.txt,opensm-lfts.dump opensm-subnet.lst,opensm.fdbs; do
	topology=$samples/${pair%,*} routes=$samples/${pair#*,}
	clean=$(whole --topology "$topology" --routes "$routes")
	check_match "$pair is read" "^#.*leaf0.*8 lids dumped$" "$clean"
	as_logged "$topology" >"$work/topology"
	as_logged "$routes" >"$work/routes"
	check_equal "and the same from a terminal's log" "$clean" \
		"$(whole --topology "$work/topology" --routes "$work/routes")"
	cat "$topology" "$routes" >"$work/both"
	check_equal "or with both in one file" "$clean" "$(whole --topology "$work/both" --routes "$work/both")"
done

{ echo "Cables of hall 2;;"; sed 's/[^,]*/"&"/g; s/,/;/g; 1s/.*/\U&/; 3s/$/\n;;;/' $samples/cables.csv; } |
	sed '1s/^/\xef\xbb\xbf/; s/$/\r/' >"$work/cables.csv"
check_equal "a cable list from a spreadsheet" "$(whole --topology $samples/cables.csv --routes $samples/routes.csv)" \
	"$(whole --topology "$work/cables.csv" --routes $samples/routes.csv)"
printf '%s\n' a,a_port,b,b_port h1/r,1,leaf,Eth1/1/1 h2/r,1,leaf,Eth1/2/1 h3/r,1,leaf,Eth1/3/1 >"$work/named.csv"
check_exit "ports are shown by their names" 0 "h1/r:1 +leaf:Eth1/1/1.*leaf:Eth1/3/1 +h3/r:1" \
	vernierctl fabric route --topology "$work/named.csv" h1 h3
vernierctl fabric snapshot --topology "$work/named.csv" -o "$work/before" >/dev/null
vernierctl fabric snapshot --topology <(sed /^h1/d "$work/named.csv") -o "$work/after" >/dev/null
check "and compared by them, though their numbers shift" json_has \
	'.changes | map([.kind, .links[0].b.port_name]) == [["lost-adapter", "Eth1/1/1"]]' \
	< <(vernierctl fabric diff --json "$work/before" "$work/after")
iconv -t UTF-16 $samples/cables.csv >"$work/wide"
check_exit "UTF-16 is named" 2 "wide:1: the text is UTF-16" vernierctl fabric show --topology "$work/wide"
check_equal "standard input" "3 4 8 1" "$(counts --topology - <$samples/ibnetdiscover.txt)"
check_exit "swapped files" 2 "this is the output of ibnetdiscover; give it as --topology" \
	vernierctl fabric show --topology $samples/ibnetdiscover.txt --routes $samples/ibnetdiscover.txt

mkdir "$work/site"
cp $samples/opensm* "$work/site"
sed 's/20000010000/20000030000/g; s/20000020000/20000040000/g' $samples/ibnetdiscover.txt >"$work/site/second.txt"
vernierctl fabric show --json --topology "$work/site" --routes "$work/site" >"$work/site.json"
check "a directory holds two subnets, of which one has tables" json_has \
	'.subnets == 2 and .switches == 6 and .hosts == 2 and .host_ports == 8 and .multicast_groups == 1 and
	.tables == {whole: 3, cut_short: 0, missing: 3} and .warnings == []' <"$work/site.json"
check_exit "--routing overrides the tables" 0 "Routing +adaptive" \
	vernierctl fabric show --topology "$work/site" --routes "$work/site" --routing ecmp
check_exit "--names" 0 "the spine:18 +Mellanox" \
	vernierctl fabric show --topology $samples/opensm-subnet.lst --names $samples/names.map --list links

check_equal "a direct shape's host links are not counted" "16 16 32 0" "$(counts --shape torus:4x4)"
check_equal "unless asked" "16 16 48 0" "$(counts --shape torus:4x4 --host-links)"
check_exit "--routes replaces a shape's tables" 0 "^Shape.*Tables +1 whole, 0 cut short, 3 missing" \
	vernierctl fabric show --shape ring:4 --routes <(vernierctl fabric export --shape ring:4 --format lfts | sed /dumped/q)
check_exit "no fabric" 2 "name a fabric with" vernierctl fabric show
check_exit "two fabrics" 2 "give only one of" vernierctl fabric show --shape ring:4 --snapshot x
check_exit "--at alone" 2 "--at goes with --snapshot" vernierctl fabric show --shape ring:4 --at 2h

vernierctl fabric snapshot --shape ring:6 --time 2026-03-02T12:00:00Z -o "$work/kept" >/dev/null
vernierctl fabric snapshot --shape ring:4 --time 2026-03-01T12:00:00Z -o "$work/kept" >/dev/null
mv "$work"/kept/20260301* "$work/kept/z.fabric"
newest=$(vernierctl fabric snapshot --topology "$work/site" --routes "$work/site" --time 2026-03-03 \
	-o "$work/kept" --json | jq -r .path)
check_equal "the newest snapshot has all that was read" "$(jq -c 'del(.time)' "$work/site.json")" \
	"$(vernierctl fabric show --json --snapshot "$work/kept" | jq -c 'del(.time)')"
check_equal "--at takes the one in force" "4 4 4 0" "$(counts --snapshot "$work/kept" --at 2026-03-02T11:59:59Z)"
check_equal "from its first second" "6 6 6 0" "$(counts --snapshot "$work/kept" --at 2026-03-02T12:00:00Z)"
check_exit "and none before the first" 2 "no snapshot is that old; the first is of 2026-03-01T12:00:00Z" \
	vernierctl fabric show --snapshot "$work/kept" --at 2026-02-01
check_equal "--topology recognises a snapshot" "6 8 16 2" "$(counts --topology "$newest")"
truncate -s -40 "$newest"
check_exit "a cut snapshot is refused" 2 "fabric: truncated" vernierctl fabric show --snapshot "$work/kept"
check_exit "so is a dump" 2 "not a snapshot of a fabric" vernierctl fabric show --snapshot tests/samples/format-1.vernier
tap_done
