// SPDX-License-Identifier: MIT
/* The placement in hand, and moves in it. */
#include "plan/placement_private.h"

void placer_clear(struct placer *placer)
{
	memset(placer->seats, 0xff, placer->graph->rank_count * sizeof(*placer->seats));
	memset(placer->counts, 0, placer->problem.host_count * sizeof(*placer->counts));
}

static void member_put(struct placer *placer, uint32_t rank, uint32_t host, uint32_t place)
{
	placer->seats[rank] = host;
	placer->places[rank] = place;
	placer->members[place] = rank;
}

void placer_seat(struct placer *placer, uint32_t rank, uint32_t host)
{
	member_put(placer, rank, host, host * placer->problem.slots + placer->counts[host]++);
}

uint32_t placer_nearest_room(struct placer *placer, uint32_t host)
{
	uint32_t best = NOBODY, least = UINT32_MAX;

	if (placer_has_room(placer, host))
		return host;
	for (uint32_t i = 0; i < placer->near_count; i++)
		if (placer_has_room(placer, placer_near(placer, host)[i]))
			return placer_near(placer, host)[i];
	for (uint32_t other = 0; other < placer->problem.host_count; other++) {
		if (placer_has_room(placer, other) &&
		    placer_distance(placer, host, other) < least) {
			least = placer_distance(placer, host, other);
			best = other;
		}
	}
	placer->work += placer->problem.host_count;
	return best;
}

void placer_load(struct placer *placer, const uint32_t *seats)
{
	placer_clear(placer);
	for (uint32_t rank = 0; rank < placer->graph->rank_count; rank++)
		if (placer_has_room(placer, seats[rank]))
			placer_seat(placer, rank, seats[rank]);
	for (uint32_t rank = 0; rank < placer->graph->rank_count; rank++)
		if (placer->seats[rank] == NOBODY)
			placer_seat(placer, rank, placer_nearest_room(placer, seats[rank]));
}

double placer_estimate(const struct placer *placer)
{
	double sum = 0;

	vector_for_each(edge, &placer->graph->edges)
		sum += edge->sent * placer_distance(placer, placer->seats[edge->rank],
						    placer->seats[edge->peer]);
	return sum / 2;
}

/* The two ranks of a swap stay as far apart as they were. */
static double rank_change(struct placer *placer, uint32_t rank, uint32_t to, uint32_t partner)
{
	uint32_t from = placer->seats[rank];
	double change = 0;

	vector_for_each(edge, rank_graph_edges(placer->graph, rank)) {
		uint32_t far = placer->seats[edge->peer];

		if (edge->peer != partner)
			change += edge->bytes * ((int)placer_distance(placer, to, far) -
						 (int)placer_distance(placer, from, far));
	}
	placer->work += rank_graph_degree(placer->graph, rank);
	return change / 2;
}

double placer_change(struct placer *placer, struct move move)
{
	double change = rank_change(placer, move.rank, move.host, move.other);

	if (move.other != NOBODY)
		change += rank_change(placer, move.other, placer->seats[move.rank], move.rank);
	return change;
}

bool placer_draw(struct placer *placer, struct move *move)
{
	const struct rank_graph *graph = placer->graph;
	uint32_t rank = placer_random(placer, graph->rank_count), slots = placer->problem.slots;
	uint32_t host, slot, reach;
	size_t edge;

	placer->work += 4;
	if (!placer->strong[rank])
		return false;
	edge = graph->first[rank] + placer_random(placer, placer->strong[rank]);
	host = placer->seats[graph->edges.items[edge].peer];
	if (slots == 1 || placer_random(placer, 2)) {
		/* Mostly among the very nearest. */
		reach = placer_random(placer, 4) ? 8 : placer->near_count;
		host = placer_near(
			placer,
			host)[placer_random(placer, (uint32_t)min_u64(reach, placer->near_count))];
	}
	slot = placer_random(placer, slots);
	*move = (struct move){ rank, host, NOBODY };
	if (slot < placer->counts[host])
		move->other = placer->members[host * slots + slot];
	return host != placer->seats[rank];
}

void placer_apply(struct placer *placer, struct move move)
{
	uint32_t from = placer->seats[move.rank], place = placer->places[move.rank];

	if (move.other == NOBODY) {
		member_put(placer,
			   placer->members[from * placer->problem.slots + --placer->counts[from]],
			   from, place);
		placer_seat(placer, move.rank, move.host);
	} else {
		member_put(placer, move.rank, move.host, placer->places[move.other]);
		member_put(placer, move.other, from, place);
	}
}
