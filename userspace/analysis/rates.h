/* SPDX-License-Identifier: MIT */
/* How fast a job sends, from two readings of it. */
#ifndef ANALYSIS_RATES_H
#define ANALYSIS_RATES_H

#include "analysis/rows.h"
#include "analysis/summary.h"

/* Messages and bytes a second. */
struct rate {
	bool known;
	struct bucket amount;
};

struct pair_rate {
	const struct flow *pair;
	struct rate rate;
};

/* What is kept from one reading to the next. All zero is none. */
struct rates {
	Vernier__Layer layer;
	uint64_t time_ns;
	struct bucket total;
	struct map pair_totals;

	struct rate rate;
	VECTOR(struct pair_rate) pairs; /* the fastest first; valid while the summary is */
};

/*
 * Take in a reading of @time_ns, which lists its pairs. A rate is unknown at the first, and where a
 * total has fallen. Returns 0 or -ENOMEM.
 */
int rates_update(struct rates *rates, struct summary *summary, uint64_t time_ns);
void rates_free(struct rates *rates);

#endif
