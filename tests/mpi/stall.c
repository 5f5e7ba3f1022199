// SPDX-License-Identifier: MIT
/*
 * stall HOW: a job of three ranks that never ends. First they pass a message round, and then:
 *
 *   cycle     ranks 0 and 1 each receive from the other, and 2 from 0
 *   waitall   each waits for requests from both others, with tags that nobody sends
 *   barrier   rank 1 sleeps while the others are in a barrier; ranks are reversed in it
 *   busy      ranks 0 and 1 go on exchanging messages, while 2 waits for 0
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define RANKS 3
#define TAG_SENT 1
#define TAG_NEVER_SENT 2

static void receive_never(int source)
{
	int value;

	MPI_Recv(&value, 1, MPI_INT, source, TAG_NEVER_SENT, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void exchange(int to, int from)
{
	int value = 0;

	MPI_Sendrecv_replace(&value, 1, MPI_INT, to, TAG_SENT, from, TAG_SENT, MPI_COMM_WORLD,
			     MPI_STATUS_IGNORE);
}

static void wait_for_all(int rank)
{
	MPI_Request requests[RANKS - 1];
	int values[RANKS - 1];

	for (int i = 0; i < RANKS - 1; i++)
		MPI_Irecv(&values[i], 1, MPI_INT, (rank + 1 + i) % RANKS, TAG_NEVER_SENT,
			  MPI_COMM_WORLD, &requests[i]);
	MPI_Waitall(RANKS - 1, requests, MPI_STATUSES_IGNORE);
}

static void miss_barrier(int rank)
{
	MPI_Comm reversed;

	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
	if (rank != 1)
		MPI_Barrier(reversed);
	for (;;)
		pause();
}

static void keep_busy(int rank)
{
	if (rank == 2)
		receive_never(0);
	for (;;) {
		exchange(1 - rank, 1 - rank);
		usleep(1000);
	}
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "";
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	/* Enough for the library to stop timing every call. */
	for (int i = 0; i < 200; i++)
		exchange((rank + 1) % RANKS, (rank + RANKS - 1) % RANKS);
	if (!strcmp(how, "cycle"))
		receive_never(!rank);
	else if (!strcmp(how, "waitall"))
		wait_for_all(rank);
	else if (!strcmp(how, "barrier"))
		miss_barrier(rank);
	else if (!strcmp(how, "busy"))
		keep_busy(rank);
	fprintf(stderr, "usage: stall cycle|waitall|barrier|busy\n");
	return MPI_Abort(MPI_COMM_WORLD, 2);
}
