// SPDX-License-Identifier: MIT
/* Static routes as CSV: out of which port a switch sends what is for a host, a prefix, or the rest. */
#include <errno.h>
#include <strings.h>

#include "fabric/columns.h"
#include "fabric/format.h"
#include "fabric/part.h"

enum { SWITCH, DESTINATION, PORT };

static const struct csv_column columns[] = {
	{ "switch", false },
	{ "destination", false },
	{ "port", false },
};

/* The closest fit wins, whatever the order of the rows. Prefixes rank by their bits. */
enum rank { RANK_NONE, RANK_DEFAULT, RANK_PREFIX, RANK_ATTACHED = RANK_PREFIX + 128, RANK_HOST };

struct static_routes {
	struct reading *reading;
	struct csv csv;
	struct arena arena;
	uint8_t **ranks; /* of the entries, by switch and LID */
};

struct static_route {
	node_id node;
	uint32_t port;
	uint32_t rank;
};

static bool static_routes_begins(const char *line)
{
	return csv_is_header(line, columns, 2) || csv_is_header(line, columns + 1, 2);
}

static int route_set(struct static_routes *routes, const struct static_route *route, port_id to)
{
	const struct fabric *fabric = routes->reading->fabric;
	const struct fabric_node *node = fabric_node(fabric, route->node);
	const struct fabric_port *port = fabric_port(fabric, to);
	uint8_t *rank;

	if (!port->lid || port->subnet != node->subnet)
		return 0;
	rank = &routes->ranks[route->node][port->lid];
	if (*rank == route->rank && node->table.ports[port->lid] != route->port)
		return error_set(routes->reading->error, -EINVAL,
				 "\"%s\" already sends this out of another port; for ECMP leave "
				 "out --routes",
				 node->name);
	if (*rank < route->rank) {
		*rank = route->rank;
		node->table.ports[port->lid] = route->port;
	}
	return 0;
}

/* A switch needs no row for the hosts on its own ports. */
static int table_begin(struct static_routes *routes, node_id id)
{
	struct fabric *fabric = routes->reading->fabric;
	struct forwarding_table *table = fabric_make_table(fabric, id);
	const struct fabric_node *node = fabric_node(fabric, id);

	routes->ranks[id] = table ? arena_array(&routes->arena, table->length, 1) : NULL;
	if (!routes->ranks[id])
		return -ENOMEM;
	for (uint32_t number = 0; number <= node->port_count; number++) {
		port_id to = number ? fabric_port(fabric, node->first_port + number)->peer :
				      node->first_port;

		if (to != FABRIC_NONE)
			route_set(routes, &(struct static_route){ id, number, RANK_ATTACHED }, to);
	}
	routes->reading->used_count++;
	return 0;
}

static bool prefix_holds(const uint8_t *prefix, uint32_t bits, const uint8_t *gid)
{
	return !memcmp(prefix, gid, bits / 8) &&
	       (bits % 8 == 0 || !((prefix[bits / 8] ^ gid[bits / 8]) >> (8 - bits % 8)));
}

static int part_route(struct static_routes *routes, struct static_route *route, const char *name)
{
	const struct fabric *fabric = routes->reading->fabric;
	struct part part;
	int status = part_find(fabric, name, &part, routes->reading->error);

	if (status)
		return status;
	route->rank = RANK_HOST + (part.node_count == 1) + (part.port != FABRIC_NONE);
	for (size_t i = 0; i < part.node_count; i++) {
		const struct fabric_node *node = fabric_node(fabric, part_node(&part, i));

		for (port_id to = node->first_port; to <= node->first_port + node->port_count; to++)
			if (!status && part_has_port(fabric, &part, to))
				status = route_set(routes, route, to);
	}
	return status;
}

static int destination_route(struct static_routes *routes, struct static_route *route)
{
	const struct fabric *fabric = routes->reading->fabric;
	const char *name = routes->csv.values[DESTINATION];
	uint8_t prefix[16];
	uint32_t bits;
	int status = 0;

	if (!strcasecmp(name, "default")) {
		route->rank = RANK_DEFAULT;
		vector_for_each(to, &fabric->endpoints)
			status = status ?: route_set(routes, route, *to);
		return status;
	}
	if (!column_address(name, strlen(name), prefix, &bits) || !strchr(name, '/'))
		return part_route(routes, route, name);
	route->rank = bits == 128 ? RANK_HOST : RANK_PREFIX + bits;
	vector_for_each(address, &fabric->addresses)
		if (!status && prefix_holds(prefix, bits, address->gid))
			status = route_set(routes, route, address->port);
	return status;
}

static int switch_find(struct static_routes *routes, node_id *id, struct error *error)
{
	const struct fabric *fabric = routes->reading->fabric;
	const struct fabric_node *node;
	struct part part;
	int status = part_find(fabric, routes->csv.values[SWITCH], &part, error);

	if (status)
		return status;
	*id = part.node;
	node = fabric_node(fabric, part.node);
	if (node->kind != NODE_SWITCH)
		return error_set(error, -EINVAL, "\"%s\" is not a switch", node->name);
	return !routes->ranks[*id] && table_begin(routes, *id) ? error_no_memory(error) : 0;
}

/* A port without a cable is no mistake in the file: it is a black hole, for the check. */
static int port_read(struct static_routes *routes, struct static_route *route, struct error *error)
{
	const struct fabric *fabric = routes->reading->fabric;
	const struct fabric_node *node = fabric_node(fabric, route->node);
	const char *text = routes->csv.values[PORT];
	port_id port = fabric_port_by_name(fabric, route->node, text);

	if (!node->port_names)
		return column_port(&routes->csv, PORT, &route->port, error);
	if (!draft_is_port_name(text))
		return lines_error(routes->csv.lines, error,
				   "port: the ports of \"%s\" have names, unlike \"%.64s\"; write "
				   "them as the cable list does",
				   node->name, text);
	if (port == FABRIC_NONE)
		reading_warn(routes->reading, "no cable is at port \"%.64s\" of \"%s\"", text,
			     node->name);
	route->port = port != FABRIC_NONE ? port - node->first_port :
					    min_u64(node->port_count + 1, TABLE_NO_ROUTE);
	return 0;
}

static int route_read(struct static_routes *routes, struct error *error)
{
	struct static_route route = { .rank = RANK_NONE };
	int status = reading_blame(routes->reading, switch_find(routes, &route.node, error));

	status = status ?: port_read(routes, &route, error);
	return status ?: reading_blame(routes->reading, destination_route(routes, &route));
}

static int static_routes_read(struct reading *reading)
{
	struct static_routes routes = { .reading = reading };
	struct error *error = reading->error;
	int status = csv_begin(&routes.csv, reading->lines, columns, ARRAY_SIZE(columns), error);

	routes.ranks = arena_array(&routes.arena, reading->fabric->nodes.count, sizeof(uint8_t *));
	if (!routes.ranks)
		status = error_no_memory(error);
	reading_replace_tables(reading);
	while (routes.ranks && !status && (status = csv_next(&routes.csv, error)) > 0)
		status = route_read(&routes, error);
	csv_free(&routes.csv);
	arena_free(&routes.arena);
	return status;
}

const struct format format_static_routes = {
	.name = "a list of static routes",
	.holds_routes = true,
	.begins = static_routes_begins,
	.read = static_routes_read,
};
