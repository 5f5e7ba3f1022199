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
	uint64_t *latest; /* apart, as channels point at it */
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

struct bucket *phase_add(struct recorder_state *state, struct phase *phase, uint32_t layer,
			 enum segment_histogram histogram, uint64_t value)
{
	const struct buckets *buckets = histogram == SEGMENT_DURATIONS ?
						&process_config()->time_buckets :
						phase->pattern->size_buckets;
	uint32_t cell =
		cell_add(state, phase_profile(state, phase, layer), histogram, buckets, value);

	return cell ? &((struct segment_cell *)process_record(cell))->total : NULL;
}

/* For what is mostly the same in one instance as in the one before. */
static inline void phase_add_again(struct recorder_state *state, struct phase *phase,
				   uint32_t layer, enum segment_histogram histogram,
				   struct memo *memo, uint64_t value)
{
	if (likely(memo->value == value && memo->total))
		bucket_count(memo->total, value);
	else
		*memo = (struct memo){ value, phase_add(state, phase, layer, histogram, value) };
}

static inline void phase_add_duration(struct recorder_state *state, struct phase *phase,
				      uint32_t layer, uint64_t duration_ns)
{
	size_t slot = tally_slot(duration_ns);
	struct memo *memo = &phase->memos[layer].durations[slot % DURATION_MEMOS];
	struct bucket *total;

	if (likely(memo->value == slot && memo->total)) {
		bucket_count(memo->total, duration_ns);
		return;
	}
	total = phase_add(state, phase, layer, SEGMENT_DURATIONS, duration_ns);
	if (buckets_are_default(&process_config()->time_buckets))
		*memo = (struct memo){ slot, total };
}

uint64_t *instances_peer_met(struct recorder_state *state, const struct segment_key *key)
{
	uint64_t word = (uint64_t)key->peer << 32 | (uint32_t)key->layer << 8 | key->direction;
	struct peer_seen *seen = map_find(&state->peers_seen, &word);
	int saved_errno;

	if (likely(seen && seen->latest))
		return seen->latest;
	saved_errno = errno;
	seen = map_insert(&state->peers_seen, &word, NULL);
	if (seen)
		seen->latest = calloc(1, sizeof(*seen->latest));
	errno = saved_errno;
	return seen ? seen->latest : NULL;
}

static void instance_meet(struct recorder_state *state, struct instance *instance,
			  const struct segment_key *key)
{
	struct instance_layer *layer = &instance->layers[key->layer];

	if (key->direction == VERNIER__DIRECTION__DIRECTION_INBOUND) {
		layer->fan_in++;
		return;
	}
	layer->partners++;
	if (key->peer < SEGMENT_MAX_RANKS)
		phase_add(state, instance->phase, key->layer, SEGMENT_RANK_DISTANCES,
			  peer_distance(key->peer));
}

void instances_add_peer(struct recorder_state *state, uint64_t id, const struct segment_key *key)
{
	/* The peer of a whole collective is its root. */
	bool partner = key->peer < SEGMENT_PEER_ANY &&
		       (key->op != VERNIER__OP__OP_COLLECTIVE || key->per_peer);
	uint64_t *latest;

	if (!partner || (id ^ state->last_instance) >> INSTANCE_ID_BITS)
		return;
	latest = instances_peer_met(state, key);
	if (!latest || *latest >= id)
		return;
	for (uint32_t i = 0; i < state->open_count; i++)
		if (state->open[i].id > *latest && state->open[i].id <= id)
			instance_meet(state, &state->open[i], key);
	*latest = id;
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
	if (!layer->steps++ && instance->phase->sampled[number] < pattern->sample_instances)
		sample_open(state, instance, number);
	if (layer->sample &&
	    (layer->steps > pattern->sample_steps || !sample_add(state, instance, message)))
		((struct segment_instance *)process_record(layer->sample))->truncated = true;
}

/* The step after its last is wanted too, as that marks the sample as cut short. */
static inline bool instance_is_sampling(const struct instance *instance)
{
	const struct instance_layer *layer = &instance->layers[CHANNEL_LAYER];
	const struct phase *phase = instance->phase;

	if (!layer->steps)
		return phase->sampled[CHANNEL_LAYER] < phase->pattern->sample_instances;
	return layer->sample && layer->steps <= phase->pattern->sample_steps;
}

static inline void channels_open(struct recorder *recorder, const struct instance *innermost)
{
	recorder->instance = innermost->id;
	recorder->channel_base = innermost->sampling ?
					 CHANNELS_CLOSED :
					 pattern_channel_base(innermost->phase->pattern);
}

