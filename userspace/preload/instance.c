// SPDX-License-Identifier: MIT
/*
 * An instance's partners, fan-in, bytes and sample include those of the patterns inside it.
 * Sizes, blocks and strides are the innermost pattern's alone.
 */
#include <errno.h>
#include <stdlib.h>

#include "preload/recorder_private.h"

/* Open instances nest and their ids rise, so those up to @latest have met this peer already. */
struct peer_seen {
	uint64_t key;
	uint64_t latest;
};

void instances_init(struct recorder_state *state)
{
	state->peers_seen = MAP_OF(struct peer_seen);
}

static uint32_t phase_profile(struct recorder_state *state, struct phase *phase, uint32_t layer)
{
	struct segment_profile record = { .pattern = phase->pattern->reference, .layer = layer };

	if (unlikely(!phase->profiles[layer]))
		phase->profiles[layer] = area_add(&state->area, SEGMENT_PROFILE, &record);
	return phase->profiles[layer];
}

static void phase_add(struct recorder_state *state, struct phase *phase, uint32_t layer,
		      enum segment_histogram histogram, uint64_t value)
{
	cell_add(state, phase_profile(state, phase, layer), histogram,
		 histogram == SEGMENT_DURATIONS ? &process_config()->time_buckets :
						  phase->pattern->size_buckets,
		 value);
}

static struct peer_seen *peer_find(struct recorder_state *state, const struct segment_key *key)
{
	uint64_t word = (uint64_t)key->peer << 32 | (uint32_t)key->layer << 8 | key->direction;
	struct peer_seen *seen = map_find(&state->peers_seen, &word);
	int saved_errno;

	if (likely(seen))
		return seen;
	saved_errno = errno;
	seen = map_insert(&state->peers_seen, &word, NULL);
	errno = saved_errno;
	return seen;
}

static void instance_meet(struct recorder_state *state, struct instance *instance,
			  const struct segment_key *key)
{
	struct instance_layer *layer = &instance->layers[key->layer];
	uint32_t rank = process_segment->launch.rank;

	layer->used = true;
	if (key->direction == VERNIER__DIRECTION__DIRECTION_INBOUND) {
		layer->fan_in++;
		return;
	}
	layer->partners++;
	if (key->peer < SEGMENT_MAX_RANKS)
		phase_add(state, instance->phase, key->layer, SEGMENT_RANK_DISTANCES,
			  key->peer > rank ? key->peer - rank : rank - key->peer);
}

void instances_add_peer(struct recorder_state *state, uint64_t id, const struct segment_key *key)
{
	/* The peer of a whole collective is its root. */
	bool partner = key->peer < SEGMENT_PEER_ANY &&
		       (key->op != VERNIER__OP__OP_COLLECTIVE || key->per_peer);
	struct peer_seen *seen;

	if (!partner || (id ^ state->last_instance) >> INSTANCE_ID_BITS)
		return;
	seen = peer_find(state, key);
	if (!seen || seen->latest >= id)
		return;
	for (uint32_t i = 0; i < state->open_count; i++)
		if (state->open[i].id > seen->latest && state->open[i].id <= id)
			instance_meet(state, &state->open[i], key);
	seen->latest = id;
}

static void sample_open(struct recorder_state *state, struct instance *instance, uint32_t layer)
{
	struct phase *phase = instance->phase;
	struct segment_instance record = { .profile = phase_profile(state, phase, layer) };

	if (!record.profile || area_segment_tight())
		return;
	phase->sampled[layer]++;
	instance->layers[layer].sample = area_add(&state->area, SEGMENT_INSTANCE, &record);
}

static bool sample_add(struct recorder_state *state, const struct instance *instance,
		       const struct message *message)
{
	const struct segment_key *key = &message->key;
	uint64_t start_ns = message->start_ns ?: clock_now_ns();
	struct segment_step step = {
		.instance = instance->layers[key->layer].sample,
		.op = key->op,
		.call = message->call ?: key->call,
		.peer = key->peer,
		.communicator = key->communicator,
		.bytes = message->bytes,
		.offset_ns = start_ns > instance->start_ns ? start_ns - instance->start_ns : 0,
		.duration_ns = message->end_ns > start_ns ? message->end_ns - start_ns : 0,
	};

	return !area_segment_tight() && area_add(&state->area, SEGMENT_STEP, &step);
}

