/* SPDX-License-Identifier: MIT */
/* The graph of who waits for whom, while a diagnosis lasts. */
#ifndef ANALYSIS_HANGS_PRIVATE_H
#define ANALYSIS_HANGS_PRIVATE_H

#include "analysis/graph.h"
#include "analysis/hangs.h"

enum inquiry_mark {
	MARK_SEARCHED = 1 << 0,
	MARK_LEADS_TO_KNOT = 1 << 1,
	MARK_IN_KNOT = 1 << 2,
	MARK_WAITS_FOR_BUSY = 1 << 3,
	MARK_MAY_GO_ON = 1 << 4,
	MARK_BLAMED = 1 << 5,
	MARK_WALKED = 1 << 6,
};

struct node {
	uint8_t cause; /* enum hang_cause */
	bool busy;
	bool waiting; /* for at least the threshold */
	bool begins_cycle; /* true of one node in each knot */
};

/* The parties are the first nodes, and the meetings follow. Party 0 is anyone unknown. */
struct inquiry {
	struct hangs *hangs;
	const struct waits *waits;
	uint32_t party_count;
	struct graph graph;
	struct node *nodes;
};

static inline const struct party *inquiry_party(const struct inquiry *inquiry, uint32_t node)
{
	return &inquiry->waits->catalog->parties.items[node];
}

/* Gather the blamed nodes that have a cause. Returns 0 or -ENOMEM. */
int inquiry_name_culprits(struct inquiry *inquiry);

#endif
