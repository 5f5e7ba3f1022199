// SPDX-License-Identifier: MIT
#include "fabric/tree.h"

#include <errno.h>

enum branch_state { BRANCH_NEW, BRANCH_ON_PATH, BRANCH_DONE };

int route_tree_init(struct route_tree *tree, struct router *router)
{
	const struct fabric *fabric = router->fabric;
	size_t switches = (size_t)router->switch_count + 1;

	*tree = (struct route_tree){ .router = router };
	tree->branches = calloc(switches, sizeof(*tree->branches));
	tree->order = calloc(switches, sizeof(*tree->order));
	tree->feeders = calloc(switches, sizeof(*tree->feeders));
	tree->path = calloc(switches, sizeof(*tree->path));
	tree->states = calloc(switches, sizeof(*tree->states));
	tree->homes = malloc((fabric->ports.count + 1) * sizeof(*tree->homes));
	if (!tree->branches || !tree->order || !tree->feeders || !tree->path || !tree->states ||
	    !tree->homes)
		return -ENOMEM;
	memset(tree->homes, 0xff, fabric->ports.count * sizeof(*tree->homes));
	vector_for_each(port, &fabric->endpoints) {
		tree->homes[*port] = router_next_switch(router, *port);
		if (tree->homes[*port] != FABRIC_NONE)
			tree->feeders[tree->homes[*port]]++;
	}
	return 0;
}

void route_tree_free(struct route_tree *tree)
{
	free(tree->branches);
	free(tree->order);
	free(tree->feeders);
	free(tree->path);
	free(tree->states);
	free(tree->homes);
	*tree = (struct route_tree){ 0 };
}

static void branch_begin(struct route_tree *tree, uint32_t at, port_id destination, uint32_t lid)
{
	const struct router *router = tree->router;
	struct branch *branch = &tree->branches[at];

	*branch = (struct branch){ .next = FABRIC_NONE, .channel = FABRIC_NONE, .end = at };
	branch->passing = branch->sources = tree->feeders[at] - (tree->homes[destination] == at);
	if (!lid)
		branch->stop = router->fabric->routing == ROUTING_TABLES ? STOP_NO_LID :
									   STOP_LID_UNKNOWN;
	else
		branch->stop = router_step(router, router->switches[at], destination, lid,
					   &branch->channel);
	if (!branch->stop)
		branch->next = router_next_switch(router, branch->channel);
}

/* Follow the tables from @at until they end or join what is known, and settle the way back. */
static void route_tree_grow(struct route_tree *tree, uint32_t at, port_id destination, uint32_t lid)
{
	struct branch *branches = tree->branches, outcome;
	uint32_t length = 0;

	for (; at != FABRIC_NONE && tree->states[at] == BRANCH_NEW; at = branches[at].next) {
		tree->states[at] = BRANCH_ON_PATH;
		tree->path[length++] = at;
		branch_begin(tree, at, destination, lid);
	}
	outcome = branches[at == FABRIC_NONE ? tree->path[length - 1] : at];
	if (at != FABRIC_NONE && tree->states[at] == BRANCH_ON_PATH) {
		outcome.stop = STOP_LOOP;
		for (uint32_t other = branches[at].next; other != at; other = branches[other].next)
			outcome.end = (uint32_t)min_u64(outcome.end, other);
	}
	while (length--) {
		at = tree->path[length];
		branches[at].stop = outcome.stop;
		branches[at].end = outcome.end;
		tree->states[at] = BRANCH_DONE;
		tree->order[tree->count++] = at;
	}
}

void route_tree_build(struct route_tree *tree, port_id destination, unsigned int lid_offset)
{
	const struct router *router = tree->router;
	const struct fabric *fabric = router->fabric;
	uint32_t subnet = fabric_port(fabric, destination)->subnet;
	uint32_t lid = fabric_port(fabric, destination)->lid, home = tree->homes[destination];

	tree->count = 0;
	memset(tree->states, BRANCH_NEW, router->switch_count);
	for (uint32_t at = 0; at < router->switch_count; at++)
		if (tree->feeders[at] > (home == at) && tree->states[at] == BRANCH_NEW &&
		    fabric_node(fabric, router->switches[at])->subnet == subnet)
			route_tree_grow(tree, at, destination, lid ? lid + lid_offset : 0);
	for (uint32_t i = tree->count; i--;) {
		const struct branch *branch = &tree->branches[tree->order[i]];

		if (branch->next != FABRIC_NONE && branch->stop != STOP_LOOP)
			tree->branches[branch->next].passing += branch->passing;
	}
}