static void instance_add(struct recorder_state *state, struct instance *instance,
			 const struct message *message)
{
	const struct pattern *pattern = instance->phase->pattern;
	uint32_t number = message->key.layer;
	struct instance_layer *layer = &instance->layers[number];

	layer->used = true;
	if (message->key.direction != VERNIER__DIRECTION__DIRECTION_INBOUND)
		layer->bytes += message->bytes;
	if (!layer->steps++ && instance->phase->sampled[number] < pattern->sample_instances)
		sample_open(state, instance, number);
	if (layer->sample &&
	    (layer->steps > pattern->sample_steps || !sample_add(state, instance, message)))
		((struct segment_instance *)process_record(layer->sample))->truncated = true;
}

void instances_add(struct recorder_state *state, const struct message *message)
{
	struct instance *innermost = &state->open[state->open_count - 1];
	const struct segment_key *key = &message->key;

	instances_add_peer(state, innermost->id, key);
	if (key->per_peer)
		return;
	for (struct instance *instance = state->open; instance <= innermost; instance++)
		instance_add(state, instance, message);
	if (message->block_bytes) {
		phase_add(state, innermost->phase, key->layer, SEGMENT_BLOCK_BYTES,
			  message->block_bytes);
		phase_add(state, innermost->phase, key->layer, SEGMENT_STRIDE_BYTES,
			  message->stride_bytes);
	}
}

void pattern_begin(const char *name, size_t length)
{
	struct recorder *recorder = recorder_ready();
	struct recorder_state *state;
	struct phase *phase;

	if (!recorder)
		return;
	state = recorder_state(recorder);
	state->depth++;
	phase = phase_find(state, name, length);
	if (!phase || !phase->pattern->recorded)
		return;
	if (unlikely(!state->open))
		state->open = calloc(PATTERN_MAX_DEPTH, sizeof(*state->open));
	if (!state->open)
		return;
	state->open[state->open_count++] = (struct instance){
		.phase = phase,
		.id = ++state->last_instance,
		.start_ns = clock_now_ns(),
		.depth = state->depth,
		.began_paused = recorder_paused(recorder),
	};
	recorder_set_pattern(recorder, phase->pattern);
}

static void instance_close(struct recorder_state *state, const struct instance *instance)
{
	uint64_t duration_ns = max_u64(clock_now_ns(), instance->start_ns + 1) - instance->start_ns;
	struct phase *phase = instance->phase;
	bool silent = true;

	for (uint32_t number = 1; number < SEGMENT_LAYERS; number++) {
		const struct instance_layer *layer = &instance->layers[number];

		if (!layer->used)
			continue;
		silent = false;
		phase_add(state, phase, number, SEGMENT_PARTNERS, layer->partners);
		phase_add(state, phase, number, SEGMENT_FAN_IN, layer->fan_in);
		phase_add(state, phase, number, SEGMENT_BYTES, layer->bytes);
		phase_add(state, phase, number, SEGMENT_DURATIONS, duration_ns);
		if (layer->sample)
			((struct segment_instance *)process_record(layer->sample))->duration_ns =
				duration_ns;
	}
	if (silent && !(instance->began_paused && recorder_paused(&state->recorder)))
		phase_add(state, phase, VERNIER__LAYER__LAYER_UNKNOWN, SEGMENT_DURATIONS,
			  duration_ns);
}

void pattern_end(void)
{
	struct recorder *recorder = recorder_ready();
	struct recorder_state *state;
	uint32_t depth;

	if (!recorder)
		return;
	state = recorder_state(recorder);
	if (!state->depth) {
		process_warn_once(
			"vernier_pattern_end() without a vernier_pattern_begin() is ignored");
		return;
	}
	depth = state->depth--;
	if (!state->open_count || state->open[state->open_count - 1].depth != depth)
		return;
	instance_close(state, &state->open[--state->open_count]);
	recorder_set_pattern(recorder, state->open_count ?
					       state->open[state->open_count - 1].phase->pattern :
					       NULL);
}
