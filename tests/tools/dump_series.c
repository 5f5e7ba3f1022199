// SPDX-License-Identifier: MIT
/*
 * dump_series DUMP...: print each series of the MPI layer as it is stored, on one line:
 *
 *   RANK PATTERN KIND CALL PEER MEMBERS MESSAGES BYTES DURATIONS COMMUNICATOR
 *
 * KIND is the op, or "share" for one peer's part of a collective. DURATIONS is how many messages
 * were timed. MEMBERS is like "0,2", or "0,2|1" with a remote group. "-" is none, and "?" is
 * a process of another launch.
 */
#include <inttypes.h>
#include <stdio.h>

#include "core/dump.h"

static const char *or_dash(const char *text)
{
	return *text ? text : "-";
}

static void print_kind(const Vernier__Series *series)
{
	static const char *const ops[] = { "any",    "send", "write",	  "read",
					   "atomic", "recv", "collective" };
	bool inbound = series->direction == VERNIER__DIRECTION__DIRECTION_INBOUND;

	if ((size_t)series->op >= ARRAY_SIZE(ops) ||
	    inbound != (series->op == VERNIER__OP__OP_RECV))
		printf(" op-%d-direction-%d", series->op, series->direction);
	else
		printf(" %s", series->per_peer ? "share" : ops[series->op]);
}

static void print_peer(const Vernier__Peer *peer)
{
	if (!peer)
		printf(" -");
	else if (peer->other)
		printf(" other");
	else if (!peer->rank_known || *peer->world)
		printf(" ?");
	else
		printf(" %u", peer->rank);
}

static void print_group(char separator, Vernier__RankRun *const *runs, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const Vernier__RankRun *run = runs[i];

		for (uint32_t member = 0; member < run->count; member++, separator = ',') {
			if (*run->world || run->first == UINT32_MAX)
				printf("%c?", separator);
			else
				printf("%c%u", separator, run->first + member * run->stride);
		}
	}
}

static uint64_t sum(const uint64_t *values, size_t count)
{
	uint64_t total = 0;

	while (count--)
		total += values[count];
	return total;
}

#define TOTAL(histogram, list) ((histogram) ? sum((histogram)->list, (histogram)->n_##list) : 0)
#define FOLLOW(table, reference) ((reference) ? (table)[(reference)-1] : NULL)

static void print_series(const Vernier__Snapshot *snapshot, const Vernier__Series *series)
{
	const Vernier__Communicator *group = FOLLOW(snapshot->communicators, series->communicator);
	const Vernier__Process *process = FOLLOW(snapshot->processes, series->process);
	const Vernier__Pattern *pattern = FOLLOW(snapshot->patterns, series->pattern);

	if (process && process->rank_known)
		printf("%u", process->rank);
	else
		printf("-");
	printf(" %s", pattern ? pattern->name : "-");
	print_kind(series);
	printf(" %s", or_dash(series->call));
	print_peer(FOLLOW(snapshot->peers, series->peer));
	if (group) {
		print_group(' ', group->members, group->n_members);
		print_group('|', group->remote_members, group->n_remote_members);
	} else {
		printf(" -");
	}
	printf(" %" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n", TOTAL(series->sizes, counts),
	       TOTAL(series->sizes, sums), TOTAL(series->durations, counts),
	       group ? or_dash(group->name) : "-");
}

static int print_stream(const struct dump *dump, size_t index, struct error *error)
{
	struct arena arena = { 0 };
	Vernier__Snapshot *snapshot;
	int status = dump_decode(dump, index, &arena, &snapshot, error);

	for (size_t i = 0; !status && i < snapshot->n_series; i++)
		if (snapshot->series[i]->layer == VERNIER__LAYER__LAYER_MPI)
			print_series(snapshot, snapshot->series[i]);
	arena_free(&arena);
	return status;
}

int main(int argc, char **argv)
{
	struct error error = { "usage: dump_series DUMP..." };
	struct dump *dump = argc > 1 ? dump_new() : NULL;
	int status = dump ? 0 : -1;

	for (int i = 1; !status && i < argc; i++)
		status = dump_read(dump, argv[i], 0, &error);
	for (size_t i = 0; !status && i < dump_stream_count(dump); i++)
		status = print_stream(dump, i, &error);
	if (status)
		fprintf(stderr, "dump_series: %s\n", error.text);
	dump_free(dump);
	return status ? 2 : 0;
}
