/* SPDX-License-Identifier: MIT */
/* The MPI functions that an attach probes, and where each has its arguments. */
#ifndef DAEMON_ATTACH_MPI_CALLS_H
#define DAEMON_ATTACH_MPI_CALLS_H

#include <stddef.h>
#include <vernier/attach_mpi.h>

#define MPI_SYMBOL_SIZE 40

struct mpi_function {
	char symbol[MPI_SYMBOL_SIZE]; /* "PMPI_Iallreduce_c", which "MPI_Iallreduce_c" is too */
	char series[MPI_SYMBOL_SIZE]; /* "iallreduce_c" */
	struct mpi_call call;
};

/* A call's number is its index. Any thread may ask. */
const struct mpi_function *mpi_functions(size_t *count);

/* NULL past the last. */
const struct mpi_function *mpi_function(size_t call);

static inline const char *mpi_function_name(const struct mpi_function *function)
{
	return function->symbol + 1;
}

#endif
