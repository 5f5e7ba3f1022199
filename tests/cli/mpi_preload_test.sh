#!/bin/bash
# SPDX-License-Identifier: MIT
# The library as a guest: in programs without MPI, beside other tools, and in only some ranks.
. tests/mpi/ledger.sh

python=/usr/bin/python3
witness=$mpi_build/libwitness.so
ring_pairs=$'0 1 10 80\n1 0 10 160'

check_equal "the library needs only libc" libc.so.6 \
	"$(readelf -d "$libvernier" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | grep -v '^ld-linux')"

# Each name must be one that a wrapped library has, or that vernier.h mentions.
nm -D --defined-only "$libvernier" | awk '{ print $3 }' | sort >"$work/exports"
check "it exports MPI's calls" grep -qx MPI_Send "$work/exports"
check_equal "it exports only wrappers and vernier.h" "" "$(
	grep -vE '^(P?MPIX?_[A-Z]|p?shmemx?_|sh(free|malloc|memalign|realloc)$|start_pes$|ibv_|mlx5dv_|dlv?sym$)' "$work/exports" |
		grep -vxFf <(grep -oh 'vernier_[a-z_0-9]*' include/vernier.h include/vernier.f90)
)"

# untouched COMMAND...: it behaves as without the library, and leaves no file.
untouched() {
	mkdir -p "$work/nothing"
	"$@" >"$work/without" 2>&1
	echo "exit $?" >>"$work/without"
	VERNIER_OUTPUT=$work/nothing LD_PRELOAD=$libvernier "$@" >"$work/with" 2>&1
	echo "exit $?" >>"$work/with"
	diff "$work/without" "$work/with" &&
		! find "$work/nothing" "$VERNIER_SEGMENTS" -type f | grep .
}

# shellcheck disable=SC2016
check "shells are untouched" untouched bash -c \
	'(echo a) | sh -c "cat; exit 3"; set -- $? /proc/$$/{fd,task}/*; echo "$1 $#"; exit 5'
check "Python is untouched, and finds no MPI" untouched "$python" -c '
import ctypes, os, sys, threading
thread = threading.Thread(target=print, args=[hasattr(ctypes.CDLL(None), "MPI_Init")])
thread.start(); thread.join(); sys.stdout.flush()
print(os.wait()[1] if os.fork() else sys.exit(3), len(os.listdir("/proc/self/fd")))'

job=$work/strange
mkdir -p "$job/dumps"
VERNIER_OUTPUT=$job/dumps LD_PRELOAD=$libvernier:$mpi_build/libstrange_mpi.so "$python" -c '
import ctypes
def call(name, *words):
    return getattr(ctypes.CDLL(None), name)(*map(ctypes.c_long, words))
print(call("MPI_Init", 0, 0), call("MPI_Send", 1, 2, 3, 4, 5, 6 << 32), call("MPI_Waitall", 1, 2, 3),
      call("MPI_Get_accumulate", *range(1, 13)), call("MPI_Finalize"))' >"$job/output" 2>"$job/errors"
check_equal "an unknown MPI gets every argument, and its results come back" "0 0 61 14 295 0" "$? $(<"$job/output")"
check_equal "an unknown MPI is warned of once" 1 "$(grep -ci vernier: "$job/errors")"
check "an unknown MPI is a blind spot" job_shows '(.complete | not) and any(.reasons[]; .kind == "blind-spot")'

ring_agrees() {
	ledger_went_well && diff <(echo "$ring_pairs") <(mpi_pairs "$job/dumps") && job_shows .complete
}

witness_agrees() {
	[ "$(<"$job/status")" = 0 ] && [ "$(grep -c 'witness saw 10$' "$job/output")" = 2 ]
}

both_agree() {
	ring_agrees && witness_agrees
}

bypass_is_reported() {
	cat "$job/output"
	[ "$(<"$job/status") $(grep -c 'vernier:.*bypassed' "$job/output")" = "0 2" ] &&
		job_shows '(.complete | not) and any(.reasons[]; .kind == "blind-spot")'
}

