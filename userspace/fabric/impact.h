/* SPDX-License-Identifier: MIT */
/*
 * What taking parts down would do. Today's route is that of the tables, or where there are none
 * the set of shortest paths. Tomorrow's is the subnet manager's to choose: a pair is rerouted
 * if any cables still join it, although a routing engine may refuse some of those.
 */
#ifndef FABRIC_IMPACT_H
#define FABRIC_IMPACT_H

#include "fabric/tree.h"

/* Worst first. */
enum effect {
	EFFECT_CUT_OFF,
	EFFECT_REROUTED, /* with adaptive routing: it loses some of its paths */
	EFFECT_UNKNOWN, /* still joined, and its route today is unknown */
	EFFECT_NONE,
	EFFECT_APART, /* no cables join the pair even now */
	EFFECTS,
};

/* It points into itself, and may not move. */
struct impact {
	struct router before;
	struct router after; /* take the parts down here, then call impact_assess() */

	uint64_t pairs[EFFECTS]; /* ordered pairs of endpoints, within a subnet */
	uint64_t (*pairs_from)[EFFECTS]; /* by position: those from the endpoints of each switch */
	VECTOR(port_id) cut_off; /* sorted: endpoints that lose the bulk of their subnet */
	/*
	 * The all-to-all rate of the pairs still joined as a share of today's, both by the better
	 * even split over shortest paths, and at most 1. Negative where no such pair leaves its
	 * switch.
	 */
	double capacity;
	port_id bottleneck; /* the channel that then sets that rate, or FABRIC_NONE */

	struct route route;
};

/* These return 0 or -ENOMEM. Free @impact either way. */
int impact_init(struct impact *impact, const struct fabric *fabric);
int impact_assess(struct impact *impact);
void impact_free(struct impact *impact);

/* An enum effect, or -ENOMEM. It needs no impact_assess(). */
int impact_of_pair(struct impact *impact, port_id source, port_id destination);

/* "cut-off", "rerouted", "unknown", "none", "apart". */
const char *effect_name(enum effect effect);

#endif
