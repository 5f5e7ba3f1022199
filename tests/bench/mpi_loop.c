// SPDX-License-Identifier: MIT
/*
 * mpi_loop count|time MESSAGES [LOOP...]: the loops by which MPI monitors are compared.
 *
 * "count" is for callgrind. Each loop warms up, sends MESSAGES and then twice as many, and each
 * of the three leaves a dump named "LOOP MESSAGES". "time" prints the nanoseconds for a message
 * in the fastest slice of each loop, which other work on the machine has disturbed least.
 *
 * Alone, a rank sends to itself. With more ranks there is one loop, "peers".
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <valgrind/callgrind.h>
#include <vernier.h>

#define COMMUNICATORS 26
#define MAX_PEERS 64
#define MAX_COUNT 512
#define SLICE 6000

static double outgoing[MAX_COUNT], incoming[MAX_PEERS][MAX_COUNT];
static MPI_Comm comms[COMMUNICATORS];
static MPI_Request persistent[2];
static MPI_Datatype column;
static int rank, peers;

static inline void message_pass(int count, MPI_Datatype datatype, MPI_Comm comm)
{
	MPI_Request requests[2];

	MPI_Irecv(incoming, count, datatype, 0, 0, comm, &requests[0]);
	MPI_Isend(outgoing, count, datatype, 0, 0, comm, &requests[1]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void round_self(long round)
{
	message_pass(1, MPI_DOUBLE, MPI_COMM_WORLD);
}

static void round_column(long round)
{
	message_pass(1, column, MPI_COMM_WORLD);
}

static void round_send(long round)
{
	MPI_Send(outgoing, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
	MPI_Recv(incoming, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void round_sendrecv(long round)
{
	MPI_Sendrecv(outgoing, 1, MPI_DOUBLE, 0, 0, incoming, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD,
		     MPI_STATUS_IGNORE);
}

static void round_persistent(long round)
{
	MPI_Startall(2, persistent);
	MPI_Waitall(2, persistent, MPI_STATUSES_IGNORE);
}

static int varied_count(long turn)
{
	return 1 + (int)(turn * 37 % MAX_COUNT >> turn % 7);
}

static MPI_Datatype varied_datatype(long turn)
{
	return (MPI_Datatype[]){ MPI_DOUBLE, MPI_INT, MPI_CHAR }[turn % 3];
}

static void round_varied(long round)
{
	message_pass(varied_count(round), varied_datatype(round), comms[round % COMMUNICATORS]);
}

static void round_empty(long round)
{
	vernier_pattern_begin("empty");
	vernier_pattern_end();
}

static void round_instance(long round)
{
	vernier_pattern_begin("instance");
	round_self(round);
	vernier_pattern_end();
}

/* Asleep, so that many ranks can share a core, and by a call that no monitor wraps. */
static void request_await(MPI_Request request)
{
	for (int done;; usleep(1000)) {
		MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
		if (done)
			return;
	}
}

