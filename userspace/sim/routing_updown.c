// SPDX-License-Identifier: MIT
/*
 * Up*-down* routes, after Autonet's, for any fabric with any faults: a packet climbs towards a
 * root until a way leads only down from there. Where links are one-way, one channel can be both
 * up and down, so the two phases take a class each.
 */
#include <errno.h>

#include "sim/routing.h"

enum direction { UP, DOWN };

#define UNREACHED (UINT32_MAX / 2)

/* The switch that a working channel leads to from @port, or with UP comes from. */
static uint32_t neighbour(const struct sim_network *network, port_id port, enum direction direction)
{
	port_id peer = fabric_port(network->fabric, port)->peer;

	if (direction == DOWN)
		return router_next_switch(network->router, port);
	if (peer == FABRIC_NONE || !router_channel_works(network->router, peer))
		return SIM_NONE;
	return network->router->positions[fabric_port(network->fabric, peer)->node];
}

/* Number the switches breadth first from @root, after the @count that have a place. */
static uint32_t search(struct sim_network *network, enum direction direction, uint32_t root,
		       uint32_t count)
{
	uint32_t *order = network->updown.orders[direction];
	uint32_t *sorted = network->updown.sorted[direction];

	if (root == SIM_NONE || order[root] != SIM_NONE)
		return count;
	order[root] = count;
	sorted[count++] = root;
	for (uint32_t done = count - 1; done < count; done++) {
		const struct fabric_node *node = sim_switch(network, sorted[done]);

		for (uint32_t number = 1; number <= node->port_count; number++) {
			uint32_t next = neighbour(network, node->first_port + number, direction);

			if (next != SIM_NONE && order[next] == SIM_NONE) {
				order[next] = count;
				sorted[count++] = next;
			}
		}
	}
	return count;
}

static int order_make(struct sim_network *network, enum direction direction)
{
	struct sim_updown *updown = &network->updown;
	size_t size = network->switch_count * sizeof(uint32_t);
	uint32_t count = 0;

	updown->orders[direction] = malloc(size);
	updown->sorted[direction] = calloc(1, size);
	if (!updown->orders[direction] || !updown->sorted[direction])
		return -ENOMEM;
	memset(updown->orders[direction], 0xff, size);
	/* With a leaf as the root of a fat tree, every spine can be crossed. With a spine, one. */
	vector_for_each(host, &network->fabric->endpoints)
		count = search(network, direction, router_next_switch(network->router, *host),
			       count);
	for (uint32_t at = 0; at < network->switch_count; at++)
		count = search(network, direction, at, count);
	return 0;
}

static int updown_init(struct sim_network *network)
{
	struct sim_updown *updown = &network->updown;

	vector_for_each(link, &network->fabric->links)
		updown->one_way |= link->one_way;
	network->class_count = 1 + updown->one_way;
	updown->ports = calloc(network->switch_count, sizeof(*updown->ports));
	updown->lengths = calloc(network->switch_count, sizeof(*updown->lengths));
	if (!updown->ports || !updown->lengths)
		return -ENOMEM;
	return order_make(network, UP) ?: order_make(network, DOWN);
}

/* Give @at its shortest way in @direction. Equal ways are shared out by @target. */
static void way_choose(struct sim_network *network, uint32_t target, uint32_t at,
		       enum direction direction)
{
	struct sim_updown *updown = &network->updown;
	const struct fabric_node *node = sim_switch(network, at);
	const uint32_t *order = updown->orders[direction];
	uint8_t best[FABRIC_MAX_PORTS];
	uint32_t count = 0;

	for (uint32_t number = 1; number <= node->port_count; number++) {
		uint32_t next = router_next_switch(network->router, node->first_port + number);

		if (next == SIM_NONE || next == at ||
		    (order[next] > order[at]) != (direction == DOWN) ||
		    updown->lengths[next] + 1 > updown->lengths[at])
			continue;
		if (updown->lengths[next] + 1 < updown->lengths[at])
			count = 0;
		updown->lengths[at] = updown->lengths[next] + 1;
		best[count++] = number;
	}
	if (!count)
		return;
	updown->ports[target][at] = best[map_mix(at, target) % count];
	updown->ports[target][network->switch_count + at] = direction;
}

/* A table has each switch's port, and then each one's direction. */
static int updown_prepare(struct sim_network *network, uint32_t target)
{
	struct sim_updown *updown = &network->updown;

	if (updown->ports[target])
		return 0;
	updown->ports[target] = calloc(network->switch_count, 2);
	if (!updown->ports[target])
		return -ENOMEM;
	for (uint32_t at = 0; at < network->switch_count; at++)
		updown->lengths[at] = at == target ? 0 : UNREACHED;
	for (uint32_t i = updown->orders[DOWN][target]; i--;)
		way_choose(network, target, updown->sorted[DOWN][i], DOWN);
	for (uint32_t i = 0; i < network->switch_count; i++)
		if (updown->lengths[updown->sorted[UP][i]] == UNREACHED)
			way_choose(network, target, updown->sorted[UP][i], UP);
	return 0;
}

static struct sim_hop updown_next(const struct sim_network *network,
				  const struct sim_header *header, uint32_t at, uint32_t in)
{
	const uint8_t *ports = network->updown.ports[header->target];

	if (!ports[at])
		return (struct sim_hop){ SIM_NONE, 0 };
	return (struct sim_hop){ sim_switch(network, at)->first_port + ports[at],
				 network->updown.one_way ? ports[network->switch_count + at] : 0 };
}

void sim_updown_free(struct sim_network *network)
{
	struct sim_updown *updown = &network->updown;

	for (uint32_t at = 0; updown->ports && at < network->switch_count; at++)
		free(updown->ports[at]);
	for (enum direction direction = UP; direction <= DOWN; direction++) {
		free(updown->orders[direction]);
		free(updown->sorted[direction]);
	}
	free(updown->ports);
	free(updown->lengths);
	*updown = (struct sim_updown){ 0 };
}

const struct sim_rule sim_rule_updown = { "up*/down*", updown_init, updown_prepare, updown_next };
