/* SPDX-License-Identifier: MIT */
/* Seeded numbers for property tests and benchmarks. */
#ifndef TESTS_RANDOM_H
#define TESTS_RANDOM_H

#include "core/random.h"

static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
	return limit ? random_next(state) % limit : 0;
}

#endif
