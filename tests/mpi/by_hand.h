/* SPDX-License-Identifier: MIT */
/*
 * Collectives as people write them, for any number of ranks and any root. Whoever includes
 * this supplies the three transfers. Each algorithm returns whether its result is right.
 */
#ifndef TESTS_BY_HAND_H
#define TESTS_BY_HAND_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define HAND_MAX_RANKS 64
#define HAND_MAX_BLOCK 1024

struct hand {
	int rank;
	int size;
	int root;
	int block; /* words that a rank contributes */
	int64_t data[HAND_MAX_RANKS * HAND_MAX_BLOCK];
	int64_t spare[HAND_MAX_RANKS * HAND_MAX_BLOCK];
};

static void hand_send(int to, const int64_t *words, int count);
static void hand_receive(int from, int64_t *words, int count);
static void hand_swap(int to, const int64_t *out, int out_count, int from, int64_t *in,
		      int in_count);

static inline int hand_min(int a, int b)
{
	return a < b ? a : b;
}

/* Ranks counted from the root, and back. */
static inline int hand_own(const struct hand *hand)
{
	return (hand->rank + hand->size - hand->root) % hand->size;
}

static inline int hand_rank(const struct hand *hand, int own)
{
	return (own + hand->root) % hand->size;
}

static inline int hand_step(const struct hand *hand, int step)
{
	return ((hand->rank + step) % hand->size + hand->size) % hand->size;
}

static inline int64_t *hand_block(struct hand *hand, int index)
{
	return hand->data + (size_t)index * hand->block;
}

static inline void hand_fill(struct hand *hand, int index, int64_t value)
{
	for (int i = 0; i < hand->block; i++)
		hand_block(hand, index)[i] = value;
}

static inline bool hand_holds(struct hand *hand, int index, int64_t value)
{
	for (int i = 0; i < hand->block; i++)
		if (hand_block(hand, index)[i] != value)
			return false;
	return true;
}

/* Whether the blocks hold the ranks in turn, from @first. */
static inline bool hand_holds_all(struct hand *hand, int first)
{
	for (int i = 0; i < hand->size; i++)
		if (!hand_holds(hand, i, (first + i) % hand->size))
			return false;
	return true;
}

static inline bool hand_holds_sum(struct hand *hand)
{
	return hand_holds(hand, 0, hand->size * (hand->size - 1) / 2);
}

static inline void hand_add(struct hand *hand, int first, int count)
{
	for (int i = 0; i < count; i++)
		hand->data[first + i] += hand->spare[i];
}

/* In a binomial tree a rank's parent is this far below it, and its children are nearer above. */
static inline int hand_span(const struct hand *hand)
{
	int span = 1;

	while (span < hand->size && !(hand_own(hand) & span))
		span *= 2;
	return span;
}

static inline void hand_spread(struct hand *hand, int count)
{
	int own = hand_own(hand), span = hand_span(hand);

	if (own)
		hand_receive(hand_rank(hand, own - span), hand->data, count);
	while (span /= 2)
		if (own + span < hand->size)
			hand_send(hand_rank(hand, own + span), hand->data, count);
}

static inline bool broadcast_linear(struct hand *hand)
{
	hand_fill(hand, 0, hand->rank);
	if (hand_own(hand))
		hand_receive(hand->root, hand->data, hand->block);
	for (int i = 1; !hand_own(hand) && i < hand->size; i++)
		hand_send(hand_rank(hand, i), hand->data, hand->block);
	return hand_holds(hand, 0, hand->root);
}

static inline bool broadcast_tree(struct hand *hand)
{
	hand_fill(hand, 0, hand->rank);
	hand_spread(hand, hand->block);
	return hand_holds(hand, 0, hand->root);
}

static inline bool broadcast_binary(struct hand *hand)
{
	int own = hand_own(hand);

	hand_fill(hand, 0, hand->rank);
	if (own)
		hand_receive(hand_rank(hand, (own - 1) / 2), hand->data, hand->block);
	for (int child = 2 * own + 1; child < hand_min(2 * own + 3, hand->size); child++)
		hand_send(hand_rank(hand, child), hand->data, hand->block);
	return hand_holds(hand, 0, hand->root);
}

static inline bool scatter_linear(struct hand *hand)
{
	hand_fill(hand, 0, hand->root);
	if (hand_own(hand))
		hand_receive(hand->root, hand->data, hand->block);
	for (int i = 1; !hand_own(hand) && i < hand->size; i++) {
		hand_fill(hand, i, hand_rank(hand, i));
		hand_send(hand_rank(hand, i), hand_block(hand, i), hand->block);
	}
	return hand_holds(hand, 0, hand->rank);
}

