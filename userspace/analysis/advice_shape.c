// SPDX-License-Identifier: MIT
/* The shapes in which every rank plays the same part. */
#include "analysis/advice_shape.h"

#include "core/util.h"

/* A vector that the ranks do not divide leaves pieces that differ by an element. */
#define PIECES_TOLERANCE 0.25
#define HALVES_TOLERANCE 0.05
/* The most ranks at which a grid, two wide in up to three dimensions, is a hypercube. */
#define CUBE_RANKS 8

struct rank_load {
	double messages;
	double bytes;
};

void shape_begin(struct hand_shape *shape, const struct hand_group *group, enum hand_form form,
		 double rounds)
{
	struct rank_load *loads = arena_array(group->arena, group->size, 2 * sizeof(*loads));

	*shape = (struct hand_shape){ .form = form,
				      .ranks = group->size,
				      .groups = 1,
				      .root = ROOT_NONE,
				      .rounds = rounds,
				      .least_bytes = INFINITY };
	for (size_t i = 0; loads && i < group->edge_count; i++) {
		const struct hand_edge *edge = &group->edges[i];
		struct rank_load *ends[] = { &loads[edge->source],
					     &loads[group->size + edge->destination] };
		double count = (double)edge->count;

		shape->messages += count;
		shape->bytes += count * edge->size;
		shape->least_bytes = fmin(shape->least_bytes, edge->size);
		for (size_t end = 0; end < ARRAY_SIZE(ends); end++) {
			ends[end]->messages += count;
			ends[end]->bytes += count * edge->size;
			shape->busiest_messages =
				fmax(shape->busiest_messages, ends[end]->messages);
			shape->busiest_bytes = fmax(shape->busiest_bytes, ends[end]->bytes);
		}
	}
}

void shape_add_reading(struct hand_shape *shape, enum hand_collective collective, double bytes,
		       uint64_t repeats)
{
	shape->readings[shape->reading_count++] = (struct hand_reading){ .collective = collective,
									 .bytes = bytes,
									 .repeats = repeats };
}

bool group_counts_agree(const struct hand_group *group)
{
	for (size_t i = 1; i < group->edge_count; i++)
		if (group->edges[i].count != group->edges[0].count)
			return false;
	return true;
}

bool group_sizes_agree(const struct hand_group *group, double tolerance)
{
	for (size_t i = 1; i < group->edge_count; i++)
		if (!sizes_agree(group->edges[i].size, group->edges[0].size, tolerance))
			return false;
	return true;
}

/* How far @edge leads round the ranks, upwards or downwards. */
static uint32_t edge_offset(const struct hand_group *group, const struct hand_edge *edge, bool down)
{
	uint32_t offset = (edge->destination + group->size - edge->source) % group->size;

	return down ? group->size - offset : offset;
}

static bool ring_is_in_rank_order(const struct hand_group *group)
{
	bool down = edge_offset(group, group->edges, true) == 1;

	for (size_t i = 0; i < group->edge_count; i++)
		if (edge_offset(group, &group->edges[i], down) != 1)
			return false;
	return true;
}

/* The group is connected, so one edge out of each rank and one into it make a single ring. */
static bool group_is_ring(const struct hand_group *group)
{
	uint8_t *seen = group->edge_count == group->size ?
				arena_array(group->arena, group->size, sizeof(*seen)) :
				NULL;

	for (size_t i = 0; seen && i < group->edge_count; i++) {
		const struct hand_edge *edge = &group->edges[i];

		if (seen[edge->source] & 1 || seen[edge->destination] & 2)
			return false;
		seen[edge->source] |= 1;
		seen[edge->destination] |= 2;
	}
	return seen;
}

