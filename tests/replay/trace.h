/* SPDX-License-Identifier: MIT */
/* Every call of a rank, in order: what tracer.c writes to $TRACE.RANK, and retrace.c runs. */
#ifndef TESTS_TRACE_H
#define TESTS_TRACE_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum traced {
	TRACED_SEND,
	TRACED_RECV,
	TRACED_ISEND,
	TRACED_IRECV,
	TRACED_WAITALL, /* for all that are outstanding */
	TRACED_SENDRECV,
	TRACED_BARRIER,
	TRACED_BCAST,
	TRACED_ALLREDUCE,
	TRACED_ALLTOALL,
};

struct traced_call {
	enum traced kind;
	int peer;
	int bytes;
};

static inline FILE *trace_open(const char *mode)
{
	char path[4096];
	FILE *file;
	int rank;

	PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
	snprintf(path, sizeof(path), "%s.%d", getenv("TRACE") ?: "trace", rank);
	file = fopen(path, mode);
	if (!file) {
		perror(path);
		exit(1);
	}
	return file;
}

#endif
