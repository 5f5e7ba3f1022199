#!/bin/bash
# SPDX-License-Identifier: MIT
# vernierctl anonymize: no planted name survives, and all the traffic does.
. tests/tap.sh
. tests/cli/scenes.sh
tree=$PWD
cd "$scratch" || exit

# Every string of vernier.proto, so that a new one cannot be forgotten here.
planted() {
	local p=secret
	echo "header { host ${p}host$1 recorder $p boot_id $p omitted_dimensions $p filters $p
			start_ns 1798000001s end_ns 1798000100s labels { key $p value $p }
			job { id $p scheduler $p cluster $p name $p aliases $p uid 54321 }
			blind_spots { kind limit detail $p } sources { source module layer verbs } }
		ports { device $p number 1 guid 8315161591616008563 gids 10.9.8.$1 lid $((4000 + 4 * $1)) lmc 2
			subnet_prefix 8315161591616008563 link_layer $p interface $p }
		processes { pid 654321 uid 54321 name $p step $p world $p host ${p}host$1 rank_known 1 rank $1
			start_ns 1798000000s call { name MPI_$p } other_calls { name ${p}_send } }
		peers { lid $((4000 + 4 * (1 - $1) + 3)) qp_number 7777$((1 - $1)) world $p }
		communicators { world $p name $p members { count 2 stride 1 world $p } }
		patterns { name $p }
		queue_pairs { process 1 port 1 peer 1 number 7777$1 type $p state $p coverage full
			gid 10.9.8.$1 created_ns 1798000002s }
		faults { kind queue_pair process 1 port 1 peer 1 qp_number 7777$1 status 12 time_ns 1798000050s }
		counters { port 1 name $p increase 5 } counters { port 1 name port_xmit_wait increase 6 }
		timelines { layer verbs start_ns 1798000000s width_ns 64s messages 1 messages 2 bytes 8 bytes 16 }
		series { process 1 port 1 peer 1 pattern 1 layer verbs op send direction outbound sizes 3x8 }
		series { process 1 layer mpi op collective communicator 1 call $p sizes 1x8 }
		pattern_profiles { process 1 pattern 1 instances 1 sample { steps { call $p } } } ;"
}
{ planted 1; planted 0; } | make_dump named.vernier
missing=$(sed -n 's/^ *\(repeated \)\?string \([a-z_]*\) =.*/\2/p' "$tree/userspace/core/vernier.proto" |
	while read -r field; do planted 0 | grep -qE "\b$field (MPI_)?secret" || echo "$field"; done)
check_equal "every string field holds a planted name" "" "$missing"
check "which the dump shows" grep -aq secret <(zstd -dc named.vernier)

check "anonymize" vernierctl anonymize named.vernier -o shared.vernier
check_equal "no planted name or GUID is in its bytes" 0 "$(zstd -dc shared.vernier | grep -aci secret)"
mkdir spool && cp shared.vernier spool
everything=$(vernierctl show shared.vernier --json && vernierctl job show job1 --spool spool --json)
check_equal "nor an address, a number or the date" "" \
	"$(grep -oE '10\.9\.8|54321|7777|lid 400|1798000|2026' <<<"$everything")"
check_json "peers still resolve, through a port's fourth LID; rank 0 is on host1" \
	'[[0,1,3,"host1","host2"],[1,0,3,"host2","host1"]]' \
	'[.rows[] | [.src, .dst, .messages, .src_host, .dst_host]]' show shared.vernier --by pair
check_json "times keep their distances, and windows their places" '[99,49,[8,16]]' \
	'[(.end_ns - .start_ns) / 1e9, (.faults[0].time_ns - .start_ns) / 1e9, [.timelines[0].windows[].bytes / 2]]' \
	job show job1 --spool spool
check_json "a counter keeps a name that drivers use" '["counter1","port_xmit_wait"]' \
	'[.counters[].name] | unique' job show job1 --spool spool

scene_ring 6 10x100 "$(scene_mpi collective - 2x8 "call iallreduce communicator 1")" | make_dump ring.vernier
vernierctl anonymize ring.vernier -o shared.vernier
check_json "ranks keep their grouping into nodes" '["host1","host1","host2","host2","host3","host3"]' \
	'.rows | sort_by(.rank) | map(.host)' show shared.vernier --by rank
check_json "and collectives their names" '[["iallreduce","MPI_COMM_WORLD",12]]' \
	'[.rows[] | [.call, .communicator, .messages]]' show shared.vernier --by collective
check_json "diff finds the same traffic" 0 .distance diff ring.vernier shared.vernier

scene_rank 0 2 "communicators { members { count 2 stride 1 } members { count 2 world unknown } }
	$(scene_mpi collective - 1x8 "call bcast communicator 2")" | make_dump strangers.vernier
vernierctl anonymize strangers.vernier -o shared.vernier
check_json "members that were not known stay so" '["0-1,?"]' '[.rows[].members]' show shared.vernier --by collective

mapfile -t calls < <(nm -D --defined-only "$tree/build/lib/libvernier.so" | grep -oE ' (MPIX?|shmemx?)_\w+')
scene_rank 0 1 "$(printf 'series { process 1 layer mpi op collective call %s sizes 1x8 } ' "${calls[@]}")" |
	make_dump calls.vernier
vernierctl anonymize calls.vernier -o shared.vernier
check "the library wraps many calls" test ${#calls[@]} -gt 1000
check_json "and each one's name is kept" '[]' '[.rows[].call | select(startswith("call"))]' show shared.vernier --by op

for sample in "$tree"/tests/samples/*.vernier; do
	vernierctl anonymize "$sample" -o shared.vernier
	filter='[.layers, .dropped, ([.reasons[].kind] | sort), ([.pairs[] | [.messages, .bytes]] | sort)]'
	check_json "${sample##*/} keeps its totals, pairs and caveats" "$(vernierctl show "$sample" --json | jq -c "$filter")" \
		"$filter" show shared.vernier
done
vernierctl anonymize --salvage ring.vernier <(head -c 50 calls.vernier) -o shared.vernier 2>/dev/null
check_json "what was salvaged stays marked" '["salvaged"]' '[.reasons[].kind]' show shared.vernier --by op
check_exit "the original is not overwritten" 2 "is the dump itself" vernierctl anonymize ring.vernier -o ring.vernier
mkdir -p dumps/1 && cp ring.vernier dumps/1
check_exit "nor one in a directory" 2 "is the dump itself" vernierctl anonymize dumps -o dumps/1/ring.vernier
check_exit "nor standard input" 2 "is the dump itself" bash -c 'vernierctl anonymize - -o ring.vernier <ring.vernier'
check "both are whole" cmp ring.vernier dumps/1/ring.vernier
tap_done
