// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "preload/verbs_lane.h"

#define FIRST_FLIGHTS 16
/* Past this many in flight, the oldest get no duration. */
#define MAX_FLIGHTS 65536
#define MATCH_TRIES 3

struct match {
	struct verbs_lane *poster;
	const struct verbs_flight *flight;
	uint32_t distance; /* from the place where it was expected */
};

static uint32_t latency_taken(const struct verbs_latency *latency, const struct verbs_qp *qp)
{
	uint32_t count = min_u64(__atomic_load_n(&qp->lane_count, __ATOMIC_RELAXED), VERBS_POLLERS);
	uint32_t taken = 0;

	for (uint32_t i = 0; i < count; i++)
		taken += __atomic_load_n(&latency->taken[i], __ATOMIC_RELAXED);
	return taken;
}

static void latency_grow(struct verbs_latency *latency)
{
	struct verbs_flights *old = latency->flights, *flights;
	uint32_t count = old ? 2 * (old->mask + 1) : FIRST_FLIGHTS;
	int saved_errno = errno;

	flights = calloc(1, sizeof(*flights) + count * sizeof(flights->items[0]));
	errno = saved_errno;
	if (!flights)
		return;
	flights->mask = count - 1;
	flights->outgrown = old;
	for (uint32_t age = 1; old && age <= old->mask + 1; age++)
		flights->items[(latency->posted - age) & flights->mask] =
			old->items[(latency->posted - age) & old->mask];
	__atomic_store_n(&latency->flights, flights, __ATOMIC_RELEASE);
}

struct verbs_flight *verbs_latency_reserve(struct verbs_latency *latency, const struct verbs_qp *qp)
{
	int32_t waiting = (int32_t)(latency->posted - latency_taken(latency, qp));
	uint32_t room = latency->flights ? latency->flights->mask + 1 : 0;

	/* Half stays free for requests that one poller holds while another has counted past them. */
	if (unlikely(waiting >= (int32_t)room / 2 && room < 2 * MAX_FLIGHTS))
		latency_grow(latency);
	if (!latency->flights)
		return NULL;
	return &latency->flights->items[latency->posted & latency->flights->mask];
}

/* The request of @poster with @id that is nearest to the next in order. */
static struct match match_find(struct verbs_lane *poster, uint64_t id)
{
	const struct verbs_latency *latency = &poster->latency;
	uint32_t next = latency_taken(latency, poster->qp);
	uint32_t ahead = __atomic_load_n(&latency->posted, __ATOMIC_ACQUIRE) - next;
	const struct verbs_flights *flights = __atomic_load_n(&latency->flights, __ATOMIC_ACQUIRE);
	uint32_t behind;

	if (!flights || (int32_t)ahead <= 0)
		return (struct match){ 0 };
	if (ahead > flights->mask)
		return (struct match){ poster, NULL, UINT32_MAX };
	behind = flights->mask - ahead;
	for (uint32_t distance = 0; distance < ahead || distance <= behind; distance++) {
		const struct verbs_flight *later =
			&flights->items[(next + distance) & flights->mask];
		const struct verbs_flight *earlier =
			&flights->items[(next - distance) & flights->mask];

		if (distance < ahead && later->id == id)
			return (struct match){ poster, later, distance };
		if (distance && distance <= behind && earlier->op && earlier->id == id)
			return (struct match){ poster, earlier, distance };
	}
	return (struct match){ 0 };
}

static bool match_better(const struct match *match, const struct match *best)
{
	if (!match->poster || !best->poster)
		return match->poster;
	if (match->distance != best->distance || !match->flight || !best->flight)
		return match->distance < best->distance;
	return match->flight->start_ns < best->flight->start_ns;
}

static void flight_record(struct verbs_lane *lane, const struct verbs_lane *poster,
			  const struct verbs_flight *flight)
{
	struct recorder *recorder = lane->recorder;
	uint64_t end_ns = clock_now_ns();

	if (poster == lane && flight->flow && !recorder_paused(recorder)) {
		flow_add(recorder, flight->flow, SEGMENT_DURATIONS, end_ns - flight->start_ns);
		return;
	}
	recorder_add_duration(
		recorder, flight->origin,
		&(struct message){ .key = verbs_key(lane->port, flight->peer, flight->op),
				   .bytes = flight->bytes,
				   .start_ns = flight->start_ns,
				   .end_ns = end_ns });
}

static struct match match_best(const struct verbs_lane *lane, uint64_t id)
{
	const struct verbs_qp *qp = lane->qp;
	struct verbs_lane *poster = __atomic_load_n(&qp->lanes, __ATOMIC_ACQUIRE);
	struct match best = { 0 };

	for (; poster; poster = __atomic_load_n(&poster->sibling, __ATOMIC_RELAXED)) {
		struct match match;

		if (poster->qp != qp ||
		    __atomic_load_n(&poster->generation, __ATOMIC_ACQUIRE) != lane->generation)
			continue;
		match = match_find(poster, id);
		if (match_better(&match, &best))
			best = match;
	}
	return best;
}

void verbs_latency_complete(struct verbs_lane *lane, uint64_t id)
{
	struct match best = { 0 };
	struct verbs_flight flight;
	uint32_t *taken;

	/* Another poller may take this one's request, and leave its own in a ring already passed. */
	for (int tries = 0; !best.poster && tries < MATCH_TRIES; tries++)
		best = match_best(lane, id);
	if (!best.poster)
		return;
	flight = best.flight ? *best.flight : (struct verbs_flight){ 0 };
	taken = &best.poster->latency.taken[lane->index % VERBS_POLLERS];
	__atomic_store_n(taken, *taken + 1, __ATOMIC_RELEASE);
	if (flight.start_ns)
		flight_record(lane, best.poster, &flight);
}
