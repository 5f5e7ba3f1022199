// SPDX-License-Identifier: MIT
/*
 * Growing a placement like a crystal, from one rank outwards.
 *
 * Bisection settles each half without knowing how the others will be turned, and swaps cannot turn
 * a whole region. Growth has no such seams. It takes next the rank that is most tied down, which
 * in a grid closes squares before it extends lines, and looks one rank ahead to choose among hosts.
 */
#include <errno.h>
#include <math.h>

#include "plan/placement_private.h"

#define FRONTIER_SCANNED 8192 /* the oldest */
#define FRONTIER_WEIGHED 512 /* of those that are most tied down */
#define CHOICES 8 /* hosts that get a look ahead */
#define LOOKED_AHEAD 16 /* hosts for each rank in that look */
#define ANCHORS 3 /* placed peers near which hosts are sought */

struct growth {
	struct placer *placer;
	uint32_t *ties; /* by rank: how many placed ranks have it as a strong peer */
	uint32_t *frontier; /* the ranks with ties and no seat */
	uint32_t frontier_count;
};

struct choice {
	uint32_t host;
	double cost;
};

/* The ties that its peers without a seat have: each is a square that it would help to close. */
static uint32_t closings_count(const struct growth *growth, uint32_t rank)
{
	struct placer *placer = growth->placer;
	uint32_t count = 0;

	vector_for_each(edge, placer_strong_edges(placer, rank))
		if (placer->seats[edge->peer] == NOBODY)
			count += growth->ties[edge->peer];
	placer->work += placer->strong[rank];
	return count;
}

/* The oldest wins among equals, which keeps the crystal round. */
static uint32_t frontier_take(struct growth *growth)
{
	uint32_t count = (uint32_t)min_u64(growth->frontier_count, FRONTIER_SCANNED);
	uint32_t *frontier = growth->frontier;
	uint32_t best = 0, most_ties = 0, most_closings = 0, weighed = 0, rank;

	for (uint32_t i = 0; i < count; i++)
		most_ties = (uint32_t)max_u64(most_ties, growth->ties[frontier[i]]);
	for (uint32_t i = 0; i < count && weighed < FRONTIER_WEIGHED; i++) {
		uint32_t closings;

		if (growth->ties[frontier[i]] < most_ties)
			continue;
		closings = closings_count(growth, frontier[i]);
		if (!weighed++ || closings > most_closings) {
			most_closings = closings;
			best = i;
		}
	}
	growth->placer->work += count;
	rank = frontier[best];
	memmove(frontier + 1, frontier, best * sizeof(*frontier));
	growth->frontier++;
	growth->frontier_count--;
	return rank;
}

static double rank_cost(struct placer *placer, uint32_t rank, uint32_t host)
{
	double cost = 0;

	vector_for_each(edge, placer_strong_edges(placer, rank))
		if (placer->seats[edge->peer] != NOBODY)
			cost += edge->bytes *
				placer_distance(placer, host, placer->seats[edge->peer]);
	placer->work += placer->strong[rank];
	return cost;
}

/* The least that the peers of @rank which are tied elsewhere would cost, were it on @host. */
static double peers_cost(struct growth *growth, uint32_t rank, uint32_t host)
{
	struct placer *placer = growth->placer;
	const uint32_t *near = placer_near(placer, host);
	double sum = 0;

	placer->seats[rank] = host;
	placer->counts[host]++;
	vector_for_each(edge, placer_strong_edges(placer, rank)) {
		double least = INFINITY;

		if (placer->seats[edge->peer] != NOBODY || !growth->ties[edge->peer])
			continue;
		if (placer_has_room(placer, host))
			least = rank_cost(placer, edge->peer, host);
		for (uint32_t i = 0, seen = 0; i < placer->near_count && seen < LOOKED_AHEAD; i++) {
			if (!placer_has_room(placer, near[i]))
				continue;
			least = fmin(least, rank_cost(placer, edge->peer, near[i]));
			seen++;
		}
		sum += least;
	}
	placer->seats[rank] = NOBODY;
	placer->counts[host]--;
	return sum;
}

