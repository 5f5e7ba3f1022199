/* SPDX-License-Identifier: MIT */
/* Recognising a collective from who sent how much to whom. */
#ifndef ANALYSIS_ADVICE_SHAPE_H
#define ANALYSIS_ADVICE_SHAPE_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "core/arena.h"

/* Among fewer, every shape is also a neighbour exchange. */
#define SHAPE_MIN_RANKS 4
#define SHAPE_MAX_READINGS 3
#define SHAPES_MAX 2
#define ROOT_NONE UINT32_MAX
#define ROOT_VARIES (UINT32_MAX - 1)

enum hand_collective {
	HAND_BROADCAST,
	HAND_GATHER,
	HAND_SCATTER,
	HAND_REDUCE,
	HAND_ALLGATHER,
	HAND_ALLREDUCE,
	HAND_ALLTOALL,
	HAND_COLLECTIVES
};

enum hand_form {
	FORM_LINEAR,
	FORM_TREE,
	FORM_RING,
	FORM_DOUBLING,
	FORM_HALVING_DOUBLING,
	FORM_DISSEMINATION,
	HAND_FORMS
};

/* What else leaves the same counts, and is no single collective. */
enum lookalike { ALIKE_NOTHING, ALIKE_HALO, ALIKE_SHIFT, ALIKE_WORKERS, LOOKALIKES };

/* One collective that the messages can stand for. */
struct hand_reading {
	enum hand_collective collective;
	double bytes; /* a rank's block or vector; in an all-to-all, its block for one peer */
	uint64_t repeats;
	double gain_ns;
};

struct hand_shape {
	enum hand_form form;
	enum lookalike lookalike;
	struct hand_reading readings[SHAPE_MAX_READINGS]; /* the likeliest first */
	uint32_t reading_count;
	uint32_t ranks;
	uint32_t groups; /* of that many ranks, each doing the same */
	uint32_t root; /* a world rank */
	bool uneven; /* the blocks differ in size */
	bool by_order; /* the pattern's instances or their sample decided */
	bool alone; /* it is all that its pattern, or else its world, sends; and on all ranks */

	/* Of all repeats together, in one group. */
	double messages;
	double bytes;
	double rounds; /* messages that must follow one another */
	double busiest_messages; /* that one rank sends, or receives */
	double busiest_bytes;
	double least_bytes; /* in a message */
};

/* What a pattern's sample shows of the order of calls, over all ranks. */
struct call_order {
	bool known;
	bool doubled; /* an instance begins with two equal sends to one peer */
	bool overlapped; /* its second send began before any receive had ended */
	bool falls; /* its second message is smaller than its first */
	bool turns; /* somewhere it sends to one peer twice running */
	bool grid_varies; /* taken as steps in a grid three wide, ranks' orders of peers differ */
	uint64_t grid_hash;
	uint32_t most_steps;
};

/* The way that the bytes went. */
struct hand_edge {
	uint32_t source;
	uint32_t destination;
	uint64_t count;
	double size; /* the mean */
};

/* Ranks that are connected, numbered from 0 in the order of their world ranks. */
struct hand_group {
	struct hand_edge *edges; /* each pair once, and none from a rank to itself */
	size_t edge_count;
	uint32_t size;
	const uint32_t *ranks;

	uint64_t instances; /* of the pattern; 0 outside one */
	struct call_order order;
	bool whole_world;
	bool pulled; /* by reads */
	bool combined; /* by atomics */
	bool picked; /* these are the messages of one size among others */
	bool accompanied; /* and each of their pairs carries others too */
	bool undecided; /* set where only an order, which is missing, could tell it from a halo */
	struct arena *arena; /* for scratch; check its "failed" afterwards */
};

/* Each returns how many shapes it left in @shapes, and may reorder the edges. */
size_t shapes_match(struct hand_group *group, struct hand_shape shapes[SHAPES_MAX]);
size_t shapes_match_tree(struct hand_group *group, struct hand_shape shapes[SHAPES_MAX]);

/* For the matchers: start @shape with the totals of @group, and add a reading. */
void shape_begin(struct hand_shape *shape, const struct hand_group *group, enum hand_form form,
		 double rounds);
void shape_add_reading(struct hand_shape *shape, enum hand_collective collective, double bytes,
		       uint64_t repeats);
bool group_counts_agree(const struct hand_group *group);
bool group_sizes_agree(const struct hand_group *group, double tolerance);

#define SIZES_EXACT 1e-9

static inline bool sizes_agree(double a, double b, double tolerance)
{
	return fabs(a - b) <= tolerance * fmax(a, b);
}

/* The rounds that a doubling takes to reach @ranks, which is at least 2. */
static inline uint32_t doubling_rounds(uint32_t ranks)
{
	return 32 - (uint32_t)__builtin_clz(ranks - 1);
}

#endif
