#!/bin/bash
# SPDX-License-Identifier: MIT
# What programs do besides sending changes neither their fate nor their counts.
. tests/mpi/ledger.sh
. tests/cli/segments_lib.sh
trap 'daemon_end; mpi_clean' EXIT
export OMPI_MCA_odls_base_sigkill_timeout=0

# play LIBRARY SCENE [FILE]: $ranks ranks, with LIBRARY, if any, loaded behind Vernier's.
play() {
	ledger_job "$mpi" "${ranks:-1}" env LD_PRELOAD="$libvernier${1:+:$1}" "$habits" "${@:2}"
}

# counted MESSAGES [FILTER]: the job went well, and its dump has so many, with each barrier.
counted() {
	ledger_went_well && job_shows ".messages == $1 and ${2:-.complete}"
}

collect() {
	vernierctl collect >/dev/null
}

# shellcheck disable=SC2016
LD_PRELOAD=$libvernier:$mpi_build/libinterrupted.so perl -e 'kill USR1 => $$; sleep 60'
check_equal "without MPI, exit() in a signal handler allocates nothing" 5 $?

mkdir "$work/copy"
cp "$libvernier" "${libvernier%.so}-files.so" "$work/copy"
printf '%s\n' "[pattern halo*]" "size_scale = 3" "[histograms]" "level = timing" >"$work/timing.conf"

for mpi in $MPIS; do
	habits=$(mpi_program "$mpi" habits)

	play "" atexit
	check "$mpi: sending and finalizing in atexit()" counted 7
	play "$mpi_build/libfarewell.so" destructor
	check "$mpi: or in a library's destructor" counted 7
	play "" unfinalized
	check "$mpi: or never" job_shows '.messages == 4 and [.reasons[].kind] == ["aborted"]'
	mpi_bare "$mpi" 1 env LD_PRELOAD="$mpi_build/libinterrupted.so" "$habits" handler &>/dev/null
	bare=$? # 5, unless MPI's own destructors allocate
	play "$mpi_build/libinterrupted.so" handler
	check_match "$mpi: exit() in a signal handler allocates nothing, and warns" \
		"^$bare .*vernier: [^:]*signal handler" "$(<"$job/status") $(<"$job/output")"
	collect
	check "$mpi: its counts are collected" job_shows '.messages == 4'

	play "" unread
	check "$mpi: a warning raises no SIGPIPE" counted 4
	play "" traps
	check "$mpi: writing the dump raises no SIGFPE" counted 4
	VERNIER_CONFIG=$work/timing.conf play "$mpi_build/libnamesakes.so" plain
	check "$mpi: a program's own zstd and inih are not called" \
		counted 4 '.complete and any(.histograms[]; .metric == "duration")'
	play "$work/copy/libvernier.so" plain
	check "$mpi: a second copy of the library counts nothing" counted 4
	play "" names
	check "$mpi: any bytes may be in a name" counted 12

	play "" misuse
	check_match "$mpi: each wrong call raises one error" '^9 errors, [a-z]+$' "$(<"$job/output")"
	check "$mpi: and adds no bytes" job_shows '.bytes == 24'
	grep -q hidden "$job/output" || check "$mpi: and no message" counted 4

	for io in ompio ^ompio; do
		OMPI_MCA_io=$io ranks=2 play "" file "$work/data"
		check "$mpi: the messages behind MPI-IO ($io) are not the program's" counted 8
		[ "$(mpi_family "$mpi")" = openmpi ] || break
	done
	play "" stuck "$work/data"
	collect
	check_match "$mpi: a collective write is a call in progress" MPI_File_write_all \
		"$(vernierctl show "$job/dumps")"

	play "$mpi_build/libmlx5.so" direct
	check "$mpi: queues that are driven directly are a blind spot, and MPI has the messages" \
		job_shows '.messages == 7 and any(.reasons[]; .message | test("mlx5"))'

	for steps in "serial ring serial" "open ring serial" "serial close ring" "ring close serial"; do
		# Open MPI has made itself global by then, and the library keeps it loaded.
		[ "$(mpi_family "$mpi") $steps" != "openmpi ring close serial" ] || continue
		# shellcheck disable=SC2086
		ledger_job "$mpi" 1 /usr/bin/python3 tests/mpi/plug_ins.py "$mpi_build/libserial.so" \
			"$(mpi_program "$mpi" ring.so)" $steps
		check "$mpi: serial stubs beside a real MPI: $steps" counted 10
	done

	daemon_begin "checkpoint_interval = 60s"
	LD_PRELOAD=$libvernier mpi_bare "$mpi" 1 "$(mpi_program "$mpi" gated_ring)" 0 "$work/go-$mpi" \
		>"$work/output" 2>&1 &
	launch=$!
	wait_until 60 segments_are watched 1
	daemon_end KILL
	touch "$work/go-$mpi"
	wait $launch
	check_match "$mpi: the daemon's death costs one warning" $'^0 vernier: vernierd has gone[^\n]*$' \
		"$? $(<"$work/output")"
	vernierctl collect -o "$work/orphan-$mpi" >/dev/null
	check_equal "$mpi: and no message" "0 0 100 400" "$(mpi_pairs "$work/orphan-$mpi")"

	cp "$habits" "$work/mca_solver"
	habits=$work/mca_solver
	play "" plain
	check "$mpi: a program may be named like a plug-in of Open MPI" counted 4
done
tap_done
