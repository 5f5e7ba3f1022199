// SPDX-License-Identifier: MIT
/* A message under a pattern, a filter or a pause. */
#include "preload/recorder_private.h"

static bool key_inbound(const struct segment_key *key)
{
	return key->direction == VERNIER__DIRECTION__DIRECTION_INBOUND;
}

static bool filters_pass(const struct recorder *recorder, const struct message *message)
{
	const struct config *config;

	if (likely(!recorder->mode.filtered))
		return true;
	config = process_config();
	return config->ops & 1U << message->key.op && message->bytes >= config->min_size_bytes &&
	       message->bytes <= config->max_size_bytes;
}

static bool level_wants(const struct pattern *pattern, const struct segment_key *key)
{
	if (!key_inbound(key) || key->layer != VERNIER__LAYER__LAYER_MPI)
		return true;
	return pattern ? pattern->timing : process_config()->timing;
}

/* Returns whether it passed the filters. */
static bool message_count(struct recorder *recorder, const struct pattern *pattern,
			  const struct message *message)
{
	const struct segment_key *key = &message->key;
	bool passes = filters_pass(recorder, message);
	struct flow *flow;

	if (!level_wants(pattern, key)) {
		channel_learn(recorder_state(recorder), pattern, key, NULL);
		return passes;
	}
	if (!passes) {
		recorder->thread->filtered += !key->per_peer;
		return false;
	}
	flow = flow_find(recorder_state(recorder), pattern, key);
	channel_learn(recorder_state(recorder), pattern, key, flow);
	if (key_inbound(key) || key->per_peer)
		flow_add(recorder, flow, SEGMENT_SIZES, message->bytes);
	else
		flow_send(recorder, flow, key->layer, message->bytes);
	if (!flow->timed || !message->start_ns || key->per_peer)
		return true;
	if (message->end_ns)
		flow_time(recorder, flow, message->start_ns, message->end_ns);
	else
		flow_begin(recorder, flow, message->start_ns);
	return true;
}

void recorder_message(struct recorder *recorder, const struct message *message)
{
	if (!recorder_paused(recorder) && message_count(recorder, recorder->pattern, message) &&
	    recorder->pattern)
		instances_add(recorder_state(recorder), message);
}

struct origin recorder_receive_posted(struct recorder *recorder, const struct message *message)
{
	struct recorder_state *state = recorder_state(recorder);

	if (recorder->pattern && !recorder_paused(recorder) && filters_pass(recorder, message)) {
		instances_add(state, message);
		if (!level_wants(recorder->pattern, &message->key))
			channel_learn(state, recorder->pattern, &message->key, NULL);
	}
	return recorder_origin(recorder);
}

void recorder_receive_done(struct recorder *recorder, struct origin origin,
			   const struct message *message)
{
	if (!recorder_paused(recorder) && message_count(recorder, origin.pattern, message) &&
	    origin.pattern)
		instances_add_peer(recorder_state(recorder), origin.instance, &message->key);
}

void recorder_add_duration(struct recorder *recorder, struct origin origin,
			   const struct message *message)
{
	struct flow *flow;

	if (recorder_paused(recorder) || !filters_pass(recorder, message))
		return;
	flow = flow_find(recorder_state(recorder), origin.pattern, &message->key);
	if (flow->timed)
		flow_add(recorder, flow, SEGMENT_DURATIONS, message->end_ns - message->start_ns);
}
