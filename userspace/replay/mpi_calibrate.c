// SPDX-License-Identifier: MIT
/* vernier-replay --calibrate: one pair of ranks, on two nodes if there are two; then all ranks. */
#include <string.h>

#include "replay/mpi_contest.h"

#define SMALLEST_BYTES 8
#define LARGEST_BYTES (2 << 20)
#define SIZE_STEP 8
#define WINDOW_MESSAGES 64
#define WINDOW_BYTES (16 << 20)
/* Enough for the sender of an eager message to learn that it is done with the buffer. */
#define PROBE_ROUND_TRIPS 16

enum tag { TAG_DATA, TAG_SIGNAL };

struct bench {
	struct team *team;
	int peer; /* MPI_PROC_NULL on the ranks that sit out */
	bool leads;
	int bytes;
	int window;
	char *buffer;
	uint64_t *times;
};

static void round_trip(const struct bench *bench, int bytes, enum tag tag)
{
	if (bench->leads)
		MPI_Send(bench->buffer, bytes, MPI_BYTE, bench->peer, tag, MPI_COMM_WORLD);
	MPI_Recv(bench->buffer + WINDOW_BYTES / 2, bytes, MPI_BYTE, bench->peer, tag,
		 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	if (!bench->leads)
		MPI_Send(bench->buffer, bytes, MPI_BYTE, bench->peer, tag, MPI_COMM_WORLD);
}

static void ping_pong_work(void *context, uint64_t iterations)
{
	const struct bench *bench = context;

	while (bench->peer != MPI_PROC_NULL && iterations--)
		round_trip(bench, bench->bytes, TAG_DATA);
}

static void window_send(const struct bench *bench)
{
	MPI_Request requests[WINDOW_MESSAGES];

	for (int i = 0; i < bench->window; i++) {
		char *data = bench->buffer + (size_t)i * bench->bytes;

		if (bench->leads)
			MPI_Isend(data, bench->bytes, MPI_BYTE, bench->peer, TAG_DATA,
				  MPI_COMM_WORLD, &requests[i]);
		else
			MPI_Irecv(data, bench->bytes, MPI_BYTE, bench->peer, TAG_DATA,
				  MPI_COMM_WORLD, &requests[i]);
	}
	MPI_Waitall(bench->window, requests, MPI_STATUSES_IGNORE);
	if (bench->leads)
		MPI_Recv(NULL, 0, MPI_BYTE, bench->peer, TAG_SIGNAL, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
	else
		MPI_Send(NULL, 0, MPI_BYTE, bench->peer, TAG_SIGNAL, MPI_COMM_WORLD);
}

static void stream_work(void *context, uint64_t iterations)
{
	const struct bench *bench = context;

	while (bench->peer != MPI_PROC_NULL && iterations--)
		window_send(bench);
}

static void barrier_work(void *context, uint64_t iterations)
{
	while (iterations--)
		MPI_Barrier(MPI_COMM_WORLD);
}

/* The median time of one iteration. */
static double bench_measure(const struct bench *bench, team_work *work, void *context)
{
	uint64_t iterations = team_iterations(bench->team, work, context);
	uint64_t repeat = bench->team->options->repeat;

	for (uint64_t run = 0; run < repeat; run++)
		bench->times[run] = team_time(bench->team, work, context, iterations);
	return (double)max_u64(spread_of(bench->times, repeat).median, 1) / (double)iterations;
}

static uint64_t latency_measure(struct bench *bench, int bytes)
{
	bench->bytes = bytes;
	return (uint64_t)(bench_measure(bench, ping_pong_work, bench) / 2);
}

/* Messages a second. */
static double rate_measure(struct bench *bench, int bytes)
{
	bench->bytes = bytes;
	bench->window = (int)min_u64(WINDOW_MESSAGES, WINDOW_BYTES / bytes);
	return bench->window * (double)NS_PER_SECOND / bench_measure(bench, stream_work, bench);
}

/* A send is eager if it can end before its receive is posted. That takes no clock to tell. */
static bool size_is_eager(const struct bench *bench, int bytes)
{
	MPI_Request request = MPI_REQUEST_NULL;
	int done = 0;

	if (bench->leads)
		MPI_Isend(bench->buffer, bytes, MPI_BYTE, bench->peer, TAG_DATA, MPI_COMM_WORLD,
			  &request);
	for (int i = 0; i < PROBE_ROUND_TRIPS; i++) {
		round_trip(bench, 0, TAG_SIGNAL);
		if (bench->leads && !done)
			MPI_Test(&request, &done, MPI_STATUS_IGNORE);
	}
	done = (int)team_max(bench->team, done);
	if (bench->leads)
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	else
		MPI_Recv(bench->buffer, bytes, MPI_BYTE, bench->peer, TAG_DATA, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
	return done;
}

/* The largest eager size, or -1 where all sizes are eager or none is. */
static int eager_limit_find(const struct bench *bench)
{
	int eager = 0, beyond = 1;

	for (; size_is_eager(bench, beyond); beyond *= 2) {
		if (beyond == WINDOW_BYTES / 2)
			return -1;
		eager = beyond;
	}
	while (beyond - eager > 1) {
		int middle = eager + (beyond - eager) / 2;

		*(size_is_eager(bench, middle) ? &eager : &beyond) = middle;
	}
	return eager ?: -1;
}

static void eager_limit_report(struct bench *bench)
{
	struct json_object *result = bench->team->result;
	int limit = eager_limit_find(bench);
	bool known = limit > 0;

	result_add(result, "eager_limit_bytes", result_number_if(known, limit));
	result_add(result, "eager_latency_ns",
		   known ? result_number(latency_measure(bench, limit)) : NULL);
	result_add(result, "rendezvous_latency_ns",
		   known ? result_number(latency_measure(bench, limit + 1)) : NULL);
}

static void sizes_report(struct bench *bench)
{
	struct json_object *result = bench->team->result, *table = result_table(result, "sizes");
	uint64_t best = 0;

	for (int bytes = SMALLEST_BYTES; bytes <= LARGEST_BYTES; bytes *= SIZE_STEP) {
		uint64_t latency_ns = latency_measure(bench, bytes);
		double rate = rate_measure(bench, bytes);
		uint64_t bandwidth = (uint64_t)(rate * bytes);
		struct json_object *row = result_row(table);

		result_add(row, "bytes", result_number(bytes));
		result_add(row, "latency_ns", result_number(latency_ns));
		result_add(row, "bandwidth_bytes_per_second", result_number(bandwidth));
		best = max_u64(best, bandwidth);
		if (bytes != SMALLEST_BYTES)
			continue;
		result_add(result, "latency_ns", result_number(latency_ns));
		result_add(result, "messages_per_second", result_number((uint64_t)rate));
	}
	result_add(result, "bandwidth_bytes_per_second", result_number(best));
}

static void collective_report(struct json_object *table, const char *name, int bytes,
			      double time_ns)
{
	struct json_object *row = result_row(table);

	result_add(row, "collective", result_text(name));
	result_add(row, "bytes", result_number(bytes));
	result_add(row, "time_ns", result_number((uint64_t)time_ns));
}

static int collective_measure(const struct bench *bench, struct json_object *table,
			      enum contest_kind kind, int bytes)
{
	struct contest contest;
	struct contest_entry entry = { &contest, library_versions[kind] };
	int status = contest_open(&contest, bench->team, kind, bytes, 0);

	if (!status)
		collective_report(table, contest_names[kind], bytes,
				  bench_measure(bench, contest_work, &entry));
	contest_close(&contest);
	return status;
}

static int collectives_report(const struct bench *bench)
{
	static const int sizes[] = { 8, 1 << 10, 64 << 10 };
	const struct team *team = bench->team;
	struct json_object *table = result_table(team->result, "collectives");
	int status = 0;

	collective_report(table, "barrier", 0, bench_measure(bench, barrier_work, NULL));
	for (enum contest_kind kind = 0; kind < CONTEST_COUNT; kind++)
		for (size_t i = 0; !status && i < ARRAY_SIZE(sizes); i++)
			if ((2 * (uint64_t)team->size + 1) * sizes[i] <=
			    team->options->memory_bytes)
				status = collective_measure(bench, table, kind, sizes[i]);
	return status;
}

/* Rank 0's partner: the first rank on another node, or else rank 1. */
static void bench_pair(struct bench *bench)
{
	const struct team *team = bench->team;
	int first, own, partner;
	MPI_Comm node;

	MPI_Comm_split_type(team->control, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
	MPI_Allreduce(&team->rank, &first, 1, MPI_INT, MPI_MIN, node);
	MPI_Comm_free(&node);
	own = first ?: team->size;
	MPI_Allreduce(&own, &partner, 1, MPI_INT, MPI_MIN, team->control);
	result_add(team->result, "between_nodes", result_bool(partner < team->size));
	partner = partner < team->size ? partner : 1;
	result_add(team->result, "partner", result_number(partner));
	bench->leads = !team->rank;
	bench->peer = team->rank == partner ? 0 : MPI_PROC_NULL;
	if (bench->leads)
		bench->peer = partner;
}

static void library_report(struct json_object *result)
{
	char name[MPI_MAX_LIBRARY_VERSION_STRING];
	int length;

	MPI_Get_library_version(name, &length);
	name[strcspn(name, ",\n")] = '\0';
	for (char *tab = name; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	result_add(result, "library", result_text(name));
}

int calibrate_main(struct team *team)
{
	struct bench bench = { .team = team };
	int status;

	if (team->size < 2)
		return error_set(&team->error, -EINVAL,
				 "--calibrate needs two ranks or more: mpirun -n 2 vernier-replay");
	status = team_agree(team, team_check_memory(team, WINDOW_BYTES));
	if (status)
		return status;
	bench.buffer = buffer_new(WINDOW_BYTES);
	bench.times = calloc(team->options->repeat, sizeof(*bench.times));
	status = team_agree_memory(team, bench.buffer && bench.times);
	if (!status) {
		library_report(team->result);
		bench_pair(&bench);
		sizes_report(&bench);
		eager_limit_report(&bench);
		status = collectives_report(&bench);
	}
	free(bench.buffer);
	free(bench.times);
	return status;
}
