/* SPDX-License-Identifier: MIT */
/*
 * A quantity over time, in bounded space: windows of 2^n seconds, aligned to the
 * epoch, that double in width as the run grows. Two timelines that were given
 * the same times have the same windows.
 */
#ifndef CORE_TIMELINE_H
#define CORE_TIMELINE_H

#include "core/arena.h"
#include "core/vernier.pb-c.h"

#define TIMELINE_WINDOWS 64

/* All zero is empty. */
struct timeline {
	uint64_t first; /* the first window's number since the epoch */
	uint32_t shift; /* a window lasts 2^shift seconds */
	uint32_t length;
	uint64_t values[TIMELINE_WINDOWS];
};

/* A time before the first window, as after a clock step, counts in the first. */
void timeline_add(struct timeline *timeline, uint64_t utc_ns, uint64_t value);

/* A message with the windows' bounds and no values; NULL where @arena failed. */
Vernier__Timeline *timeline_encode(const struct timeline *timeline, struct arena *arena);

/* The values, for one of that message's lists. */
uint64_t *timeline_values(const struct timeline *timeline, struct arena *arena, size_t *count);

#endif
