// SPDX-License-Identifier: MIT
/* The shapes that have a root: a tree that leads from it, to it, or both. */
#include "analysis/advice_shape.h"

#include "analysis/order.h"
#include "core/util.h"

/* Among this many, random messages as good as never make a tree. */
#define TREE_SURE_RANKS 12

struct tree_node {
	const struct hand_edge *edge; /* that joins it to its parent */
	uint32_t parent;
	uint32_t children; /* not yet folded into it */
	uint32_t height;
	double below; /* the sizes on its children's edges */
};

struct hand_tree {
	uint32_t root;
	uint32_t height;
	/* A rank's block is what its edge carries beyond those of its children. */
	double least_block;
	double most_block;
	double blocks;
};

static void tree_fold(struct hand_tree *tree, struct tree_node *nodes, uint32_t at)
{
	while (nodes[at].edge && !nodes[at].children) {
		struct tree_node *node = &nodes[at], *parent = &nodes[node->parent];
		double block = node->edge->size - node->below;

		tree->least_block = fmin(tree->least_block, block);
		tree->most_block = fmax(tree->most_block, block);
		tree->blocks += block;
		parent->below += node->edge->size;
		parent->height = (uint32_t)max_u64(parent->height, node->height + 1);
		parent->children--;
		node->children = UINT32_MAX;
		at = node->parent;
	}
}

static bool tree_read(struct hand_tree *tree, const struct hand_group *group, bool inward)
{
	struct tree_node *nodes = arena_array(group->arena, group->size, sizeof(*nodes));

	*tree = (struct hand_tree){ .least_block = INFINITY };
	if (!nodes)
		return false;
	for (size_t i = 0; i < group->edge_count; i++) {
		const struct hand_edge *edge = &group->edges[i];
		struct tree_node *child = &nodes[inward ? edge->source : edge->destination];

		if (child->edge)
			return false;
		child->edge = edge;
		child->parent = inward ? edge->destination : edge->source;
		nodes[child->parent].children++;
	}
	for (uint32_t i = 0; i < group->size; i++) {
		tree_fold(tree, nodes, i);
		if (!nodes[i].edge)
			tree->root = i;
	}
	tree->height = nodes[tree->root].height;
	return true;
}

/* Counting from the root, the usual trees have each parent before its children. */
static bool tree_is_orderly(const struct hand_tree *tree, const struct hand_group *group,
			    bool inward)
{
	for (size_t i = 0; i < group->edge_count; i++) {
		uint32_t from = (group->edges[i].source + group->size - tree->root) % group->size;
		uint32_t to =
			(group->edges[i].destination + group->size - tree->root) % group->size;

		if ((from > to) != inward)
			return false;
	}
	return true;
}

/* Among other traffic, some size's messages may make a tree by chance. */
static bool tree_may_be_chance(const struct hand_tree *tree, const struct hand_group *group,
			       bool inward)
{
	return tree->height > 1 && group->size < TREE_SURE_RANKS &&
	       (group->edges[0].count == 1 || !tree_is_orderly(tree, group, inward));
}

static bool match_one_way(const struct hand_group *group, struct hand_shape *shape, bool inward)
{
	enum hand_collective whole = inward ? HAND_REDUCE : HAND_BROADCAST;
	enum hand_collective blocks = inward ? HAND_GATHER : HAND_SCATTER;
	bool equal = group_sizes_agree(group, SIZES_EXACT);
	uint64_t count = group->edges[0].count;
	struct hand_tree tree;

	if (!group_counts_agree(group) || !tree_read(&tree, group, inward))
		return false;
	shape_begin(shape, group, tree.height == 1 ? FORM_LINEAR : FORM_TREE,
		    (double)count * tree.height);
	shape->root = group->ranks[tree.root];
	shape->uneven = !equal && !sizes_agree(tree.least_block, tree.most_block, SIZES_EXACT);
	/* A chain is a shift or a wavefront, unless it grows by a block at each rank. */
	if (tree.height == group->size - 1 && (equal || shape->uneven))
		return false;
	if (group->picked && (shape->uneven || tree_may_be_chance(&tree, group, inward)))
		return false;
	if (equal && !inward)
		shape_add_reading(shape, whole, group->edges[0].size, count);
	if (tree.least_block > 0 && !(equal && inward && group->combined))
		shape_add_reading(shape, blocks, tree.blocks / (group->size - 1), count);
	if (equal && inward)
		shape_add_reading(shape, whole, group->edges[0].size, count);
	return shape->reading_count;
}

static uint64_t edge_pair(const struct hand_edge *edge)
{
	return min_u64(edge->source, edge->destination) << 32 |
	       max_u64(edge->source, edge->destination);
}

