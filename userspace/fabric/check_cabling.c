// SPDX-License-Identifier: MIT
/* Switches that have fewer links to other switches than their peers. */
#include <errno.h>

#include "fabric/check_private.h"

/* A switch is missing links if at least this many peers, and 2 in 3 of them, agree on more. */
#define MIN_AGREEING_PEERS 2
#define MAX_PORTS_NAMED 8

/* The switches of one subnet that are as far from the hosts. */
struct tier {
	struct {
		uint32_t subnet;
		uint32_t height;
	} key;
	uint32_t size;
	uint32_t by_degree[FABRIC_MAX_PORTS + 1];
	uint32_t usual; /* the degree of most */
	uint32_t by_port[FABRIC_MAX_PORTS + 1]; /* how many have a switch on each */
};

struct structure {
	const struct router *router;
	uint32_t *heights; /* by position; FABRIC_NONE where no host is in reach */
	uint32_t *degrees; /* by position: links to other switches */
	uint32_t *queue;
	struct map tiers;
};

static const struct fabric_node *structure_node(const struct structure *structure, uint32_t at)
{
	return fabric_node(structure->router->fabric, structure->router->switches[at]);
}

/* The switch on port @number of the one at @at, whichever way the link runs; else FABRIC_NONE. */
static uint32_t structure_neighbour(const struct structure *structure, uint32_t at, uint32_t number)
{
	const struct fabric *fabric = structure->router->fabric;
	const struct fabric_node *node = structure_node(structure, at);
	port_id peer = number > node->port_count ?
			       FABRIC_NONE :
			       fabric_port(fabric, node->first_port + number)->peer;

	return peer == FABRIC_NONE ? peer :
				     structure->router->positions[fabric_port(fabric, peer)->node];
}

static void structure_measure(struct structure *structure)
{
	const struct router *router = structure->router;
	uint32_t reached = 0;

	memset(structure->heights, 0xff, router->switch_count * sizeof(*structure->heights));
	vector_for_each(port, &router->fabric->endpoints) {
		uint32_t at = router_next_switch(router, *port);

		if (at != FABRIC_NONE && structure->heights[at] &&
		    fabric_owner(router->fabric, *port)->kind == NODE_ADAPTER) {
			structure->heights[at] = 0;
			structure->queue[reached++] = at;
		}
	}
	for (uint32_t done = 0; done < reached; done++) {
		uint32_t at = structure->queue[done];

		for (uint32_t number = 1; number <= structure_node(structure, at)->port_count;
		     number++) {
			uint32_t next = structure_neighbour(structure, at, number);

			structure->degrees[at] += next != FABRIC_NONE;
			if (next != FABRIC_NONE && structure->heights[next] == FABRIC_NONE) {
				structure->heights[next] = structure->heights[at] + 1;
				structure->queue[reached++] = next;
			}
		}
	}
}

/* NULL when out of memory, which cannot be once the tiers are counted. */
static struct tier *structure_tier(struct structure *structure, uint32_t at)
{
	typeof(((struct tier *)0)->key) key = { structure_node(structure, at)->subnet,
						structure->heights[at] };

	return map_find(&structure->tiers, &key) ?: map_insert(&structure->tiers, &key, NULL);
}

static int structure_count_tiers(struct structure *structure)
{
	for (uint32_t at = 0; at < structure->router->switch_count; at++) {
		struct tier *tier = structure_tier(structure, at);
		uint32_t degree = structure->degrees[at];

		if (!tier)
			return -ENOMEM;
		tier->size++;
		if (++tier->by_degree[degree] > tier->by_degree[tier->usual])
			tier->usual = degree;
		for (uint32_t number = 1; number <= structure_node(structure, at)->port_count;
		     number++)
			tier->by_port[number] += structure_neighbour(structure, at, number) !=
						 FABRIC_NONE;
	}
	return 0;
}

/* One that lacks several links, and half of the usual number, is taken to be built so. */
static bool switch_falls_short(struct structure *structure, uint32_t at)
{
	const struct tier *tier = structure_tier(structure, at);
	uint32_t agreeing = tier->by_degree[tier->usual], degree = structure->degrees[at];

	return degree < tier->usual && (2 * degree > tier->usual || degree + 1 == tier->usual) &&
	       agreeing >= MIN_AGREEING_PEERS && 3 * agreeing >= 2 * (tier->size - 1);
}

/* The rim of a mesh falls short all along, whereas a lost cable parts its two ends. */
static bool switch_is_on_rim(struct structure *structure, uint32_t at)
{
	for (uint32_t number = 1; number <= structure_node(structure, at)->port_count; number++) {
		uint32_t next = structure_neighbour(structure, at, number);

		if (next != FABRIC_NONE && structure->heights[next] == structure->heights[at] &&
		    structure->degrees[next] < structure_tier(structure, at)->usual)
			return true;
	}
	return false;
}

static void report_missing_links(struct checking *checking, struct structure *structure,
				 uint32_t at)
{
	const struct fabric_node *node = structure_node(structure, at);
	const struct tier *tier = structure_tier(structure, at);
	struct findings *findings = checking->findings;
	uint32_t vacant = 0, missing = tier->usual - structure->degrees[at];
	struct finding *finding;
	const char *ports = "";

	/* A cable list does not tell of ports past the last one that is cabled. */
	for (uint32_t number = 1; number <= FABRIC_MAX_PORTS; number++)
		if (2 * tier->by_port[number] > tier->size &&
		    (number > node->port_count ||
		     fabric_port(checking->fabric, node->first_port + number)->peer ==
			     FABRIC_NONE) &&
		    vacant++ < MAX_PORTS_NAMED)
			ports = findings_text(findings, "%s%s%u", ports, *ports ? ", " : "",
					      number);
	if (vacant)
		ports = findings_text(findings, "; it has no link on port%s %s%s",
				      vacant > 1 ? "s" : "", ports,
				      vacant > MAX_PORTS_NAMED ? " and more" : "");
	finding = checking_add(checking, SEVERITY_WARNING,
			       "%s has %s to other switches, where %u of its %s have %u%s",
			       node->name, findings_count(findings, structure->degrees[at], "link"),
			       tier->by_degree[tier->usual],
			       findings_count(findings, tier->size - 1, "peer"), tier->usual,
			       ports);
	finding->node = structure->router->switches[at];
	finding->weight = 1000 * missing / tier->usual;
	finding->advice =
		"Unless it was built so, look for a loose or dead cable. \"vernierctl fabric "
		"diff\" with an older snapshot names both ends.";
}

int check_missing_links(struct checking *checking)
{
	size_t count = checking->survey.router.switch_count, known = checking->findings->list.count;
	struct structure structure = { .router = &checking->survey.router,
				       .heights = calloc(count + 1, sizeof(uint32_t)),
				       .degrees = calloc(count + 1, sizeof(uint32_t)),
				       .queue = calloc(count + 1, sizeof(uint32_t)),
				       .tiers = MAP_OF(struct tier) };
	int status = -ENOMEM;

	if (structure.heights && structure.degrees && structure.queue) {
		structure_measure(&structure);
		status = structure_count_tiers(&structure);
	}
	for (uint32_t at = 0; !status && at < count; at++)
		if (switch_falls_short(&structure, at) && !switch_is_on_rim(&structure, at))
			report_missing_links(checking, &structure, at);
	free(structure.heights);
	free(structure.degrees);
	free(structure.queue);
	map_free(&structure.tiers);
	status = status ?: check_islands(checking);
	if (!status && count <= MIN_AGREEING_PEERS && checking->findings->list.count == known)
		return checking_skip(checking, "too few switches to compare");
	return status;
}
