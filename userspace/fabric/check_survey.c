// SPDX-License-Identifier: MIT
/* Following every route, a destination at a time. */
#include <errno.h>

#include "fabric/check_private.h"

enum fate { FATE_ROUTED, FATE_UNKNOWN, FATE_BROKEN };

static enum fate stop_fate(enum route_stop stop)
{
	if (!stop)
		return FATE_ROUTED;
	return route_stop_status(stop) == ROUTE_UNKNOWN ? FATE_UNKNOWN : FATE_BROKEN;
}

static void survey_count(struct survey *survey, enum fate fate, uint64_t pairs)
{
	if (fate == FATE_ROUTED)
		survey->pairs.routed += pairs;
	else if (fate == FATE_UNKNOWN)
		survey->pairs.unknown += pairs;
	else
		survey->pairs.broken += pairs;
}

/* An endpoint of the switch at @at other than @destination. */
static port_id survey_source(const struct survey *survey, uint32_t at, port_id destination)
{
	const struct fabric *fabric = survey->router.fabric;

	vector_for_each(port, &fabric->endpoints)
		if (*port != destination && survey->tree.homes[*port] == at)
			return *port;
	return FABRIC_NONE;
}

/* @route has the key, the destination and the pairs. They start at the switch at @at. */
static int survey_note(struct survey *survey, struct dead_end route, uint32_t at)
{
	bool added;
	struct dead_end *end = map_insert(&survey->dead_ends, &route.key, &added);

	if (!end)
		return -ENOMEM;
	if (added) {
		end->source = survey_source(survey, at, route.destination);
		end->destination = route.destination;
		end->lid_offset = route.lid_offset;
	}
	end->destinations += added || end->last_destination != route.destination;
	end->last_destination = route.destination;
	end->pairs += route.pairs;
	return 0;
}

static int survey_note_branch(struct survey *survey, uint32_t at, port_id destination,
			      uint32_t lid_offset)
{
	const struct branch *branch = &survey->tree.branches[at];
	struct dead_end route = { .key = { survey->router.switches[branch->end],
					   survey->tree.branches[branch->end].channel,
					   branch->stop },
				  .pairs = branch->sources,
				  .destination = destination,
				  .lid_offset = lid_offset };

	if (branch->stop == STOP_NO_LID)
		route.key.node = fabric_port(survey->router.fabric, destination)->node;
	return survey_note(survey, route, at);
}

static int survey_lid(struct survey *survey, port_id destination, uint32_t lid_offset)
{
	struct route_tree *tree = &survey->tree;

	route_tree_build(tree, destination, lid_offset);
	for (uint32_t i = 0; i < tree->count; i++) {
		uint32_t at = tree->order[i];
		const struct branch *branch = &tree->branches[at];
		enum fate fate = stop_fate(branch->stop);

		if (!lid_offset && !fate && branch->next != FABRIC_NONE) {
			survey->pairs_by_channel[branch->channel] += branch->passing;
			survey->destinations_by_channel[branch->channel]++;
		}
		if (!branch->sources || fate <= survey->lost[at])
			continue;
		survey->lost[at] = fate;
		if (survey_note_branch(survey, at, destination, lid_offset))
			return -ENOMEM;
	}
	return dependencies_add(&survey->dependencies, tree, destination,
				fabric_port(survey->router.fabric, destination)->lid + lid_offset);
}

static int survey_by_tables(struct survey *survey, port_id destination)
{
	const struct fabric_port *port = fabric_port(survey->router.fabric, destination);
	const struct route_tree *tree = &survey->tree;

	for (uint32_t offset = 0; offset < (port->lid ? 1U << port->lmc : 1); offset++)
		if (survey_lid(survey, destination, offset))
			return -ENOMEM;
	for (uint32_t i = 0; i < tree->count; i++) {
		uint32_t at = tree->order[i];

		survey_count(survey, survey->lost[at], tree->branches[at].sources);
		survey->lost[at] = FATE_ROUTED;
	}
	return 0;
}

static int survey_by_cables(struct survey *survey, port_id destination)
{
	struct router *router = &survey->router;
	uint32_t home = survey->tree.homes[destination];
	uint32_t subnet = fabric_port(router->fabric, destination)->subnet;
	const uint16_t *distances = router_distances(router, router->switches[home]);

	if (!distances)
		return -ENOMEM;
	for (uint32_t at = 0; at < router->switch_count; at++) {
		struct dead_end route = { .key = { router->switches[at], FABRIC_NONE,
						   STOP_NO_PATH },
					  .pairs = survey->tree.feeders[at] - (at == home),
					  .destination = destination };

		if (distances[at] != DISTANCE_NONE) {
			survey->pairs.routed += route.pairs;
		} else if (route.pairs &&
			   fabric_node(router->fabric, route.key.node)->subnet == subnet) {
			survey->pairs.broken += route.pairs;
			if (survey_note(survey, route, at))
				return -ENOMEM;
		}
	}
	return 0;
}

static int survey_endpoint(struct survey *survey, port_id port, uint64_t others)
{
	const struct fabric *fabric = survey->router.fabric;

	survey->pairs.other_subnet += fabric->endpoints.count - 1 - others;
	/* With no switch, the subnet is this one cable. */
	if (survey->tree.homes[port] == FABRIC_NONE)
		survey->pairs.routed += others;
	else if (fabric->routing == ROUTING_TABLES)
		return survey_by_tables(survey, port);
	else if (fabric->routing == ROUTING_ADAPTIVE)
		return survey_by_cables(survey, port);
	else
		survey->pairs.unknown += others;
	return 0;
}

int survey_build(struct survey *survey, const struct fabric *fabric)
{
	uint32_t *sizes = calloc(fabric->subnets.count + 1, sizeof(*sizes));
	int status = 0;

	*survey = (struct survey){ .dead_ends = MAP_OF(struct dead_end) };
	survey->pairs_by_channel = calloc(fabric->ports.count + 1, sizeof(uint64_t));
	survey->destinations_by_channel = calloc(fabric->ports.count + 1, sizeof(uint32_t));
	survey->lost = calloc(fabric->nodes.count + 1, sizeof(*survey->lost));
	if (!sizes || !survey->pairs_by_channel || !survey->destinations_by_channel ||
	    !survey->lost || router_init(&survey->router, fabric) ||
	    route_tree_init(&survey->tree, &survey->router) ||
	    dependencies_init(&survey->dependencies, &survey->router))
		status = -ENOMEM;
	for (size_t i = 0; !status && i < fabric->endpoints.count; i++)
		sizes[fabric_port(fabric, fabric->endpoints.items[i])->subnet]++;
	for (size_t i = 0; !status && i < fabric->endpoints.count; i++) {
		port_id port = fabric->endpoints.items[i];

		status =
			survey_endpoint(survey, port, sizes[fabric_port(fabric, port)->subnet] - 1);
	}
	free(sizes);
	return status;
}

void survey_free(struct survey *survey)
{
	dependencies_free(&survey->dependencies);
	route_tree_free(&survey->tree);
	router_free(&survey->router);
	map_free(&survey->dead_ends);
	free(survey->pairs_by_channel);
	free(survey->destinations_by_channel);
	free(survey->lost);
}
