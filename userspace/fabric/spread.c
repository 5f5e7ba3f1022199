// SPDX-License-Identifier: MIT
#include "fabric/spread.h"

#include <errno.h>

/* Past this, numbers of paths are taken as equal, so that no sum of them overflows. */
#define MOST_PATHS 1e300

/* The arrays are by position, and of one target at a time. */
struct spreading {
	struct router *router;
	const uint16_t *distances;
	uint32_t *order;
	double *arriving;
	double *weights; /* what a switch draws of its neighbours' traffic: 1, or its paths */
	double *loads; /* by channel */
};

/* Returns the sum of the weights that the channels in @nearer lead to. */
static double spreading_ways(const struct spreading *spreading, uint32_t at, port_id *nearer,
			     uint32_t *count)
{
	const struct router *router = spreading->router;
	const struct fabric_node *node = fabric_node(router->fabric, router->switches[at]);
	double sum = 0;

	*count = 0;
	for (port_id channel = node->first_port + 1; channel <= node->first_port + node->port_count;
	     channel++) {
		if (!router_leads_nearer(router, spreading->distances, at, channel))
			continue;
		nearer[(*count)++] = channel;
		sum += spreading->weights[router_next_switch(router, channel)];
	}
	return sum;
}

static void spreading_count_paths(struct spreading *spreading, uint32_t at)
{
	port_id nearer[FABRIC_MAX_PORTS];
	uint32_t count;
	double paths = spreading_ways(spreading, at, nearer, &count);

	if (count)
		spreading->weights[at] = paths < MOST_PATHS ? paths : MOST_PATHS;
}

static void spreading_pass_on(struct spreading *spreading, uint32_t at)
{
	port_id nearer[FABRIC_MAX_PORTS];
	uint32_t count;
	double sum = spreading_ways(spreading, at, nearer, &count);

	for (uint32_t i = 0; i < count; i++) {
		uint32_t next = router_next_switch(spreading->router, nearer[i]);
		double load = spreading->arriving[at] / (sum / spreading->weights[next]);

		spreading->loads[nearer[i]] += load;
		spreading->arriving[next] += load;
	}
}

/* The endpoints of one switch share their paths, so they are taken together. */
static int spreading_to_switch(struct spreading *spreading, const uint32_t *feeders,
			       uint32_t target, enum spread spread)
{
	struct router *router = spreading->router;
	uint32_t count;

	spreading->distances = router_distances(router, router->switches[target]);
	if (!spreading->distances)
		return -ENOMEM;
	for (uint32_t at = 0; at < router->switch_count; at++) {
		spreading->arriving[at] = (double)feeders[at] * feeders[target];
		spreading->weights[at] = 1;
	}
	count = router_sort_by_distance(router, spreading->distances, spreading->order);
	for (uint32_t i = 0; spread == SPREAD_BY_PATH && i < count; i++)
		spreading_count_paths(spreading, spreading->order[i]);
	for (uint32_t i = count; i--;)
		if (spreading->arriving[spreading->order[i]] > 0)
			spreading_pass_on(spreading, spreading->order[i]);
	return 0;
}

double *spread_all_to_all(const struct route_tree *tree, enum spread spread)
{
	size_t switches = (size_t)tree->router->switch_count + 1;
	struct spreading spreading = {
		.router = tree->router,
		.order = calloc(switches, sizeof(uint32_t)),
		.arriving = calloc(switches, sizeof(double)),
		.weights = calloc(switches, sizeof(double)),
		.loads = calloc(tree->router->fabric->ports.count + 1, sizeof(double)),
	};
	int status = 0;

	if (!spreading.order || !spreading.arriving || !spreading.weights || !spreading.loads)
		status = -ENOMEM;
	for (uint32_t target = 0; !status && target < tree->router->switch_count; target++)
		if (tree->feeders[target])
			status = spreading_to_switch(&spreading, tree->feeders, target, spread);
	free(spreading.order);
	free(spreading.arriving);
	free(spreading.weights);
	if (!status)
		return spreading.loads;
	free(spreading.loads);
	return NULL;
}