static inline bool scatter_tree(struct hand *hand)
{
	int own = hand_own(hand), span = hand_span(hand);

	for (int i = 0; i < hand->size; i++)
		hand_fill(hand, i, own ? -1 : hand_rank(hand, i));
	if (own)
		hand_receive(hand_rank(hand, own - span), hand->data,
			     hand_min(span, hand->size - own) * hand->block);
	while (span /= 2)
		if (own + span < hand->size)
			hand_send(hand_rank(hand, own + span), hand_block(hand, span),
				  hand_min(span, hand->size - own - span) * hand->block);
	return hand_holds(hand, 0, hand->rank);
}

static inline bool gather_linear(struct hand *hand)
{
	hand_fill(hand, 0, hand->rank);
	if (hand_own(hand))
		hand_send(hand->root, hand->data, hand->block);
	for (int i = 1; !hand_own(hand) && i < hand->size; i++)
		hand_receive(hand_rank(hand, i), hand_block(hand, i), hand->block);
	return hand_own(hand) || hand_holds_all(hand, hand->root);
}

static inline bool gather_tree(struct hand *hand)
{
	int own = hand_own(hand), span = hand_span(hand);

	hand_fill(hand, 0, hand->rank);
	for (int step = 1; step < span && own + step < hand->size; step *= 2)
		hand_receive(hand_rank(hand, own + step), hand_block(hand, step),
			     hand_min(step, hand->size - own - step) * hand->block);
	if (own)
		hand_send(hand_rank(hand, own - span), hand->data,
			  hand_min(span, hand->size - own) * hand->block);
	return own || hand_holds_all(hand, hand->root);
}

static inline bool reduce_linear(struct hand *hand)
{
	hand_fill(hand, 0, hand->rank);
	if (hand_own(hand))
		hand_send(hand->root, hand->data, hand->block);
	for (int i = 1; !hand_own(hand) && i < hand->size; i++) {
		hand_receive(hand_rank(hand, i), hand->spare, hand->block);
		hand_add(hand, 0, hand->block);
	}
	return hand_own(hand) || hand_holds_sum(hand);
}

static inline bool reduce_tree(struct hand *hand)
{
	int own = hand_own(hand), span = hand_span(hand);

	hand_fill(hand, 0, hand->rank);
	for (int step = 1; step < span && own + step < hand->size; step *= 2) {
		hand_receive(hand_rank(hand, own + step), hand->spare, hand->block);
		hand_add(hand, 0, hand->block);
	}
	if (own)
		hand_send(hand_rank(hand, own - span), hand->data, hand->block);
	return own || hand_holds_sum(hand);
}

static inline bool allgather_linear(struct hand *hand)
{
	hand_fill(hand, hand->rank, hand->rank);
	for (int i = 1; i < hand->size; i++)
		hand_swap(hand_step(hand, i), hand_block(hand, hand->rank), hand->block,
			  hand_step(hand, -i), hand_block(hand, hand_step(hand, -i)), hand->block);
	return hand_holds_all(hand, 0);
}

static inline bool allgather_ring(struct hand *hand)
{
	hand_fill(hand, hand->rank, hand->rank);
	for (int i = 0; i < hand->size - 1; i++)
		hand_swap(hand_step(hand, 1), hand_block(hand, hand_step(hand, -i)), hand->block,
			  hand_step(hand, -1), hand_block(hand, hand_step(hand, -i - 1)),
			  hand->block);
	return hand_holds_all(hand, 0);
}

static inline bool allgather_bruck(struct hand *hand)
{
	hand_fill(hand, 0, hand->rank);
	for (int step = 1; step < hand->size; step *= 2) {
		int count = hand_min(step, hand->size - step) * hand->block;

		hand_swap(hand_step(hand, -step), hand->data, count, hand_step(hand, step),
			  hand_block(hand, step), count);
	}
	return hand_holds_all(hand, hand->rank);
}

/* By recursive doubling, which needs a power of two. */
static inline bool allgather_doubling(struct hand *hand)
{
	hand_fill(hand, hand->rank, hand->rank);
	for (int step = 1; step < hand->size; step *= 2) {
		int peer = hand->rank ^ step;

		hand_swap(peer, hand_block(hand, hand->rank & -step), step * hand->block, peer,
			  hand_block(hand, peer & -step), step * hand->block);
	}
	return hand_holds_all(hand, 0);
}

static inline bool allgather_tree(struct hand *hand)
{
	gather_tree(hand);
	hand_spread(hand, hand->size * hand->block);
	return hand_holds_all(hand, hand->root);
}

static inline bool allreduce_tree(struct hand *hand)
{
	reduce_tree(hand);
	hand_spread(hand, hand->block);
	return hand_holds_sum(hand);
}

static inline bool allreduce_ring(struct hand *hand)
{
	int size = hand->size, block = hand->block;

	hand_fill(hand, 0, hand->rank);
	for (int i = 0; i < 2 * (size - 1); i++) {
		int out = hand_step(hand, -i), in = hand_step(hand, -i - 1);
		int first = in * block / size, count = (in + 1) * block / size - first;

		hand_swap(hand_step(hand, 1), hand->data + out * block / size,
			  (out + 1) * block / size - out * block / size, hand_step(hand, -1),
			  i < size - 1 ? hand->spare : hand->data + first, count);
		if (i < size - 1)
			hand_add(hand, first, count);
	}
	return hand_holds_sum(hand);
}

