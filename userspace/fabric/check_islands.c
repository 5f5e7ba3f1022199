// SPDX-License-Identifier: MIT
/* Parts that no cable joins to the rest, and that look like no subnet of their own. */
#include <errno.h>

#include "fabric/check_private.h"
#include "fabric/names.h"

struct island {
	uint64_t endpoints;
	uint64_t switches;
	node_id first_switch;
	bool independent;
};

/*
 * Subnet managers count from the same LID, so a real subnet repeats some of the largest's.
 * Where LIDs are made up, a second network shows by its hosts' being on another too.
 */
static bool port_shows_independence(const struct fabric *fabric, port_id port, uint32_t largest)
{
	const struct fabric_node *owner = fabric_owner(fabric, port);
	const struct fabric_port *own = fabric_port(fabric, port);
	const node_id *adapters = NULL;
	size_t count = 0;

	if (!owner->guid_made_up)
		return own->lid && fabric_port_by_lid(fabric, largest, own->lid) != FABRIC_NONE;
	if (owner->host && own->peer != FABRIC_NONE)
		adapters = fabric_host_adapters(fabric, owner->host, &count);
	for (size_t i = 0; i < count; i++) {
		const struct fabric_node *node = fabric_node(fabric, adapters[i]);

		for (port_id other = node->first_port + 1;
		     other <= node->first_port + node->port_count; other++)
			if (fabric_port(fabric, other)->peer != FABRIC_NONE &&
			    fabric_port(fabric, other)->subnet != own->subnet)
				return true;
	}
	return false;
}

static void report_island(struct checking *checking, const struct island *island,
			  const struct island *rest)
{
	struct findings *findings = checking->findings;
	uint64_t pairs = 2 * island->endpoints * rest->endpoints;
	struct finding *finding =
		checking_add(checking, SEVERITY_WARNING,
			     "no cable joins %s%s to the rest, so %s cannot reach the other %s",
			     fabric_node(checking->fabric, island->first_switch)->name,
			     island->switches > 1 ? " and the switches behind it" : "",
			     findings_count(findings, island->endpoints, "host port"),
			     findings_count(findings, rest->endpoints, "port"));

	finding->node = island->first_switch;
	finding->pairs = pairs;
	finding->weight = (UINT64_C(1) << 32) + pairs;
	finding->advice = "Unless it is a network of its own, look for its uplinks.";
}

int check_islands(struct checking *checking)
{
	const struct fabric *fabric = checking->fabric;
	struct island *islands = calloc(fabric->subnets.count + 1, sizeof(*islands));
	uint32_t largest = 0;

	if (!islands)
		return -ENOMEM;
	vector_for_each(port, &fabric->endpoints) {
		uint32_t subnet = fabric_port(fabric, *port)->subnet;

		if (++islands[subnet].endpoints > islands[largest].endpoints)
			largest = subnet;
	}
	for (node_id id = 0; id < fabric->nodes.count; id++) {
		const struct fabric_node *node = fabric_node(fabric, id);

		if (node->kind != NODE_SWITCH)
			continue;
		if (!islands[node->subnet].switches++)
			islands[node->subnet].first_switch = id;
		islands[node->subnet].independent |=
			node->subnet != largest &&
			port_shows_independence(fabric, node->first_port, largest);
	}
	vector_for_each(port, &fabric->endpoints) {
		uint32_t subnet = fabric_port(fabric, *port)->subnet;

		islands[subnet].independent |= subnet == largest ||
					       port_shows_independence(fabric, *port, largest);
	}
	for (uint32_t i = 0; i < fabric->subnets.count; i++)
		if (islands[i].endpoints && islands[i].switches && !islands[i].independent)
			report_island(checking, &islands[i], &islands[largest]);
	free(islands);
	return 0;
}
