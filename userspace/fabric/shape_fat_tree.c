// SPDX-License-Identifier: MIT
/*
 * Three levels of K-port switches: in each pod K/2 leaves and K/2 spines, and above them
 * (K/2)^2 cores. Ports 1 to K/2 lead down and the rest up; a core's port p + 1 leads to pod p.
 * The destination's number picks the way up ("D mod K"), so each link down serves one host.
 */
#include "fabric/shape_family.h"

enum level { LEAF, SPINE, CORE };

/* Switch @index of @group: a pod, or for a core the index of the spines that it joins. */
struct place {
	enum level level;
	uint32_t group;
	uint32_t index;
};

struct tree {
	uint32_t half;
	uint32_t pods;
	uint32_t per_level; /* leaves, and as many spines */
	uint32_t switches;
};

static struct tree tree_of(const struct shape *shape)
{
	uint32_t half = shape->numbers[0] / 2, pods = shape->numbers[1];

	return (struct tree){ half, pods, half * pods, half * (2 * pods + half) };
}

static struct place place_of(const struct tree *tree, uint32_t node)
{
	enum level level = (node >= tree->per_level) + (node >= 2 * tree->per_level);

	node -= level * tree->per_level;
	// NOLINTNEXTLINE(clang-analyzer-core.DivideZero): K is even, and not 0
	return (struct place){ level, node / tree->half, node % tree->half };
}

static uint64_t tree_measure(struct shape *shape)
{
	uint32_t ports = shape->numbers[0];
	struct tree tree;

	if (shape->count == 1)
		shape->numbers[1] = ports;
	if (ports % 2 || ports >= FABRIC_MAX_PORTS || shape->numbers[1] > ports)
		return 0;
	tree = tree_of(shape);
	return tree.switches + (uint64_t)tree.per_level * tree.half;
}

static void tree_cable(const struct shape *shape, struct shape_maker *maker)
{
	static const char *const names[] = { "leaf", "spine", "core" };
	struct tree tree = tree_of(shape);

	for (uint32_t i = 0; i < tree.switches; i++) {
		enum level level = place_of(&tree, i).level;

		shape_add_switch(maker, 2 * tree.half, "%s%u", names[level],
				 i - level * tree.per_level);
	}
	for (uint32_t leaf = 0; leaf < tree.per_level; leaf++) {
		struct place at = place_of(&tree, leaf);

		for (uint32_t i = 0; i < tree.half; i++) {
			shape_add_host(maker, leaf, 1 + i, false);
			shape_add_cable(maker, leaf, tree.half + 1 + i,
					tree.per_level + at.group * tree.half + i, 1 + at.index);
			shape_add_cable(maker, tree.per_level + leaf, tree.half + 1 + i,
					2 * tree.per_level + at.index * tree.half + i,
					1 + at.group);
		}
	}
}

static uint8_t port_to_switch(const struct tree *tree, struct place from, struct place to)
{
	uint32_t up = tree->half + 1;

	if (from.level == to.level && from.group == to.group && from.index == to.index)
		return 0;
	if (from.level == LEAF)
		return up + (to.level == CORE ? to.group : to.index);
	if (from.level == CORE)
		return 1 + (to.level == CORE ? 0 : to.group);
	if (to.level == LEAF)
		return (to.group == from.group ? 1 : up) + to.index;
	/* The spines and cores of another plane are reached through a leaf. */
	return (to.level == CORE ? to.group : to.index) == from.index ? up + to.index : 1;
}

static void hosts_route(const struct tree *tree, struct place from, uint8_t *ports)
{
	for (uint32_t leaf = 0; leaf < tree->per_level; leaf++, ports += tree->half) {
		struct place to = place_of(tree, leaf);
		uint32_t first = port_to_switch(tree, from, to) ? tree->half + 1 : 1;

		if (from.level != LEAF)
			memset(ports, port_to_switch(tree, from, to), tree->half);
		for (uint32_t i = 0; from.level == LEAF && i < tree->half; i++)
			ports[i] = first + i;
	}
}

static int tree_route(const struct shape *shape, struct fabric *fabric)
{
	struct tree tree = tree_of(shape);

	for (node_id i = 0; i < tree.switches; i++) {
		uint8_t *to_switches = shape_to_switches(fabric, i);
		struct place from = place_of(&tree, i);

		hosts_route(&tree, from, shape_to_hosts(fabric, i));
		for (node_id to = 0; to < tree.switches; to++)
			to_switches[to] = port_to_switch(&tree, from, place_of(&tree, to));
	}
	return 0;
}

const struct shape_family shape_fat_tree = {
	.name = "fattree",
	.usage = "K[,PODS], with K even and at most K pods",
	.min_numbers = 1,
	.max_numbers = 2,
	.measure = tree_measure,
	.cable = tree_cable,
	.route = tree_route,
};
