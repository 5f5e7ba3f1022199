// SPDX-License-Identifier: MIT
/* patterns [limits]: a phase for each thing that a pattern records. Made for four ranks. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#include <vernier.h>

#define WORLD MPI_COMM_WORLD
#define IN_PATTERN(name) \
	for (int open = (vernier_pattern_begin(name), 1); open; open = (vernier_pattern_end(), 0))

static int rank, size, left, right;
static char out[4096];

static void shift(int bytes, int tag)
{
	char in[sizeof(out)];

	MPI_Sendrecv(out, bytes, MPI_BYTE, right, tag, in, sizeof(in), MPI_BYTE, left, tag, WORLD,
		     MPI_STATUS_IGNORE);
}

static void step(void)
{
	static char in[2][1000];
	MPI_Request requests[4];
	double sum = 1;

	IN_PATTERN("halo")
	{
		MPI_Irecv(in[0], 100, MPI_BYTE, left, 0, WORLD, &requests[0]);
		MPI_Irecv(in[1], 1000, MPI_BYTE, right, 1, WORLD, &requests[1]);
		MPI_Isend(out, 100, MPI_BYTE, right, 0, WORLD, &requests[2]);
		MPI_Isend(out, 1000, MPI_BYTE, left, 1, WORLD, &requests[3]);
		MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
	}
	IN_PATTERN("solve")
	MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

/* Rank 0 hears twice from each of the others. */
static void funnel(int tag, int wildcard)
{
	char in[50];

	for (int i = 0; i < 2; i++) {
		if (rank)
			MPI_Send(out, 50, MPI_BYTE, 0, tag, WORLD);
		for (int source = 1; !rank && source < size; source++)
			MPI_Recv(in, 50, MPI_BYTE, wildcard ? MPI_ANY_SOURCE : source, tag, WORLD,
				 MPI_STATUS_IGNORE);
	}
}

static void column(void)
{
	MPI_Datatype type;
	double in[8];

	MPI_Type_vector(4, 2, 10, MPI_DOUBLE, &type);
	MPI_Type_commit(&type);
	MPI_Sendrecv(out, 1, type, right, 0, in, 8, MPI_DOUBLE, left, 0, WORLD, MPI_STATUS_IGNORE);
	MPI_Type_free(&type);
	shift(64, 0);
}

static void requests_cross_patterns(void)
{
	MPI_Request requests[2];
	char in[100];

	IN_PATTERN("post")
	{
		MPI_Irecv(in, 100, MPI_BYTE, left, 0, WORLD, &requests[0]);
		MPI_Isend(out, 77, MPI_BYTE, right, 0, WORLD, &requests[1]);
	}
	IN_PATTERN("wait")
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	IN_PATTERN("create")
	{
		MPI_Recv_init(in, 100, MPI_BYTE, left, 0, WORLD, &requests[0]);
		MPI_Send_init(out, 33, MPI_BYTE, right, 0, WORLD, &requests[1]);
	}
	IN_PATTERN("start")
	MPI_Startall(2, requests);
	IN_PATTERN("wait")
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	MPI_Request_free(&requests[0]);
	MPI_Request_free(&requests[1]);
}

static void *thread_run(void *argument)
{
	const char *name = argument;

	for (int i = 0; i < 10; i++)
		IN_PATTERN(name)
	shift((int)strlen(name), (int)strlen(name));
	return NULL;
}

static void threads_run(void)
{
	pthread_t threads[2];

	pthread_create(&threads[0], NULL, thread_run, "first");
	pthread_create(&threads[1], NULL, thread_run, "second");
	shift(7, 7);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
}

static void phases_run(void)
{
	shift(10, 0);
	for (int i = 0; i < 6; i++)
		IN_PATTERN("step")
	step();
	IN_PATTERN("funnel")
	funnel(2, 0);
	IN_PATTERN("wildcard")
	funnel(3, 1);
	IN_PATTERN("column")
	column();
	IN_PATTERN("sleep")
	usleep(20000);
	requests_cross_patterns();
	IN_PATTERN("main")
	threads_run();
	vernier_pattern_end();
	vernier_pattern_end();
	shift(10, 0);
}

/* Up to each limit and one past it. A message's size says where it was sent. */
static void limits_pass(void)
{
	char name[257];

	for (int depth = 1; depth <= 33; depth++) {
		vernier_pattern_begin("deep");
		shift(depth >= 32 ? depth : 0, 0);
	}
	for (int depth = 33; depth; depth--)
		vernier_pattern_end();
	for (int length = 255; length <= 256; length++) {
		snprintf(name, sizeof(name), "%0*d", length, 0);
		IN_PATTERN(name)
		shift(length, 0);
	}
	for (int count = 3; count <= 4097; count++) {
		snprintf(name, sizeof(name), "name %d", count);
		IN_PATTERN(name)
		if (count >= 4096)
			shift(count - 4000, 0);
	}
}

int main(int argc, char **argv)
{
	int provided;

	if (argc == 1)
		vernier_pattern_begin("early");
	MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &size);
	left = (rank + size - 1) % size;
	right = (rank + 1) % size;
	if (argc == 1) {
		shift(1, 0);
		vernier_pattern_end();
		phases_run();
	} else {
		limits_pass();
	}
	return MPI_Finalize();
}
