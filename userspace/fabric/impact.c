// SPDX-License-Identifier: MIT
#include "fabric/impact.h"

#include <errno.h>

#include "fabric/spread.h"

struct assessment {
	struct impact *impact;
	struct route_tree before;
	struct route_tree after;
	uint8_t *effects; /* by position: on the route from there, if it stays joined */
	uint32_t *order;
	uint32_t effects_target; /* the switch whose shortest paths "effects" are of */
	uint32_t *reach; /* by position: the endpoints that can still send to it */
	uint64_t *sizes; /* by subnet: its endpoints */
};

const char *effect_name(enum effect effect)
{
	static const char *const names[EFFECTS] = { "cut-off", "rerouted", "unknown", "none",
						    "apart" };

	return names[effect];
}

int impact_init(struct impact *impact, const struct fabric *fabric)
{
	*impact = (struct impact){ .capacity = -1, .bottleneck = FABRIC_NONE };
	return router_init(&impact->before, fabric) ?: router_init(&impact->after, fabric);
}

void impact_free(struct impact *impact)
{
	router_free(&impact->before);
	router_free(&impact->after);
	free(impact->pairs_from);
	impact->pairs_from = NULL;
	vector_free(&impact->cut_off);
	route_free(&impact->route);
}

static bool channel_goes_down(const struct impact *impact, port_id channel)
{
	return channel != FABRIC_NONE && router_channel_works(&impact->before, channel) &&
	       !router_channel_works(&impact->after, channel);
}

/* The switch that hears @port, and delivers to it. */
static uint32_t port_switch(const struct router *router, port_id port)
{
	return router->positions[fabric_port(router->fabric, port)->node] != FABRIC_NONE ?
		       router->positions[fabric_port(router->fabric, port)->node] :
		       router_next_switch(router, port);
}

/* 1, 0 or -ENOMEM. */
static int pair_is_joined(struct router *router, port_id source, port_id destination)
{
	uint32_t from = port_switch(router, source), to = port_switch(router, destination);
	const uint16_t *distances;

	if (fabric_port(router->fabric, source)->peer == destination)
		return router_channel_works(router, source);
	if (from == FABRIC_NONE || to == FABRIC_NONE)
		return 0;
	distances = router_distances(router, router->switches[to]);
	return distances ? distances[from] != DISTANCE_NONE : -ENOMEM;
}

int impact_of_pair(struct impact *impact, port_id source, port_id destination)
{
	int was = pair_is_joined(&impact->before, source, destination);
	int is = pair_is_joined(&impact->after, source, destination);
	struct route *route = &impact->route;

	if (was < 0 || is < 0)
		return -ENOMEM;
	if (!is)
		return was ? EFFECT_CUT_OFF : EFFECT_APART;
	if (impact->before.fabric->routing == ROUTING_TABLES ?
		    route_by_tables(&impact->before, source, destination, 0, route) :
		    route_shortest(&impact->before, source, destination, route))
		return -ENOMEM;
	vector_for_each(hop, &route->hops)
		if (channel_goes_down(impact, hop->channel))
			return route->status == ROUTE_LOOP ? EFFECT_NONE : EFFECT_REROUTED;
	return route->status == ROUTE_UNKNOWN ? EFFECT_UNKNOWN : EFFECT_NONE;
}

static void effects_by_tables(struct assessment *assessment, port_id destination)
{
	struct route_tree *tree = &assessment->before;

	route_tree_build(tree, destination, 0);
	for (uint32_t i = 0; i < tree->count; i++) {
		const struct branch *branch = &tree->branches[tree->order[i]];
		uint8_t *effect = &assessment->effects[tree->order[i]];

		if (branch->stop == STOP_LOOP)
			*effect = EFFECT_NONE;
		else if ((branch->next != FABRIC_NONE || !branch->stop) &&
			 channel_goes_down(assessment->impact, branch->channel))
			*effect = EFFECT_REROUTED;
		else if (branch->next != FABRIC_NONE)
			*effect = assessment->effects[branch->next];
		else
			*effect = route_stop_status(branch->stop) == ROUTE_UNKNOWN ?
					  EFFECT_UNKNOWN :
					  EFFECT_NONE;
	}
}

