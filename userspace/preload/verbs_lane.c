// SPDX-License-Identifier: MIT
#include "preload/verbs_lane.h"

#include <stdlib.h>

#define FIRST_CHAINS 64

/* A recorder's lanes, which pass on with it. */
struct verbs_front {
	struct verbs_lane **chains;
	uint32_t chain_count;
	uint32_t lane_count;
	struct verbs_lane *free_lanes; /* they stay in their chains until they are used again */
};

/* Ends every chain, so that the first look at one needs no test. */
static struct verbs_lane no_lane;
static struct verbs_lane *no_chain = &no_lane;

static union {
	struct flow flow;
	char bytes[sizeof(struct flow) + sizeof(struct tally)];
} no_flow;

struct flow *const verbs_no_flow = &no_flow.flow;

#define NO_LANES                                          \
	{                                                 \
		.chains = &no_chain, .building = &no_lane \
	}

__thread struct verbs_thread verbs_thread = NO_LANES;

static void thread_end(void *unused)
{
	verbs_thread = (struct verbs_thread)NO_LANES;
}

/* A thread's later destructors may post, when its lanes are already another's. */
static void thread_take_front(struct verbs_front *front)
{
	static pthread_key_t key;
	static bool key_made;

	key_made = key_made || !pthread_key_create(&key, thread_end);
	if (key_made)
		pthread_setspecific(key, front);
	verbs_thread = (struct verbs_thread){ front->chains, front->chain_count - 1, &no_lane };
}

static struct verbs_lane **front_chain(const struct verbs_front *front, uint32_t number)
{
	return &front->chains[number & (front->chain_count - 1)];
}

static void front_link(struct verbs_front *front, struct verbs_lane *lane)
{
	struct verbs_lane **chain = front_chain(front, lane->number);

	lane->next = *chain;
	*chain = lane;
}

static void front_unlink(struct verbs_front *front, const struct verbs_lane *lane)
{
	struct verbs_lane **link = front_chain(front, lane->number);

	while (*link != lane)
		link = &(*link)->next;
	*link = lane->next;
}

/* Without memory the chains only get longer. */
static void front_grow(struct verbs_front *front)
{
	uint32_t old_count = front->chain_count, count = old_count ? 2 * old_count : FIRST_CHAINS;
	struct verbs_lane **old = front->chains, **chains = calloc(count, sizeof(void *));

	if (!chains)
		return;
	for (uint32_t i = 0; i < count; i++)
		chains[i] = &no_lane;
	front->chains = chains;
	front->chain_count = count;
	for (uint32_t i = 0; i < old_count; i++) {
		for (struct verbs_lane *lane = old[i], *next; lane != &no_lane; lane = next) {
			next = lane->next;
			front_link(front, lane);
		}
	}
	free(old);
}

static struct verbs_lane *lane_add(struct verbs_front *front, struct verbs_qp *qp)
{
	struct verbs_lane *lane = front->free_lanes;

	if (lane) {
		front->free_lanes = lane->sibling;
		front_unlink(front, lane);
	} else {
		lane = calloc(1, sizeof(*lane));
		if (!lane)
			return NULL;
		front->lane_count++;
	}
	lane->front = front;
	lane->recorder = recorder_self;
	lane->qp = qp;
	lane->number = qp->number;
	lane->datagram = qp->type == VERBS_QP_UD;
	lane->totals = NULL;
	lane->generation = 0;
	lane->index = qp->lane_count;
	lane->sibling = qp->lanes;
	front_link(front, lane);
	__atomic_store_n(&qp->lane_count, lane->index + 1, __ATOMIC_RELAXED);
	__atomic_store_n(&qp->lanes, lane, __ATOMIC_RELEASE);
	return lane;
}

static struct bucket *lane_take_totals(struct verbs_lane *lane, struct verbs_qp *qp)
{
	struct segment_queue_pair_share share = { .queue_pair = qp->reference };
	uint32_t reference;

