/* SPDX-License-Identifier: MIT */
/* The time that processes spent in one layer's blocking calls. */
#ifndef ANALYSIS_SPENT_H
#define ANALYSIS_SPENT_H

#include "analysis/catalog.h"

/* Unknown where elapsed_ns is 0. Threads add up, so the first can be the larger. */
struct spent {
	uint64_t communication_ns;
	uint64_t elapsed_ns;
};

struct party_spent {
	party_id party;
	struct spent spent;
};

/* All zero is empty. */
struct layer_spent {
	struct spent total;
	bool estimated; /* from a sample of the calls, in some process */
	VECTOR(struct party_spent) parties;
	struct party_spent least; /* by share */
	struct party_spent most;
};

static inline void spent_add(struct spent *spent, struct spent more)
{
	spent->communication_ns += more.communication_ns;
	spent->elapsed_ns += more.elapsed_ns;
}

/* Add the selected processes of @stream. Returns 0 or -ENOMEM. */
int layer_spent_add(struct layer_spent *layer_spent, const struct catalog *catalog,
		    const struct stream *stream, Vernier__Layer layer);

#endif
