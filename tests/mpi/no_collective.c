// SPDX-License-Identifier: MIT
/*
 * Traffic that is no collective, on 27 ranks: periodic halos and seeded random messages.
 * Each kind has a pattern of its name. One more halo is outside them all.
 */
#include <mpi.h>
#include <stdbool.h>
#include <vernier.h>

#include "unit/support/random.h"

#define DIRECTIONS 27
#define MOST_BYTES 4000
#define RANDOM_MESSAGES 300

static char out[MOST_BYTES], in[DIRECTIONS][MOST_BYTES];
static int rank, size;

/* Counts the @axes along which @direction moves. */
static int neighbour(int direction, int *axes)
{
	int peer = 0;

	*axes = 0;
	for (int stride = 1; stride < size; stride *= 3, direction /= 3) {
		peer += (rank / stride + direction % 3 + 2) % 3 * stride;
		*axes += direction % 3 != 1;
	}
	return peer;
}

static void halo(int face_bytes, int edge_bytes, int corner_bytes)
{
	const int bytes[] = { 0, face_bytes, edge_bytes, corner_bytes };
	MPI_Request requests[2 * DIRECTIONS];
	int count = 0, axes;

	for (int direction = 0; direction < DIRECTIONS; direction++) {
		int from = neighbour(DIRECTIONS - 1 - direction, &axes);
		int to = neighbour(direction, &axes);

		if (!bytes[axes])
			continue;
		MPI_Irecv(in[direction], bytes[axes], MPI_BYTE, from, direction, MPI_COMM_WORLD,
			  &requests[count++]);
		MPI_Isend(out, bytes[axes], MPI_BYTE, to, direction, MPI_COMM_WORLD,
			  &requests[count++]);
	}
	MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

/* All ranks draw the same messages. */
static void scatter_at_random(uint64_t *seed, bool one_size)
{
	for (int i = 0; i < RANDOM_MESSAGES; i++) {
		int from = (int)random_below(seed, size);
		int to = (from + 1 + (int)random_below(seed, size - 1)) % size;
		int bytes = one_size ? 512 : 1 << random_below(seed, 12);

		if (rank == from)
			MPI_Send(out, bytes, MPI_BYTE, to, DIRECTIONS, MPI_COMM_WORLD);
		if (rank == to)
			MPI_Recv(in[0], bytes, MPI_BYTE, from, DIRECTIONS, MPI_COMM_WORLD,
				 MPI_STATUS_IGNORE);
	}
}

#define NAMED(name, call)                    \
	do {                                 \
		vernier_pattern_begin(name); \
		call;                        \
		vernier_pattern_end();       \
	} while (0)

int main(int argc, char **argv)
{
	uint64_t seed = 6;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (size != DIRECTIONS)
		MPI_Abort(MPI_COMM_WORLD, 2);
	/* As many as a ring would need. */
	for (int i = 0; i < size - 1; i++)
		halo(2048, 128, 8);
	for (int i = 0; i < 2; i++) {
		NAMED("faces", halo(2048, 0, 0));
		NAMED("corners", halo(2048, 128, 8));
		NAMED("equal", halo(512, 512, 512));
		NAMED("random", scatter_at_random(&seed, false));
		NAMED("random-one-size", scatter_at_random(&seed, true));
	}
	MPI_Finalize();
	return 0;
}
