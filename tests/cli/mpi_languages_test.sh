#!/bin/bash
# SPDX-License-Identifier: MIT
# MPI from Fortran and Python, and Fortran's coarrays: each call counts once.
. tests/mpi/ledger.sh

# OpenCoarrays adds barriers of its own, and messages that announce the end of an image.
coarrays_agree() {
	local rank
	ledger_went_well || return
	for rank in 0 1 2 3; do
		echo "$rank - collective allreduce - 0,1,2,3 3 1200"
		echo "$rank - read - $(((rank + 3) % 4)) - 3 7200"
		echo "$rank - write - $(((rank + 1) % 4)) - 3 24000"
	done | diff - <(dump_series "$job/dumps" | grep -vE 'barrier|send|recv' | ledger_total)
}

for mpi in $MPIS; do
	check_ledger "include 'mpif.h'" "$mpi" 4 "$(mpi_program "$mpi" bindings_mpif)"
	check_ledger "use mpi" "$mpi" 4 "$(mpi_program "$mpi" bindings_use)"
	check_ledger "use mpi_f08" "$mpi" 4 "$(mpi_program "$mpi" bindings_f08)"
	check "$mpi: mpi_f08's MPI_Finalize is seen" job_shows '[.reasons[].kind] - ["gap"] == []'

	# Debian builds mpi4py for Open MPI alone.
	case $mpi in
	openmpi) check_ledger mpi4py "$mpi" 4 /usr/bin/python3 tests/mpi/objects.py ;;
	other) check_ledger mpi4py "$mpi" 4 "${MPI_PYTHON:-$(dirname "$MPIEXEC")/python3}" tests/mpi/objects.py ;;
	esac

	[ "$mpi" != other ] || continue
	for level in counts timing; do
		VERNIER_LEVEL=$level ledger_job "$mpi" 4 "$(mpi_program "$mpi" coarrays)"
		check "$mpi, $level: coarrays" coarrays_agree
	done
done
tap_done
