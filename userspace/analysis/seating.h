/* SPDX-License-Identifier: MIT */
/* The hosts of a fabric that a launch may use, and where its ranks sit before any planning. */
#ifndef ANALYSIS_SEATING_H
#define ANALYSIS_SEATING_H

#include "analysis/rank_traffic.h"
#include "fabric/route.h"

struct seating_request {
	const char *hosts; /* a host list, "all", or NULL for the recorded ones, else all */
	uint32_t slots; /* ranks on a host; 0 for as many as were recorded on one */
};

/* It points into the traffic and the fabric. */
struct seating {
	VECTOR(port_id) ports; /* by host: its first that has a working cable to a switch */
	VECTOR(const char *) names; /* by host */
	uint32_t slots;
	uint32_t *seats; /* by rank: its host */
	bool recorded; /* the seats are the dump's; else the ranks fill the hosts in order */
	const char *stranger; /* a recorded host that the fabric lacks, or NULL */
	uint32_t lost_hosts; /* left out, as they are down or cut off from most of the others */
	struct arena arena;
};

/* Free @seating even after a failure. */
int seating_build(struct seating *seating, const struct rank_traffic *traffic,
		  struct router *router, struct seating_request request, struct error *error);
void seating_free(struct seating *seating);

/* Whether launchers would read @name as one host. */
bool seating_name_is_plain(const char *name);

#endif
