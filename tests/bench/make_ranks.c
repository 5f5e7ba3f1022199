// SPDX-License-Identifier: MIT
/*
 * make_ranks DIRECTORY X Y Z: the dumps of an hour's run on a periodic grid of ranks, one file for
 * each. A rank sends three sizes to each of its 26 neighbours, and takes part in three collectives.
 * Each file is made from a segment, as the library makes it.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/config.h"
#include "core/map.h"
#include "core/spool_name.h"
#include "segment/snapshot.h"
#include "unit/support/random.h"

#define MPI VERNIER__LAYER__LAYER_MPI
#define RANKS_ON_A_HOST 64
#define START_NS (1800000000 * NS_PER_SECOND)
#define RUN_SECONDS 3600
#define SIZES_FOR_A_PEER 3

struct rank {
	uint32_t number;
	uint32_t grid[3];
	uint64_t seed;
	struct segment_thread thread; /* copied in when it is whole */
	uint32_t used_bytes;
	union {
		struct segment_header header;
		char bytes[32 << 10];
	};
};

static void *record_add(struct rank *rank, enum segment_type type, size_t bytes)
{
	struct segment_record *record = (struct segment_record *)(rank->bytes + rank->used_bytes);

	*record = (struct segment_record){ type, (uint32_t)(bytes + 7) / 8 * 8 };
	rank->used_bytes += record->bytes;
	return record;
}

static uint32_t reference_of(const struct rank *rank, const void *record)
{
	return (uint32_t)((const char *)record - rank->bytes);
}

/* Counts and sums differ everywhere, as they do in a real run, so that little compresses. */
static void flow_add(struct rank *rank, struct segment_key key, uint16_t bucket, size_t sizes)
{
	struct segment_flow *flow = record_add(rank, SEGMENT_FLOW, sizeof(*flow));

	flow->key = key;
	flow->key.layer = MPI;
	flow->key.direction = VERNIER__DIRECTION__DIRECTION_OUTBOUND;
	for (; sizes--; bucket++) {
		struct segment_cell *cell = record_add(rank, SEGMENT_CELL, sizeof(*cell));
		uint64_t count = 1000 + random_below(&rank->seed, 100000);
		uint64_t least = count << (bucket - 2);

		cell->owner = reference_of(rank, flow);
		cell->bucket = bucket;
		cell->total.count = count;
		cell->total.sum = least + count + random_next(&rank->seed) % (least - count);
		rank->thread.sent[MPI].count += count;
		rank->thread.sent[MPI].sum += cell->total.sum;
	}
}

static void neighbours_add(struct rank *rank)
{
	for (uint32_t direction = 0; direction < 27; direction++) {
		struct segment_key key = { .op = VERNIER__OP__OP_SEND };
		uint32_t stride = 1, axes = 0;

		for (uint32_t axis = 0, steps = direction; axis < 3; axis++, steps /= 3) {
			uint32_t length = rank->grid[axis];

			key.peer +=
				(rank->number / stride + length + steps % 3 - 1) % length * stride;
			stride *= length;
			axes += steps % 3 != 1;
		}
		/* A face has more bytes than an edge, and that more than a corner. */
		if (axes)
			flow_add(rank, key, (uint16_t)(22 - 5 * axes), SIZES_FOR_A_PEER);
	}
}

static void collectives_add(struct rank *rank)
{
	static const char names[] = "MPI_Allreduce\0MPI_Bcast\0MPI_Reduce";
	struct segment_calls *calls =
		record_add(rank, SEGMENT_CALLS, sizeof(*calls) + sizeof(names));
	struct segment_communicator *world =
		record_add(rank, SEGMENT_COMMUNICATOR, sizeof(*world) + sizeof(*world->runs));

	calls->layer = MPI;
	calls->count = 3;
	memcpy(calls->names, names, sizeof(names));
	snprintf(world->name, sizeof(world->name), "MPI_COMM_WORLD");
	world->run_count = 1;
	world->runs[0] = (struct segment_run){ 0, rank->header.launch.world_size, 1 };
	for (uint32_t i = 0; i < calls->count; i++)
		flow_add(rank,
			 (struct segment_key){ .op = VERNIER__OP__OP_COLLECTIVE,
					       .peer = i ? 0 : SEGMENT_PEER_NONE,
					       .communicator = reference_of(rank, world),
					       .call = SEGMENT_CALL(MPI, i) },
			 4, 1);
}

static void history_add(struct rank *rank, uint32_t thread)
{
	struct segment_timeline *record = record_add(rank, SEGMENT_TIMELINE, sizeof(*record));
	struct bucket sent = rank->thread.sent[MPI];

	record->thread = thread;
	record->layer = MPI;
	for (uint64_t minute = 0; minute < RUN_SECONDS / 60; minute++) {
		uint64_t time_ns = START_NS + minute * 60 * NS_PER_SECOND;
		uint64_t waited_ns = (5000 + random_below(&rank->seed, 20000)) * NS_PER_MS;

		timeline_add(&record->messages, time_ns, sent.count / (RUN_SECONDS / 60));
		timeline_add(&record->bytes, time_ns, sent.sum / (RUN_SECONDS / 60));
		timeline_add(&record->communication_ns, time_ns, waited_ns);
		rank->thread.communication_ns[MPI] += waited_ns;
	}
}

