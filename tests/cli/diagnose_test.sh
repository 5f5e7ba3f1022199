#!/bin/bash
# SPDX-License-Identifier: MIT
# vernierctl diagnose, from --evidence and from dumps. In fattree:4, host N is on leaf N / 2.
. tests/tap.sh
. tests/cli/scenes.sh
sample=$PWD/tests/samples/evidence.csv
cd "$scratch" || exit
diagnose=(diagnose --shape fattree:4)
names='[.suspects[] | [.kind, [.links[] | "\(.a.name):\(.a.port)"], .jobs]]'
kinds='[(.suspects | length), [.findings[].kind]]'
lossy='[["lossy-link",["leaf2:2"],["4711","4712"]]]'

check_json "a lossy link, with its jobs" "$lossy" "$names" "${diagnose[@]}" --evidence "$sample"
check_json "its loss is that of one crossing" '[true,10,4,4,"host0",true]' \
	'.suspects[0] | [.confidence > 0.95, (.loss * 1000 | round), .evidence.paths, .evidence.bad_paths,
		.evidence.worst[0].src, (.links[0].b.guid | test("^0x[0-9a-f]{16}$"))]' \
	"${diagnose[@]}" --evidence "$sample"
check_exit "text has the cable, the evidence, the jobs and the next step" 1 \
	"lossy-link: leaf2:2 - host5.*loses 1.*412 of 20,000.*Jobs: +4711, 4712.*Next: .*Nothing is known of the rest" \
	vernierctl "${diagnose[@]}" --evidence "$sample"
printf 'src,dst,sent,failed\nhost0,host1,100,0\nhost2,host2,5,5\n' >healthy.csv
check_exit "healthy paths clear only the links that they cross" 0 "No suspect. 2 of 48 links" \
	vernierctl "${diagnose[@]}" --evidence healthy.csv
check_json "the others are unobserved" '[46,46]' '[.unobserved_links, (.unobserved | length)]' \
	"${diagnose[@]}" --evidence healthy.csv --unobserved
printf 'src,dst,sent,failed\nhost0,host5,10,1\n' >few.csv
check_exit "failures that are too few for a suspect are still told" 0 "No suspect.*1 of 10 round trips failed" \
	vernierctl "${diagnose[@]}" --evidence few.csv

for part in leaf2:2 host5 leaf2; do
	check_json "--silence $part" '[[],["lossy-link"]]' '[.suspects, [.silenced[].kind]]' \
		"${diagnose[@]}" --evidence "$sample" --silence host15 --silence $part
done
check_exit "a silenced suspect is shown, and is no failure" 0 "silenced: lossy-link" \
	vernierctl "${diagnose[@]}" --evidence "$sample" --silence host5
check_json "silence covers no other part" "$lossy" "$names" "${diagnose[@]}" --evidence "$sample" --silence leaf2:1
check_exit "an unknown part cannot be silenced" 2 "silence: .*leaf99" \
	vernierctl "${diagnose[@]}" --evidence "$sample" --silence leaf99
check_json "--background" '[]' .suspects "${diagnose[@]}" --evidence "$sample" --background 1%
check_exit "a bad --background" 2 'background "1,5"' vernierctl "${diagnose[@]}" --evidence "$sample" --background 1,5

{
	printf '\xef\xbb\xbfPings of Monday\r\n\r\n'
	awk -F, '{ printf "\"%s\";%s;%s;%s;%s\r\n;;;;\r\n", $6, $4, $3, toupper($2), toupper($1) }' "$sample"
} >saved.csv
check_json "a file from a spreadsheet" "$lossy" "$names" "${diagnose[@]}" --evidence saved.csv
while IFS='|' read -r row message; do
	printf 'src,dst,sent,failed\n%s\n' "$row" >bad.csv
	check_exit "refused: $row" 2 "bad.csv:2: .*$message" vernierctl "${diagnose[@]}" --evidence bad.csv
done <<-'END'
	host0,nowhere,1,0|nowhere
	host0,leaf1,1,0|not a host
	host0,host1,1,2|2 failed of 1 sent
	host0,host1,-1,0|sent
	host0,host1,100,0.5|failed
	host0,host0,1,0|no row
END

# host JOB N [FIELDS [HEADER_FIELDS [QUEUE_PAIR_FIELDS]]]: one of six ranks, each connected to the
# others. Its peer and queue pair n + 1 are for the nth of $hosts.
hosts=(0 1 4 5 9 12)
host() {
	local peer n=0
	echo "header { host host$2 job { id $1 uid 1000 } sources { source module layer verbs } ${4-} }
		ports { device mlx5_0 number 1 gids 10.0.0.$2 } processes { pid 7 }"
	for peer in "${hosts[@]}"; do
		echo "peers { gid 10.0.0.$peer qp_number $((100 + $2)) }"
		((++n))
		[ "$peer" = "$2" ] || echo "queue_pairs { process 1 port 1 peer $n number $((100 + peer)) type RC
			gid 10.0.0.$2 created_ns 1001s coverage full messages 9 ${5-} }"
	done
	echo "${3-} ;"
}