static void effects_by_distance(struct assessment *assessment, const uint16_t *distances)
{
	struct router *router = &assessment->impact->before;
	uint32_t count = router_sort_by_distance(router, distances, assessment->order);

	for (uint32_t i = 0; i < count; i++) {
		uint32_t at = assessment->order[i];
		const struct fabric_node *node = fabric_node(router->fabric, router->switches[at]);

		assessment->effects[at] = EFFECT_NONE;
		for (port_id channel = node->first_port + 1;
		     channel <= node->first_port + node->port_count; channel++)
			if (router_leads_nearer(router, distances, at, channel) &&
			    (channel_goes_down(assessment->impact, channel) ||
			     assessment->effects[router_next_switch(router, channel)] !=
				     EFFECT_NONE))
				assessment->effects[at] = EFFECT_REROUTED;
	}
}

/* The pairs to @destination from the switches, where @target is its own. */
static int assess_destination(struct assessment *assessment, port_id destination, uint32_t target)
{
	struct impact *impact = assessment->impact;
	struct router *router = &impact->before;
	const uint16_t *was = router_distances(router, router->switches[target]);
	const uint16_t *is = router_distances(&impact->after, router->switches[target]);
	bool stays = assessment->after.homes[destination] != FABRIC_NONE;

	if (!was || !is)
		return -ENOMEM;
	if (router->fabric->routing == ROUTING_TABLES)
		effects_by_tables(assessment, destination);
	else if (assessment->effects_target != target)
		effects_by_distance(assessment, was);
	assessment->effects_target = target;
	assessment->reach[target] = 0;
	for (uint32_t at = 0; at < router->switch_count; at++) {
		uint32_t sources = assessment->before.feeders[at] - (at == target), joined = 0;

		if (is[at] != DISTANCE_NONE)
			assessment->reach[target] += assessment->after.feeders[at];
		if (!sources || was[at] == DISTANCE_NONE)
			continue;
		if (stays && is[at] != DISTANCE_NONE)
			joined = assessment->after.feeders[at] - (at == target);
		impact->pairs_from[at][assessment->effects[at]] += joined;
		impact->pairs_from[at][EFFECT_CUT_OFF] += sources - joined;
	}
	return 0;
}

static int assess_pairs(struct assessment *assessment)
{
	struct impact *impact = assessment->impact;
	const struct fabric *fabric = impact->before.fabric;
	uint64_t *sizes = assessment->sizes, all = 0;
	int status = 0;

	for (size_t i = 0; !status && i < fabric->endpoints.count; i++) {
		port_id port = fabric->endpoints.items[i], peer = fabric_port(fabric, port)->peer;

		all += 2 * sizes[fabric_port(fabric, port)->subnet]++;
		if (assessment->before.homes[port] != FABRIC_NONE)
			status = assess_destination(assessment, port,
						    assessment->before.homes[port]);
		else if (fabric_owner(fabric, peer)->kind != NODE_ROUTER)
			impact->pairs[channel_goes_down(impact, port) ? EFFECT_CUT_OFF :
									EFFECT_NONE]++;
	}
	for (enum effect effect = 0; effect < EFFECT_APART; effect++) {
		for (uint32_t at = 0; at < impact->before.switch_count; at++)
			impact->pairs[effect] += impact->pairs_from[at][effect];
		all -= impact->pairs[effect];
	}
	impact->pairs[EFFECT_APART] = all;
	return status;
}

