# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Snapshots for make_dump, and a scratch directory, for the tests of the reading commands.

export TZ=UTC LC_ALL=C
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# check_json NAME EXPECTED FILTER ARGUMENT...: vernierctl's JSON, through jq.
check_json() {
	check_equal "$1" "$2" "$(vernierctl "${@:4}" --json 2>&1 | jq -c "$3" 2>&1)"
}

# scene_end JOB RANK PEER COVERAGE [FIELDS [HEADER_FIELDS]]: a rank on nodeRANK, connected to PEER.
scene_end() {
	cat <<-END
		header { host node$2 job { id $1 scheduler slurm uid 1000 name lmp }
			sources { source module layer verbs } ${6-} }
		ports { device mlx5_0 number 1 gids 10.0.0.$2 }
		processes { pid $((100 + $2)) name lmp step 0 rank_known 1 rank $2 }
		peers { gid 10.0.0.$3 qp_number $((20 + $3)) }
		queue_pairs { process 1 port 1 peer 1 number $((20 + $2)) type RC state RTS
			gid 10.0.0.$2 created_ns 1001s coverage $4 }
		${5-} ;
	END
}

# scene_series OP SIZES [FIELDS]: traffic on the queue pair of scene_end.
scene_series() {
	local direction=outbound
	[ "$1" != recv ] || direction=inbound
	echo "series { process 1 port 1 peer 1 layer verbs op $1 direction $direction sizes $2 ${3-} }"
}

# scene_grid X Y Z: a periodic grid with one rank a host, each with a queue pair to its 26
# neighbours. It sends 10 messages to each: of 64 KiB by a face, 1 KiB by an edge, 16 by a corner.
scene_grid() {
	awk -v X="$1" -v Y="$2" -v Z="$3" '
	function address(r) { return "10." int(r / 65536) "." int(r / 256) % 256 "." r % 256 }
	BEGIN {
		for (r = 0; r < X * Y * Z; r++) {
			print "header { host n" r " job { id 26 } } ports { device mlx5_0 number 1 gids", address(r), "}"
			print "processes { pid 7 rank_known 1 rank", r, "}"
			for (d = p = 0; d < 27; d++) {
				if (d == 13) continue
				i = d % 3 - 1; j = int(d / 3) % 3 - 1; k = int(d / 9) - 1
				peer = (r + i + X) % X + (int(r / X) + j + Y) % Y * X + (int(r / X / Y) + k + Z) % Z * X * Y
				size = 2 ^ (22 - 6 * (i * i + j * j + k * k))
				ends = "process 1 port 1 peer " ++p
				print "peers { gid", address(peer), "qp_number", 126 - d, "}"
				print "queue_pairs {", ends, "number", 100 + d, "type RC state RTS gid", address(r), "created_ns 1001s coverage full }"
				print "series {", ends, "layer verbs op send direction outbound sizes 10x" size, "}"
				print "series {", ends, "layer verbs op recv direction inbound sizes 10x" size, "}"
			}
			print ";"
		}
	}'
}

# scene_rank RANK SIZE [FIELDS [PROCESS_FIELDS [HEADER_FIELDS]]]: the library's stream of a rank of
# job 1, two to a host. Peer n + 1 is rank n, and communicator 1 is the world.
scene_rank() {
	local peer
	echo "header { host node$(($1 / 2)) sources { source library layer mpi }
			sources { source library layer verbs } ${5-} }
		processes { pid $((100 + $1)) name app world w rank_known 1 rank $1 world_size $2
			${4-finalized 1} }
		communicators { name MPI_COMM_WORLD members { count $2 stride 1 } }"
	for ((peer = 0; peer < $2; peer++)); do echo "peers { rank_known 1 rank $peer }"; done
	echo "${3-} ;"
}

# scene_mpi OP RANK SIZES [FIELDS]: traffic of scene_rank with that rank, or for "-" with none.
scene_mpi() {
	local direction=outbound peer=0
	[ "$1" != recv ] || direction=inbound
	[ "$2" = - ] || peer=$(($2 + 1))
	echo "series { process 1 layer mpi op $1 direction $direction peer $peer sizes $3 ${4-} }"
}

# scene_ring RANKS SIZES [FIELDS [HEADER_FIELDS]]: each rank sends to the next, in the pattern "halo".
scene_ring() {
	local rank
	for ((rank = 0; rank < $1; rank++)); do
		scene_rank $rank "$1" "patterns { name halo } ${3-}
			$(scene_mpi send $(((rank + 1) % $1)) "$2" "pattern 1")" "finalized 1" "${4-}"
	done
}

# Names that a careless writer would let out of their place.
# shellcheck disable=SC2034
hostile_names=('=1+cmd|x!A1' '<img\x20src=x\x20onerror=alert(1)></svg><script>alert(2)</script>'
	'a"b,c\x27d&amp\x3b\x5c' 'one\x0atwo\x1b[2J')

# scene_hostile NAME: two ranks, where that is the name of the job, a host, a pattern and a call.
scene_hostile() {
	local rank
	for rank in 0 1; do
		scene_rank $rank 2 "patterns { name $1 } $(scene_mpi send $((1 - rank)) 3x8 "pattern 1")
			$(scene_mpi collective - 1x8 "call $1 communicator 1")" "finalized 1" \
			"host $1 job { id $1 name $1 } labels { key $1 value $1 }"
	done
}
