// SPDX-License-Identifier: MIT
#include <errno.h>

#include "ctl/command.h"
#include "ctl/fabric_findings.h"
#include "ctl/fabric_options.h"
#include "fabric/part.h"
#include "fabric/route.h"

/* A switch that stands for no host is an end itself. */
static port_id end_in_subnet(const struct fabric *fabric, const struct part *part, uint32_t subnet)
{
	const struct fabric_node *node = fabric_node(fabric, part->node);
	port_id port = part_endpoint(fabric, part, subnet);

	if (port == FABRIC_NONE && node->kind == NODE_SWITCH && part->port == FABRIC_NONE &&
	    (subnet == FABRIC_NONE || subnet == node->subnet))
		return node->first_port;
	return port;
}

/* The first two ports that share a subnet, else the first of each. */
static int ends_find(const struct fabric *fabric, char *const *texts, port_id ends[2],
		     struct error *error)
{
	struct part parts[2];

	for (size_t i = 0; i < 2; i++) {
		int status = part_find(fabric, texts[i], &parts[i], error);

		if (status)
			return status;
		ends[i] = end_in_subnet(fabric, &parts[i], FABRIC_NONE);
		if (ends[i] == FABRIC_NONE)
			return error_set(
				error, -EINVAL,
				"no route can end at \"%s\"; name a host, its port or a switch",
				texts[i]);
	}
	for (uint32_t subnet = 0;
	     subnet < fabric->subnets.count &&
	     fabric_port(fabric, ends[0])->subnet != fabric_port(fabric, ends[1])->subnet;
	     subnet++) {
		port_id source = end_in_subnet(fabric, &parts[0], subnet);
		port_id destination = end_in_subnet(fabric, &parts[1], subnet);

		if (source != FABRIC_NONE && destination != FABRIC_NONE) {
			ends[0] = source;
			ends[1] = destination;
		}
	}
	return 0;
}

static const char *end_format(const struct fabric *fabric, port_id port,
			      char text[FABRIC_TEXT_SIZE])
{
	return fabric_port(fabric, port)->number ? port_format(fabric, port, text) :
						   fabric_owner(fabric, port)->name;
}

static void print_hop(struct printer *printer, const struct fabric *fabric,
		      const struct route *route, const struct route_hop *hop, uint32_t number)
{
	const struct fabric_port *port = fabric_port(fabric, hop->channel);
	const struct fabric_link *link = &fabric->links.items[port->link];
	struct value share = { .type = VALUE_SHARE, .share = hop->share };

	if (!printer->json) {
		print_row(printer, (struct value[]){ value_number(number),
						     value_text(port_string(fabric, hop->channel)),
						     value_text(port_string(fabric, port->peer)),
						     value_text(rate_string(link)),
						     value_if(route->spread, share) });
		return;
	}
	print_object(printer, "", NULL);
	print_field(printer, "hop", NULL, value_number(number));
	print_port(printer, "a", fabric, hop->channel);
	print_port(printer, "b", fabric, port->peer);
	print_field(printer, "rate", NULL, value_text(rate_string(link)));
	print_field(printer, "share", NULL, share);
	print_end(printer);
}

static void print_hops(struct printer *printer, const struct fabric *fabric, const char *key,
		       const struct route *route)
{
	static const struct column columns[] = {
		{ NULL, "HOP", COLUMN_RIGHT },
		{ NULL, "FROM", 0 },
		{ NULL, "TO", 0 },
		{ NULL, "RATE", COLUMN_OPTIONAL },
		{ NULL, "SHARE", COLUMN_RIGHT | COLUMN_OPTIONAL },
	};
	double travelled = 0;

	print_table(printer,
		    &(struct table){ key, "", TABLE_COLUMNS(columns), .uncut = !route->spread });
	/* The shares at one distance add up to 1. */
	vector_for_each(hop, &route->hops) {
		print_hop(printer, fabric, route, hop, (uint32_t)(travelled + hop->share / 2) + 1);
		travelled += hop->share;
	}
	print_table_end(printer);
}

