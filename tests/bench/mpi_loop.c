// SPDX-License-Identifier: MIT
/*
 * The loop by which MPI monitors are compared: MPI_Irecv, MPI_Isend and MPI_Waitall.
 *
 *   mpi_loop self|pattern|statuses|varied MESSAGES
 *
 * "self" sends 8 bytes to the rank itself, "pattern" does so inside a pattern, and "statuses"
 * asks for the statuses. "varied" goes round 26 communicators, 3 datatypes and sizes up to 4 KiB,
 * to the next of however many ranks there are. Rank 0 prints the nanoseconds for each message.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vernier.h>

#define COMMUNICATORS 26
#define MAX_COUNT 512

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

int main(int argc, char **argv)
{
	long messages = argc == 3 ? atol(argv[2]) : 0;
	MPI_Comm comms[COMMUNICATORS];
	MPI_Status statuses[2];
	double start;

	if (messages <= 0) {
		fputs("usage: mpi_loop self|pattern|statuses|varied MESSAGES\n", stderr);
		return 2;
	}
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int i = 0; i < COMMUNICATORS; i++)
		MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
	if (!strcmp(argv[1], "pattern"))
		vernier_pattern_begin("loop");
	start = MPI_Wtime();
	if (!strcmp(argv[1], "varied"))
		loop_varied(messages, comms);
	else
		loop_self(messages, strcmp(argv[1], "statuses") ? MPI_STATUSES_IGNORE : statuses);
	if (!rank)
		printf("%.1f\n", (MPI_Wtime() - start) * 1e9 / (double)messages);
	if (!strcmp(argv[1], "pattern"))
		vernier_pattern_end();
	for (int i = 0; i < COMMUNICATORS; i++)
		MPI_Comm_free(&comms[i]);
	return MPI_Finalize();
}
