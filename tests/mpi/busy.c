// SPDX-License-Identifier: MIT
/*
 * On two ranks: uses each route so often that libvernier's fast wrappers take it, and then
 * changes what they rely on. Prints "SOURCE DESTINATION MESSAGES BYTES" for what must be counted.
 * Every message is received, so the receives add up to the same.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <vernier.h>

#define ROUNDS 6
#define MANY 100 /* requests: more than a wrapper has statuses for */

/* As mpi4py finds out whether it has to do without. No MPI has this one but Open MPI. */
int MPIX_Barrier_init(MPI_Comm comm, MPI_Info info, MPI_Request *request) __attribute__((weak));

static char outgoing[1 << 12], incoming[MANY][1 << 12];
static long messages[2], bytes[2];
static bool paused;
static int rank;

static void require(bool condition, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "busy: %s\n", what);
	MPI_Abort(MPI_COMM_WORLD, 1);
}

static void expect(int world_rank, int count, MPI_Datatype datatype)
{
	int size;

	MPI_Type_size(datatype, &size);
	messages[world_rank] += !paused;
	bytes[world_rank] += paused ? 0 : (long)count * size;
}

/* By every call that has a fast wrapper, with @peer of @comm, who is @world_rank. */
static void exchange(MPI_Comm comm, int peer, int world_rank, MPI_Datatype datatype)
{
	for (int count = 0; count < ROUNDS; count++) {
		MPI_Request requests[3] = { [1] = MPI_REQUEST_NULL };

		MPI_Irecv(incoming[0], ROUNDS, datatype, peer, 0, comm, &requests[0]);
		(count % 2 ? MPI_Isend : MPI_Issend)(outgoing, count, datatype, peer, 0, comm,
						     &requests[2]);
		MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
		MPI_Irecv(incoming[0], ROUNDS, datatype, peer, 0, comm, &requests[0]);
		MPI_Send(outgoing, count, datatype, peer, 0, comm);
		MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
		MPI_Isend(outgoing, count, datatype, peer, 0, comm, &requests[0]);
		MPI_Recv(incoming[0], ROUNDS, datatype, peer, 0, comm, MPI_STATUS_IGNORE);
		for (int done = 0; !done;)
			MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
		MPI_Sendrecv(outgoing, count, datatype, peer, 0, incoming[0], ROUNDS, datatype,
			     peer, 0, comm, MPI_STATUS_IGNORE);
		for (int i = 0; i < 4; i++)
			expect(world_rank, count, datatype);
	}
}

static void exchange_plainly(void)
{
	exchange(MPI_COMM_WORLD, !rank, !rank, MPI_INT);
}

/* The same handle and the same rank in it stand for another process, or another size. */
static void handles_reuse(void)
{
	for (int round = 0; round < 4; round++) {
		MPI_Datatype datatype;
		MPI_Comm comm;
		bool alone = round % 2;

		MPI_Comm_split(MPI_COMM_WORLD, alone ? rank : 0, -rank, &comm);
		MPI_Type_contiguous(3 + round, MPI_SHORT, &datatype);
		MPI_Type_commit(&datatype);
		exchange(comm, alone ? 0 : rank, alone ? rank : !rank, datatype);
		MPI_Type_free(&datatype);
		MPI_Comm_free(&comm);
	}
}

static void calls_fail(void)
{
	MPI_Request request;
	MPI_Status status;
	int cancelled;

	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	require(MPI_Send(outgoing, 1, MPI_INT, !rank, -5, MPI_COMM_WORLD), "a bad tag passed");
	require(MPI_Isend(outgoing, -1, MPI_INT, !rank, 0, MPI_COMM_WORLD, &request),
		"a bad count passed");
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
	MPI_Irecv(incoming[0], 1, MPI_INT, !rank, 99, MPI_COMM_WORLD, &request);
	MPI_Cancel(&request);
	MPI_Wait(&request, &status);
	MPI_Test_cancelled(&status, &cancelled);
	require(cancelled, "the receive was not cancelled");
}

struct batch {
	int count;
	MPI_Request requests[2 * MANY];
};

/* Every third receive is a wildcard, which the fast wrappers leave to the handler. */
static void batch_post(struct batch *batch, int pairs)
{
	batch->count = 2 * pairs;
	for (int i = 0; i < pairs; i++) {
		MPI_Irecv(incoming[i], MANY, MPI_INT, i % 3 == 1 ? MPI_ANY_SOURCE : !rank, i,
			  MPI_COMM_WORLD, &batch->requests[2 * i]);
		MPI_Issend(outgoing, i, MPI_INT, !rank, i, MPI_COMM_WORLD,
			   &batch->requests[2 * i + 1]);
		expect(!rank, i, MPI_INT);
	}
}

static void *batch_wait(void *argument)
{
	struct batch *batch = argument;

	MPI_Waitall(batch->count, batch->requests, MPI_STATUSES_IGNORE);
	return NULL;
}

static void batches_complete(void)
{
	static struct batch batch;
	pthread_t thread;

	batch_post(&batch, 5);
	batch_wait(&batch);
	batch_post(&batch, MANY);
	batch_wait(&batch);
	batch_post(&batch, 5);
	require(!pthread_create(&thread, NULL, batch_wait, &batch), "no thread");
	pthread_join(thread, NULL);
	batch_post(&batch, 5);
	vernier_pattern_begin("late");
	batch_wait(&batch);
	exchange_plainly();
	vernier_pattern_end();
}

int main(void)
{
	int provided;

	MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#ifndef OPEN_MPI
	require(!MPIX_Barrier_init, "a weak reference found a function that MPI lacks");
#endif
	exchange_plainly();
	exchange(MPI_COMM_WORLD, !rank, !rank, MPI_DOUBLE);
	calls_fail();
	handles_reuse();
	batches_complete();
	paused = true;
	MPI_Pcontrol(0);
	exchange_plainly();
	MPI_Pcontrol(1);
	paused = false;
	exchange_plainly();
	for (int peer = 0; peer < 2; peer++)
		printf("%d %d %ld %ld\n", rank, peer, messages[peer], bytes[peer]);
	return MPI_Finalize();
}
