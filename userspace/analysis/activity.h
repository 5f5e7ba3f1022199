/* SPDX-License-Identifier: MIT */
/* Streams' timelines added together, in windows as wide as the widest of them needs. */
#ifndef ANALYSIS_ACTIVITY_H
#define ANALYSIS_ACTIVITY_H

#include "core/histogram.h"
#include "core/timeline.h"

/* All zero is empty. Window i starts at (first + i) * width_ns. */
struct activity {
	uint64_t width_ns;
	uint64_t first;
	size_t count;
	struct bucket windows[TIMELINE_WINDOWS]; /* outbound messages and bytes */
};

/* One whose width is not 2^n seconds, or that runs past the end of time, is passed over. */
void activity_merge(struct activity *activity, const Vernier__Timeline *message);

#endif
