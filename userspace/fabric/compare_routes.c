// SPDX-License-Identifier: MIT
/* Which pairs go another way, found by laying each destination's two trees over each other. */
#include <errno.h>

#include "fabric/compare.h"
#include "fabric/tree.h"

struct side {
	struct router router;
	struct route_tree tree;
};

/* The endpoints that were on one switch, and are on one. */
struct source_group {
	struct {
		uint32_t was;
		uint32_t is;
	} key;
	uint32_t moved; /* to another port, so that all their routes differ */
	uint32_t count;
};

struct route_comparing {
	struct side before;
	struct side after;
	port_id *old_ports; /* by port of "after" */
	VECTOR(struct source_group) groups;
	bool *same; /* by position in "after": the route from there is as it was */
	uint64_t *turns; /* likewise: the destinations that it now sends another way */
	struct route_changes *pairs;
};

static bool endpoint_is_in_both(const struct route_comparing *comparing, port_id port)
{
	port_id old = comparing->old_ports[port];

	return old != FABRIC_NONE && comparing->before.tree.homes[old] != FABRIC_NONE &&
	       comparing->after.tree.homes[port] != FABRIC_NONE;
}

/* Whether the cable of @port, of "after", leads where it did. */
static bool cable_is_same(const struct route_comparing *comparing, port_id port)
{
	port_id peer = fabric_port(comparing->after.router.fabric, port)->peer;
	port_id old = comparing->old_ports[port];

	return old != FABRIC_NONE && peer != FABRIC_NONE &&
	       fabric_port(comparing->before.router.fabric, old)->peer ==
		       comparing->old_ports[peer];
}

static int groups_build(struct route_comparing *comparing)
{
	struct map groups = MAP_OF(struct source_group);
	int status = 0;

	vector_for_each(port, &comparing->after.router.fabric->endpoints) {
		struct source_group wanted, *group;

		if (status || !endpoint_is_in_both(comparing, *port))
			continue;
		wanted.key.was = comparing->before.tree.homes[comparing->old_ports[*port]];
		wanted.key.is = comparing->after.tree.homes[*port];
		group = map_insert(&groups, &wanted.key, NULL);
		if (!group) {
			status = -ENOMEM;
			continue;
		}
		group->count++;
		group->moved += !cable_is_same(comparing, *port);
	}
	map_for_each(struct source_group, group, &groups)
		status = status ?: vector_push(&comparing->groups, *group);
	map_free(&groups);
	return status;
}

static void trees_overlay(struct route_comparing *comparing, port_id destination)
{
	const struct router *before = &comparing->before.router;
	const struct route_tree *tree = &comparing->after.tree;
	port_id old_destination = comparing->old_ports[destination];
	uint32_t old_lid = fabric_port(before->fabric, old_destination)->lid;

	for (uint32_t i = 0; i < tree->count; i++) {
		uint32_t at = tree->order[i];
		const struct branch *branch = &tree->branches[at];
		port_id old = branch->stop ? FABRIC_NONE : comparing->old_ports[branch->channel];
		port_id old_channel = FABRIC_NONE;

		if (old != FABRIC_NONE)
			router_step(before, fabric_port(before->fabric, old)->node, old_destination,
				    old_lid, &old_channel);
		comparing->turns[at] += old_channel != FABRIC_NONE && old_channel != old;
		comparing->same[at] =
			old_channel != FABRIC_NONE && old_channel == old &&
			cable_is_same(comparing, branch->channel) &&
			(branch->next == FABRIC_NONE || comparing->same[branch->next]);
	}
}

static bool side_reaches(const struct side *side, uint32_t at, port_id destination)
{
	const struct fabric *fabric = side->router.fabric;

	return fabric_node(fabric, side->router.switches[at])->subnet ==
	       fabric_port(fabric, destination)->subnet;
}

static enum route_status side_status(const struct side *side, uint32_t at, port_id destination)
{
	return side_reaches(side, at, destination) ?
		       route_stop_status(side->tree.branches[at].stop) :
		       ROUTE_OTHER_SUBNET;
}

