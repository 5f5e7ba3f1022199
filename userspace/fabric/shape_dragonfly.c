// SPDX-License-Identifier: MIT
/*
 * A * H + 1 groups of A switches, each with P hosts and H cables to other groups. Within a
 * group all switches are joined, and so is each pair of groups. Routes take at most one hop
 * in the first group, one between groups, and one in the last. That last one takes lane 1,
 * which keeps them free of credit loops.
 */
#include <errno.h>

#include "fabric/shape_family.h"

struct dragonfly {
	uint32_t size; /* A */
	uint32_t hosts; /* P */
	uint32_t globals; /* H */
	uint32_t groups;
	uint32_t first_global; /* the ports lead to hosts, into the group, and then out of it */
};

static struct dragonfly dragonfly_of(const struct shape *shape)
{
	uint32_t a = shape->numbers[0], p = shape->numbers[1], h = shape->numbers[2];

	return (struct dragonfly){ a, p, h, a * h + 1, p + a };
}

static uint64_t dragonfly_measure(struct shape *shape)
{
	struct dragonfly fly = dragonfly_of(shape);

	if (fly.first_global + fly.globals > FABRIC_MAX_PORTS)
		return 0;
	return (uint64_t)fly.groups * fly.size * (fly.hosts + 1);
}

static uint32_t local_port(const struct dragonfly *fly, uint32_t from, uint32_t to)
{
	return fly->hosts + 1 + to - (to > from);
}

/* The switch and port by which group @from reaches group @to. */
static struct draft_end group_exit(const struct dragonfly *fly, uint32_t from, uint32_t to)
{
	uint32_t cable = to - (to > from);

	return (struct draft_end){ from * fly->size + cable / fly->globals,
				   fly->first_global + cable % fly->globals };
}

static void dragonfly_cable(const struct shape *shape, struct shape_maker *maker)
{
	struct dragonfly fly = dragonfly_of(shape);

	for (uint32_t i = 0; i < fly.groups * fly.size; i++)
		shape_add_switch(maker, fly.first_global + fly.globals - 1, "%u,%u", i / fly.size,
				 i % fly.size);
	for (uint32_t i = 0; i < fly.groups * fly.size; i++) {
		uint32_t index = i % fly.size;

		for (uint32_t port = 1; port <= fly.hosts; port++)
			shape_add_host(maker, i, port, false);
		for (uint32_t other = 0; other < index; other++)
			shape_add_cable(maker, i, local_port(&fly, index, other), i - index + other,
					local_port(&fly, other, index));
	}
	for (uint32_t group = 0; group < fly.groups; group++) {
		for (uint32_t other = 0; other < group; other++) {
			struct draft_end a = group_exit(&fly, group, other);
			struct draft_end b = group_exit(&fly, other, group);

			shape_add_cable(maker, a.node, a.number, b.node, b.number);
		}
	}
}

static uint8_t port_to_switch(const struct dragonfly *fly, uint32_t from, uint32_t to)
{
	struct draft_end next = { to, 0 };

	if (from / fly->size != to / fly->size)
		next = group_exit(fly, from / fly->size, to / fly->size);
	if (next.node == from)
		return next.number;
	return local_port(fly, from % fly->size, next.node % fly->size);
}

static int dragonfly_route(const struct shape *shape, struct fabric *fabric)
{
	uint8_t *levels = fabric_make_service_levels(fabric, fabric->endpoints.items[0]);
	struct dragonfly fly = dragonfly_of(shape);

	if (!levels || shape_make_lanes(fabric))
		return -ENOMEM;
	memset(levels, 0, fabric->subnets.items[0].lid_count);
	vector_for_each(host, &fabric->endpoints)
		fabric->service_levels[*host] = levels;
	for (node_id i = 0; i < fly.groups * fly.size; i++) {
		const struct fabric_node *node = fabric_node(fabric, i);

		for (node_id to = 0; to < fly.groups * fly.size; to++)
			shape_to_switches(fabric, i)[to] = port_to_switch(&fly, i, to);
		shape_route_hosts(fabric, i);
		for (uint32_t in = fly.first_global; in <= node->port_count; in++)
			for (uint32_t out = fly.hosts + 1; out < fly.first_global; out++)
				memset(fabric_lanes(node, in, out), 1, FABRIC_SERVICE_LEVELS);
	}
	return 0;
}

const struct shape_family shape_dragonfly = {
	.name = "dragonfly",
	.usage = "A,P,H, with A + P + H at most 255",
	.min_numbers = 3,
	.max_numbers = 3,
	.measure = dragonfly_measure,
	.cable = dragonfly_cable,
	.route = dragonfly_route,
};
