/* SPDX-License-Identifier: MIT */
/*
 * The part of a recorder that front ends do not see.
 *
 *   recorder.c  its life, and its thread's
 *   pace.c      the timelines, and the sampled time in communication
 *   flow.c      flows and cells, and their bounds
 *   message.c   a message in any mode
 *   channel.c   what the next message like it can use
 *   pattern.c   the names of patterns, and their settings
 *   instance.c  what one begin ... end adds up to
 */
#ifndef PRELOAD_RECORDER_PRIVATE_H
#define PRELOAD_RECORDER_PRIVATE_H

#include "preload/area.h"
#include "preload/channel.h"
#include "preload/pattern.h"

/* A name under one parent. Shared by the threads, and never changed or freed. */
struct pattern {
	const struct pattern *parent;
	uint32_t reference;
	bool timing;
	unsigned int dimensions;
	const struct buckets *size_buckets;
	uint64_t sample_instances;
	uint64_t sample_steps;
	bool recorded;
	size_t name_bytes;
	char name[];
};

#define DURATION_MEMOS 4

/* One thread's record of a pattern. */
struct phase {
	struct pattern *pattern;
	uint32_t profiles[SEGMENT_LAYERS];
	uint32_t sampled[SEGMENT_LAYERS];
	struct phase_memos {
		struct memo partners, fan_in, bytes;
		struct memo durations[DURATION_MEMOS]; /* whose values are those of tally_slot() */
	} memos[SEGMENT_LAYERS];
};

struct instance_layer {
	bool used; /* also where it has partners or fan-in */
	uint32_t partners;
	uint32_t fan_in;
	uint32_t sample; /* its SEGMENT_INSTANCE, if it is in the sample */
	uint64_t steps; /* not all are counted once the sample needs no more */
	uint64_t sent_bytes; /* by the thread, when it began */
};

struct instance {
	struct phase *phase;
	uint64_t id; /* rises with each begin; the top bits are the recorder's number */
	uint64_t start_ns;
	uint32_t depth; /* of begins, with those that are not recorded */
	bool began_paused;
	bool sampling; /* it or one around it wants MPI's messages for a sample */
	struct instance_layer layers[SEGMENT_LAYERS];
};

#define INSTANCE_ID_BITS 48
#define RECENT_PHASE_BITS 7

struct pace_layer {
	uint32_t timeline;
	uint64_t second_ns; /* the start, in UTC, of the second that it was last given */
	struct bucket sent; /* the totals that the timeline holds */
	uint64_t communication_ns;
};

struct recorder_state {
	struct recorder recorder;
	struct recorder_state *next;
	bool taken;
	struct area area;
	uint32_t thread_reference;

	struct map flows;
	struct map cells;
	struct flow *lost; /* stands in where a flow finds no memory */

	uint64_t born_ns;
	uint64_t sampled_ns;
	uint64_t random;
	uint32_t period; /* the mean number of calls between two that are timed */
	uint32_t step; /* messages between two readings of the clock */
	uint64_t stepped_ns;
	struct pace_layer paces[SEGMENT_LAYERS];

	uint32_t channel_count;

	struct map phases;
	struct phase *recent_phases[1 << RECENT_PHASE_BITS]; /* by the address of a name */
	struct map peers_seen;
	uint64_t last_instance;
	uint32_t depth;
	uint32_t open_count;
	struct instance *open; /* PATTERN_MAX_DEPTH of them, outermost first */
};

static inline struct recorder_state *recorder_state(const struct recorder *recorder)
{
	return container_of(recorder, struct recorder_state, recorder);
}

void recorder_pause_all(bool paused);

/* In a forked child: leave the parent's recorder alone. */
void recorder_forget(void);

/* Make @pattern, which may be NULL, the one that messages belong to. */
void recorder_set_pattern(struct recorder *recorder, struct pattern *pattern);

void pace_init(struct recorder_state *state);

static inline bool buckets_are_default(const struct buckets *buckets)
{
	return !buckets->scale && !buckets->edge_count;
}

/* Returns false without memory. */
bool flows_init(struct recorder_state *state);

struct flow *flow_find(struct recorder_state *state, const struct pattern *pattern,
		       const struct segment_key *key);

/* Add @value to a histogram of the record @owner. Returns a reference to its cell, or 0. */
uint32_t cell_add(struct recorder_state *state, uint32_t owner, enum segment_histogram histogram,
		  const struct buckets *buckets, uint64_t value);

/* Make the channel of such a message, if it can have one and has none. @flow is as in it. */
void channel_learn(struct recorder_state *state, const struct pattern *pattern,
		   const struct segment_key *key, struct flow *flow);

static inline uint64_t pattern_channel_base(const struct pattern *pattern)
{
	return pattern ?
		       (uint64_t)pattern->reference << CHANNEL_PATTERN_SHIFT | pattern->reference :
		       0;
}

static inline uint32_t peer_distance(uint32_t peer)
{
	uint32_t rank = process_segment->launch.rank;

	return peer > rank ? peer - rank : rank - peer;
}

/* Add @value to a histogram of a pattern. Returns its cell, or NULL where there is no room. */
struct bucket *phase_add(struct recorder_state *state, struct phase *phase, uint32_t layer,
			 enum segment_histogram histogram, uint64_t value);

void phases_init(struct recorder_state *state);

/* NULL past a limit. */
struct phase *phase_find(struct recorder_state *state, const char *text, size_t length);

void instances_init(struct recorder_state *state);

/* Where the id is kept of the latest instance to meet the peer of @key. NULL without memory. */
uint64_t *instances_peer_met(struct recorder_state *state, const struct segment_key *key);

/* Add @message to the open instances: to their partners or fan-in, and their samples. */
void instances_add(struct recorder_state *state, const struct message *message);

/* Add its peer alone, to those of them that were open when instance @id was the innermost. */
void instances_add_peer(struct recorder_state *state, uint64_t id, const struct segment_key *key);

#endif
