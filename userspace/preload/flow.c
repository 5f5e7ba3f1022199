// SPDX-License-Identifier: MIT
/*
 * Flows and their cells. Memory runs out in two steps, and totals stay exact through both:
 * first new flows share one for the peer "other", then messages only add to the thread's sums.
 */
#include <errno.h>
#include <stdlib.h>

#include "preload/process_private.h"
#include "preload/recorder_private.h"

#define TIMED_TALLIES (SEGMENT_GAPS + 1)

struct flow_entry {
	struct flow_name {
		struct segment_key key;
		uint64_t timed;
	} key;
	struct flow *flow;
};

struct cell_entry {
	uint64_t key;
	uint32_t reference;
};

static uint64_t flow_count;

static struct flow *flow_allocate(const struct segment_key *key, bool timed,
				  const struct buckets *size_buckets)
{
	struct flow *flow =
		calloc(1, sizeof(*flow) + (timed ? TIMED_TALLIES : 1) * sizeof(struct tally));

	if (flow) {
		flow->key = *key;
		flow->timed = timed;
		flow->size_buckets = size_buckets;
	}
	return flow;
}

bool flows_init(struct recorder_state *state)
{
	state->flows = MAP_OF(struct flow_entry);
	state->cells = MAP_OF(struct cell_entry);
	state->lost = flow_allocate(&(struct segment_key){ 0 }, true, NULL);
	return state->lost;
}

static struct flow *flow_new(struct recorder_state *state, const struct pattern *pattern,
			     const struct flow_name *name, const struct buckets *size_buckets,
			     bool overflow)
{
	struct segment_flow record = { .key = name->key, .overflow = overflow };
	int saved_errno = errno;
	struct flow *flow = flow_allocate(&name->key, name->timed, size_buckets);
	struct flow_entry *entry = flow ? map_insert(&state->flows, name, NULL) : NULL;

	errno = saved_errno;
	if (!entry) {
		free(flow);
		return state->lost;
	}
	entry->flow = flow;
	flow->pattern = pattern;
	flow->reference = area_add(&state->area, SEGMENT_FLOW, &record);
	__atomic_fetch_add(&flow_count, 1, __ATOMIC_RELAXED);
	process_keep();
	return flow;
}

static struct flow *flow_find_other(struct recorder_state *state, const struct pattern *pattern,
				    struct flow_name name)
{
	struct flow_entry *entry;

	name.key.peer = SEGMENT_PEER_OTHER;
	name.key.communicator = 0;
	name.key.pattern = 0;
	entry = map_find(&state->flows, &name);
	return entry ? entry->flow :
		       flow_new(state, pattern, &name, &process_config()->size_buckets, true);
}

static void key_narrow(struct segment_key *key, unsigned int dimensions)
{
	if (!(dimensions & DIMENSION_OP)) {
		key->op = VERNIER__OP__OP_ANY;
		key->call = 0;
		key->communicator = 0;
	}
	if (!(dimensions & DIMENSION_PORT))
		key->port = 0;
	if (!(dimensions & DIMENSION_PEER))
		key->peer = SEGMENT_PEER_NONE;
	if (!(dimensions & DIMENSION_PATTERN))
		key->pattern = 0;
}

struct flow *flow_find(struct recorder_state *state, const struct pattern *pattern,
		       const struct segment_key *key)
{
	const struct config *config = process_config();
	struct flow_name name = { *key, pattern ? pattern->timing : config->timing };
	struct flow_entry *entry;

	name.key.pattern = pattern ? pattern->reference : 0;
	key_narrow(&name.key, pattern ? pattern->dimensions : config->dimensions);
	entry = map_find(&state->flows, &name);
	if (likely(entry))
		return entry->flow;
	if (name.key.peer == SEGMENT_PEER_OTHER || area_segment_tight() ||
	    __atomic_load_n(&flow_count, __ATOMIC_RELAXED) >= config->max_series)
		return flow_find_other(state, pattern, name);
	return flow_new(state, pattern, &name,
			pattern && name.key.pattern ? pattern->size_buckets : &config->size_buckets,
			false);
}

