#!/bin/bash
# SPDX-License-Identifier: MIT
# vernierctl export: the tables' columns and figures, as Python's CSV reader finds them.
. tests/tap.sh
. tests/cli/scenes.sh
cd "$scratch" || exit

# column FILE NAME: its cells as JSON.
column() {
	python3 -c 'import csv, json, sys
print(json.dumps([row[sys.argv[2]] for row in csv.DictReader(open(sys.argv[1], newline=""), strict=True)]))' "$@"
}

scene_ring 3 10x100,1x5000 "$(scene_mpi collective - 2x8 "call allreduce communicator 1")" | make_dump ring.vernier
check "a directory gets every table" vernierctl export ring.vernier --format csv -o tables/
check_equal "pairs" "src,dst,messages,bytes,layer,src_host,dst_host,job,world,dst_job,dst_world,coverage
0,1,11,6000,mpi,node0,node0,1,w,1,w,full
1,2,11,6000,mpi,node0,node1,1,w,1,w,full
2,0,11,6000,mpi,node1,node0,1,w,1,w,full" "$(<tables/pairs.csv)"
check_equal "ranks, with no time where none was recorded" \
	"rank,host,layer,messages,bytes,received_messages,received_bytes,peers,communication_ns,communication_share,job,world,pid,coverage
0,node0,mpi,13,6016,11,6000,1,,,1,w,100,full" "$(head -n 2 tables/ranks.csv)"
check_equal "patterns" "pattern,parent,layer,messages,bytes,nested_messages,nested_bytes,instances,mean_duration_ns
halo,,mpi,33,18000,33,18000,,
,,mpi,6,48,6,48,," "$(<tables/patterns.csv)"
check_equal "buckets" "layer,pattern,op,direction,call,metric,min,max,messages,sum
mpi,,collective,outbound,allreduce,size,5,8,6,48
mpi,halo,send,outbound,,size,65,128,30,3000
mpi,halo,send,outbound,,size,4097,8192,3,15000" "$(<tables/buckets.csv)"
for table in pairs ranks patterns buckets; do
	check "--table $table alone is the same" cmp tables/$table.csv <(vernierctl export ring.vernier --table $table -o -)
done
check "a file gets the pairs" cmp tables/pairs.csv <(vernierctl export ring.vernier -o -)
vernierctl import tables/pairs.csv -o again.vernier
check_equal "which import reads back" "$(cut -d , -f 1-7 tables/pairs.csv)" \
	"$(vernierctl export again.vernier -o - | cut -d , -f 1-7)"
check_equal "--pattern narrows it" "mpi,halo mpi,halo" \
	"$(vernierctl export ring.vernier --table buckets --pattern halo -o - | sed 1d | cut -d , -f 1,2 | xargs)"

{ scene_end 1 0 1 none; scene_end 1 1 0 none; } | make_dump blind.vernier
check_exit "traffic that nobody counted is an empty cell, with a warning" 0 \
	"0,1,,,verbs,.*,none.*warning: .*not observed" vernierctl export blind.vernier -o -

for rank in 0 1; do scene_rank $rank 4 "$(scene_mpi send $((rank + 1)) 10x1000)"; done | make_dump missing.vernier
check_equal "a rank with no recording has no count of peers, and may have sent to any" \
	"0,10,,,1 1,10,10,10000,1 2,,10,10000," \
	"$(vernierctl export missing.vernier --table ranks -o - 2>/dev/null | sed 1d | cut -d , -f 1,4,6-8 | sort | xargs)"
scene_rank 0 1 "$(scene_mpi send - 10x1000)" "finalized 1" "omitted_dimensions peer" | make_dump no_peer.vernier
check_equal "where peers are not kept, they and the receives are unknown" "0,10,,," \
	"$(vernierctl export no_peer.vernier --table ranks -o - 2>/dev/null | sed 1d | cut -d , -f 1,4,6-8)"

expected=("'=1+cmd|x!A1" '<img src=x onerror=alert(1)></svg><script>alert(2)</script>' "a\"b,c'd&amp;\\" 'one?two?[2J')
for i in "${!hostile_names[@]}"; do
	scene_hostile "${hostile_names[i]}" | make_dump hostile.vernier
	vernierctl export hostile.vernier -o tables
	check_equal "hostile name $i stays one cell of text" "$(jq -cn --arg name "${expected[i]}" '[$name]')" \
		"$(for cell in pairs,src_host pairs,job ranks,host patterns,pattern buckets,call; do
			column "tables/${cell%,*}.csv" "${cell#*,}"
		done | jq -cs 'add | unique - [""]')"
done

cp tables/pairs.csv kept.csv
check_exit "an unknown format" 2 "csv" vernierctl export ring.vernier --format xls -o kept.csv
check_exit "an unknown pattern" 2 'no pattern "hallo"' vernierctl export ring.vernier --pattern hallo -o kept.csv
scene_grid 4 4 4 | make_dump grid.vernier
check_exit "a file size limit" 2 "kept.csv.*cannot write" bash -c 'ulimit -f 1 && vernierctl export grid.vernier -o kept.csv'
check "no failure touched the output" cmp tables/pairs.csv kept.csv
check_equal "or left a file" "" "$(compgen -G '*.tmp')"
check_exit "the dump is not overwritten" 2 "is the dump itself" vernierctl export ring.vernier -o ./ring.vernier
cp ring.vernier tables/ranks.csv
check_exit "nor one with a table's name" 2 "is the dump itself" vernierctl export tables/ranks.csv -o tables
tap_done