/* Keep the cheapest in @choices, in order. */
static void choice_offer(struct placer *placer, struct choice *choices, uint32_t *count,
			 uint32_t rank, uint32_t host)
{
	struct choice choice = { host, 0 };
	uint32_t at;

	if (!placer_has_room(placer, host))
		return;
	for (uint32_t i = 0; i < *count; i++)
		if (choices[i].host == host)
			return;
	choice.cost = rank_cost(placer, rank, host);
	if (*count == CHOICES && choice.cost >= choices[CHOICES - 1].cost)
		return;
	*count += *count < CHOICES;
	for (at = *count - 1; at && choices[at - 1].cost > choice.cost; at--)
		choices[at] = choices[at - 1];
	choices[at] = choice;
}

/* @last is the host of the rank before, for one whose peers have no seat. */
static uint32_t host_choose(struct growth *growth, uint32_t rank, uint32_t last)
{
	struct placer *placer = growth->placer;
	uint32_t count = 0, anchors = 0, equals = 0, best = NOBODY;
	struct choice choices[CHOICES];
	double least = INFINITY;

	vector_for_each(edge, rank_graph_edges(placer->graph, rank)) {
		if (placer->seats[edge->peer] == NOBODY)
			continue;
		last = placer->seats[edge->peer];
		choice_offer(placer, choices, &count, rank, last);
		for (uint32_t i = 0; i < placer->near_count; i++)
			choice_offer(placer, choices, &count, rank, placer_near(placer, last)[i]);
		if (++anchors == ANCHORS)
			break;
	}
	if (!count)
		return placer_nearest_room(placer, last);
	for (uint32_t i = 0; i < count && choices[i].cost <= least; i++) {
		double cost = choices[i].cost + peers_cost(growth, rank, choices[i].host);

		equals = cost < least ? 0 : equals;
		if (cost <= least && !placer_random(placer, ++equals)) {
			least = cost;
			best = choices[i].host;
		}
	}
	return best;
}

static void rank_settle(struct growth *growth, uint32_t rank, uint32_t host)
{
	struct placer *placer = growth->placer;

	placer_seat(placer, rank, host);
	vector_for_each(edge, placer_strong_edges(placer, rank))
		if (!growth->ties[edge->peer]++ && placer->seats[edge->peer] == NOBODY)
			growth->frontier[growth->frontier_count++] = edge->peer;
}

/* The host furthest from another, and the rank with the fewest peers, are corners if any are. */
static void corners_find(const struct placer *placer, uint32_t *rank, uint32_t *host)
{
	uint32_t from = *host;

	for (uint32_t other = 0; other < placer->problem.host_count; other++)
		if (placer_distance(placer, from, other) > placer_distance(placer, from, *host))
			*host = other;
	for (uint32_t other = 0; other < placer->graph->rank_count; other++)
		if (placer->strong[other] &&
		    (!placer->strong[*rank] || placer->strong[other] < placer->strong[*rank]))
			*rank = other;
}

int placer_grow(struct placer *placer, bool from_corner)
{
	uint32_t count = placer->graph->rank_count, unseated = 0;
	uint32_t rank = placer_random(placer, count);
	uint32_t host = placer->compact[placer_random(placer, placer->compact_count)];
	struct growth growth = { placer, calloc(2 * (size_t)count, sizeof(uint32_t)), NULL, 0 };

	if (!growth.ties)
		return -ENOMEM;
	growth.frontier = growth.ties + count;
	if (from_corner)
		corners_find(placer, &rank, &host);
	placer_clear(placer);
	rank_settle(&growth, rank, host);
	for (uint32_t seated = 1; seated < count; seated++) {
		while (placer->seats[unseated] != NOBODY)
			unseated++;
		rank = growth.frontier_count ? frontier_take(&growth) : unseated;
		host = host_choose(&growth, rank, host);
		rank_settle(&growth, rank, host);
	}
	free(growth.ties);
	return 0;
}
