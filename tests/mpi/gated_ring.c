// SPDX-License-Identifier: MIT
/*
 * gated_ring ROUND FILE: 100 rounds in which each rank sends to the one before it, and receives.
 * Before ROUND the last rank waits until FILE exists. The others then have sent in that round,
 * and wait for the next rank: in its receive, or in the barrier that ends the round.
 */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

#define ROUNDS 100

int main(int argc, char **argv)
{
	int rank, size, value = 0;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (long round = 0; argc == 3 && round < ROUNDS; round++) {
		MPI_Request request;
		int received;

		while (rank == size - 1 && round == strtol(argv[1], NULL, 10) &&
		       access(argv[2], F_OK))
			usleep(20000);
		MPI_Isend(&value, 1, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
			  &request);
		MPI_Recv(&received, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		MPI_Barrier(MPI_COMM_WORLD);
	}
	return MPI_Finalize();
}