static int edge_compare_pairs(const void *left, const void *right)
{
	return compare_u64(edge_pair(left), edge_pair(right));
}

/* Put each edge beside its reverse. Returns the most partners that a rank has, or 0. */
static uint32_t pairs_arrange(struct hand_group *group, uint32_t *hub)
{
	uint32_t *partners = arena_array(group->arena, group->size, sizeof(*partners));

	if (!partners)
		return 0;
	qsort(group->edges, group->edge_count, sizeof(*group->edges), edge_compare_pairs);
	for (size_t i = 0; i < group->edge_count; i++) {
		const struct hand_edge *edge = &group->edges[i];

		if (edge_pair(edge) != edge_pair(&group->edges[i ^ 1]))
			return 0;
		if (++partners[edge->source] > partners[*hub])
			*hub = edge->source;
	}
	return partners[*hub];
}

/* Part the two ways: by whether they leave @hub, or with ROOT_NONE by which carries more. */
static bool ways_part(const struct hand_group *group, uint32_t hub, struct hand_group ways[2])
{
	for (size_t way = 0; way < 2; way++) {
		ways[way] = *group;
		ways[way].edge_count /= 2;
		ways[way].edges = arena_array(group->arena, group->size - 1, sizeof(*group->edges));
		if (!ways[way].edges)
			return false;
	}
	for (size_t i = 0; i < group->size - 1; i++) {
		const struct hand_edge *pair = &group->edges[2 * i];
		bool swap = hub == ROOT_NONE ? pair[1].size > pair[0].size : pair[1].source == hub;

		ways[0].edges[i] = pair[swap];
		ways[1].edges[i] = pair[!swap];
	}
	return true;
}

/* A gather whose whole result is then broadcast. */
static bool ways_are_allgather(const struct hand_shape *out, const struct hand_shape *in)
{
	const struct hand_reading *spread = out->readings, *gathered = in->readings;

	return spread->collective == HAND_BROADCAST && gathered->collective == HAND_GATHER &&
	       spread->repeats == gathered->repeats &&
	       sizes_agree(spread->bytes, gathered->bytes * in->ranks, SIZES_EXACT);
}

static size_t match_ways(struct hand_group *group, uint32_t hub,
			 struct hand_shape shapes[SHAPES_MAX])
{
	struct hand_group ways[2];
	struct hand_shape in;

	if (!ways_part(group, hub, ways))
		return 0;
	if (!(match_one_way(&ways[0], &shapes[0], false) &&
	      match_one_way(&ways[1], &shapes[1], true)) &&
	    !(match_one_way(&ways[1], &shapes[0], false) &&
	      match_one_way(&ways[0], &shapes[1], true)))
		return 0;
	if (!ways_are_allgather(&shapes[0], &shapes[1]))
		return 2;
	in = shapes[1];
	shape_begin(shapes, group, in.form, 2 * in.rounds);
	shapes->root = in.root;
	shape_add_reading(shapes, HAND_ALLGATHER, in.readings->bytes, in.readings->repeats);
	return 1;
}

static size_t match_both_ways(struct hand_group *group, struct hand_shape shapes[SHAPES_MAX])
{
	uint32_t hub = 0, partners = pairs_arrange(group, &hub);
	bool star = partners == group->size - 1;
	uint64_t count = group->edges[0].count;

	/* A line is a halo in one dimension. */
	if (partners <= 2)
		return 0;
	if (!group_counts_agree(group) || !group_sizes_agree(group, SIZES_EXACT))
		return match_ways(group, star ? hub : ROOT_NONE, shapes);
	/* Any rank could be the root of such a tree, so its height is taken as a balanced one's. */
	shape_begin(shapes, group, star ? FORM_LINEAR : FORM_TREE,
		    2 * (double)count * (star ? 1 : floor(log2(group->size))));
	shapes->root = star ? group->ranks[hub] : ROOT_NONE;
	shapes->lookalike = star ? ALIKE_WORKERS : ALIKE_NOTHING;
	/* The way up ends before the way down begins. */
	shapes->busiest_messages *= 2;
	shapes->busiest_bytes *= 2;
	shape_add_reading(shapes, HAND_ALLREDUCE, group->edges[0].size, count);
	return 1;
}

size_t shapes_match_tree(struct hand_group *group, struct hand_shape shapes[SHAPES_MAX])
{
	if (group->edge_count == group->size - 1)
		return match_one_way(group, shapes, false) || match_one_way(group, shapes, true);
	if (group->edge_count == 2 * (size_t)(group->size - 1))
		return match_both_ways(group, shapes);
	return 0;
}
