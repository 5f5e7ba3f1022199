// SPDX-License-Identifier: MIT
/* Runs every rank's script against the others', as far as each can go, and counts the waits. */
#include "replay/stages.h"

#include <errno.h>

#include "analysis/order.h"
#include "core/map.h"

struct actor {
	const struct script *script;
	size_t done;
	size_t settled; /* it has waited for the non-blocking receives before this step */
	uint32_t stage; /* of its next send */
	bool ready;
	bool forced; /* past what it waits for, to break a cycle */
	struct channel *awaited;
	struct actor *next_waiter;
	struct actor *next_ready;
};

struct channel {
	struct flow_key key;
	const struct actor *sender; /* of a rank's threads, the first that uses it */
	size_t first_slot;
	size_t count;
	size_t sent;
	size_t received;
	size_t first_send; /* in its sender's script, from 1 */
	size_t first_receive; /* likewise in its receiver's */
	struct actor *waiters;
};

struct rehearsal {
	const struct workload *workload;
	slot_list *slots;
	struct actor *actors;
	size_t *numbers; /* by step: which of its channel's messages a receive is for, from 1 */
	struct map channels;
	struct actor *ready;
};

static const struct step *actor_step(const struct rehearsal *rehearsal, const struct actor *actor,
				     size_t index)
{
	return &rehearsal->workload->steps.items[actor->script->first_step + index];
}

/* A collective is like a message from its speaker to the other members. */
static struct flow_key step_channel(const struct workload *workload, const struct step *step)
{
	struct flow_key key = step->key;

	if (key.group)
		key.source = workload_speaker(workload, &key);
	return key;
}

/* Where a member counts the calls that it has followed the speaker in. */
static struct flow_key follower_key(const struct step *step)
{
	struct flow_key key = step->key;

	key.destination = key.source;
	return key;
}

static int channels_open(struct rehearsal *rehearsal, const struct actor *actor)
{
	for (size_t i = 0; i < actor->script->step_count; i++) {
		const struct step *step = actor_step(rehearsal, actor, i);
		struct flow_key key = step_channel(rehearsal->workload, step);
		bool sends = key.source == actor->script->rank;
		struct channel *channel;

		if (!sends && !step->receives)
			key = follower_key(step);
		channel = map_insert(&rehearsal->channels, &key, NULL);
		if (!channel)
			return -ENOMEM;
		if (step->receives) {
			channel->first_receive = channel->first_receive ?: i + 1;
			continue;
		}
		channel->first_send = channel->first_send ?: i + 1;
		channel->sender = channel->sender ?: actor;
		channel->count += sends && channel->sender == actor;
	}
	return 0;
}

static void actor_wake(struct rehearsal *rehearsal, struct actor *actor)
{
	if (actor->ready)
		return;
	actor->ready = true;
	actor->next_ready = rehearsal->ready;
	rehearsal->ready = actor;
}

static void channel_wake(struct rehearsal *rehearsal, struct channel *channel)
{
	for (struct actor *actor = channel->waiters; actor; actor = actor->next_waiter) {
		actor->awaited = NULL;
		actor_wake(rehearsal, actor);
	}
	channel->waiters = NULL;
}

/* Wait for the first @count messages of @channel. Returns false where that must be tried again. */
static bool actor_await(struct rehearsal *rehearsal, struct actor *actor, struct channel *channel,
			size_t count)
{
	if (!channel || !count || count > channel->count)
		return true;
	if (channel->sent >= count) {
		const struct slot *slot = &rehearsal->slots->items[channel->first_slot + count - 1];

		actor->stage = max_u64(actor->stage, slot->stage + 1);
		return true;
	}
	if (actor->forced)
		return true;
	if (!actor->awaited) {
		actor->awaited = channel;
		actor->next_waiter = channel->waiters;
		channel->waiters = actor;
	}
	return false;
}

/* Whether the far end sends before it receives, and this end receives before it sends. */
static bool channel_answers(const struct rehearsal *rehearsal, const struct channel *channel)
{
	struct flow_key key = channel->key;
	const struct channel *back;

	key.source = channel->key.destination;
	key.destination = channel->key.source;
	back = map_find(&rehearsal->channels, &key);
	return back && back->count && back->first_receive &&
	       back->first_receive < channel->first_send &&
	       back->first_send < channel->first_receive;
}

/*
 * A sample has a non-blocking receive where it was posted, and no waits. One is taken to come
 * before a blocking answer, and where an exchange is followed by a collective or a new exchange.
 */
static bool actor_has_waited(const struct rehearsal *rehearsal, const struct actor *actor,
			     const struct channel *channel)
{
	const struct step *step = actor_step(rehearsal, actor, actor->done);
	bool is_last = actor->done + 1 == actor->script->step_count;

	if (!step->receives && !step->key.call)
		return step->mode != MODE_IMMEDIATE && channel_answers(rehearsal, channel);
	if (!actor->done || step[-1].receives || step[-1].key.call)
		return false;
	if (step->key.call)
		return true;
	return step->mode == MODE_IMMEDIATE &&
	       (step[-1].mode != MODE_IMMEDIATE || (!is_last && step[1].receives));
}

