// SPDX-License-Identifier: MIT
/* Threads that call MPI at once, come and go, and complete each other's requests. Two ranks. */
#include <pthread.h>

#include "ledger.h"

#define THREADS 4
#define BATCHES 4
#define BATCH 128

static struct worker {
	pthread_t thread;
	MPI_Comm reversed;
	MPI_Request requests[2 * BATCH];
	char inboxes[BATCH][BATCH];
	int tag;
} workers[THREADS];

static pthread_barrier_t start;
static const char outbox[BATCH];

/* To the same peer as the other threads, and of the same sizes. */
static void post(struct worker *worker, MPI_Comm comm, int peer)
{
	for (int bytes = 0; bytes < BATCH; bytes++) {
		MPI_Irecv(worker->inboxes[bytes], BATCH, MPI_BYTE, MPI_ANY_SOURCE, worker->tag,
			  comm, &worker->requests[bytes]);
		MPI_Isend(outbox, bytes, MPI_BYTE, peer, worker->tag, comm,
			  &worker->requests[BATCH + bytes]);
	}
	for (int bytes = 0; bytes < BATCH; bytes++) {
		expect("send", !self, bytes);
		expect("recv", !self, bytes);
	}
}

static void complete(struct worker *worker)
{
	/* A thread that waits may spin on a core that its peer needs. */
	for (int done = 0; !done; sched_yield())
		MPI_Testall(2 * BATCH, worker->requests, &done, MPI_STATUSES_IGNORE);
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	pthread_barrier_wait(&start);
	for (int i = 0; i < BATCHES; i++) {
		post(worker, MPI_COMM_WORLD, !self);
		complete(worker);
	}
	MPI_Allreduce(MPI_IN_PLACE, worker->inboxes, 5, MPI_BYTE, MPI_BOR, worker->reversed);
	expect_series("collective", "allreduce", NOBODY, "1,0", 5);
	/* These are left for the main thread. */
	post(worker, worker->reversed, self);
	return NULL;
}

static void play(void)
{
	for (int i = 0; i < THREADS; i++) {
		workers[i].tag = i;
		MPI_Comm_split(MPI_COMM_WORLD, 0, -self, &workers[i].reversed);
		require(!pthread_create(&workers[i].thread, NULL, work, &workers[i]));
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(workers[i].thread, NULL);
	for (int i = 0; i < THREADS; i++) {
		MPI_Waitall(2 * BATCH, workers[i].requests, MPI_STATUSES_IGNORE);
		MPI_Comm_free(&workers[i].reversed);
	}
}

int main(void)
{
	ledger_start(MPI_THREAD_MULTIPLE);
	pthread_barrier_init(&start, NULL, THREADS);
	for (int round = 0; round < ROUNDS; round++)
		play();
	ledger_close();
	return MPI_Finalize();
}
