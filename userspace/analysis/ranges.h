/* SPDX-License-Identifier: MIT */
/* A set of ranks, as ranges. */
#ifndef ANALYSIS_RANGES_H
#define ANALYSIS_RANGES_H

#include <stdint.h>

#include "core/arena.h"
#include "core/vector.h"

#define RANKS_MAX (1U << 20)

struct range {
	uint32_t first;
	uint32_t last;
};

/* All zero is empty. Add in any order, and settle before reading. */
typedef VECTOR(struct range) rank_ranges;

/* Returns 0 or -ENOMEM. */
int ranges_add(rank_ranges *ranges, uint32_t first, uint32_t last);

/* Sort, and join those that touch. */
void ranges_settle(rank_ranges *ranges);

uint64_t ranges_count(const rank_ranges *ranges);

/* "0-3,7", or "" for none. NULL where @arena failed. */
const char *ranges_format(const rank_ranges *ranges, struct arena *arena);

#endif
