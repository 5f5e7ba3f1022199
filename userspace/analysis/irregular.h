/* SPDX-License-Identifier: MIT */
/*
 * Patterns as COMPASS-PSAAP/irregular-benchmarking draws from them: how many partners a rank has,
 * and for each partner a size, and an offset in rank that depends on that number.
 */
#ifndef ANALYSIS_IRREGULAR_H
#define ANALYSIS_IRREGULAR_H

#include <limits.h>

#include "analysis/rank_traffic.h"

/* The suite rounds a size up to whole doubles, in an int. */
#define IRREGULAR_MAX_BYTES (INT_MAX - 7)

enum irregular_table { IRREGULAR_PARTNERS, IRREGULAR_SIZES, IRREGULAR_OFFSETS };

struct irregular_bin {
	struct irregular_key {
		name_id pattern; /* 0 for the traffic outside every pattern */
		uint32_t table; /* enum irregular_table */
		uint32_t partners; /* for an offset */
		int32_t value;
	} key;
	uint64_t weight; /* once built, from 1 to INT_MAX */
};

struct irregular {
	VECTOR(struct irregular_bin) bins; /* by key; each pattern has all three tables */
	bool clipped; /* some size was over IRREGULAR_MAX_BYTES */
};

/* Returns 0 or -ENOMEM. Free the bins either way. */
int irregular_build(struct irregular *irregular, const struct rank_traffic *traffic);

#endif
