/* SPDX-License-Identifier: MIT */
/* The different bucket layouts of a dump, by number, so that they can be part of a key. */
#ifndef ANALYSIS_SCALES_H
#define ANALYSIS_SCALES_H

#include "core/histogram.h"
#include "core/vector.h"

/* 0 is none. */
typedef uint32_t scale_id;

/* All zero is empty. */
struct scales {
	VECTOR(struct buckets) table;
	bool failed; /* out of memory */
};

/* Gives 0 where @message is impossible, or the dump has hundreds of others already. */
scale_id scales_add(struct scales *scales, const Vernier__Buckets *message);

/* Valid until the next is added. @id is not 0. */
static inline const struct buckets *scales_get(const struct scales *scales, scale_id id)
{
	return &scales->table.items[id - 1];
}

/* Whether a histogram in @from can be added to one in @to. */
bool buckets_fit(const struct buckets *from, const struct buckets *to);

#endif
