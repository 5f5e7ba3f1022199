// SPDX-License-Identifier: MIT
/*
 * Meshes, tori, rings and hypercubes, routed in dimension order. The last coordinate runs
 * fastest. In dimension d, port 2d + 1 leads up and port 2d + 2 down; the host is on the last.
 *
 * A ring is kept free of credit loops by a dateline, between its last switch and its first.
 * Bit b of a path's service level says that it crosses the dateline of the b-th ring, and
 * it then takes lane 1 in that dimension: no shortest path that crosses goes all the way round.
 */
#include <errno.h>
#include <stdio.h>

#include "fabric/shape_family.h"

#define LEVEL_BITS 4

static uint32_t switch_count(const struct shape *shape)
{
	uint64_t count = 1;

	for (uint32_t d = 0; d < shape->count; d++)
		count = min_u64(count * shape->numbers[d], FABRIC_MAX_LID);
	return count;
}

static uint64_t mesh_measure(struct shape *shape)
{
	return 2 * (uint64_t)switch_count(shape);
}

static uint64_t torus_measure(struct shape *shape)
{
	shape->wraps = true;
	return mesh_measure(shape);
}

static uint64_t hypercube_measure(struct shape *shape)
{
	shape->count = min_u64(shape->numbers[0], SHAPE_MAX_NUMBERS);
	for (uint32_t d = 0; d < shape->count; d++)
		shape->numbers[d] = 2;
	return mesh_measure(shape);
}

/* Two switches are joined once, even in a torus. */
static bool side_wraps(const struct shape *shape, uint32_t d)
{
	return shape->wraps && shape->numbers[d] > 2;
}

static void coordinates_advance(const struct shape *shape, uint32_t *at)
{
	for (uint32_t d = shape->count; d-- && ++at[d] == shape->numbers[d];)
		at[d] = 0;
}

static void grid_cable(const struct shape *shape, struct shape_maker *maker)
{
	uint32_t count = switch_count(shape), host_port = 2 * shape->count + 1;
	uint32_t at[SHAPE_MAX_NUMBERS] = { 0 };

	for (uint32_t i = 0; i < count; i++, coordinates_advance(shape, at)) {
		char name[SHAPE_MAX_NUMBERS * 8] = "";

		for (uint32_t d = 0; d < shape->count; d++)
			snprintf(name + strlen(name), sizeof(name) - strlen(name), ",%u", at[d]);
		shape_add_switch(maker, host_port, "%s", name + 1);
	}
	for (uint32_t i = 0; i < count; i++, coordinates_advance(shape, at)) {
		for (uint32_t d = shape->count, stride = 1; d--; stride *= shape->numbers[d]) {
			if (at[d] + 1 < shape->numbers[d])
				shape_add_cable(maker, i, 2 * d + 1, i + stride, 2 * d + 2);
			else if (side_wraps(shape, d))
				shape_add_cable(maker, i, 2 * d + 1, i - at[d] * stride, 2 * d + 2);
		}
		shape_add_host(maker, i, host_port, true);
	}
}

/* Half-way round, the destination's parity chooses, so that both ways get their share. */
static bool goes_up(const struct shape *shape, uint32_t d, uint32_t from, uint32_t to)
{
	uint32_t side = shape->numbers[d], ahead = to >= from ? to - from : to + side - from;

	if (!side_wraps(shape, d))
		return to > from;
	return 2 * ahead == side ? to % 2 : 2 * ahead < side;
}

/* The bit of a service level that each dimension has, or 0. Returns all of them together. */
static uint32_t level_bits_find(const struct shape *shape, uint32_t *bits)
{
	uint32_t used = 0;

	/* In a ring of three no path has two hops. */
	for (uint32_t d = 0; d < shape->count; d++)
		bits[d] = shape->wraps && shape->numbers[d] > 3 ? 1U << used++ : 0;
	return (1U << used) - 1;
}

/* @levels is by host, or NULL. */
static void switch_route(const struct shape *shape, const uint32_t *bits, const uint32_t *from,
			 uint8_t *ports, uint8_t *levels)
{
	uint32_t to[SHAPE_MAX_NUMBERS] = { 0 }, count = switch_count(shape);

	for (uint32_t i = 0; i < count; i++, coordinates_advance(shape, to)) {
		uint32_t port = 0, level = 0;

		for (uint32_t d = 0; d < shape->count && (levels || !port); d++) {
			bool up = goes_up(shape, d, from[d], to[d]);

			if (from[d] == to[d])
				continue;
			port = port ?: 2 * d + 2 - up;
			if (up != (to[d] > from[d]))
				level |= bits[d];
		}
		ports[i] = port;
		if (levels)
			levels[i] = level % FABRIC_SERVICE_LEVELS;
	}
}

static void lanes_fill(const struct shape *shape, const uint32_t *bits,
		       const struct fabric_node *node)
{
	for (uint32_t in = 0; in <= node->port_count; in++)
		for (uint32_t out = 1; out <= 2 * shape->count; out++)
			for (uint32_t level = 0; level < FABRIC_SERVICE_LEVELS; level++)
				fabric_lanes(node, in, out)[level] =
					!!(level & bits[(out - 1) / 2]);
}

static int grid_route(const struct shape *shape, struct fabric *fabric)
{
	uint32_t at[SHAPE_MAX_NUMBERS] = { 0 }, bits[SHAPE_MAX_NUMBERS];
	uint32_t all_bits = level_bits_find(shape, bits);

	if (all_bits >> LEVEL_BITS)
		fabric_warn(fabric,
			    "%s: service levels keep only four dimensions free of credit loops",
			    fabric->shape);
	if (all_bits && shape_make_lanes(fabric))
		return -ENOMEM;
	for (node_id i = 0; i < fabric->endpoints.count; i++, coordinates_advance(shape, at)) {
		uint8_t *levels = NULL;

		if (all_bits) {
			levels = fabric_make_service_levels(fabric, fabric->endpoints.items[i]);
			if (!levels)
				return -ENOMEM;
			lanes_fill(shape, bits, fabric_node(fabric, i));
		}
		switch_route(shape, bits, at, shape_to_switches(fabric, i),
			     levels ? levels + 1 : NULL);
		shape_route_hosts(fabric, i);
	}
	return 0;
}

const struct shape_family shape_mesh = {
	"mesh", "8x8", 1, SHAPE_MAX_NUMBERS, mesh_measure, grid_cable, grid_route,
};

const struct shape_family shape_torus = {
	"torus", "4x4x4", 1, SHAPE_MAX_NUMBERS, torus_measure, grid_cable, grid_route,
};

const struct shape_family shape_ring = {
	"ring", "8", 1, 1, torus_measure, grid_cable, grid_route,
};

const struct shape_family shape_hypercube = {
	"hypercube", "3", 1, 1, hypercube_measure, grid_cable, grid_route,
};
