// SPDX-License-Identifier: MIT
/*
 * A seeded medley of point-to-point calls in nested patterns. Every rank draws the same numbers,
 * and shifts data round a ring or along a line, so each run sends the same messages.
 */
#include <mpi.h>
#include <stdbool.h>
#include <vernier.h>

#include "unit/support/random.h"

#define STEPS 2000
#define DEEPEST 2
#define DATATYPES 4
#define MAX_COUNT 200
#define KEPT 8
#define UNSENT_TAG 1

struct shift {
	int to, from, count;
	MPI_Datatype datatype;
	MPI_Comm comm;
};

static double outgoing[8 * MAX_COUNT], incoming[8 * MAX_COUNT];
static MPI_Datatype datatypes[DATATYPES] = { MPI_CHAR, MPI_DOUBLE };
static MPI_Request kept[KEPT][2];
static MPI_Comm comms[2];
static uint64_t seed = 3;
static int depth;

static int pick(int limit)
{
	return (int)random_below(&seed, limit);
}

/* Names share one buffer, so that an address tells the library nothing. */
static void patterns_move(void)
{
	static char name[2];

	if (pick(4))
		return;
	if (depth < DEEPEST && pick(5) < 2) {
		name[0] = (char)('a' + pick(3));
		vernier_pattern_begin(name);
		depth++;
	} else if (depth) {
		vernier_pattern_end();
		depth--;
	}
}

static struct shift shift_pick(void)
{
	struct shift shift;
	int rank, ranks, distance;
	bool ring = pick(4);

	shift.comm = comms[pick(2)];
	shift.count = pick(1 + (MAX_COUNT >> pick(8)));
	shift.datatype = datatypes[pick(DATATYPES)];
	MPI_Comm_rank(shift.comm, &rank);
	MPI_Comm_size(shift.comm, &ranks);
	distance = pick(ranks);
	shift.to = ring || rank + distance < ranks ? (rank + distance) % ranks : MPI_PROC_NULL;
	shift.from = ring || rank >= distance ? (rank + ranks - distance) % ranks : MPI_PROC_NULL;
	return shift;
}

/* Maybe in another pattern than the one that they began in. */
static void requests_finish(MPI_Request requests[2])
{
	MPI_Status statuses[2];
	int done = 0;

	patterns_move();
	switch (pick(5)) {
	case 0:
		MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
		MPI_Wait(&requests[0], statuses);
		break;
	case 1:
		while (!done)
			MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
		break;
	default:
		MPI_Waitall(2, requests, pick(2) ? statuses : MPI_STATUSES_IGNORE);
	}
}

/* Each step has its own tag, so a wildcard can only match the one sender. */
static void shift_run(struct shift shift, int tag)
{
	int room = shift.count + pick(2), way = pick(5);
	MPI_Request requests[2] = { MPI_REQUEST_NULL, MPI_REQUEST_NULL };

	room = room > MAX_COUNT ? MAX_COUNT : room;
	if (!pick(10) && shift.from != MPI_PROC_NULL)
		shift.from = MPI_ANY_SOURCE;
	if (way == 0) {
		MPI_Sendrecv(outgoing, shift.count, shift.datatype, shift.to, tag, incoming, room,
			     shift.datatype, shift.from, tag, shift.comm, MPI_STATUS_IGNORE);
		return;
	}
	if (way != 1)
		MPI_Irecv(incoming, room, shift.datatype, shift.from, tag, shift.comm, requests);
	patterns_move();
	if (way == 2)
		MPI_Send(outgoing, shift.count, shift.datatype, shift.to, tag, shift.comm);
	else
		(way == 3 ? MPI_Issend : MPI_Isend)(outgoing, shift.count, shift.datatype, shift.to,
						    tag, shift.comm, &requests[1]);
	if (way == 1)
		MPI_Recv(incoming, room, shift.datatype, shift.from, tag, shift.comm,
			 MPI_STATUS_IGNORE);
	requests_finish(requests);
}

static void receive_cancel(struct shift shift)
{
	MPI_Request requests[2] = { MPI_REQUEST_NULL, MPI_REQUEST_NULL };

	if (shift.from == MPI_PROC_NULL)
		shift.from = 0;
	MPI_Irecv(incoming, shift.count, shift.datatype, shift.from, UNSENT_TAG, shift.comm,
		  requests);
	MPI_Cancel(requests);
	requests_finish(requests);
}

static void kept_free(MPI_Request requests[2])
{
	for (int i = 0; i < 2 && requests[i] != MPI_REQUEST_NULL; i++)
		MPI_Request_free(&requests[i]);
}

static void kept_renew(MPI_Request requests[2], struct shift shift)
{
	kept_free(requests);
	MPI_Recv_init(incoming, shift.count, shift.datatype, shift.from, 0, shift.comm, requests);
	MPI_Send_init(outgoing, shift.count, shift.datatype, shift.to, 0, shift.comm, &requests[1]);
}

static void kept_run(MPI_Request requests[2])
{
	if (requests[0] == MPI_REQUEST_NULL || !pick(20))
		kept_renew(requests, shift_pick());
	if (pick(2)) {
		MPI_Startall(2, requests);
	} else {
		MPI_Start(&requests[0]);
		patterns_move();
		MPI_Start(&requests[1]);
	}
	requests_finish(requests);
	if (!pick(10))
		requests_finish(requests);
}

static void datatype_renew(MPI_Datatype *datatype)
{
	int blocks = 1 + pick(2), length = 1 + pick(2);

	if (*datatype != MPI_DATATYPE_NULL)
		MPI_Type_free(datatype);
	MPI_Type_vector(blocks, length, 2 + pick(4), MPI_DOUBLE, datatype);
	MPI_Type_commit(datatype);
}

int main(void)
{
	int rank;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	comms[0] = MPI_COMM_WORLD;
	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comms[1]);
	for (int i = 0; i < KEPT; i++)
		kept[i][0] = kept[i][1] = MPI_REQUEST_NULL;
	for (int i = 2; i < DATATYPES; i++) {
		datatypes[i] = MPI_DATATYPE_NULL;
		datatype_renew(&datatypes[i]);
	}
	for (int step = 0; step < STEPS; step++) {
		int kind = pick(100);

		patterns_move();
		if (kind == 0)
			datatype_renew(&datatypes[2 + pick(DATATYPES - 2)]);
		else if (kind == 1)
			MPI_Barrier(MPI_COMM_WORLD);
		else if (kind < 5)
			receive_cancel(shift_pick());
		else if (kind < 30)
			kept_run(kept[pick(KEPT)]);
		else
			shift_run(shift_pick(), UNSENT_TAG + 1 + step);
	}
	while (depth--)
		vernier_pattern_end();
	for (int i = 0; i < KEPT; i++)
		kept_free(kept[i]);
	for (int i = 2; i < DATATYPES; i++)
		MPI_Type_free(&datatypes[i]);
	return MPI_Finalize();
}
