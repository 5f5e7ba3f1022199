// SPDX-License-Identifier: MIT
/* Collectives built from sends. */
#include <mpi.h>

#include "mpi/by_hand_run.h"

static void hand_send(int to, const int64_t *words, int count)
{
	MPI_Send(words, count, MPI_INT64_T, to, 0, MPI_COMM_WORLD);
}

static void hand_receive(int from, int64_t *words, int count)
{
	MPI_Recv(words, count, MPI_INT64_T, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void hand_swap(int to, const int64_t *out, int out_count, int from, int64_t *in,
		      int in_count)
{
	MPI_Request request;

	MPI_Irecv(in, in_count, MPI_INT64_T, from, 0, MPI_COMM_WORLD, &request);
	hand_send(to, out, out_count);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void hand_barrier(void)
{
	MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
	static struct hand hand;
	bool right;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &hand.rank);
	MPI_Comm_size(MPI_COMM_WORLD, &hand.size);
	if (hand.size > HAND_MAX_RANKS)
		MPI_Abort(MPI_COMM_WORLD, 2);
	right = hand_run_all(&hand);
	right &= hand_run_unnamed(&hand);
	MPI_Finalize();
	return !right;
}