/* The ranks past a power of two are @paired with the next one, or else with the first ones. */
static inline bool hand_double(struct hand *hand, bool paired)
{
	int core = 1 << (31 - __builtin_clz(hand->size)), extra = hand->size - core;
	int rank = hand->rank, partner = paired ? rank ^ 1 : rank ^ core;
	bool has_partner = paired ? rank < 2 * extra : partner < hand->size;
	int own = !paired ? rank : has_partner ? rank / 2 : rank - extra;

	hand_fill(hand, 0, rank);
	if (has_partner && (paired ? rank < partner : rank > partner)) {
		hand_send(partner, hand->data, hand->block);
		hand_receive(partner, hand->data, hand->block);
		return hand_holds_sum(hand);
	}
	if (has_partner) {
		hand_receive(partner, hand->spare, hand->block);
		hand_add(hand, 0, hand->block);
	}
	for (int step = 1; step < core; step *= 2) {
		int other = own ^ step;
		int peer = !paired ? other : other < extra ? 2 * other + 1 : other + extra;

		hand_swap(peer, hand->data, hand->block, peer, hand->spare, hand->block);
		hand_add(hand, 0, hand->block);
	}
	if (has_partner)
		hand_send(partner, hand->data, hand->block);
	return hand_holds_sum(hand);
}

static inline bool allreduce_doubling(struct hand *hand)
{
	return hand_double(hand, false);
}

static inline bool allreduce_paired(struct hand *hand)
{
	return hand_double(hand, true);
}

/* Halving and then doubling. The ranks are a power of two that divides the block. */
static inline bool allreduce_halving(struct hand *hand)
{
	int first = 0, count = hand->block, step;

	hand_fill(hand, 0, hand->rank);
	for (step = 1; step < hand->size; step *= 2) {
		bool upper = hand->rank & step;

		count /= 2;
		hand_swap(hand->rank ^ step, hand->data + first + (upper ? 0 : count), count,
			  hand->rank ^ step, hand->spare, count);
		first += upper ? count : 0;
		hand_add(hand, first, count);
	}
	while (step /= 2) {
		int other = hand->rank & step ? first - count : first + count;

		hand_swap(hand->rank ^ step, hand->data + first, count, hand->rank ^ step,
			  hand->data + other, count);
		first = hand_min(first, other);
		count *= 2;
	}
	return hand_holds_sum(hand);
}

static inline bool alltoall_linear(struct hand *hand)
{
	hand_fill(hand, hand->rank, hand->rank);
	for (int i = 1; i < hand->size; i++) {
		int to = hand_step(hand, i), from = hand_step(hand, -i);

		for (int word = 0; word < hand->block; word++)
			hand->spare[word] = hand->rank + to;
		hand_swap(to, hand->spare, hand->block, from, hand_block(hand, from), hand->block);
		for (int word = 0; word < hand->block; word++)
			hand_block(hand, from)[word] -= hand->rank;
	}
	return hand_holds_all(hand, 0);
}

struct hand_algorithm {
	const char *name; /* the collective, a hyphen and more */
	bool (*run)(struct hand *hand);
	bool needs_power_of_two;
	bool root_moves; /* at each instance */
};

static const struct hand_algorithm hand_algorithms[] = {
	{ "allgather-bruck", allgather_bruck, false, false },
	{ "allgather-doubling", allgather_doubling, true, false },
	{ "allgather-linear", allgather_linear, false, false },
	{ "allgather-ring", allgather_ring, false, false },
	{ "allgather-tree", allgather_tree, false, false },
	{ "allreduce-doubling", allreduce_doubling, false, false },
	{ "allreduce-halving", allreduce_halving, true, false },
	{ "allreduce-paired", allreduce_paired, false, false },
	{ "allreduce-ring", allreduce_ring, false, false },
	{ "allreduce-tree", allreduce_tree, false, false },
	{ "alltoall-linear", alltoall_linear, false, false },
	{ "broadcast-binary", broadcast_binary, false, false },
	{ "broadcast-linear", broadcast_linear, false, false },
	{ "broadcast-moving", broadcast_tree, false, true },
	{ "broadcast-tree", broadcast_tree, false, false },
	{ "gather-linear", gather_linear, false, false },
	{ "gather-tree", gather_tree, false, false },
	{ "reduce-linear", reduce_linear, false, false },
	{ "reduce-tree", reduce_tree, false, false },
	{ "scatter-linear", scatter_linear, false, false },
	{ "scatter-tree", scatter_tree, false, false },
};

#define HAND_ALGORITHMS (sizeof(hand_algorithms) / sizeof(*hand_algorithms))

static inline bool hand_can_run(const struct hand_algorithm *algorithm, int size)
{
	return !algorithm->needs_power_of_two || !(size & (size - 1));
}

#endif