	if (qp->reference && !qp->totals_taken) {
		qp->totals_taken = true;
		return &qp->record->sent;
	}
	reference = qp->reference ? process_add(SEGMENT_QUEUE_PAIR_SHARE, &share, sizeof(share)) :
				    0;
	if (reference)
		return &((struct segment_queue_pair_share *)process_record(reference))->sent;
	/* Its messages are in the flows, but the queue pair's own totals lack them. */
	qp->record->direct = true;
	return &lane->spare_totals;
}

/* Completions are matched to requests by their order, so if any is timed all must be followed. */
static bool config_times_anything(const struct config *config)
{
	vector_for_each(section, &config->pattern_sections)
		if (section->timing)
			return true;
	return config->timing;
}

static void lane_update(struct verbs_lane *lane, struct verbs_qp *qp)
{
	if (!lane->totals || lane->reference != qp->reference)
		lane->totals = lane_take_totals(lane, qp);
	if (lane->generation != qp->generation) {
		lane->timed = config_times_anything(process_config());
		lane->quick = lane->posted = false;
		lane->quick_room = 0;
		lane->start_ns = 0;
		verbs_lane_clear(lane);
		verbs_latency_clear(&lane->latency);
		__atomic_store_n(&lane->generation, qp->generation, __ATOMIC_RELEASE);
	}
	lane->reference = qp->reference;
	lane->peer = qp->record->peer;
	lane->port = qp->record->port;
	lane->post_send = qp->context->post_send;
	memcpy(lane->functions, qp->functions, sizeof(lane->functions));
	lane->complete = lane->timed ? (void *)verbs_batch_complete_timed :
				       verbs_pointer(qp->functions[VERBS_QP_COMPLETE]);
	memset(lane->flows, 0, sizeof(lane->flows));
	for (size_t i = 0; i < ARRAY_SIZE(lane->opcode_flows); i++)
		lane->opcode_flows[i] = verbs_no_flow;
	for (size_t i = 0; i < ARRAY_SIZE(lane->op_flows); i++)
		lane->op_flows[i] = lane->staged_flows[i] = verbs_no_flow;
	map_free(&lane->datagram_peers);
	free(lane->destinations);
	lane->destinations = NULL;
	lane->object = qp->object;
	lane->context = (uintptr_t)qp->context->object;
}

static struct verbs_lane *front_join(struct verbs_front *front, struct verbs_qp *qp)
{
	struct verbs_lane *lane = qp->lanes;

	if (2 * front->lane_count >= front->chain_count)
		front_grow(front);
	if (!front->chains)
		return NULL;
	thread_take_front(front);
	while (lane && lane->front != front)
		lane = lane->sibling;
	lane = lane ?: lane_add(front, qp);
	if (lane && !lane->object)
		lane_update(lane, qp);
	return lane;
}

struct verbs_lane *verbs_lane_join(struct verbs_qp *qp)
{
	struct recorder *recorder = qp ? recorder_ready() : NULL;
	struct verbs_front *front =
		recorder ? recorder_front(recorder, VERBS_LAYER, sizeof(*front)) : NULL;
	struct verbs_lane *lane = NULL;

	if (!front)
		return NULL;
	lock_take(&verbs_lock);
	/* A poller may come after another thread has destroyed it. */
	if (verbs_qp_find(qp->object) == qp)
		lane = front_join(front, qp);
	lock_release(&verbs_lock);
	return lane;
}

void verbs_lanes_expire(struct verbs_qp *qp)
{
	for (struct verbs_lane *lane = qp->lanes; lane; lane = lane->sibling) {
		__atomic_store_n(&lane->object, NULL, __ATOMIC_RELAXED);
		__atomic_store_n(&lane->context, 0, __ATOMIC_RELAXED);
	}
}

void verbs_lanes_release(struct verbs_qp *qp)
{
	while (qp->lanes) {
		struct verbs_lane *lane = qp->lanes;

		__atomic_store_n(&qp->lanes, lane->sibling, __ATOMIC_RELAXED);
		__atomic_store_n(&lane->sibling, lane->front->free_lanes, __ATOMIC_RELAXED);
		lane->front->free_lanes = lane;
	}
}