static void peer_answer(long turn)
{
	MPI_Request request;

	MPI_Irecv(incoming, varied_count(turn), varied_datatype(turn), 0, 0, MPI_COMM_WORLD,
		  &request);
	request_await(request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Send(outgoing, varied_count(turn), varied_datatype(turn), 0, 0, MPI_COMM_WORLD);
}

/*
 * The work that is counted is the same in every run: a peer only answers, so each receive is
 * posted before its message comes, and all is over before MPI_Waitall() is called.
 */
static void round_peers(long round)
{
	static MPI_Request requests[2 * MAX_PEERS];

	if (rank) {
		peer_answer(round + rank - 1);
		return;
	}
	for (int i = 0; i < peers; i++)
		MPI_Irecv(incoming[i], varied_count(round + i), varied_datatype(round + i), i + 1,
			  0, MPI_COMM_WORLD, &requests[i]);
	for (int i = 0; i < peers; i++)
		MPI_Isend(outgoing, varied_count(round + i), varied_datatype(round + i), i + 1, 0,
			  MPI_COMM_WORLD, &requests[peers + i]);
	CALLGRIND_TOGGLE_COLLECT;
	for (int i = 0; i < 2 * peers; i++)
		request_await(requests[i]);
	CALLGRIND_TOGGLE_COLLECT;
	MPI_Waitall(2 * peers, requests, MPI_STATUSES_IGNORE);
}

static void round_halo(long round)
{
	vernier_pattern_begin("halo");
	round_peers(round);
	vernier_pattern_end();
}

static const struct loop {
	const char *name;
	void (*round)(long round);
	bool in_pattern; /* one instance around all its rounds */
	bool with_peers; /* a round has a message for each, and not one in all */
} loops[] = {
	{ "self", round_self, false, false },
	{ "send", round_send, false, false },
	{ "sendrecv", round_sendrecv, false, false },
	{ "persistent", round_persistent, false, false },
	{ "varied", round_varied, false, false },
	{ "pattern:self", round_self, true, false },
	{ "pattern:send", round_send, true, false },
	{ "pattern:sendrecv", round_sendrecv, true, false },
	{ "pattern:persistent", round_persistent, true, false },
	{ "pattern:column", round_column, true, false },
	{ "instance:empty", round_empty, false, false },
	{ "instance:self", round_instance, false, false },
	{ "peers", round_peers, false, true },
	{ "instance:peers", round_halo, false, true },
};

static void rounds_count(const struct loop *loop, long rounds)
{
	char name[64];

	CALLGRIND_TOGGLE_COLLECT;
	for (long round = 0; round < rounds; round++)
		loop->round(round);
	CALLGRIND_TOGGLE_COLLECT;
	snprintf(name, sizeof(name), "%s %ld", loop->name, rounds * (peers ?: 1));
	CALLGRIND_DUMP_STATS_AT(name);
}

static void loop_count(const struct loop *loop, long messages)
{
	long rounds = messages / (peers ?: 1);

	rounds_count(loop, rounds);
	rounds_count(loop, rounds);
	rounds_count(loop, 2 * rounds);
}

static void loop_time(const struct loop *loop, long messages)
{
	double fastest = 0;

	for (long done = 0; done < messages; done += SLICE) {
		double start = MPI_Wtime(), seconds;

		for (long round = 0; round < SLICE; round++)
			loop->round(round);
		seconds = MPI_Wtime() - start;
		if (!done || seconds < fastest)
			fastest = seconds;
	}
	printf("%s %.1f\n", loop->name, fastest * 1e9 / SLICE);
}

static bool loop_is_wanted(const struct loop *loop, char **names)
{
	bool wanted = !*names;

	for (; *names; names++)
		wanted |= !strcmp(*names, loop->name);
	return wanted && loop->with_peers == (peers > 0);
}

static void objects_make(void)
{
	for (int i = 0; !peers && i < COMMUNICATORS; i++)
		MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
	MPI_Type_vector(2, 1, 4, MPI_DOUBLE, &column);
	MPI_Type_commit(&column);
	MPI_Recv_init(incoming, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &persistent[0]);
	MPI_Send_init(outgoing, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &persistent[1]);
}

int main(int argc, char **argv)
{
	long messages = argc >= 3 ? atol(argv[2]) : 0;

	if (messages < MAX_PEERS ||
	    (strcmp(argv[1], "count") != 0 && strcmp(argv[1], "time") != 0)) {
		fputs("usage: mpi_loop count|time MESSAGES [LOOP...]\n", stderr);
		return 2;
	}
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &peers);
	if (--peers > MAX_PEERS)
		MPI_Abort(MPI_COMM_WORLD, 2);
	objects_make();
	CALLGRIND_START_INSTRUMENTATION;
	for (size_t i = 0; i < sizeof(loops) / sizeof(loops[0]); i++) {
		if (!loop_is_wanted(&loops[i], argv + 3))
			continue;
		if (loops[i].in_pattern)
			vernier_pattern_begin(loops[i].name);
		(!strcmp(argv[1], "time") ? loop_time : loop_count)(&loops[i], messages);
		if (loops[i].in_pattern)
			vernier_pattern_end();
	}
	CALLGRIND_STOP_INSTRUMENTATION;
	return MPI_Finalize();
}