static bool match_ring(struct hand_group *group, struct hand_shape *shape)
{
	uint64_t count = group->edges[0].count, lap = group->size - 1, laps = count / lap;
	bool once = laps == group->instances, twice = laps == 2 * group->instances;
	double piece;

	if (count % lap || !group_is_ring(group) || !group_counts_agree(group) ||
	    !group_sizes_agree(group, group->picked ? SIZES_EXACT : PIECES_TOLERANCE))
		return false;
	if (group->instances && laps % group->instances)
		return false;
	/* With nothing but a divisible count to go by, the ring must be the obvious one. */
	if (!once && !twice && !(group->whole_world && ring_is_in_rank_order(group)))
		return false;
	shape_begin(shape, group, FORM_RING, (double)count);
	piece = shape->bytes / shape->messages;
	shape->by_order = once || twice;
	shape->lookalike = shape->by_order ? ALIKE_NOTHING : ALIKE_SHIFT;
	if (laps / (group->instances ?: 1) % 2 == 0) {
		shape_add_reading(shape, HAND_ALLREDUCE, piece * group->size, laps / 2);
		if (!twice)
			shape_add_reading(shape, HAND_ALLGATHER, piece, laps);
		return true;
	}
	shape_add_reading(shape, HAND_ALLGATHER, piece, laps);
	/* Each rank may add up the whole vectors as they pass. */
	if (group_sizes_agree(group, SIZES_EXACT))
		shape_add_reading(shape, HAND_ALLREDUCE, piece, laps);
	return true;
}

/*
 * Number the ranks of a hypercube's core, from 1. Where the size is no power of two, each
 * spare rank has one partner, which acts for it, and keeps 0. NULL where that does not fit.
 */
static uint32_t *cube_number(const struct hand_group *group, uint32_t dimensions)
{
	uint32_t *numbers = arena_array(group->arena, group->size, sizeof(*numbers));
	uint32_t *inward = arena_array(group->arena, group->size, sizeof(*inward));
	uint32_t core = 0;

	if (!numbers || !inward)
		return NULL;
	for (size_t i = 0; i < group->edge_count; i++) {
		numbers[group->edges[i].source]++;
		inward[group->edges[i].destination]++;
	}
	for (uint32_t i = 0; i < group->size; i++) {
		if (numbers[i] != inward[i] || numbers[i] > dimensions + 1)
			return NULL;
		numbers[i] = numbers[i] > 1 ? ++core : 0;
	}
	return core == 1U << dimensions ? numbers : NULL;
}

/* Set @across to an edge for each dimension, if the others across it are like that one. */
static bool cube_read(const struct hand_group *group, uint32_t dimensions, double tolerance,
		      const struct hand_edge **across)
{
	const uint32_t *numbers = cube_number(group, dimensions);
	size_t core_edges = 0;

	for (size_t i = 0; numbers && i < group->edge_count; i++) {
		const struct hand_edge *edge = &group->edges[i], **first;
		uint32_t from = numbers[edge->source], to = numbers[edge->destination];

		if (!from || !to)
			continue;
		if (__builtin_popcount((from - 1) ^ (to - 1)) != 1)
			return false;
		first = &across[__builtin_ctz((from - 1) ^ (to - 1))];
		*first = *first ?: edge;
		if (edge->count != (*first)->count ||
		    !sizes_agree(edge->size, (*first)->size, tolerance))
			return false;
		core_edges++;
	}
	return core_edges == (size_t)dimensions << dimensions;
}

static bool cube_grows(const struct hand_edge **across, uint32_t dimensions, double factor,
		       double tolerance)
{
	for (uint32_t i = 1; i < dimensions; i++)
		if (across[i]->count != across[0]->count ||
		    !sizes_agree(across[i]->size, across[i - 1]->size * factor, tolerance))
			return false;
	return true;
}

/* Sizes that double: an all-gather, or that after a reduce-scatter by halving. */
static bool cube_read_doubling(const struct hand_group *group, struct hand_shape *shape,
			       double least, uint64_t count, uint32_t core)
{
	const struct call_order *order = &group->order;

	shape->by_order = order->known;
	if (count % 2 == 0 && (!order->known || (order->falls && order->turns))) {
		shape->form = order->known ? FORM_HALVING_DOUBLING : FORM_DOUBLING;
		shape_add_reading(shape, HAND_ALLREDUCE, least * core, count / 2);
	}
	if (!order->falls && core == group->size)
		shape_add_reading(shape, HAND_ALLGATHER, least, count);
	return shape->reading_count;
}

