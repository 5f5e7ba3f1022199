// SPDX-License-Identifier: MIT
/*
 * Generalised Kautz graphs: port q of switch i sends to switch (-d * i - q) mod N, for q from
 * 1 to d. Ports d + 1 to 2d receive, and the host is on the last. A link from a switch to
 * itself is left out. Routes are shortest paths on one lane, and can have credit loops.
 */
#include <errno.h>

#include "fabric/shape_family.h"

static uint64_t kautz_measure(struct shape *shape)
{
	uint32_t count = shape->numbers[0], degree = shape->numbers[1];

	return degree >= 2 && degree < count && 2 * degree < FABRIC_MAX_PORTS - 1 ? 2 * count : 0;
}

static void kautz_cable(const struct shape *shape, struct shape_maker *maker)
{
	uint32_t count = shape->numbers[0], degree = shape->numbers[1];

	for (uint32_t i = 0; i < count; i++)
		shape_add_switch(maker, 2 * degree + 1, "%u", i);
	/* Each run of N links reaches every switch once, so its number gives the receiving port. */
	for (uint32_t link = 0; link < count * degree; link++) {
		struct draft_end from = { link / degree, 1 + link % degree };
		uint32_t to = count - 1 - link % count;

		if (to != from.node)
			shape_add_cable(maker, from.node, from.number, to,
					degree + 1 + link / count);
		if (to != from.node && !maker->status)
			draft_port(&maker->draft, from)->only_sends = true;
	}
	for (uint32_t i = 0; i < count; i++)
		shape_add_host(maker, i, 2 * degree + 1, true);
}

/* Search outwards from @from: a switch is reached by the port that reaches the one before it. */
static void switch_route(struct fabric *fabric, uint32_t degree, node_id from, node_id *queue)
{
	uint8_t *ports = shape_to_switches(fabric, from);
	size_t count = 0;

	ports[from] = 0;
	queue[count++] = from;
	for (size_t i = 0; i < count; i++) {
		for (uint32_t q = 1; q <= degree; q++) {
			port_id peer =
				fabric_port(fabric, fabric_node(fabric, queue[i])->first_port + q)
					->peer;
			node_id next = peer == FABRIC_NONE ? from : fabric_port(fabric, peer)->node;

			if (ports[next] != TABLE_NO_ROUTE)
				continue;
			ports[next] = i ? ports[queue[i]] : q;
			queue[count++] = next;
		}
	}
}

static int kautz_route(const struct shape *shape, struct fabric *fabric)
{
	node_id *queue = calloc(shape->numbers[0], sizeof(*queue));

	if (!queue)
		return -ENOMEM;
	for (node_id i = 0; i < shape->numbers[0]; i++) {
		switch_route(fabric, shape->numbers[1], i, queue);
		shape_route_hosts(fabric, i);
	}
	free(queue);
	return 0;
}

const struct shape_family shape_kautz = {
	.name = "kautz",
	.usage = "NODES,DEGREE, with a degree from 2 to 126 and below NODES",
	.min_numbers = 2,
	.max_numbers = 2,
	.measure = kautz_measure,
	.cable = kautz_cable,
	.route = kautz_route,
};
