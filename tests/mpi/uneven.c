// SPDX-License-Identifier: MIT
/*
 * uneven ROUNDS MICROSECONDS [SLOW_RANK MICROSECONDS]: in each round every rank works for that
 * long, passes 16 KiB round a ring, and joins a reduction.
 */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

#define BYTES 16384

int main(int argc, char **argv)
{
	static char out[BYTES], in[BYTES];
	int rank, size, sum;

	if (argc != 3 && argc != 5)
		return 2;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (long round = atol(argv[1]); round > 0; round--) {
		usleep(atol(argv[argc == 5 && rank == atol(argv[3]) ? 4 : 2]));
		MPI_Sendrecv(out, BYTES, MPI_BYTE, (rank + 1) % size, 0, in, BYTES, MPI_BYTE,
			     (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	}
	return MPI_Finalize();
}
