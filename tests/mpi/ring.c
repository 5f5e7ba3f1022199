// SPDX-License-Identifier: MIT
/*
 * ring [ROUNDS [PAUSE_MICROSECONDS [linger]]]: steady traffic. In each round, rank r sends one
 * message of 8 * (r + 1) bytes to the next rank. With "linger", rank 0 does not exit before
 * another has left its dump in $VERNIER_OUTPUT.
 */
#include <glob.h>
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

static int linger(void)
{
	glob_t dumps;

	if (chdir(getenv("VERNIER_OUTPUT") ?: ""))
		return 1;
	while (glob("*.vernier", 0, NULL, &dumps))
		usleep(10000);
	globfree(&dumps);
	return 0;
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? atol(argv[1]) : 10;
	long pause_us = argc > 2 ? atol(argv[2]) : 0;
	double *buffer;
	int rank, size;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	buffer = calloc(2 * (size_t)size, sizeof(*buffer));
	for (long round = 0; round < rounds; round++) {
		MPI_Sendrecv(buffer, rank + 1, MPI_DOUBLE, (rank + 1) % size, 0, buffer + size,
			     size, MPI_DOUBLE, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
			     MPI_STATUS_IGNORE);
		if (pause_us)
			usleep(pause_us);
	}
	free(buffer);
	return MPI_Finalize() ?: argc > 3 && !rank && linger();
}
