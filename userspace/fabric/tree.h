/* SPDX-License-Identifier: MIT */
/*
 * The routes from every switch to one destination. Tables forward by destination alone, so these
 * form a tree, and one pass over the switches says what tracing from every source would.
 */
#ifndef FABRIC_TREE_H
#define FABRIC_TREE_H

#include "fabric/route.h"

/* A switch's place in the tree. Switches are named by their position in the router. */
struct branch {
	uint32_t next; /* FABRIC_NONE where the packet is delivered or lost here */
	port_id channel; /* as router_step() gives it */
	uint32_t end; /* where routes from here end; for a loop, its lowest switch */
	uint32_t sources; /* the endpoints cabled here, less the destination */
	uint32_t passing; /* those and the ones whose routes come through; not kept round a loop */
	enum route_stop stop; /* of routes from here */
};

struct route_tree {
	struct router *router;
	struct branch *branches; /* by position; valid for those in "order" */
	uint32_t *order; /* the switches that some route meets, each after its next but in loops */
	uint32_t count;

	uint32_t *homes; /* by port: the switch that hears an endpoint, else FABRIC_NONE */
	uint32_t *feeders; /* by position: how many endpoints it hears */
	uint32_t *path;
	uint8_t *states;
};

/* Take parts down first. Returns 0 or -ENOMEM; free @tree either way. */
int route_tree_init(struct route_tree *tree, struct router *router);
void route_tree_free(struct route_tree *tree);

/* By the tables, to the endpoint @destination at its LID plus @lid_offset. */
void route_tree_build(struct route_tree *tree, port_id destination, unsigned int lid_offset);

#endif