check_other_tools() {
	local way
	for way in "$@"; do
		WITNESS=$way MPI_PRELOAD=$witness:$libvernier ledger_job "$mpi" 2 "$ring"
		check "$mpi, $level: a tool in front, by the \"$way\" way" both_agree
		WITNESS=$way MPI_PRELOAD=$libvernier:$witness ledger_job "$mpi" 2 "$ring"
		check "$mpi, $level: a tool behind, by the \"$way\" way" both_agree
	done
}

# Python opens the ring, and with it MPI.
run_plug_in() {
	ledger_job "$mpi" 2 "$python" -c "import ctypes, os, sys
sys.exit(ctypes.CDLL(sys.argv[1], os.RTLD_LOCAL).main(0, None))" "$ring.so"
}

# Were the library to call a collective or await a message, the other ranks would never answer.
# shellcheck disable=SC2016
check_some_ranks() {
	local program rank='${OMPI_COMM_WORLD_RANK:-$PMI_RANK}'
	for program in communicators windows; do
		ledger_job "$mpi" 4 bash -c '(('"$rank"' % 2)) || LD_PRELOAD=${LD_PRELOAD/"$1"}; exec "$0"' \
			"$(mpi_program "$mpi" "$program")" "$libvernier"
		check "$mpi, $level: $program with only ranks 1 and 3 watched" ledger_agrees "$level" '[13]'
	done
	check "$mpi, $level: the other ranks are missing" job_shows \
		'any(.reasons[]; .kind == "missing-ranks" and .ranks == "0,2")'
}

# monitored DIRECTORY: every message that Open MPI saw, its own too.
monitored() {
	cat "$1"/monitor.*.prof | grep -E '^[EICSR]\s' | sort
}

check_silence() {
	local program options=(--mca pml_monitoring_enable 2 --mca pml_monitoring_enable_output 3
		--mca pml_monitoring_filename)
	program=$(mpi_program "$mpi" datatypes)
	mkdir -p "$work/bare" "$work/watched"
	LEDGER=$work/bare mpi_bare "$mpi" 4 "${options[@]}" "$work/bare/monitor" "$program"
	ledger_job "$mpi" 4 "${options[@]}" "$work/watched/monitor" "$program"
	check_match "$mpi, $level: Open MPI's monitoring sees the job" '^E' "$(monitored "$work/bare")"
	check "$mpi, $level: and no message more with the library" \
		diff <(monitored "$work/bare") <(monitored "$work/watched")
}

for mpi in $MPIS; do
	ring=$(mpi_program "$mpi" ring)
	for level in counts timing; do
		export VERNIER_LEVEL=$level
		check_other_tools profile next
		check_some_ranks
		[ "$(mpi_family "$mpi")" != openmpi ] || check_silence
		run_plug_in
		check "$mpi, $level: an MPI that is opened with RTLD_LOCAL" ring_agrees
	done
	check_other_tools lookup direct partial
	unset VERNIER_LEVEL
	WITNESS=hidden MPI_PRELOAD=$witness:$libvernier ledger_job "$mpi" 2 "$ring"
	check "$mpi: a tool that bypasses the library is reported" bypass_is_reported

	check_ledger "ranks that fork" "$mpi" 4 "$(mpi_program "$mpi" forks)"
	check_equal "$mpi: neither their children nor the launcher leave a dump" 4 \
		"$(find "$job/dumps" -type f | wc -l)"
	check "$mpi: and their record is complete" job_shows .complete

	ledger_job "$mpi" 2 "$ring" 10 0 linger
	check "$mpi: a rank writes its dump while another still runs" ring_agrees

	VERNIER_DISABLE=1 ledger_job "$mpi" 2 "$ring"
	check "$mpi: VERNIER_DISABLE=1 lets the job run" ledger_went_well
	check_equal "$mpi: and leaves no file" "" "$(find "$job/dumps" -type f)"

	job=$work/run-$mpi
	mkdir "$job"
	mpi_run "$mpi" 2 "$job/dumps" "$ring" >/dev/null 2>&1
	check_equal "$mpi: vernierctl run gives the same pairs" "0 $ring_pairs" "$? $(mpi_pairs "$job/dumps")"
done
tap_done