static bool cube_is_halo(const struct hand_group *group)
{
	const struct call_order *order = &group->order;

	/* A halo that sends its lengths ahead of its data has them on the same pairs. */
	return order->doubled || order->overlapped || group->accompanied ||
	       (group->size < CUBE_RANKS && !order->known);
}

static bool match_cube(struct hand_group *group, struct hand_shape *shape)
{
	uint32_t dimensions = 31 - (uint32_t)__builtin_clz(group->size), core = 1U << dimensions;
	bool like_grid = core == group->size && core <= CUBE_RANKS;
	double tolerance = like_grid && !group->order.known ? SIZES_EXACT : HALVES_TOLERANCE;
	const struct hand_edge *across[32] = { 0 };
	uint64_t count;

	if (group->edge_count != (size_t)dimensions * core + 2 * (size_t)(group->size - core) ||
	    !cube_read(group, dimensions, tolerance, across) || !across[0] ||
	    (like_grid && cube_is_halo(group)))
		return false;
	count = across[0]->count;
	shape_begin(shape, group, FORM_DOUBLING,
		    (double)count * (dimensions + (core == group->size ? 0 : 2)));
	shape->lookalike = like_grid ? ALIKE_HALO : ALIKE_NOTHING;
	if (group_counts_agree(group) && group_sizes_agree(group, SIZES_EXACT)) {
		shape_add_reading(shape, HAND_ALLREDUCE, across[0]->size, count);
		return true;
	}
	return (cube_grows(across, dimensions, 2, tolerance) ||
		cube_grows(across, dimensions, 0.5, tolerance)) &&
	       cube_read_doubling(group, shape, shape->least_bytes, count, core);
}

/* The blocks in the message that goes @offset ranks far, in each of Bruck's algorithms. */
static uint32_t dissemination_blocks(enum hand_collective collective, uint32_t ranks,
				     uint32_t offset)
{
	uint32_t rest = ranks % (2 * offset);

	if (collective == HAND_ALLGATHER)
		return (uint32_t)min_u64(offset, ranks - offset);
	if (collective == HAND_ALLTOALL)
		return ranks / (2 * offset) * offset + (rest > offset ? rest - offset : 0);
	return 1;
}

/* The size of a block, or 0 where the edges are not those of @collective. */
static double dissemination_block(const struct hand_group *group, enum hand_collective collective,
				  bool down)
{
	double block = 0;

	for (size_t i = 0; i < group->edge_count; i++) {
		uint32_t offset = edge_offset(group, &group->edges[i], down);
		double own;

		if (__builtin_popcount(offset) != 1)
			return 0;
		own = group->edges[i].size / dissemination_blocks(collective, group->size, offset);
		if (i && !sizes_agree(own, block, SIZES_EXACT))
			return 0;
		block = own;
	}
	return block;
}

static bool match_dissemination(struct hand_group *group, struct hand_shape *shape)
{
	static const enum hand_collective kinds[] = { HAND_ALLGATHER, HAND_ALLREDUCE,
						      HAND_ALLTOALL };
	uint32_t rounds = doubling_rounds(group->size);
	uint64_t count = group->edges[0].count;

	if (group->edge_count != (size_t)rounds * group->size || !group_counts_agree(group))
		return false;
	shape_begin(shape, group, FORM_DISSEMINATION, (double)count * rounds);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		double block = fmax(dissemination_block(group, kinds[i], false),
				    dissemination_block(group, kinds[i], true));

		if (block >= 1)
			shape_add_reading(shape, kinds[i], block, count);
	}
	return shape->reading_count;
}