static void group_compare(struct route_comparing *comparing, struct source_group group,
			  port_id destination)
{
	port_id old_destination = comparing->old_ports[destination];
	struct route_changes *pairs = comparing->pairs;
	enum route_status was, is;

	if (group.key.was == comparing->before.tree.homes[old_destination] &&
	    group.key.is == comparing->after.tree.homes[destination]) {
		group.count--;
		group.moved -= !cable_is_same(comparing, destination);
	}
	if (!group.count)
		return;
	was = side_status(&comparing->before, group.key.was, old_destination);
	is = side_status(&comparing->after, group.key.is, destination);
	if (was == ROUTE_OTHER_SUBNET && is == ROUTE_OTHER_SUBNET)
		return;
	if (was == ROUTE_UNKNOWN || is == ROUTE_UNKNOWN) {
		pairs->unknown += group.count;
	} else if (is != ROUTE_ARRIVES) {
		*(was == ROUTE_ARRIVES ? &pairs->broken : &pairs->still_broken) += group.count;
	} else if (was != ROUTE_ARRIVES) {
		pairs->repaired += group.count;
	} else {
		uint32_t same = comparing->same[group.key.is] ? group.count - group.moved : 0;

		pairs->same += same;
		pairs->rerouted += group.count - same;
	}
}

static void report_routes(const struct route_comparing *comparing, struct findings *changes)
{
	const struct router *router = &comparing->after.router;
	const struct route_changes *pairs = comparing->pairs;
	uint32_t busiest = 0, changed = 0;
	struct finding *change;

	for (uint32_t at = 0; at < router->switch_count; at++) {
		changed += comparing->turns[at] > 0;
		busiest = comparing->turns[at] > comparing->turns[busiest] ? at : busiest;
	}
	if (pairs->broken) {
		change = findings_add(changes, router->fabric, "broken-routes", SEVERITY_ERROR,
				      "no route is left for %s",
				      findings_count(changes, pairs->broken, "pair"));
		change->pairs = pairs->broken;
		change->advice =
			"\"vernierctl fabric check\" on the newer state says where they end.";
	}
	if (pairs->repaired)
		findings_add(changes, router->fabric, "repaired-routes", SEVERITY_NOTE,
			     "there is a route again for %s",
			     findings_count(changes, pairs->repaired, "pair"))
			->pairs = pairs->repaired;
	if (!pairs->rerouted)
		return;
	change = findings_add(changes, router->fabric, "rerouted", SEVERITY_NOTE,
			      "the route is another for %s",
			      findings_count(changes, pairs->rerouted, "pair"));
	change->pairs = pairs->rerouted;
	if (!changed)
		return;
	change->node = router->switches[busiest];
	change->message =
		findings_text(changes, "%s; entries in use changed on %s, most on %s (%s)",
			      change->message, findings_count(changes, changed, "switch"),
			      fabric_node(router->fabric, change->node)->name,
			      findings_count(changes, comparing->turns[busiest], "destination"));
}

static int routes_compare(struct route_comparing *comparing, struct findings *changes)
{
	const struct fabric *after = comparing->after.router.fabric;

	for (port_id port = 0; port < after->ports.count; port++)
		comparing->old_ports[port] =
			fabric_match_port(after, port, comparing->before.router.fabric);
	if (groups_build(comparing))
		return -ENOMEM;
	vector_for_each(port, &after->endpoints) {
		if (!endpoint_is_in_both(comparing, *port))
			continue;
		route_tree_build(&comparing->before.tree, comparing->old_ports[*port], 0);
		route_tree_build(&comparing->after.tree, *port, 0);
		trees_overlay(comparing, *port);
		vector_for_each(group, &comparing->groups)
			group_compare(comparing, *group, *port);
	}
	report_routes(comparing, changes);
	return 0;
}

static int side_init(struct side *side, const struct fabric *fabric)
{
	return router_init(&side->router, fabric) ?: route_tree_init(&side->tree, &side->router);
}

static void side_free(struct side *side)
{
	route_tree_free(&side->tree);
	router_free(&side->router);
}

int fabric_compare_routes(const struct fabric *before, const struct fabric *after,
			  struct comparison *comparison)
{
	struct route_comparing comparing = {
		.old_ports = calloc(after->ports.count + 1, sizeof(*comparing.old_ports)),
		.same = calloc(after->nodes.count + 1, sizeof(*comparing.same)),
		.turns = calloc(after->nodes.count + 1, sizeof(*comparing.turns)),
		.pairs = &comparison->pairs,
	};
	int status = -ENOMEM;

	if (comparing.old_ports && comparing.same && comparing.turns &&
	    !side_init(&comparing.before, before) && !side_init(&comparing.after, after))
		status = routes_compare(&comparing, &comparison->changes);
	side_free(&comparing.before);
	side_free(&comparing.after);
	vector_free(&comparing.groups);
	free(comparing.old_ports);
	free(comparing.same);
	free(comparing.turns);
	return status;
}
