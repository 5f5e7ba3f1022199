// SPDX-License-Identifier: MIT
/* exchange BYTES STEPS: neighbours in a ring swap fresh halos. Prints the steps' nanoseconds. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_BYTES (1 << 20)

static char out[2][MOST_BYTES], in[2][MOST_BYTES];

static void exchange(int rank, int size, int bytes, int step)
{
	const int peers[] = { (rank + 1) % size, (rank + size - 1) % size };
	MPI_Request requests[4];

	for (int side = 0; side < 2; side++)
		MPI_Irecv(in[side], bytes, MPI_BYTE, peers[!side], side, MPI_COMM_WORLD,
			  &requests[side]);
	for (int side = 0; side < 2; side++) {
		memset(out[side], step, bytes);
		MPI_Isend(out[side], bytes, MPI_BYTE, peers[side], side, MPI_COMM_WORLD,
			  &requests[2 + side]);
	}
	MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
	for (int side = 0; side < 2; side++)
		if (memcmp(in[side], out[side], bytes) != 0)
			MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv)
{
	int bytes = argc == 3 ? atoi(argv[1]) : 0, steps = argc == 3 ? atoi(argv[2]) : 0;
	int rank, size;
	double start;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (bytes < 1 || bytes > MOST_BYTES)
		MPI_Abort(MPI_COMM_WORLD, 2);
	/* The first one makes the connections. */
	exchange(rank, size, bytes, 0);
	start = MPI_Wtime();
	for (int step = 1; step <= steps; step++)
		exchange(rank, size, bytes, step);
	if (!rank)
		printf("%.0f\n", (MPI_Wtime() - start) * 1e9);
	MPI_Finalize();
	return 0;
}