static void print_outcome(struct printer *printer, const struct fabric *fabric, port_id source,
			  port_id destination, const struct route *route)
{
	char reason[VALUE_TEXT_SIZE] = "";

	if (route->status == ROUTE_OTHER_SUBNET)
		snprintf(reason, sizeof(reason), "no cables join their subnets");
	else if (route->stop)
		snprintf(reason, sizeof(reason), "%s %s",
			 fabric_node(fabric, route->stopped_at)->name,
			 route_stop_text(route->stop));
	print_field(printer, "status", NULL, value_text(route_status_name(route->status)));
	print_field(printer, "reason", NULL, value_text(reason));
	print_field(printer, "length", NULL, value_if(!route->status, value_count(route->length)));
	if (route->stop)
		print_node(printer, "stopped_at", fabric, route->stopped_at);
	if (!route->status)
		snprintf(reason, sizeof(reason), "%u hop%s%s", route->length,
			 route->length == 1 ? "" : "s",
			 route->spread ? ", by any of these shortest paths" : "");
	print_space(printer);
	print_line(printer,
		   !route->status		  ? STYLE_BOLD :
		   route->status == ROUTE_UNKNOWN ? STYLE_WARNING :
						    STYLE_BAD,
		   "%s to %s: %s: %s", end_format(fabric, source, (char[FABRIC_TEXT_SIZE]){ 0 }),
		   end_format(fabric, destination, (char[FABRIC_TEXT_SIZE]){ 0 }),
		   route_status_name(route->status), reason);
}

static int print_direction(struct printer *printer, struct router *router, const char *key,
			   port_id source, port_id destination, struct route *route)
{
	const struct fabric *fabric = router->fabric;
	struct route shortest = { 0 };
	int status = 0;

	print_object(printer, key, NULL);
	print_outcome(printer, fabric, source, destination, route);
	if (route->status == ROUTE_UNKNOWN && fabric->routing == ROUTING_UNKNOWN) {
		status = route_shortest(router, source, destination, &shortest);
		print_line(printer, STYLE_PLAIN, "Give --routes. These are the shortest paths:");
		print_hops(printer, fabric, "shortest_paths", &shortest);
		route->hops.count = 0;
	}
	print_hops(printer, fabric, "hops", route);
	print_end(printer);
	route_free(&shortest);
	return status;
}

/* Whether the two cross the same cables. @marks has one false for each link. */
static bool routes_mirror(const struct fabric *fabric, const struct route routes[2], bool *marks)
{
	bool same = routes[0].hops.count == routes[1].hops.count;

	vector_for_each(hop, &routes[0].hops)
		marks[fabric_port(fabric, hop->channel)->link] = true;
	vector_for_each(hop, &routes[1].hops)
		same &= marks[fabric_port(fabric, hop->channel)->link];
	return same;
}

static int print_routes(struct printer *printer, struct router *router, const port_id ends[2])
{
	const struct fabric *fabric = router->fabric;
	bool *marks = calloc(fabric->links.count + 1, sizeof(*marks));
	struct route routes[2] = { 0 };
	int status = marks ? 0 : -ENOMEM;

	for (size_t i = 0; !status && i < 2; i++)
		status = route_trace(router, ends[i], ends[!i], &routes[i]);
	if (!status) {
		bool arrive = !routes[0].status && !routes[1].status;
		bool mirror = routes_mirror(fabric, routes, marks);

		print_port(printer, "src", fabric, ends[0]);
		print_port(printer, "dst", fabric, ends[1]);
		print_field(printer, "symmetric", NULL, value_if(arrive, value_bool(mirror)));
		status =
			print_direction(printer, router, "forward", ends[0], ends[1], &routes[0]) ?:
				print_direction(printer, router, "back", ends[1], ends[0],
						&routes[1]);
		if (arrive && !mirror)
			print_line(printer, STYLE_PLAIN,
				   "The way back differs. Acknowledgements take it, so a bad link "
				   "on either fails the connection.");
	}
	route_free(&routes[0]);
	route_free(&routes[1]);
	free(marks);
	return status;
}

static int fabric_route_run(const struct arguments *arguments, struct printer *printer,
			    struct error *error)
{
	struct router router = { 0 };
	struct fabric fabric;
	port_id ends[2] = { 0 };
	int status;

	status = fabric_options_load(arguments, &fabric, error) ?:
			 ends_find(&fabric, arguments->operands, ends, error);
	if (!status && (router_init(&router, &fabric) || print_routes(printer, &router, ends)))
		status = error_no_memory(error);
	router_free(&router);
	fabric_free(&fabric);
	return status;
}

const struct command command_fabric_route = {
	.name = "fabric route",
	.operands = "SRC DST",
	.min_operands = 2,
	.max_operands = 2,
	.summary = "trace the route between two hosts, there and back",
	.description =
		"Each end is a host, HOST/DEVICE, HOST/DEVICE:PORT, a GUID or a switch. Of a\n"
		"host with several ports, the first in a subnet that both have is taken.\n",
	.example = "vernierctl fabric route --live node008 node120",
	.options = { FABRIC_OPTIONS, &option_top, &option_json },
	.run = fabric_route_run,
};
