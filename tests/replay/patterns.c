// SPDX-License-Identifier: MIT
/* patterns [NAME]: one of ten ways for two ranks to talk, or with no name their list. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <vernier.h>

#include "core/util.h"
#include "unit/support/random.h"

#define WORLD MPI_COMM_WORLD
#define WINDOW 64

static char outgoing[1 << 20], incoming[1 << 20];
static uint64_t seed = 1;
static int rank, peer;

static void send(int bytes)
{
	MPI_Send(outgoing, bytes, MPI_BYTE, peer, 0, WORLD);
}

static void receive(int bytes)
{
	MPI_Recv(incoming, bytes, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
}

static void ask(int question_bytes, int answer_bytes)
{
	(rank ? receive : send)(question_bytes);
	(rank ? send : receive)(answer_bytes);
}

static void exchange(int bytes)
{
	MPI_Request requests[2];

	MPI_Irecv(incoming, bytes, MPI_BYTE, peer, 0, WORLD, &requests[0]);
	MPI_Isend(outgoing, bytes, MPI_BYTE, peer, 0, WORLD, &requests[1]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* Evenly in the logarithm, and the same on both ranks. */
static int random_bytes(int least, int most)
{
	return (int)(least * pow((double)most / least, (double)random_below(&seed, 1000) / 1000));
}

static void small_ping_pong(void)
{
	ask(8, 8);
}

static void large_ping_pong(void)
{
	ask(256 << 10, 256 << 10);
}

static void plain_exchange(void)
{
	exchange(1000);
}

static void halo_by_axis(void)
{
	static const int faces[] = { 600, 600, 3000, 3000, 20000, 20000 };

	for (size_t i = 0; i < ARRAY_SIZE(faces); i++)
		MPI_Sendrecv(outgoing, faces[i], MPI_BYTE, peer, 0, incoming, faces[i], MPI_BYTE,
			     peer, 0, WORLD, MPI_STATUS_IGNORE);
}

static void window(void)
{
	MPI_Request requests[WINDOW];

	for (int i = 0; i < WINDOW; i++) {
		if (rank)
			MPI_Irecv(incoming + 512 * i, 512, MPI_BYTE, peer, 0, WORLD, &requests[i]);
		else
			MPI_Isend(outgoing + 512 * i, 512, MPI_BYTE, peer, 0, WORLD, &requests[i]);
	}
	MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
	(rank ? send : receive)(0);
}

static void stream(void)
{
	for (int i = 0; i < 4; i++)
		(rank ? receive : send)(16 << 10);
}

static void random_exchange(void)
{
	exchange(random_bytes(8, 64 << 10));
}

static void solver(void)
{
	exchange(8000);
	MPI_Allreduce(outgoing, incoming, 1, MPI_DOUBLE, MPI_SUM, WORLD);
	MPI_Allreduce(outgoing, incoming, 2, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void server(void)
{
	ask(64, random_bytes(1 << 10, 32 << 10));
}

static void transpose(void)
{
	MPI_Bcast(incoming, 200, MPI_BYTE, 0, WORLD);
	MPI_Alltoall(outgoing, 32 << 10, MPI_BYTE, incoming, 32 << 10, MPI_BYTE, WORLD);
	MPI_Barrier(WORLD);
}

static const struct {
	const char *name;
	void (*run)(void);
	int instances;
} patterns[] = {
	{ "small-ping-pong", small_ping_pong, 15000 },
	{ "large-ping-pong", large_ping_pong, 200 },
	{ "exchange", plain_exchange, 10000 },
	{ "halo", halo_by_axis, 800 },
	{ "window", window, 600 },
	{ "stream", stream, 1000 },
	{ "random-exchange", random_exchange, 4000 },
	{ "solver", solver, 3000 },
	{ "server", server, 3000 },
	{ "transpose", transpose, 1200 },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (argc < 2)
			puts(patterns[i].name);
		if (argc < 2 || strcmp(argv[1], patterns[i].name) != 0)
			continue;
		MPI_Init(NULL, NULL);
		MPI_Comm_rank(WORLD, &rank);
		peer = !rank;
		for (int instance = 0; instance < patterns[i].instances; instance++) {
			vernier_pattern_begin(patterns[i].name);
			patterns[i].run();
			vernier_pattern_end();
		}
		return MPI_Finalize();
	}
	return argc > 1;
}
