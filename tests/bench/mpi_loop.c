// SPDX-License-Identifier: MIT
/*
 * The loop by which MPI monitors are compared: MPI_Irecv, MPI_Isend and MPI_Waitall.
 *
 *   mpi_loop self|pattern|statuses|varied MESSAGES
 *
 * "self" sends 8 bytes to the rank itself, "pattern" does so inside a pattern, and "statuses"
 * asks for the statuses. "varied" goes round 26 communicators, 3 datatypes and sizes up to 4 KiB,
 * to the next of however many ranks there are. Rank 0 prints the nanoseconds for each message
 * in the fastest slice of the run, which other work on the machine has disturbed least.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vernier.h>

#define COMMUNICATORS 26
#define MAX_COUNT 512
#define SLICE 5000

static double outgoing[MAX_COUNT], incoming[MAX_COUNT];
static int rank, ranks;

static void loop_self(long messages, MPI_Status *statuses)
{
	MPI_Request requests[2];

	for (long i = 0; i < messages; i++) {
		MPI_Irecv(incoming, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &requests[0]);
		MPI_Isend(outgoing, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &requests[1]);
		MPI_Waitall(2, requests, statuses);
	}
}

static void loop_varied(long messages, const MPI_Comm *comms)
{
	MPI_Datatype datatypes[] = { MPI_DOUBLE, MPI_INT, MPI_CHAR };
	MPI_Request requests[2];

	for (long i = 0; i < messages; i++) {
		int count = 1 + (int)(i * 37 % MAX_COUNT >> i % 7), distance = (int)(i / 2 % ranks);
		MPI_Datatype datatype = datatypes[i % 3];
		MPI_Comm comm = comms[i % COMMUNICATORS];

		MPI_Irecv(incoming, count, datatype, (rank + ranks - distance) % ranks, 0, comm,
			  &requests[0]);
		MPI_Isend(outgoing, count, datatype, (rank + distance) % ranks, 0, comm,
			  &requests[1]);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	}
}

static double slice_time(const char *loop, const MPI_Comm *comms)
{
	double start = MPI_Wtime();
	MPI_Status statuses[2];

	if (!strcmp(loop, "varied"))
		loop_varied(SLICE, comms);
	else
		loop_self(SLICE, strcmp(loop, "statuses") ? MPI_STATUSES_IGNORE : statuses);
	return MPI_Wtime() - start;
}

int main(int argc, char **argv)
{
	long messages = argc == 3 ? atol(argv[2]) : 0;
	MPI_Comm comms[COMMUNICATORS];
	double fastest = 0;

	if (messages <= 0 || messages % SLICE) {
		fputs("usage: mpi_loop self|pattern|statuses|varied MULTIPLE_OF_5000\n", stderr);
		return 2;
	}
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int i = 0; i < COMMUNICATORS; i++)
		MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
	if (!strcmp(argv[1], "pattern"))
		vernier_pattern_begin("loop");
	for (long done = 0; done < messages; done += SLICE) {
		double seconds = slice_time(argv[1], comms);

		if (!done || seconds < fastest)
			fastest = seconds;
	}
	if (!rank)
		printf("%.1f\n", fastest * 1e9 / SLICE);
	if (!strcmp(argv[1], "pattern"))
		vernier_pattern_end();
	for (int i = 0; i < COMMUNICATORS; i++)
		MPI_Comm_free(&comms[i]);
	return MPI_Finalize();
}
