/* SPDX-License-Identifier: MIT */
/* Writing segments without the library, by the rules of segment/format.h alone. */
#ifndef TESTS_SEGMENT_RIG_H
#define TESTS_SEGMENT_RIG_H

#include <stdlib.h>
#include <string.h>

#include "core/config.h"
#include "segment/snapshot.h"

#define RIG_BYTES (256 << 10)
#define RIG_AREA_BYTES (8 << 10)
#define RIG_START_NS (UINT64_C(1700000000) * NS_PER_SECOND)
#define RIG_MPI VERNIER__LAYER__LAYER_MPI

#define RIG_CALL_NAMES "MPI_Send\0MPI_Recv\0MPI_Waitall\0MPI_Alltoallv"
#define RIG_SEND SEGMENT_CALL(RIG_MPI, 0)
#define RIG_RECV SEGMENT_CALL(RIG_MPI, 1)
#define RIG_WAITALL SEGMENT_CALL(RIG_MPI, 2)
#define RIG_ALLTOALLV SEGMENT_CALL(RIG_MPI, 3)

struct rig {
	struct segment_header *header; /* RIG_BYTES that were zero */
	struct segment_area *area;
	uint32_t thread; /* the newest */
};

static inline void *rig_at(const struct rig *rig, uint32_t reference)
{
	return (char *)rig->header + reference;
}

static inline void rig_new_area(struct rig *rig)
{
	if (rig->header->used_bytes + RIG_AREA_BYTES > RIG_BYTES)
		abort();
	rig->area = rig_at(rig, rig->header->used_bytes);
	*rig->area = (struct segment_area){ RIG_AREA_BYTES, sizeof(*rig->area) };
	rig->header->used_bytes += RIG_AREA_BYTES;
}

/* A record of @fixed_bytes from @record, and then @tail. */
static inline uint32_t rig_append(struct rig *rig, enum segment_type type, const void *record,
				  size_t fixed_bytes, const void *tail, size_t tail_bytes)
{
	uint32_t bytes = (uint32_t)(fixed_bytes + tail_bytes + 7) / 8 * 8;
	char *at;

	if (!rig->area || rig->area->used_bytes + bytes > rig->area->bytes)
		rig_new_area(rig);
	at = (char *)rig->area + rig->area->used_bytes;
	memcpy(at, record, fixed_bytes);
	if (tail_bytes)
		memcpy(at + fixed_bytes, tail, tail_bytes);
	*(struct segment_record *)at = (struct segment_record){ type, bytes };
	rig->area->used_bytes += bytes;
	return (uint32_t)(at - (char *)rig->header);
}

#define rig_add(rig, type, name, ...)                                                   \
	rig_append(rig, type, &(struct segment_##name){ .record = { 0 }, __VA_ARGS__ }, \
		   sizeof(struct segment_##name), NULL, 0)

static inline uint32_t rig_text(struct rig *rig, enum segment_text_kind kind, const char *text)
{
	return rig_append(rig, SEGMENT_TEXT, &(struct segment_text){ .kind = kind },
			  sizeof(struct segment_text), text, strlen(text) + 1);
}

static inline uint32_t rig_pattern(struct rig *rig, uint32_t parent, const char *name)
{
	return rig_append(rig, SEGMENT_PATTERN, &(struct segment_pattern){ .parent = parent },
			  sizeof(struct segment_pattern), name, strlen(name) + 1);
}

static inline uint32_t rig_communicator(struct rig *rig, const struct segment_run *runs,
					uint32_t count, uint32_t remote_count)
{
	struct segment_communicator record = { .run_count = count,
					       .remote_run_count = remote_count };

	return rig_append(rig, SEGMENT_COMMUNICATOR, &record, sizeof(record), runs,
			  (count + remote_count) * sizeof(*runs));
}

static inline struct segment_thread *rig_thread(struct rig *rig)
{
	rig_new_area(rig);
	rig->thread = rig_add(rig, SEGMENT_THREAD, thread, .request_bytes = 8);
	return rig_at(rig, rig->thread);
}

/* Rank 0 of 8 of job 4711, which runs and has one thread. */
static inline struct rig rig_begin(void *memory)
{
	struct rig rig = { .header = memory };

	*rig.header = (struct segment_header){
		.magic = SEGMENT_MAGIC,
		.major = SEGMENT_MAJOR,
		.header_bytes = sizeof(*rig.header),
		.used_bytes = sizeof(*rig.header),
		.state = SEGMENT_RUNNING,
		.flags = SEGMENT_RANK_KNOWN | SEGMENT_INITIALIZED,
		.layers = 1 << RIG_MPI,
		.random = "0123456789abcde",
		.start_ns = RIG_START_NS,
		.launch = { .pid = 77,
			    .name = "solver",
			    .host = "node1",
			    .scheduler = "slurm",
			    .job = "4711",
			    .world = "w",
			    .world_size = 8 },
		.dimensions = DIMENSION_ALL,
	};
	rig_append(&rig, SEGMENT_CALLS, &(struct segment_calls){ .layer = RIG_MPI, .count = 4 },
		   sizeof(struct segment_calls), RIG_CALL_NAMES, sizeof(RIG_CALL_NAMES));
	rig_thread(&rig);
	return rig;
}

static inline struct segment_key rig_send_key(uint32_t peer)
{
	return (struct segment_key){ .peer = peer,
				     .layer = RIG_MPI,
				     .op = VERNIER__OP__OP_SEND,
				     .direction = VERNIER__DIRECTION__DIRECTION_OUTBOUND };
}

/* In the default buckets. */
static inline uint32_t rig_cell(struct rig *rig, uint32_t owner, enum segment_histogram histogram,
				uint64_t count, uint64_t value)
{
	static const struct buckets plain;

	return rig_add(rig, SEGMENT_CELL, cell, .owner = owner, .histogram = histogram,
		       .bucket = (uint16_t)buckets_find(&plain, value),
		       .total = { count, count * value });
}

/* A new flow of the newest thread, with @count messages of @bytes. */
static inline uint32_t rig_messages(struct rig *rig, struct segment_key key, uint64_t count,
				    uint64_t bytes)
{
	struct segment_thread *thread = rig_at(rig, rig->thread);
	uint32_t flow = rig_add(rig, SEGMENT_FLOW, flow, .key = key);

	rig_cell(rig, flow, SEGMENT_SIZES, count, bytes);
	if (!key.per_peer && key.direction == VERNIER__DIRECTION__DIRECTION_OUTBOUND) {
		thread->sent[key.layer].count += count;
		thread->sent[key.layer].sum += count * bytes;
	}
	return flow;
}

static inline void rig_finish(struct rig *rig, uint64_t end_ns)
{
	rig->header->flags |= SEGMENT_FINALIZED;
	rig->header->end_ns = end_ns;
	rig->header->state = SEGMENT_EXITED;
}

#endif
