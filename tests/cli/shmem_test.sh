#!/bin/bash
# SPDX-License-Identifier: MIT
# OpenSHMEM: Open MPI's, and a mock for what version 1.5 adds.
set -uo pipefail
. tests/tap.sh
. tests/mpi/lib.sh

export OMPI_MCA_memory=^patcher

# shown DUMP FILTER OPTION...: what the jq FILTER makes of the SHMEM layer, sorted.
shown() {
	vernierctl show "$1" --layer shmem --json "${@:3}" | jq -r "$2" | sort
}

transfers() {
	for op in atomic read write; do
		shown "$1" ".rows[] | \"$op \(.src) \(.dst) \(.messages) \(.bytes)\"" --by pair --op $op
	done
}

collectives() {
	shown "$1" '.rows[] | "\(.call) \(.members) \(.root // "-") \(.messages) \(.bytes)"' --by collective
}

is_complete() {
	vernierctl show "$1" --json | json_has '.complete and .dropped == 0'
}

# mocked NAME [SCENE]
mocked() {
	mkdir -p "$work/$1"
	VERNIER_OUTPUT=$work/$1 LD_PRELOAD=$libvernier timeout 120 build/shmem/teams "${@:2}"
}

check_match "each function of shmem.h has a wrapper of its type" '^[0-9]{3,} agree$' \
	"$(tests/shmem/prototypes.sh oshcc 2>&1)"

bare=$(mpi_bare openmpi 3 build/shmem/every_call 2>&1 | sort)
check_match "the program is right without Vernier" '^((atomic|digest|read|write)[ 0-9]+.?){12}$' "$bare"
for level in counts timing; do
	check_equal "$level: each call gives its result, and counts once" "$bare" \
		"$(VERNIER_LEVEL=$level mpi_preloaded openmpi 3 "$work/$level" build/shmem/every_call 2>&1 | sort)"
	check_equal "$level: the dump has each pair's transfers" "$(grep -v digest <<<"$bare")" \
		"$(transfers "$work/$level")"
	check_equal "$level: collectives have their active set and root" "alltoall32 0-2 - 3 72
alltoalls64 0-2 - 3 72
barrier 0-2:2 - 2 0
barrier_all 0-2 - 27 0
broadcast32 0-2:2 2 2 28
broadcast64 0-2 1 3 24
collect32 0-2 - 3 24
complexd_prod_to_all 0-2 - 3 48
fcollect64 0-2 - 3 48
long_sum_to_all 0-2 - 3 120
sync_all 0-2 - 3 0" "$(collectives "$work/$level")"
	check "$level: the job is complete" is_complete "$work/$level"
	check_equal "$level: a pattern has its strides and its order" \
		"block 24
partners 3
rank_distance 4
size 111
stride 240
write double_iput 32, read getmem 5, collective barrier_all 0" \
		"$(shown "$work/$level" '.patterns[] |
			(.histograms[] | select(.metric | test("duration|fan_in") | not) |
				"\(.metric) \([.buckets[].sum] | add)"),
			(.sample[0].steps | map("\(.op) \(.call) \(.bytes)") | join(", "))' --by pattern)"
done
check_equal "a collect has bytes for each peer" "0 4
1 8
2 12" "$(shown "$work/counts" '.rows[] | select(.dst == 1) | "\(.src) \(.bytes)"' --by pair --op collective)"
timed='[.rows[].mean_duration_ns > 0] | unique[]'
check_equal "only the timing level has durations" "false true" \
	"$(shown "$work/counts" "$timed" --by op) $(shown "$work/timing" "$timed" --by op)"
check_equal "time in communication is sampled at the counts level" true \
	"$(shown "$work/counts" '[.rows[].communication_ns > 0] | unique[]' --by rank)"
check_equal "VERNIER_DISABLE leaves results alone, and no dump" "$bare" \
	"$(VERNIER_DISABLE=1 mpi_preloaded openmpi 3 "$work/off" build/shmem/every_call 2>&1 | sort; ls "$work/off")"

mpi_preloaded openmpi 2 "$work/old" build/shmem/scenes old
check_equal "start_pes: the barriers of the end at exit are not the program's" "write 2 16" \
	"$(shown "$work/old" '.rows[] | "\(.op) \(.messages) \(.bytes)"' --by op)"
check "start_pes: the job is complete" is_complete "$work/old"

mpi_preloaded openmpi 2 "$work/hybrid" build/shmem/scenes hybrid
check_equal "MPI beside OpenSHMEM is a layer of its own" "write 0 1 1 8
write 1 0 1 8
0 1 1 100
1 0 1 100" "$(transfers "$work/hybrid"; mpi_pairs "$work/hybrid")"

calls_are() {
	local job
	job=$(vernierctl job list --json | jq -r '.jobs[0].id')
	calls=$(vernierctl job show "$job" --stalled-for 1s --json | jq -r '[.progress.calls[] | "\(.ranks) \(.call)"] | sort | join(", ")')
	[ "$calls" = "$1" ]
}
mpi_launcher openmpi 3
VERNIER_OUTPUT=$work/tmp LD_PRELOAD=$libvernier "${launcher[@]}" build/shmem/scenes hang </dev/null >/dev/null 2>&1 &
waiting="0 shmem_long_wait_until, 1-2 shmem_barrier_all"
wait_until 100 calls_are "$waiting"
check_equal "a hung job shows each PE's call" "$waiting" "$calls"
kill $!
wait

for level in counts timing; do
	VERNIER_LEVEL=$level check_exit "$level: calls of version 1.5 give their results" 0 '^$' mocked "teams-$level"
	check_equal "$level: teams and their contexts lead to world ranks, and a pause counts nothing" "atomic 2 5 1 8
atomic 2 7 1 8
write 2 1 1 8
write 2 6 1 24
double_broadcast 2-6:2 2 1 32
double_broadcast 5-2:3 5 1 0
int_sum_reduce 2-3,5-7:2 - 1 4
team_sync 0-7 - 1 0" "$(transfers "$work/teams-$level"; collectives "$work/teams-$level")"
done
check_exit "a query never goes back or astray while four threads write" 0 '^$' mocked threads threads
check_equal "and their counts are exact" "800000 79600000" "$(shown "$work/threads" '"\(.messages) \(.bytes)"')"
check_exit "a start that was not seen gets one warning" 0 '^vernier: [^:]*not counted$' mocked bypass bypass
check_equal "and its dump is not called complete" false "$(vernierctl show "$work/bypass" --json | jq .complete)"

cat >"$work/other.c" <<'END'
long shmem_init(long a, long b, long c, long d) { return a + 10 * b + 100 * c + 1000 * d; }
long shmem_free(long a, long b) { return a - b; }
END
cat >"$work/user.c" <<'END'
long shmem_init(long, long, long, long), shmem_free(long, long);
int main(void) { return shmem_init(1, 2, 3, 4) != 4321 || shmem_free(1L << 40, 1) != (1L << 40) - 1; }
END
gcc -shared -fPIC -o "$work/other.so" "$work/other.c" && gcc -o "$work/user" "$work/user.c" "$work/other.so"
mkdir "$work/other"
check_exit "another library's functions of the same names run untouched" 0 '^$' \
	env VERNIER_OUTPUT="$work/other" LD_PRELOAD="$libvernier" "$work/user"
check_equal "and unrecorded" "" "$(ls "$work/other")"

tap_done