/* In a grid this small, a halo with its edges and corners reaches every rank. 0 for no grid. */
static uint32_t full_grid_width(uint32_t ranks)
{
	if (ranks == 4 || ranks == CUBE_RANKS)
		return 2;
	return ranks == 9 || ranks == 27 || ranks == 81 ? 3 : 0;
}

/* Whether the pairs that would share a face send more than those that would not. */
static bool sizes_follow_grid(const struct hand_group *group, uint32_t width)
{
	struct rank_load faces = { 0 }, others = { 0 };

	for (size_t i = 0; i < group->edge_count; i++) {
		uint32_t from = group->edges[i].source, to = group->edges[i].destination, axes = 0;
		struct rank_load *load;

		for (; from || to; from /= width, to /= width)
			axes += from % width != to % width;
		load = axes == 1 ? &faces : &others;
		load->messages++;
		load->bytes += group->edges[i].size;
	}
	return faces.bytes * others.messages > 1.5 * others.bytes * faces.messages;
}

static bool complete_is_halo(struct hand_group *group)
{
	uint32_t width = full_grid_width(group->size);

	if (!width)
		return false;
	if (sizes_follow_grid(group, width))
		return true;
	if (width == 2)
		return false;
	if (group->order.known && group->whole_world)
		return !group->order.grid_varies;
	group->undecided = true;
	return true;
}

static bool sizes_follow_source(const struct hand_group *group)
{
	double *sizes = arena_array(group->arena, group->size, sizeof(*sizes));

	for (size_t i = 0; sizes && i < group->edge_count; i++) {
		const struct hand_edge *edge = &group->edges[i];

		if (sizes[edge->source] > 0 &&
		    !sizes_agree(sizes[edge->source], edge->size, SIZES_EXACT))
			return false;
		sizes[edge->source] = edge->size;
	}
	return true;
}

/* Every pair is used once in as many instances as there are ranks: they take turns as the root. */
static void complete_read_turns(const struct hand_group *group, struct hand_shape *shape,
				double block)
{
	bool outward = (group->order.most_steps > 1) != group->pulled;

	shape->root = ROOT_VARIES;
	shape->by_order = true;
	shape->rounds = (double)group->instances;
	shape->busiest_messages = shape->messages;
	shape->busiest_bytes = shape->bytes;
	shape_add_reading(shape, outward ? HAND_BROADCAST : HAND_GATHER, block, group->instances);
	shape_add_reading(shape, outward ? HAND_SCATTER : HAND_REDUCE, block, group->instances);
}

static bool match_complete(struct hand_group *group, struct hand_shape *shape)
{
	uint64_t count = group->edges[0].count;
	double block;

	if (group->edge_count != (size_t)group->size * (group->size - 1) ||
	    !group_counts_agree(group) || complete_is_halo(group))
		return false;
	shape_begin(shape, group, FORM_LINEAR, (double)count);
	block = shape->bytes / shape->messages;
	shape->uneven = !group_sizes_agree(group, SIZES_EXACT);
	if (group->order.known && group->instances == count * group->size) {
		complete_read_turns(group, shape, block);
	} else if (shape->uneven) {
		if (sizes_follow_source(group))
			shape_add_reading(shape, HAND_ALLGATHER, block, count);
		shape_add_reading(shape, HAND_ALLTOALL, block, count);
	} else {
		if (!group->combined) {
			shape_add_reading(shape, HAND_ALLTOALL, block, count);
			shape_add_reading(shape, HAND_ALLGATHER, block, count);
		}
		shape_add_reading(shape, HAND_ALLREDUCE, block, count);
	}
	return !(shape->uneven && group->picked);
}

size_t shapes_match(struct hand_group *group, struct hand_shape shapes[SHAPES_MAX])
{
	if (group->size < SHAPE_MIN_RANKS)
		return 0;
	if (match_ring(group, shapes) || match_cube(group, shapes) ||
	    match_dissemination(group, shapes) || match_complete(group, shapes))
		return 1;
	return shapes_match_tree(group, shapes);
}