static int assess_cut_off(struct assessment *assessment)
{
	struct impact *impact = assessment->impact;
	struct router *after = &impact->after;
	const struct fabric *fabric = after->fabric;
	uint32_t *centres = malloc((fabric->subnets.count + 1) * sizeof(*centres));
	int status = 0;

	if (!centres)
		return -ENOMEM;
	memset(centres, 0xff, (fabric->subnets.count + 1) * sizeof(*centres));
	for (uint32_t at = 0; at < after->switch_count; at++) {
		uint32_t *centre = &centres[fabric_node(fabric, after->switches[at])->subnet];

		if (assessment->after.feeders[at] &&
		    (*centre == FABRIC_NONE || assessment->reach[at] > assessment->reach[*centre]))
			*centre = at;
	}
	for (size_t i = 0; status >= 0 && i < fabric->endpoints.count; i++) {
		port_id port = fabric->endpoints.items[i];
		uint32_t subnet = fabric_port(fabric, port)->subnet, centre = centres[subnet];

		/* One that was alone has only its own cable to lose. */
		if (assessment->sizes[subnet] == 1 && !channel_goes_down(impact, port))
			continue;
		/* Where each endpoint is left alone, none is the rest of the fabric. */
		if (channel_goes_down(impact, port) || centre == FABRIC_NONE ||
		    assessment->reach[centre] < 2)
			status = assessment->before.homes[port] != FABRIC_NONE ||
						 channel_goes_down(impact, port) ?
					 EFFECT_CUT_OFF :
					 EFFECT_NONE;
		else
			status = impact_of_pair(
				impact, port,
				fabric_node(fabric, after->switches[centre])->first_port);
		if (status == EFFECT_CUT_OFF)
			status = vector_push(&impact->cut_off, port);
	}
	free(centres);
	return status < 0 ? status : 0;
}

/* The most pairs for each bit a second, or for each link if some link's rate is unknown. */
static double loads_peak(const struct fabric *fabric, const double *loads, port_id *busiest)
{
	bool rated = true;
	double peak = 0;

	vector_for_each(link, &fabric->links)
		rated &= link->bits_per_second ||
			 fabric_owner(fabric, link->ends[1])->kind != NODE_SWITCH;
	for (port_id port = 0; port < fabric->ports.count; port++) {
		double load = loads[port];

		if (load > 0 && rated)
			load /= (double)fabric->links.items[fabric_port(fabric, port)->link]
					.bits_per_second;
		if (load > peak) {
			peak = load;
			*busiest = port;
		}
	}
	return peak;
}

/*
 * A subnet manager sees whole paths, so it does as well as the better of the two splits.
 * With ECMP each switch sees only its own links. Returns -1 when out of memory.
 */
static double tree_peak(const struct route_tree *tree, port_id *busiest)
{
	const struct fabric *fabric = tree->router->fabric;
	enum spread last = fabric->routing == ROUTING_ADAPTIVE ? SPREAD_BY_HOP : SPREAD_BY_PATH;
	double least = 0;

	for (enum spread spread = SPREAD_BY_HOP; spread <= last; spread++) {
		double *loads = spread_all_to_all(tree, spread), peak;
		port_id port = FABRIC_NONE;

		if (!loads)
			return -1;
		peak = loads_peak(fabric, loads, &port);
		free(loads);
		if (spread == SPREAD_BY_HOP || peak < least * (1 - 1e-9)) {
			least = peak;
			*busiest = port;
		}
	}
	return least;
}

static int assess_capacity(struct assessment *assessment)
{
	struct impact *impact = assessment->impact;
	double was = tree_peak(&assessment->before, &(port_id){ 0 });
	double is = tree_peak(&assessment->after, &impact->bottleneck);

	if (was < 0 || is < 0)
		return -ENOMEM;
	if (is > 0)
		impact->capacity = was < is * (1 - 1e-9) ? was / is : 1;
	return 0;
}

int impact_assess(struct impact *impact)
{
	size_t switches = (size_t)impact->before.switch_count + 1;
	struct assessment assessment = {
		.impact = impact,
		.effects = calloc(switches, sizeof(*assessment.effects)),
		.order = calloc(switches, sizeof(*assessment.order)),
		.effects_target = FABRIC_NONE,
		.reach = calloc(switches, sizeof(*assessment.reach)),
		.sizes = calloc(impact->before.fabric->subnets.count + 1, sizeof(uint64_t)),
	};
	int status = -ENOMEM;

	impact->pairs_from = calloc(switches, sizeof(*impact->pairs_from));
	if (impact->pairs_from && assessment.effects && assessment.order && assessment.reach &&
	    assessment.sizes && !route_tree_init(&assessment.before, &impact->before) &&
	    !route_tree_init(&assessment.after, &impact->after) && !assess_pairs(&assessment) &&
	    !assess_cut_off(&assessment))
		status = assess_capacity(&assessment);
	route_tree_free(&assessment.before);
	route_tree_free(&assessment.after);
	free(assessment.effects);
	free(assessment.order);
	free(assessment.reach);
	free(assessment.sizes);
	return status;
}