static bool actor_settle(struct rehearsal *rehearsal, struct actor *actor)
{
	for (; actor->settled < actor->done; actor->settled++) {
		const struct step *step = actor_step(rehearsal, actor, actor->settled);
		size_t number = rehearsal->numbers[actor->script->first_step + actor->settled];

		if (!actor_await(rehearsal, actor, map_find(&rehearsal->channels, &step->key),
				 number))
			return false;
	}
	return true;
}

static bool actor_receive(struct rehearsal *rehearsal, struct actor *actor, const struct step *step,
			  struct channel *channel)
{
	size_t number = channel->received + 1;

	if (step->mode == MODE_IMMEDIATE)
		rehearsal->numbers[actor->script->first_step + actor->done] = number;
	else if (!actor_await(rehearsal, actor, channel, number))
		return false;
	else if (number <= channel->sent)
		rehearsal->slots->items[channel->first_slot + number - 1].blocking_receive = true;
	channel->received = number;
	return true;
}

static bool actor_follow(struct rehearsal *rehearsal, struct actor *actor, const struct step *step,
			 struct channel *channel)
{
	struct flow_key key = follower_key(step);
	struct channel *counter = map_find(&rehearsal->channels, &key);

	if (!actor_await(rehearsal, actor, channel, counter->received + 1))
		return false;
	counter->received++;
	return true;
}

static bool actor_send(struct rehearsal *rehearsal, struct actor *actor, const struct step *step,
		       struct channel *channel)
{
	if (channel->sender != actor)
		return true;
	rehearsal->slots->items[channel->first_slot + channel->sent++] = (struct slot){
		.key = channel->key,
		.bytes = step->bytes,
		.position = actor->done,
		.stage = actor->stage,
		.mode = step->mode,
	};
	actor->stage += !!step->key.call;
	channel_wake(rehearsal, channel);
	return true;
}

static bool actor_take_step(struct rehearsal *rehearsal, struct actor *actor)
{
	const struct step *step = actor_step(rehearsal, actor, actor->done);
	struct flow_key key = step_channel(rehearsal->workload, step);
	struct channel *channel = map_find(&rehearsal->channels, &key);

	if (!channel)
		return true;
	if (actor_has_waited(rehearsal, actor, channel) && !actor_settle(rehearsal, actor))
		return false;
	if (step->receives)
		return actor_receive(rehearsal, actor, step, channel);
	if (key.source == actor->script->rank)
		return actor_send(rehearsal, actor, step, channel);
	return actor_follow(rehearsal, actor, step, channel);
}

static void rehearsal_drain(struct rehearsal *rehearsal)
{
	while (rehearsal->ready) {
		struct actor *actor = rehearsal->ready;

		rehearsal->ready = actor->next_ready;
		actor->ready = false;
		while (actor->done < actor->script->step_count && actor_take_step(rehearsal, actor))
			actor->done++;
	}
}

static void rehearsal_run(struct rehearsal *rehearsal, size_t count)
{
	for (size_t i = count; i--;)
		actor_wake(rehearsal, &rehearsal->actors[i]);
	rehearsal_drain(rehearsal);
	for (struct actor *actor = rehearsal->actors; actor < rehearsal->actors + count; actor++) {
		if (actor->done == actor->script->step_count)
			continue;
		actor->forced = true;
		actor_wake(rehearsal, actor);
		rehearsal_drain(rehearsal);
	}
}

static int rehearsal_cast(struct rehearsal *rehearsal)
{
	const struct workload *workload = rehearsal->workload;
	int status = 0;

	for (size_t i = 0; !status && i < workload->scripts.count; i++) {
		struct actor *actor = &rehearsal->actors[i];

		actor->script = &workload->scripts.items[i];
		status = channels_open(rehearsal, actor);
	}
	map_for_each(struct channel, channel, &rehearsal->channels) {
		channel->first_slot = rehearsal->slots->count;
		status = status ?:
				  vector_reserve(rehearsal->slots,
						 channel->first_slot + channel->count);
		rehearsal->slots->count += status ? 0 : channel->count;
	}
	return status;
}

static int slot_compare(const void *left, const void *right, void *unused)
{
	const struct slot *a = left, *b = right;
	int order = flow_key_compare(&a->key, &b->key);

	order = order ?: compare_u64(a->bytes, b->bytes);
	return order ?: compare_u64(a->position, b->position);
}

int stages_assign(slot_list *slots, const struct workload *workload)
{
	struct rehearsal rehearsal = {
		.workload = workload,
		.slots = slots,
		.actors = calloc(workload->scripts.count + 1, sizeof(struct actor)),
		.numbers = calloc(workload->steps.count + 1, sizeof(size_t)),
		.channels = MAP_OF(struct channel),
	};
	int status = rehearsal.actors && rehearsal.numbers ? rehearsal_cast(&rehearsal) : -ENOMEM;

	if (!status && slots->count) {
		rehearsal_run(&rehearsal, workload->scripts.count);
		vector_sort(slots, slot_compare, NULL);
	}
	map_free(&rehearsal.channels);
	free(rehearsal.actors);
	free(rehearsal.numbers);
	return status;
}

const struct slot *slots_find(const slot_list *slots, const struct flow_key *key, size_t *count)
{
	size_t low = 0, high = slots->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (flow_key_compare(&slots->items[middle].key, key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < slots->count && !flow_key_compare(&slots->items[high].key, key))
		high++;
	*count = high - low;
	return *count ? &slots->items[low] : NULL;
}
