// SPDX-License-Identifier: MIT
/*
 * Dimension order, with Dally and Seitz's two classes on a ring: a packet is in class 1 while the
 * link from the last switch to the first is still ahead of it. That depends only on where it is
 * and where it goes, so a packet can join these routes anywhere, as an escape must allow.
 */
#include <errno.h>

#include "fabric/shape_family.h"
#include "sim/routing.h"

int sim_grid_init(struct sim_network *network)
{
	struct sim_grid *grid = &network->grid;
	struct shape shape;

	if (!network->fabric->shape || shape_parse(network->fabric->shape, &shape, NULL) ||
	    (shape.family != &shape_mesh && shape.family != &shape_torus &&
	     shape.family != &shape_ring && shape.family != &shape_hypercube))
		return 0;
	grid->shape = shape;
	grid->coordinates = calloc(network->switch_count * shape.count, sizeof(*grid->coordinates));
	if (!grid->coordinates)
		return -ENOMEM;
	for (uint32_t at = 0; at < network->switch_count; at++)
		for (uint32_t d = shape.count, rest = at; d--; rest /= shape.numbers[d])
			grid->coordinates[at * shape.count + d] = rest % shape.numbers[d];
	return 0;
}

/* In a ring of three no path has two hops. */
static bool side_needs_classes(const struct shape *shape, uint32_t d)
{
	return shape->wraps && shape->numbers[d] > 3;
}

static int dimension_init(struct sim_network *network)
{
	network->class_count = 1;
	for (uint32_t d = 0; d < network->grid.shape.count; d++)
		if (side_needs_classes(&network->grid.shape, d))
			network->class_count = 2;
	return 0;
}

/* Half-way round, the destination's parity chooses, as in the shape's tables. */
static bool goes_up(const struct shape *shape, uint32_t d, uint32_t from, uint32_t to)
{
	uint32_t side = shape->numbers[d], ahead = to >= from ? to - from : to + side - from;

	if (!shape->wraps || side == 2)
		return to > from;
	return 2 * ahead == side ? to % 2 : 2 * ahead < side;
}

static struct sim_hop dimension_next(const struct sim_network *network,
				     const struct sim_header *header, uint32_t at, uint32_t in)
{
	const struct shape *shape = &network->grid.shape;
	const uint16_t *from = &network->grid.coordinates[at * shape->count];
	const uint16_t *to = &network->grid.coordinates[header->target * shape->count];
	uint32_t d = 0, out;
	bool up;

	while (from[d] == to[d])
		d++;
	up = goes_up(shape, d, from[d], to[d]);
	out = sim_switch(network, at)->first_port + 2 * d + 2 - up;
	if (sim_channel(network, out)->to == SIM_NONE)
		return (struct sim_hop){ SIM_NONE, 0 };
	return (struct sim_hop){ out, side_needs_classes(shape, d) && up != (to[d] > from[d]) };
}

const struct sim_rule sim_rule_dimension = { "dimension order", dimension_init, NULL,
					     dimension_next };
