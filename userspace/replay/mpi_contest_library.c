// SPDX-License-Identifier: MIT
/* Each collective as one call of the MPI library. */
#include "replay/mpi_contest.h"

static void library_broadcast(const struct contest *contest)
{
	MPI_Bcast(contest->output, contest->bytes, MPI_BYTE, contest->root, MPI_COMM_WORLD);
}

static void library_gather(const struct contest *contest)
{
	MPI_Gather(contest->input, contest->bytes, MPI_BYTE, contest->output, contest->bytes,
		   MPI_BYTE, contest->root, MPI_COMM_WORLD);
}

static void library_scatter(const struct contest *contest)
{
	MPI_Scatter(contest->input, contest->bytes, MPI_BYTE, contest->output, contest->bytes,
		    MPI_BYTE, contest->root, MPI_COMM_WORLD);
}

static void library_reduce(const struct contest *contest)
{
	MPI_Reduce(contest->input, contest->output, contest->bytes, MPI_BYTE, MPI_BXOR,
		   contest->root, MPI_COMM_WORLD);
}

static void library_allgather(const struct contest *contest)
{
	MPI_Allgather(contest->input, contest->bytes, MPI_BYTE, contest->output, contest->bytes,
		      MPI_BYTE, MPI_COMM_WORLD);
}

static void library_allreduce(const struct contest *contest)
{
	MPI_Allreduce(contest->input, contest->output, contest->bytes, MPI_BYTE, MPI_BXOR,
		      MPI_COMM_WORLD);
}

static void library_alltoall(const struct contest *contest)
{
	MPI_Alltoall(contest->input, contest->bytes, MPI_BYTE, contest->output, contest->bytes,
		     MPI_BYTE, MPI_COMM_WORLD);
}

contest_version *const library_versions[CONTEST_COUNT] = {
	[CONTEST_BROADCAST] = library_broadcast, [CONTEST_GATHER] = library_gather,
	[CONTEST_SCATTER] = library_scatter,	 [CONTEST_REDUCE] = library_reduce,
	[CONTEST_ALLGATHER] = library_allgather, [CONTEST_ALLREDUCE] = library_allreduce,
	[CONTEST_ALLTOALL] = library_alltoall,
};