static void header_fill(struct rank *rank)
{
	struct segment_header *header = &rank->header;
	uint64_t random = random_next(&rank->seed), host = rank->number / RANKS_ON_A_HOST + 1;

	*header = (struct segment_header){
		.magic = SEGMENT_MAGIC,
		.major = SEGMENT_MAJOR,
		.header_bytes = sizeof(*header),
		.state = SEGMENT_EXITED,
		.flags = SEGMENT_RANK_KNOWN | SEGMENT_INITIALIZED | SEGMENT_FINALIZED,
		.layers = 1 << MPI,
		.start_ns = START_NS + random % NS_PER_SECOND,
		.end_ns = START_NS + RUN_SECONDS * NS_PER_SECOND + random % (NS_PER_SECOND / 2),
		.launch = { .pid = 10000 + (uint32_t)(random % 900000),
			    .start_ns = START_NS,
			    .name = "stencil",
			    .scheduler = "slurm",
			    .job = "4711",
			    .job_name = "stencil",
			    .step = "0",
			    .world = "slurm.pmix.4711.0",
			    .rank = rank->number,
			    .world_size = rank->grid[0] * rank->grid[1] * rank->grid[2] },
		.dimensions = DIMENSION_ALL,
	};
	memcpy(header->random, &random, sizeof(random));
	snprintf(header->launch.host, sizeof(header->launch.host), "node%04u", (uint32_t)host);
	snprintf(header->launch.boot_id, sizeof(header->launch.boot_id),
		 "%08x-7c1e-4b5a-9d3f-%012x", (uint32_t)map_mix(host, 1),
		 (uint32_t)map_mix(host, 2));
}

static void segment_fill(struct rank *rank)
{
	struct segment_area *area = (struct segment_area *)(rank->bytes + sizeof(rank->header));
	struct segment_thread *thread;

	memset(rank->bytes, 0, sizeof(rank->bytes));
	header_fill(rank);
	rank->used_bytes = sizeof(rank->header) + sizeof(*area);
	thread = record_add(rank, SEGMENT_THREAD, sizeof(*thread));
	rank->thread = *thread;
	neighbours_add(rank);
	collectives_add(rank);
	history_add(rank, reference_of(rank, thread));
	*thread = rank->thread;
	area->bytes = area->used_bytes = rank->used_bytes - sizeof(rank->header);
	rank->header.used_bytes = rank->used_bytes;
}

/* Not by dump_write(), which waits for the disk twice for each file. */
static int snapshot_write(const Vernier__Snapshot *snapshot, const char *directory,
			  struct error *error)
{
	struct dump *dump = dump_new();
	char path[PATH_MAX];
	int fd, status;

	snprintf(path, sizeof(path), "%s/%s", directory,
		 spool_name_file(snapshot->header, DUMP_SUFFIX).text);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0)
		status = error_system(error, -errno, "%s", path);
	else if (!dump)
		status = error_no_memory(error);
	else
		status = dump_add(dump, snapshot, error) ?: dump_write_fd(dump, fd, path, error);
	if (fd >= 0)
		close(fd);
	dump_free(dump);
	return status;
}

static int rank_write(struct rank *rank, const char *directory, struct error *error)
{
	struct segment_copy copy = { .data = rank->bytes, .inode = rank->number, .uid = 1000 };
	Vernier__Snapshot *snapshot;
	struct arena arena = { 0 };
	int status;

	segment_fill(rank);
	copy.bytes = rank->used_bytes;
	copy.read_ns = rank->header.end_ns;
	status = segment_snapshot(&copy, "a generated segment", &arena, &snapshot, error);
	status = status ?: snapshot_write(snapshot, directory, error);
	arena_free(&arena);
	return status;
}

int main(int argc, char **argv)
{
	struct error error = { "usage: make_ranks DIRECTORY X Y Z, each from 3 to 100" };
	static struct rank rank = { .seed = 26 };
	int status = argc == 5 ? 0 : -EINVAL;

	for (int i = 0; !status && i < 3; i++) {
		rank.grid[i] = (uint32_t)strtoul(argv[2 + i], NULL, 10);
		status = rank.grid[i] >= 3 && rank.grid[i] <= 100 ? 0 : -EINVAL;
	}
	for (; !status && rank.number < rank.grid[0] * rank.grid[1] * rank.grid[2]; rank.number++)
		status = rank_write(&rank, argv[1], &error);
	if (status)
		fprintf(stderr, "make_ranks: %s\n", error.text);
	return status ? 2 : 0;
}
