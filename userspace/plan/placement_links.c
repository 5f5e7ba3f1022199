// SPDX-License-Identifier: MIT
/* A placement's load on each link, along the fabric's real routes. */
#include <math.h>

#include "fabric/route_usable.h"
#include "plan/placement_private.h"

#define HOP_WORK 4 /* as against looking at an edge */

struct load_change {
	port_id channel;
	double old;
};

struct relief {
	struct placer *placer;
	VECTOR(struct load_change) changes; /* of the move on trial */
	bool logged; /* changes are */
	double byte_hops;
	double ceiling;
	double strain; /* how the trial has changed the sum of each link's */
	bool guessed;
};

/* So steep that the hottest links decide, while the next hottest still count. */
static double link_strain(const struct relief *relief, double bytes)
{
	double share = bytes / relief->ceiling;

	share *= share;
	return share * share;
}

static int flow_lay(struct relief *relief, uint32_t source, uint32_t destination, double bytes)
{
	struct placer *placer = relief->placer;
	const struct fabric *fabric = placer->problem.router->fabric;
	uint32_t from = placer->seats[source], to = placer->seats[destination];
	int status;

	if (from == to || bytes == 0)
		return 0;
	status = route_usable(placer->problem.router, placer->problem.ports[from],
			      placer->problem.ports[to], &placer->route, &relief->guessed);
	if (status)
		return status;
	placer->work += HOP_WORK * placer->route.hops.count;
	vector_for_each(hop, &placer->route.hops) {
		double *load = &placer->loads[hop->channel], old = *load;

		if (fabric->links.items[fabric_port(fabric, hop->channel)->link].internal)
			continue;
		*load += bytes * hop->share;
		relief->byte_hops += bytes * hop->share;
		if (!relief->logged)
			continue;
		relief->strain += link_strain(relief, *load) - link_strain(relief, old);
		if (vector_push(&relief->changes, ((struct load_change){ hop->channel, old })))
			return -ENOMEM;
	}
	return 0;
}

static void hottest_find(const struct placer *placer, struct placement_cost *cost)
{
	const struct router *router = placer->problem.router;

	for (port_id channel = 0; channel < router->fabric->ports.count; channel++) {
		double load = placer->loads[channel];

		if (load > cost->hottest_bytes) {
			cost->hottest_bytes = load;
			cost->hottest = channel;
		}
		if (fabric_owner(router->fabric, channel)->kind == NODE_SWITCH &&
		    router_next_switch(router, channel) != FABRIC_NONE)
			cost->hottest_trunk_bytes = fmax(cost->hottest_trunk_bytes, load);
	}
}

int placer_measure(struct placer *placer, struct placement_cost *cost)
{
	struct relief relief = { .placer = placer };

	*cost = (struct placement_cost){ .hottest = FABRIC_NONE };
	memset(placer->loads, 0, placer->problem.router->fabric->ports.count * sizeof(double));
	vector_for_each(edge, &placer->graph->edges) {
		int status = flow_lay(&relief, edge->rank, edge->peer, edge->sent);

		if (status)
			return status;
		if (placer->seats[edge->rank] != placer->seats[edge->peer])
			cost->fabric_bytes += edge->sent;
	}
	for (uint32_t host = 0; host < placer->problem.host_count; host++)
		cost->hosts += placer->counts[host] > 0;
	hottest_find(placer, cost);
	/* Shares of several paths add up to whole bytes, but for rounding. */
	cost->byte_hops = round(relief.byte_hops);
	cost->hottest_bytes = round(cost->hottest_bytes);
	cost->hottest_trunk_bytes = round(cost->hottest_trunk_bytes);
	cost->guessed = relief.guessed;
	return 0;
}

/* Add @sign times the traffic of @rank, but for that with @skipped. */
static int rank_lay(struct relief *relief, uint32_t rank, uint32_t skipped, double sign)
{
	int status = 0;

	if (rank == NOBODY)
		return 0;
	vector_for_each(edge, rank_graph_edges(relief->placer->graph, rank)) {
		if (edge->peer == skipped)
			continue;
		status = status ?: flow_lay(relief, rank, edge->peer, sign * edge->sent);
		status = status ?:
				  flow_lay(relief, edge->peer, rank,
					   sign * (edge->bytes - edge->sent));
	}
	return status;
}

static int move_lay(struct relief *relief, struct move move, double sign)
{
	return rank_lay(relief, move.rank, NOBODY, sign) ?:
		       rank_lay(relief, move.other, move.rank, sign);
}

static int move_try(struct relief *relief, struct move move, double most_byte_hops)
{
	struct placer *placer = relief->placer;
	struct move back = { move.rank, placer->seats[move.rank], move.other };
	double byte_hops = relief->byte_hops;
	bool good;
	int status;

	relief->changes.count = 0;
	relief->strain = 0;
	status = move_lay(relief, move, -1);
	placer_apply(placer, move);
	status = status ?: move_lay(relief, move, 1);
	good = relief->strain < -1e-9 && relief->byte_hops <= most_byte_hops;
	vector_for_each(change, &relief->changes)
		good = good && placer->loads[change->channel] <= relief->ceiling + 0.5;
	if (good || status)
		return status;
	for (size_t i = relief->changes.count; i--;)
		placer->loads[relief->changes.items[i].channel] = relief->changes.items[i].old;
	relief->byte_hops = byte_hops;
	placer_apply(placer, back);
	return 0;
}

int placer_relieve(struct placer *placer, const struct placement_cost *cost, double most_byte_hops,
		   uint64_t work)
{
	struct relief relief = { .placer = placer,
				 .logged = true,
				 .byte_hops = cost->byte_hops,
				 .ceiling = cost->hottest_bytes };
	uint64_t end = placer->work + work;
	struct move move;
	int status = 0;

	while (!status && relief.ceiling > 0 && placer->work < end)
		if (placer_draw(placer, &move) &&
		    relief.byte_hops + placer_change(placer, move) <= most_byte_hops)
			status = move_try(&relief, move, most_byte_hops);
	vector_free(&relief.changes);
	return status;
}