void instances_add(struct recorder_state *state, const struct message *message)
{
	struct instance *innermost = &state->open[state->open_count - 1];
	const struct segment_key *key = &message->key;
	bool sampling = false;

	instances_add_peer(state, innermost->id, key);
	if (key->per_peer)
		return;
	for (struct instance *instance = state->open; instance <= innermost; instance++) {
		instance_add(state, instance, message);
		instance->sampling = sampling = sampling || instance_is_sampling(instance);
	}
	channels_open(&state->recorder, innermost);
	if (message->block_bytes) {
		phase_add(state, innermost->phase, key->layer, SEGMENT_BLOCK_BYTES,
			  message->block_bytes);
		phase_add(state, innermost->phase, key->layer, SEGMENT_STRIDE_BYTES,
			  message->stride_bytes);
	}
}

/* The recorder that stands in for none has no segment. */
static inline struct recorder *recorder_get(void)
{
	return likely(recorder_self->base) ? recorder_self : recorder_ready();
}

/* Most names are constants, so the address of one is a good guess. */
static struct phase *phase_recall(struct recorder_state *state, const char *name, size_t length)
{
	const struct pattern *parent = state->recorder.pattern;
	uint32_t hash = (uint32_t)((uintptr_t)name + (uintptr_t)parent) * 0x9e3779b1U;
	struct phase **recent = &state->recent_phases[hash >> (32 - RECENT_PHASE_BITS)];
	const struct pattern *pattern = *recent ? (*recent)->pattern : NULL;

	if (unlikely(!pattern || pattern->parent != parent || pattern->name_bytes != length ||
		     state->depth > PATTERN_MAX_DEPTH || memcmp(pattern->name, name, length) != 0))
		*recent = phase_find(state, name, length);
	return *recent;
}

static void instance_open(struct recorder_state *state, struct phase *phase)
{
	struct instance *instance = &state->open[state->open_count++];
	struct recorder *recorder = &state->recorder;

	instance->phase = phase;
	instance->id = ++state->last_instance;
	instance->depth = state->depth;
	instance->began_paused = recorder_paused(recorder);
#pragma GCC unroll 4
	for (uint32_t number = 1; number < SEGMENT_LAYERS; number++)
		instance->layers[number] =
			(struct instance_layer){ .sent_bytes = recorder->thread->sent[number].sum };
	instance->sampling = instance_is_sampling(instance) ||
			     (instance != state->open && instance[-1].sampling);
	instance->start_ns = clock_now_ns();
	channels_open(recorder, instance);
}

void pattern_begin(const char *name, size_t length)
{
	struct recorder *recorder = recorder_get();
	struct recorder_state *state;
	struct phase *phase;

	if (!recorder)
		return;
	state = recorder_state(recorder);
	state->depth++;
	phase = phase_recall(state, name, length);
	if (!phase || !phase->pattern->recorded)
		return;
	if (unlikely(!state->open))
		state->open = calloc(PATTERN_MAX_DEPTH, sizeof(*state->open));
	if (!state->open)
		return;
	instance_open(state, phase);
	recorder_set_pattern(recorder, phase->pattern);
}

static void layer_close(struct recorder_state *state, const struct instance *instance,
			uint32_t number, uint64_t duration_ns)
{
	const struct instance_layer *layer = &instance->layers[number];
	struct phase *phase = instance->phase;
	struct phase_memos *memos = &phase->memos[number];

	phase_add_again(state, phase, number, SEGMENT_PARTNERS, &memos->partners, layer->partners);
	phase_add_again(state, phase, number, SEGMENT_FAN_IN, &memos->fan_in, layer->fan_in);
	phase_add_again(state, phase, number, SEGMENT_BYTES, &memos->bytes,
			state->recorder.thread->sent[number].sum - layer->sent_bytes);
	phase_add_duration(state, phase, number, duration_ns);
	if (layer->sample)
		((struct segment_instance *)process_record(layer->sample))->duration_ns =
			duration_ns;
}

static void instance_close(struct recorder_state *state, const struct instance *instance)
{
	uint64_t duration_ns = max_u64(clock_now_ns(), instance->start_ns + 1) - instance->start_ns;
	bool silent = true;

#pragma GCC unroll 4
	for (uint32_t number = 1; number < SEGMENT_LAYERS; number++) {
		const struct instance_layer *layer = &instance->layers[number];

		if (!(layer->used | layer->partners | layer->fan_in))
			continue;
		silent = false;
		layer_close(state, instance, number, duration_ns);
	}
	if (silent && !(instance->began_paused && recorder_paused(&state->recorder)))
		phase_add_duration(state, instance->phase, VERNIER__LAYER__LAYER_UNKNOWN,
				   duration_ns);
}

void pattern_end(void)
{
	struct recorder *recorder = recorder_get();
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
	if (!state->open_count) {
		recorder->instance = recorder->channel_base = 0;
		recorder_set_pattern(recorder, NULL);
		return;
	}
	channels_open(recorder, &state->open[state->open_count - 1]);
	recorder_set_pattern(recorder, state->open[state->open_count - 1].phase->pattern);
}
