/* SPDX-License-Identifier: MIT */
/* What changed between two states of a fabric. Nodes are matched by GUID, and ports by number. */
#ifndef FABRIC_COMPARE_H
#define FABRIC_COMPARE_H

#include "fabric/finding.h"

/* Ordered pairs of the endpoints that both states have, by the route to each one's first LID. */
struct route_changes {
	uint64_t same;
	uint64_t rerouted;
	uint64_t broken; /* only now */
	uint64_t repaired;
	uint64_t still_broken;
	uint64_t unknown; /* in either */
};

struct comparison {
	struct findings changes; /* worst first */
	bool routes_compared; /* both have tables */
	bool counters_compared;
	struct route_changes pairs;
};

/* @comparison borrows from both. Returns 0 or -ENOMEM; free it either way. */
int fabric_compare(const struct fabric *before, const struct fabric *after,
		   struct comparison *comparison);
void comparison_free(struct comparison *comparison);

/* The port of @to that is @port of @from, or FABRIC_NONE. */
port_id fabric_match_port(const struct fabric *from, port_id port, const struct fabric *to);

/* The routes' part of fabric_compare(). Returns 0 or -ENOMEM. */
int fabric_compare_routes(const struct fabric *before, const struct fabric *after,
			  struct comparison *comparison);

#endif
