// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "preload/recorder_private.h"

/* For each thread. Messages past this are recorded the long way. */
#define MAX_CHANNELS (16 << CHANNEL_BITS)

static bool key_has_channel(const struct segment_key *key)
{
	return key->layer == CHANNEL_LAYER && key->peer < SEGMENT_MAX_RANKS &&
	       (key->op == VERNIER__OP__OP_SEND || key->op == VERNIER__OP__OP_RECV);
}

static struct channel *channel_new(struct recorder_state *state, const struct pattern *pattern,
				   const struct segment_key *key)
{
	static uint64_t always_met = UINT64_MAX;
	uint64_t *met = pattern ? instances_peer_met(state, key) : &always_met;
	int saved_errno = errno;
	struct channel *channel;
	uint32_t depth = 0;

	for (; pattern; pattern = pattern->parent)
		depth++;
	channel = met ? calloc(1, sizeof(*channel) + depth * sizeof(struct bucket *)) : NULL;
	errno = saved_errno;
	if (channel) {
		channel->met = met;
		channel->depth = depth;
		channel->distance = peer_distance(key->peer);
	}
	return channel;
}

void channel_learn(struct recorder_state *state, const struct pattern *pattern,
		   const struct segment_key *key, struct flow *flow)
{
	uint64_t word = channel_key(pattern_channel_base(pattern), key->peer,
				    key->op == VERNIER__OP__OP_RECV);
	struct recorder *recorder = &state->recorder;
	struct channel *channel;

	if (!key_has_channel(key) || channel_of_key(recorder, word) || recorder->mode.filtered ||
	    flow == state->lost || state->channel_count == MAX_CHANNELS)
		return;
	channel = channel_new(state, pattern, key);
	if (!channel)
		return;
	channel->key = word;
	channel->flow = flow;
	channel->next = *channel_chain(recorder, word);
	*channel_chain(recorder, word) = channel;
	state->channel_count++;
}

/* Instances nest and their ids rise, so the outer ones may have met the peer already. */
#define for_each_unmet(instance, state, channel, latest)                   \
	for (struct instance *instance = (state)->open + (channel)->depth; \
	     instance != (state)->open && (--instance)->id > (latest);)

void channel_meet_source(struct recorder *recorder, struct channel *channel)
{
	uint64_t latest = *channel->met;

	*channel->met = recorder->instance;
	for_each_unmet(instance, recorder_state(recorder), channel, latest)
		instance->layers[CHANNEL_LAYER]
			.fan_in++;
}

/* From the instance at @depth outward. */
static __attribute__((noinline)) void partner_meet_slowly(struct recorder_state *state,
							  struct channel *channel, uint64_t latest,
							  size_t depth)
{
	while (depth-- && state->open[depth].id > latest) {
		state->open[depth].layers[CHANNEL_LAYER].partners++;
		channel->distances[depth] = phase_add(state, state->open[depth].phase,
						      CHANNEL_LAYER, SEGMENT_RANK_DISTANCES,
						      channel->distance);
	}
}

void channel_meet_partner(struct recorder *recorder, struct channel *channel)
{
	struct recorder_state *state = recorder_state(recorder);
	uint64_t latest = *channel->met;
	size_t depth = channel->depth;

	*channel->met = recorder->instance;
	for_each_unmet(instance, state, channel, latest)
	{
		if (unlikely(!channel->distances[depth - 1])) {
			partner_meet_slowly(state, channel, latest, depth);
			return;
		}
		instance->layers[CHANNEL_LAYER].partners++;
		bucket_count(channel->distances[--depth], channel->distance);
	}
}

void channel_lay_out_slowly(struct recorder *recorder, struct channel *channel,
			    uint64_t block_bytes, uint64_t stride_bytes)
{
	struct recorder_state *state = recorder_state(recorder);
	struct phase *phase = channel->depth ? state->open[channel->depth - 1].phase : NULL;

	if (!phase)
		return;
	channel->block.total =
		phase_add(state, phase, CHANNEL_LAYER, SEGMENT_BLOCK_BYTES, block_bytes);
	channel->stride.total =
		phase_add(state, phase, CHANNEL_LAYER, SEGMENT_STRIDE_BYTES, stride_bytes);
	channel->block.value = channel->block.total && channel->stride.total ? block_bytes : 0;
	channel->stride.value = stride_bytes;
}
