#!/bin/bash
# SPDX-License-Identifier: MIT
# vernierctl fabric load and impact: dumps laid over a fabric.
. tests/tap.sh
. tests/cli/scenes.sh
cd "$scratch" || exit

# Two leaves under two spines. node1 has two rails.
cat >cables.csv <<-END
	a,a_port,b,b_port,a_address
	node0/mlx5_0,1,leaf0,1,10.0.0.0
	node1/mlx5_0,1,leaf1,1,10.0.0.1
	node1/mlx5_1,1,leaf1,4,10.0.1.1
	node2/mlx5_0,1,leaf0,4,10.0.0.2
	leaf0,2,spine0,1,
	leaf0,3,spine1,1,
	leaf1,2,spine0,2,
	leaf1,3,spine1,2,
END
fabric=(--topology cables.csv)
links='[.rows[] | "\(.a.name):\(.a.port) \(.bytes)"] | sort | join(", ")'
jobs='[.rows[] | [.job, .layer, .bytes]]'

{
	scene_end 7 0 1 full "$(scene_series send 4x1000) $(scene_series read 1x600)"
	scene_end 7 1 0 full "$(scene_series recv 4x1000)"
	scene_end 8 2 0 full "$(scene_series write 1x50)"
} | make_dump verbs.vernier
check_json "a send counts once, a read flows back, and ECMP splits evenly" \
	'"leaf0:1 600, leaf0:2 2000, leaf0:3 2000, leaf1:1 4000, leaf1:2 300, leaf1:3 300, node0/mlx5_0:1 4000, node1/mlx5_0:1 600, spine0:1 300, spine0:2 2000, spine1:1 300, spine1:2 2000"' \
	"$links" fabric load "${fabric[@]}" verbs.vernier --job 7
check_json "jobs, the largest first" '[["7","verbs",4600],["8","verbs",50]]' "$jobs" \
	fabric load "${fabric[@]}" verbs.vernier --by job
check_json "what crosses a switch counts once" '[["7","verbs",2300]]' "$jobs" \
	fabric load "${fabric[@]}" verbs.vernier --by job --through spine1
check_json "a cable has a row each way" '"leaf0:2 2000, spine0:1 300"' "$links" \
	fabric load "${fabric[@]}" verbs.vernier --through leaf0:2
check_exit "an unknown job is an error" 2 'no job "9"' vernierctl fabric load "${fabric[@]}" verbs.vernier --job 9

scene_end 9 2 1 none | make_dump unseen.vernier
check_json "uncounted queue pairs load a switch by an unknown amount" '[["9","verbs",null]]' "$jobs" \
	fabric load "${fabric[@]}" unseen.vernier --by job --through spine0

{
	scene_rank 0 7 "$(scene_mpi send 1 1x5) $(scene_mpi send 2 1x100) $(scene_mpi send 6 1x7)
		$(scene_mpi collective - 1x30 'call MPI_Alltoallv communicator 1')
		$(scene_mpi collective 2 1x20 'call MPI_Alltoallv communicator 1 per_peer 1')"
	scene_rank 1 7
	scene_rank 2 7 "$(scene_mpi send 0 2x500)"
	scene_rank 6 7
} | make_dump mpi.vernier
check_json "ranks are placed by host, and the rest is accounted for" '[1120,5,17,true]' \
	'[.bytes, .local_bytes, .unplaced_bytes, .split_over_ports]' fabric load "${fabric[@]}" mpi.vernier
check_json "a host's rails share its bytes" '"leaf1:1 120, node1/mlx5_0:1 500, node1/mlx5_1:1 500"' \
	"$links" fabric load "${fabric[@]}" mpi.vernier --through node1
check_exit "a host that the fabric lacks is named" 0 'no host "node3"' \
	vernierctl fabric load "${fabric[@]}" mpi.vernier

printf 'SwitchName=s0 Nodes=node[0-1]\nSwitchName=s1 Nodes=node2\nSwitchName=top Switches=s[0-1]\n' >topology.conf
for ends in "0 2 2" "2 2 1"; do
	read -r host peer lid <<<"$ends"
	echo "header { host node$host job { id 5 } sources { source module layer verbs } }
		ports { device mlx5_0 number 1 lid $((host ? 2 : 1)) } processes { pid 7 } peers { lid $lid qp_number 20 }
		queue_pairs { process 1 port 1 peer 1 number 20 type RC created_ns 1001s coverage full }
		$([ "$host" = "$peer" ] || scene_series send 1x100) ;"
