// SPDX-License-Identifier: MIT
/*
 * ending DIRECTORY [ABORTING_RANK]: a ring of 8-byte messages that goes on until DIRECTORY/stop
 * exists or the job is ended. DIRECTORY/RANK.sent always holds the number of sends that have
 * returned, in 8 bytes. DIRECTORY/RANK.pid appears after some rounds; then the named rank aborts.
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define WARM_ROUNDS 20
#define ABORT_STATUS 7

static volatile uint64_t *counter_map(int rank)
{
	void *counter = MAP_FAILED;
	char name[32];
	int fd;

	snprintf(name, sizeof(name), "%d.sent", rank);
	fd = open(name, O_RDWR | O_CREAT | O_TRUNC, 0600);
	if (fd >= 0 && !ftruncate(fd, sizeof(uint64_t)))
		counter = mmap(NULL, sizeof(uint64_t), PROT_WRITE, MAP_SHARED, fd, 0);
	if (counter == MAP_FAILED)
		abort();
	return counter;
}

static void pid_publish(int rank)
{
	char name[32];
	FILE *file;

	snprintf(name, sizeof(name), "%d.pid", rank);
	file = fopen(name, "w");
	if (!file || fprintf(file, "%d\n", getpid()) < 0 || fclose(file))
		abort();
}

int main(int argc, char **argv)
{
	int aborting = argc > 2 ? atoi(argv[2]) : -1, rank, size, stop = 0;
	volatile uint64_t *sent;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (argc < 2 || chdir(argv[1]))
		abort();
	for (sent = counter_map(rank); !stop; usleep(500)) {
		double out = 0, in;

		MPI_Sendrecv(&out, 1, MPI_DOUBLE, (rank + 1) % size, 0, &in, 1, MPI_DOUBLE,
			     (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		if (++*sent == WARM_ROUNDS)
			pid_publish(rank);
		if (*sent == WARM_ROUNDS && rank == aborting)
			MPI_Abort(MPI_COMM_WORLD, ABORT_STATUS);
		stop = !access("stop", F_OK);
		MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD);
	}
	return MPI_Finalize();
}
