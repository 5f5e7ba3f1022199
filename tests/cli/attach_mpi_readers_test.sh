#!/bin/bash
# SPDX-License-Identifier: MIT
# The readers behind attaching to MPI, inside real ranks and with no probe loaded.
. tests/tap.sh
. tests/mpi/lib.sh

for mpi in $MPIS; do
	mkdir "$work/$mpi"
	check_exit "$mpi: sizes, ranks and calls are read as MPI has them" 0 "[0-9]{3} checks" \
		mpi_bare "$mpi" 5 "$(mpi_program "$mpi" attach_reading)"
	check_exit "$mpi: so too in a world of one" 0 "[0-9]{3} checks" \
		mpi_bare "$mpi" 1 "$(mpi_program "$mpi" attach_reading)"
	check_exit "$mpi: a blocked call and its peer are found on the stack" 0 "[0-9]{2} checks" \
		mpi_bare "$mpi" 3 "$(mpi_program "$mpi" attach_waiting)" "$work/$mpi"
done
tap_done