struct flow *recorder_flow(struct recorder *recorder, const struct segment_key *key)
{
	return flow_find(recorder_state(recorder), NULL, key);
}

bool flow_make_dense(struct recorder *recorder, struct flow *flow)
{
	static uint64_t dense_bytes;
	const struct config *config = process_config();
	struct segment_dense head = { .owner = flow->reference };
	size_t bytes =
		sizeof(head) + (flow->timed ? TIMED_TALLIES : 1) * sizeof(head.histograms[0]);
	uint32_t reference;

	if (flow->dense)
		return true;
	if (!flow->reference || !buckets_are_default(flow->size_buckets) ||
	    (flow->timed && !buckets_are_default(&config->time_buckets)) || area_segment_tight() ||
	    __atomic_load_n(&dense_bytes, __ATOMIC_RELAXED) > config->max_segment_bytes / 8)
		return false;
	__atomic_fetch_add(&dense_bytes, bytes, __ATOMIC_RELAXED);
	reference = area_append(&recorder_state(recorder)->area, SEGMENT_DENSE, &head, sizeof(head),
				bytes);
	flow->dense = reference ? process_record(reference) : NULL;
	return reference;
}

static __attribute__((noinline)) uint32_t cell_new(struct recorder_state *state, uint64_t key,
						   uint64_t value)
{
	struct segment_cell cell = { .owner = key >> 32,
				     .histogram = (uint16_t)(key >> 16),
				     .bucket = (uint16_t)key,
				     .total = { 1, value } };
	uint32_t reference = area_add(&state->area, SEGMENT_CELL, &cell);
	int saved_errno = errno;
	struct cell_entry *entry = reference ? map_insert(&state->cells, &key, NULL) : NULL;

	errno = saved_errno;
	if (entry)
		entry->reference = reference;
	return reference;
}

uint32_t cell_add(struct recorder_state *state, uint32_t owner, enum segment_histogram histogram,
		  const struct buckets *buckets, uint64_t value)
{
	uint32_t bucket = buckets_find(buckets, value);
	uint64_t key = (uint64_t)owner << 32 | (uint32_t)histogram << 16 | bucket;
	const struct cell_entry *entry;
	struct segment_cell *cell;

	if (!owner)
		return 0;
	entry = state->cells.count ? map_word_find(&state->cells, key, sizeof(*entry)) : NULL;
	if (unlikely(!entry))
		return cell_new(state, key, value);
	cell = process_record(entry->reference);
	cell->total.count++;
	cell->total.sum += value;
	return entry->reference;
}

static void flow_spill(struct recorder *recorder, const struct flow *flow, uint64_t bytes)
{
	const struct segment_key *key = &flow->key;
	bool inbound = key->direction == VERNIER__DIRECTION__DIRECTION_INBOUND;
	struct bucket *total = &recorder->thread->spilled[key->layer][key->op][inbound];

	if (key->per_peer)
		return;
	total->count++;
	total->sum += bytes;
}

void flow_add_slowly(struct recorder *recorder, struct flow *flow, enum segment_histogram histogram,
		     uint64_t value)
{
	struct recorder_state *state = recorder_state(recorder);
	bool size = histogram == SEGMENT_SIZES;
	const struct buckets *buckets = size ? flow->size_buckets : &process_config()->time_buckets;
	uint32_t cell;

	if (flow == state->lost) {
		process_drop(size);
		return;
	}
	if (!size && (int64_t)value < 0)
		value = 0;
	cell = cell_add(state, flow->reference, histogram, buckets, value);
	if (!cell && size)
		flow_spill(recorder, flow, value);
	/* Values past 2^62 share their slot with others. */
	if (buckets_are_default(buckets) && value <= UINT64_C(1) << 62)
		flow->tallies[histogram].cells[tally_slot(value)] = cell;
}