# failed N [FIELDS]: the queue pair to the nth of $hosts, from 0, failed.
failed() {
	echo "faults { kind queue_pair process 1 port 1 peer $(($1 + 1)) qp_number $((100 + hosts[$1]))
		time_ns 1500s ${2-status 12 delivery some} }"
}

# cut_off FILE FAULT_FIELDS [HEADER_FIELDS [QUEUE_PAIR_FIELDS]]: the others lose host5, which has those fields.
cut_off() {
	local n
	{
		for n in 0 1 4 9 12; do host 4711 $n "$(failed 3 "$2")"; done
		host 4711 5 "" "${@:3}"
	} | make_dump "$1"
}

retry="status 12 delivery some"
mkdir spool
cut_off spool/cut.vernier "$retry"
check_json "failed queue pairs name the link" '[["dead-link",["leaf2:2"],["4711"]]]' "$names" "${diagnose[@]}" spool
check_json "... from a spool too" '[5,null]' '.suspects[0] | [.evidence.failed_queue_pairs, .loss]' \
	"${diagnose[@]}" --spool spool --job 4711
check_json "... and not if they were before --since" '[0,[]]' "$kinds" "${diagnose[@]}" --spool spool --since @1600
check_exit "a job that the dumps lack is an error" 2 'no job "9"' vernierctl "${diagnose[@]}" spool --job 9
check_json "fault list says that the peer lived" '["alive"]' '[.faults[].peer_state] | unique' fault list --spool spool

mkdir killed
cut_off killed/job.vernier "$retry" "" "destroyed_ns 1499s"
check_json "a killed process blames no link" '[0,["peer-gone"]]' "$kinds" "${diagnose[@]}" killed
check_exit "... and fault list says so" 0 "no link is to blame" vernierctl fault list --spool killed --job 4711
cut_off never.vernier "status 12 delivery never"
check_exit "never having delivered points at addressing" 1 "never-delivered.*Check addressing.*No suspect" \
	vernierctl "${diagnose[@]}" never.vernier
cut_off crashed.vernier "$retry" "state running end_ns 1490s"
check_json "a host whose record stops blames no link" '[0,["unconfirmed"]]' "$kinds" "${diagnose[@]}" crashed.vernier
cut_off program.vernier "status 10"
check_json "a program's own error is no evidence" '[0,[]]' "$kinds" "${diagnose[@]}" program.vernier
host 7 9 "faults { kind port_down port 1 time_ns 1400s }" | make_dump down.vernier
check_json "a port that went down" '[["dead-link","host9",true]]' \
	'[.suspects[] | [.kind, (.links[0].b.name | .[:5]), .evidence.port_down]]' "${diagnose[@]}" down.vernier
host 7 77 "$(failed 0)" | make_dump stranger.vernier
check_exit "a fault outside the fabric is not passed over in silence" 0 "lacks .* host77.*faults left out" \
	vernierctl "${diagnose[@]}" stranger.vernier
host 7 9 "counters { port 1 name packet_seq_err increase 19 }" | make_dump resends.vernier
check_json "counters alone name no link" '[0,["resends"]]' "$kinds" "${diagnose[@]}" resends.vernier

for n in "${hosts[@]}"; do
	series=
	for i in "${!hosts[@]}"; do
		took=4000
		[ "$n" != 5 ] && [ "${hosts[i]}" != 5 ] || took=90000
		series+="series { process 1 port 1 peer $((i + 1)) layer verbs op write direction outbound
			sizes 50x64 durations 50x$took } "
	done
	host 8 "$n" "$series" "timing 1"
done | make_dump timed.vernier
check_json "timed requests show a slow host" '[["slow-host","host5",["8"]]]' \
	'[.suspects[] | [.kind, .host, .jobs]]' "${diagnose[@]}" timed.vernier
cut -d, -f1-4 "$sample" >plain.csv
check_json "dumps tell which jobs --evidence hurts" '["8"]' '.suspects[0].jobs' \
	"${diagnose[@]}" --evidence plain.csv timed.vernier

if [ -d "${VERNIER_FABRICS-}/avakas" ]; then
	printf 'src,dst,sent,failed\nnode001,node100,20000,0\n' >avakas.csv
	check_json "avakas: its slow link is a finding, and no suspect" '[0,true]' \
		'[(.suspects | length), any(.findings[]; .kind == "degraded-link")]' diagnose --evidence avakas.csv \
		--topology "$VERNIER_FABRICS/avakas/ibnetdiscover-p.txt" --routes "$VERNIER_FABRICS/avakas/ibroute"
else
	tap_skip "avakas" "VERNIER_FABRICS names no directory that holds it"
fi
tap_done
