// SPDX-License-Identifier: MIT
/* retrace RUNS: make the calls of $TRACE again, and print each run's nanoseconds. */
#include <inttypes.h>
#include <string.h>

#include "core/util.h"
#include "trace.h"

#define WORLD MPI_COMM_WORLD
#define MAX_CALLS (1 << 20)
#define MAX_REQUESTS 256

static _Alignas(4096) char outgoing[1 << 20], incoming[1 << 20];
static struct traced_call calls[MAX_CALLS];

/* Each outstanding request has a buffer of its own. */
struct outstanding {
	MPI_Request requests[MAX_REQUESTS];
	int count;
	size_t sent;
	size_t received;
};

static void call_run(const struct traced_call *call, struct outstanding *open)
{
	int bytes = call->bytes, peer = call->peer;

	switch (call->kind) {
	case TRACED_SEND:
		MPI_Send(outgoing, bytes, MPI_BYTE, peer, 0, WORLD);
		break;
	case TRACED_RECV:
		MPI_Recv(incoming, bytes, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
		break;
	case TRACED_ISEND:
		MPI_Isend(outgoing + open->sent, bytes, MPI_BYTE, peer, 0, WORLD,
			  &open->requests[open->count++]);
		open->sent += bytes;
		break;
	case TRACED_IRECV:
		MPI_Irecv(incoming + open->received, bytes, MPI_BYTE, peer, 0, WORLD,
			  &open->requests[open->count++]);
		open->received += bytes;
		break;
	case TRACED_WAITALL:
		MPI_Waitall(open->count, open->requests, MPI_STATUSES_IGNORE);
		open->sent = open->received = open->count = 0;
		break;
	case TRACED_SENDRECV:
		MPI_Sendrecv(outgoing, bytes, MPI_BYTE, peer, 0, incoming, bytes, MPI_BYTE, peer, 0,
			     WORLD, MPI_STATUS_IGNORE);
		break;
	case TRACED_BARRIER:
		MPI_Barrier(WORLD);
		break;
	case TRACED_BCAST:
		MPI_Bcast(incoming, bytes, MPI_BYTE, peer, WORLD);
		break;
	case TRACED_ALLREDUCE:
		MPI_Allreduce(outgoing, incoming, bytes / (int)sizeof(double), MPI_DOUBLE, MPI_SUM,
			      WORLD);
		break;
	case TRACED_ALLTOALL:
		MPI_Alltoall(outgoing, bytes, MPI_BYTE, incoming, bytes, MPI_BYTE, WORLD);
	}
}

int main(int argc, char **argv)
{
	static struct outstanding open;
	size_t count;
	FILE *trace;
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	trace = trace_open("r");
	count = fread(calls, sizeof(*calls), MAX_CALLS, trace);
	fclose(trace);
	memset(outgoing, 0, sizeof(outgoing));
	memset(incoming, 0, sizeof(incoming));
	for (long run = argc > 1 ? strtol(argv[1], NULL, 10) : 1; run > 0; run--) {
		uint64_t elapsed_ns, slowest_ns;

		MPI_Barrier(WORLD);
		elapsed_ns = -clock_ns(CLOCK_MONOTONIC);
		for (size_t i = 0; i < count; i++)
			call_run(&calls[i], &open);
		elapsed_ns += clock_ns(CLOCK_MONOTONIC);
		MPI_Allreduce(&elapsed_ns, &slowest_ns, 1, MPI_UINT64_T, MPI_MAX, WORLD);
		if (!rank)
			printf("%" PRIu64 "\n", slowest_ns);
	}
	return MPI_Finalize();
}