done | make_dump lids.vernier
check_json "a dump's LIDs are not looked up among made-up ones" '["node2"]' \
	'[.rows[].b.name | select(startswith("node"))]' fabric load --topology topology.conf lids.vernier

printf 'src,dst,messages,bytes\n0,2,1,9007199254740993\n' | vernierctl import - -o ring.vernier
check_json "in a direct shape rank n is on host n, whose link is left out" '["0","1"]' '[.rows[].a.name]' \
	fabric load --shape ring:8 ring.vernier
check_equal "a stream with no host is no stranger" 0 \
	"$(vernierctl fabric load --shape ring:8 ring.vernier --layer verbs | grep -c "no host")"
check_json "unless asked for" 4 '.rows | length' fabric load --shape ring:8 ring.vernier --host-links
check_match "bytes on one path are exact" '"bytes": 9007199254740993, "messages"' \
	"$(vernierctl fabric load --shape ring:8 ring.vernier --json)"

effects='[.jobs[] | [.job, .effect]]'
check_json "a lost spine reroutes, and halves the capacity" '[0,8,4,0.5,null]' \
	'[.pairs.cut_off, .pairs.rerouted, .pairs.unaffected, .capacity, .hostlist]' \
	fabric impact "${fabric[@]}" --down spine0
check_json "the jobs that cross it come first" '[["7","rerouted"],["9","rerouted"],["8","none"]]' "$effects" \
	fabric impact "${fabric[@]}" --down spine0 verbs.vernier unseen.vernier
check_json "a host's cable cuts its jobs off" '[["8","cut-off"],["7","none"]]' "$effects" \
	fabric impact "${fabric[@]}" --down leaf0:4 verbs.vernier
check_json "a job with traffic that cannot be placed is not called unaffected" '[["1","unknown"]]' \
	"$effects" fabric impact "${fabric[@]}" --down node2 mpi.vernier
{
	scene_rank 0 3 "$(scene_mpi collective - 1x30 'call MPI_Allreduce communicator 1')"
	scene_rank 2 3
} | make_dump collective.vernier
check_json "one with collectives alone is cut off with its host" '[["1","cut-off"]]' "$effects" \
	fabric impact "${fabric[@]}" --down node1 collective.vernier
{
	scene_rank 0 3
	scene_rank 2 3
} | make_dump unseen-job.vernier
check_json "so is one of which no traffic was seen" '[["1","cut-off"]]' "$effects" \
	fabric impact "${fabric[@]}" --down node1 unseen-job.vernier
check_json "... and any other loss may hurt it" '[["1","unknown"]]' "$effects" \
	fabric impact "${fabric[@]}" --down spine0 unseen-job.vernier
# The busiest link goes from 124 pairs to 12 + 448 * 4 / 15, or under ECMP to 448 / 3.
check_json "tables can balance round one lost cable of 16" 943 '.capacity * 1000 | round' \
	fabric impact --shape fattree:8 --down core0:1
check_json "ECMP still gives its spine a full share" 830 '.capacity * 1000 | round' \
	fabric impact --shape fattree:8 --down core0:1 --routing ecmp
sed '$a node9/mlx5_0,1,lone,1,' cables.csv >lone.csv
check_equal "a host that is alone on another network is not drained" node2 \
	"$(vernierctl fabric impact --topology lone.csv --down node2 --hostlist)"
check_json "each pair can be listed" '[6,["cut-off"]]' '.affected_pairs | [length, ([.[].effect] | unique)]' \
	fabric impact "${fabric[@]}" --down node2 --pairs
check_equal "a leaf's hosts, for Slurm" 'host[8-11]' \
	"$(vernierctl fabric impact --shape fattree:8 --down leaf2 --hostlist)"
check_equal "the smaller side of a split is cut off" 'host[0-2]' \
	"$(vernierctl fabric impact --shape mesh:8 --down 2 --hostlist)"
check_equal "nothing is printed where no host is" '' \
	"$(vernierctl fabric impact --shape fattree:8 --down spine0 --hostlist)"
check_exit "an unknown part is named" 2 '"leaf9"' vernierctl fabric impact "${fabric[@]}" --down leaf9
check_exit "--down is needed" 2 'missing --down' vernierctl fabric impact "${fabric[@]}"
tap_done
