/* SPDX-License-Identifier: MIT */
/* What the MPI and OpenSHMEM programs of hand-built collectives do, given their transfers. */
#ifndef TESTS_BY_HAND_RUN_H
#define TESTS_BY_HAND_RUN_H

#include <stdio.h>
#include <vernier.h>

#include "mpi/by_hand.h"

#define HAND_ROOT 3
#define HAND_REPEATS 2

static void hand_barrier(void);

/* Each algorithm in a pattern of its name, with 1 KiB from each rank. */
static inline bool hand_run_named(struct hand *hand, const struct hand_algorithm *algorithm)
{
	bool right = true;

	hand->block = 128;
	for (int i = 0; i < HAND_REPEATS; i++) {
		hand->root = (HAND_ROOT + (algorithm->root_moves ? i : 0)) % hand->size;
		vernier_pattern_begin(algorithm->name);
		right &= algorithm->run(hand);
		hand_barrier();
		vernier_pattern_end();
	}
	if (!right)
		fprintf(stderr, "rank %d: %s is wrong\n", hand->rank, algorithm->name);
	return right;
}

/* Three more outside every pattern, which only their sizes keep apart. */
static inline bool hand_run_unnamed(struct hand *hand)
{
	bool right = true;

	hand->root = 1;
	for (int i = 0; i < HAND_REPEATS; i++) {
		hand->block = 512;
		right &= broadcast_tree(hand);
		hand->block = 64;
		right &= allreduce_doubling(hand);
		hand->block = 8;
		right &= gather_linear(hand);
		hand_barrier();
	}
	return right;
}

static inline bool hand_run_all(struct hand *hand)
{
	bool right = true;

	for (size_t i = 0; i < HAND_ALGORITHMS; i++)
		if (hand_can_run(&hand_algorithms[i], hand->size))
			right &= hand_run_named(hand, &hand_algorithms[i]);
	return right;
}

#endif
