// SPDX-License-Identifier: MIT
#include "fabric/spread.h"

#include <errno.h>

static void spread_from_switch(const struct router *router, const uint16_t *distances, uint32_t at,
			       double *arriving, double *loads)
{
	const struct fabric_node *node = fabric_node(router->fabric, router->switches[at]);
	port_id nearer[FABRIC_MAX_PORTS];
	uint32_t ways = 0;

	for (uint32_t number = 1; number <= node->port_count; number++)
		if (router_leads_nearer(router, distances, at, node->first_port + number))
			nearer[ways++] = node->first_port + number;
	for (uint32_t i = 0; i < ways; i++) {
		loads[nearer[i]] += arriving[at] / ways;
		arriving[router_next_switch(router, nearer[i])] += arriving[at] / ways;
	}
}

/* The endpoints of one switch share their paths, so they are taken together. */
static int spread_to_switch(const struct route_tree *tree, uint32_t target, uint32_t *order,
			    double *arriving, double *loads)
{
	struct router *router = tree->router;
	const uint16_t *distances = router_distances(router, router->switches[target]);

	if (!distances)
		return -ENOMEM;
	for (uint32_t at = 0; at < router->switch_count; at++)
		arriving[at] = (double)tree->feeders[at] * tree->feeders[target];
	for (uint32_t i = router_sort_by_distance(router, distances, order); i--;)
		if (arriving[order[i]] > 0)
			spread_from_switch(router, distances, order[i], arriving, loads);
	return 0;
}

double *spread_all_to_all(const struct route_tree *tree)
{
	const struct router *router = tree->router;
	double *loads = calloc(router->fabric->ports.count + 1, sizeof(*loads));
	double *arriving = calloc((size_t)router->switch_count + 1, sizeof(*arriving));
	uint32_t *order = calloc((size_t)router->switch_count + 1, sizeof(*order));
	int status = loads && arriving && order ? 0 : -ENOMEM;

	for (uint32_t target = 0; !status && target < router->switch_count; target++)
		if (tree->feeders[target])
			status = spread_to_switch(tree, target, order, arriving, loads);
	free(arriving);
	free(order);
	if (!status)
		return loads;
	free(loads);
	return NULL;
}
