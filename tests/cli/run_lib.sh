# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the tests of "run" and "collect" share. They work in $work/out.
source tests/tap.sh
source tests/mpi/lib.sh
mkdir "$work/out"
cd "$work/out" || exit

# ring_pairs RANKS ROUNDS: what mpi_pairs prints for tests/mpi/ring.c.
ring_pairs() {
	for ((rank = 0; rank < $1; rank++)); do
		echo "$rank $(((rank + 1) % $1)) $2 $((8 * (rank + 1) * $2))"
	done
}

# leftovers: every segment, and every run's directory.
leftovers() {
	find "$work" -name '*.segment' -o -name '*.parts'
}

# ending_prepare: a fresh $state for tests/mpi/ending.c.
ending_prepare() {
	state=$(mktemp -d "$work/state.XXXXXX")
}

# ending_wait RANKS: until all are under way.
ending_wait() {
	for ((rank = 0; rank < $1; rank++)); do
		wait_until 60 test -s "$state/$rank.pid" || return
	done
}

# ending_gone: whether none of them is left, but as a zombie.
ending_gone() {
	! ps -o stat=,nlwp= -p "$(cat "$state"/*.pid | paste -sd ,)" | grep -qvE '^Z\S* +1$'
}

# ending_exact RANKS DUMP: each rank's count is what it had sent, or that and the send in progress.
ending_exact() {
	local rank messages bytes sent seen=0
	while read -r rank _ messages bytes; do
		sent=$(od -An -tu8 "$state/$rank.sent")
		echo "rank $rank: $messages messages and $bytes bytes recorded, $sent sent"
		((sent > 0 && messages >= sent && messages <= sent + 1)) || return
		((bytes >= 8 * sent && bytes <= 8 * sent + 8)) || return
		seen=$((seen + 1))
	done < <(mpi_pairs "$2")
	[ "$seen" = "$1" ]
}

# dump_has DUMP FILTER
dump_has() {
	vernierctl show "$1" --json | json_has "$2"
}

# dump_has_label DUMP KEY VALUE: as protobuf encodes one, with the length before each.
dump_has_label() {
	zstd -dc "$1" | grep -qaF "$2$(printf '\x12%b' "\0$(printf %o ${#3})")$3"
}

# isolated OPTIONS COMMAND...: in new namespaces, with the right to mount, as the same user.
isolated() {
	if [ "$(id -u)" = 0 ]; then
		unshare "$@"
	else
		unshare --map-current-user --keep-caps "$@"
	fi
}
