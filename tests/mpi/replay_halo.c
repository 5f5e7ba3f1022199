// SPDX-License-Identifier: MIT
/* replay_halo STEPS: a periodic 3-D halo of 26 neighbours, with the same box on every rank. */
#include <mpi.h>
#include <stdlib.h>
#include <vernier.h>

#define DIRECTIONS 27
#define CENTRE 13
#define MOST_CELLS (24 * 16)

static const int box[3] = { 24, 16, 10 };
static double outgoing[DIRECTIONS][MOST_CELLS], incoming[DIRECTIONS][MOST_CELLS];

static void halo_exchange(MPI_Comm grid, const int *here)
{
	MPI_Request requests[2 * DIRECTIONS];
	int count = 0;

	for (int direction = 0; direction < DIRECTIONS; direction++) {
		int there[3], cells = 1, peer;

		if (direction == CENTRE)
			continue;
		for (int axis = 0, rest = direction; axis < 3; axis++, rest /= 3) {
			there[axis] = here[axis] + rest % 3 - 1;
			cells *= rest % 3 == 1 ? box[axis] : 1;
		}
		MPI_Cart_rank(grid, there, &peer);
		MPI_Irecv(incoming[direction], cells, MPI_DOUBLE, peer, DIRECTIONS - 1 - direction,
			  grid, &requests[count++]);
		MPI_Isend(outgoing[direction], cells, MPI_DOUBLE, peer, direction, grid,
			  &requests[count++]);
	}
	MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
	int extents[3] = { 0 }, periodic[3] = { 1, 1, 1 }, here[3], rank, size;
	MPI_Comm grid;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Dims_create(size, 3, extents);
	MPI_Cart_create(MPI_COMM_WORLD, 3, extents, periodic, 0, &grid);
	MPI_Cart_coords(grid, rank, 3, here);
	for (long step = argc > 1 ? strtol(argv[1], NULL, 10) : 1; step > 0; step--) {
		vernier_pattern_begin("halo");
		halo_exchange(grid, here);
		vernier_pattern_end();
	}
	MPI_Comm_free(&grid);
	return MPI_Finalize();
}
