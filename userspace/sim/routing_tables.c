// SPDX-License-Identifier: MIT
/* The fabric's own forwarding tables, with the lanes of its service levels. */
#include "sim/routing.h"

/* Lane 15 is for management. Without a map, a level has the lane of its own number. */
#define DATA_LANES 15

static uint32_t level_lane(const struct fabric_node *node, uint32_t in, uint32_t out, uint8_t level)
{
	uint8_t lane = fabric_lane(node, in, out, level);

	return (lane == FABRIC_LEVEL_UNKNOWN ? level : lane) % DATA_LANES;
}

static uint32_t levels_in_use(const struct fabric *fabric)
{
	uint32_t levels = 1;

	vector_for_each(source, &fabric->endpoints) {
		const uint8_t *by_lid = fabric->service_levels ? fabric->service_levels[*source] :
								 NULL;
		uint32_t subnet = fabric_port(fabric, *source)->subnet;

		for (uint32_t lid = 0; by_lid && lid < fabric->subnets.items[subnet].lid_count;
		     lid++)
			if (by_lid[lid] < FABRIC_SERVICE_LEVELS)
				levels |= 1U << by_lid[lid];
	}
	return levels;
}

static uint32_t highest_lane(const struct fabric_node *node, uint32_t levels)
{
	uint32_t highest = 0;

	for (uint32_t in = 0; in <= (node->lanes ? node->port_count : 0); in++)
		for (uint32_t out = 1; out <= node->port_count; out++)
			for (uint32_t rest = levels; rest; rest &= rest - 1)
				highest = max_u64(highest,
						  level_lane(node, in, out, __builtin_ctz(rest)));
	return highest;
}

static int tables_init(struct sim_network *network)
{
	uint32_t levels = levels_in_use(network->fabric), highest = 0;

	for (uint32_t at = 0; at < network->switch_count; at++)
		highest = max_u64(highest, highest_lane(sim_switch(network, at), levels));
	network->class_count = highest + 1;
	return 0;
}

static struct sim_hop tables_next(const struct sim_network *network,
				  const struct sim_header *header, uint32_t at, uint32_t in)
{
	const struct fabric *fabric = network->fabric;
	const struct fabric_node *node = sim_switch(network, at);
	port_id from = sim_channel(network, in)->port, out;
	uint32_t entry = from == FABRIC_NONE ? 0 :
					       fabric_port(fabric, from)->peer - node->first_port;

	if (router_step(network->router, network->router->switches[at],
			fabric->endpoints.items[header->destination], header->lid, &out) ||
	    sim_channel(network, out)->to == SIM_NONE)
		return (struct sim_hop){ SIM_NONE, 0 };
	return (struct sim_hop){ out,
				 level_lane(node, entry, out - node->first_port, header->level) };
}

const struct sim_rule sim_rule_tables = { "the tables", tables_init, NULL, tables_next };
