/* SPDX-License-Identifier: MIT */
/*
 * Where a function keeps its arguments at one of its instructions. A call that began before the
 * probes were placed has them only in its frame, and a stripped library does not say where.
 * So every path through its code is followed, and a place counts if all paths agree on it.
 */
#ifndef DAEMON_ATTACH_MPI_ARGUMENTS_H
#define DAEMON_ATTACH_MPI_ARGUMENTS_H

#include <vernier/attach_mpi.h>

#include "daemon/attach_mpi_x86.h"

#define MAX_FUNCTION_BYTES 32768

struct argument_place {
	enum { PLACE_LOST, PLACE_REGISTER, PLACE_STACK } kind;
	int where; /* one of X86_PRESERVED, or bytes from the stack pointer at the function's entry */
	unsigned int bytes; /* how many of the argument's are kept: 4 or 8 */
};

/* For the instruction at offset @site. All are lost where any of @code is not understood. */
void mpi_arguments_locate(const uint8_t *code, size_t size, size_t site,
			  struct argument_place places[MPI_ARGUMENT_LIMIT]);

#endif
