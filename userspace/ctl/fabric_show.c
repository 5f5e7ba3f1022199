// SPDX-License-Identifier: MIT
#include <errno.h>

#include "ctl/command.h"
#include "ctl/fabric_options.h"
#include "fabric/names.h"

#define MAX_RATES 64

static const struct command_option option_list = { "list", 0, "WHAT",
						   "also list nodes, links or counters" };
static const struct command_option option_host_links = {
	"host-links", 0, NULL, "count and list the links to a direct shape's hosts too"
};

static const char *const kind_names[] = {
	[NODE_SWITCH] = "switch",
	[NODE_ADAPTER] = "adapter",
	[NODE_AGGREGATOR] = "aggregator",
	[NODE_ROUTER] = "router",
};

struct shown {
	const struct fabric *fabric;
	struct printer *printer;
	bool host_links;
};

struct rate_use {
	const struct fabric_link *link;
	uint64_t count;
};

static bool link_is_shown(const struct shown *shown, const struct fabric_link *link)
{
	return shown->host_links || !link->internal;
}

static bool table_is_whole(const struct forwarding_table *table)
{
	return table->ports && table->known_from <= 1 && table->known_to + 1 >= table->length;
}

static void count_print(struct printer *printer, const char *key, const char *label, uint64_t count)
{
	print_field(printer, key, count ? label : NULL, value_count(count));
}

static void topology_print(const struct shown *shown)
{
	const struct fabric *fabric = shown->fabric;
	uint64_t kinds[ARRAY_SIZE(kind_names)] = { 0 }, links = 0;
	struct printer *printer = shown->printer;

	vector_for_each(node, &fabric->nodes)
		kinds[node->kind]++;
	vector_for_each(link, &fabric->links)
		links += link_is_shown(shown, link);
	print_field(printer, "shape", fabric->shape ? "Shape" : NULL, value_text(fabric->shape));
	print_field(printer, "time", fabric->time_ns ? "Taken" : NULL, value_time(fabric->time_ns));
	print_field(printer, "switches", "Switches", value_count(kinds[NODE_SWITCH]));
	print_field(printer, "adapters", "Adapters",
		    value_count(kinds[NODE_ADAPTER] + kinds[NODE_AGGREGATOR]));
	count_print(printer, "aggregators", "Aggregators", kinds[NODE_AGGREGATOR]);
	count_print(printer, "routers", "Routers", kinds[NODE_ROUTER]);
	print_field(printer, "links", "Links", value_count(links));
	count_print(printer, "uncounted_host_links", "Host links", fabric->links.count - links);
	print_field(printer, "hosts", "Named hosts", value_count(fabric_host_count(fabric)));
	print_field(printer, "host_ports", "Host ports", value_count(fabric->endpoints.count));
	print_field(printer, "subnets", "Subnets", value_count(fabric->subnets.count));
}

static void routing_print(const struct shown *shown)
{
	static const char *const routings[] = { "unknown", "tables", "adaptive" };
	uint64_t whole = 0, cut = 0, missing = 0, lanes = 0, levels = 0, counted = 0, groups = 0;
	const struct fabric *fabric = shown->fabric;
	struct printer *printer = shown->printer;
	char text[128];

	vector_for_each(node, &fabric->nodes) {
		whole += table_is_whole(&node->table);
		cut += node->table.ports && !table_is_whole(&node->table);
		missing += node->kind == NODE_SWITCH && !node->table.ports;
		lanes += node->kind == NODE_SWITCH && node->lanes;
	}
	for (port_id port = 0; port < fabric->ports.count; port++) {
		levels += fabric->service_levels && fabric->service_levels[port];
		counted += fabric->counters && fabric->counters[port].known;
	}
	vector_for_each(entry, &fabric->multicast)
		groups += entry == fabric->multicast.items || entry->lid != entry[-1].lid;
	print_field(printer, "routing", "Routing", value_text(routings[fabric->routing]));
	snprintf(text, sizeof(text), "%.32s whole, %.32s cut short, %.32s missing",
		 value_string(value_count(whole)), value_string(value_count(cut)),
		 value_string(value_count(missing)));
	print_field(printer, NULL, whole + cut ? "Tables" : NULL, value_text(text));
	print_object(printer, "tables", NULL);
	count_print(printer, "whole", NULL, whole);
	count_print(printer, "cut_short", NULL, cut);
	count_print(printer, "missing", NULL, missing);
	print_end(printer);
	count_print(printer, "multicast_groups", "Multicast groups", groups);
	count_print(printer, "switches_with_lanes", "Switches with lanes", lanes);
	count_print(printer, "ports_with_levels", "Ports with levels", levels);
	count_print(printer, "ports_with_counters", "Ports with counters", counted);
}

static int rate_compare(const struct fabric_link *a, const struct fabric_link *b)
{
	if (a->bits_per_second != b->bits_per_second)
		return a->bits_per_second < b->bits_per_second ? -1 : 1;
	return a->width != b->width ? a->width - b->width : strcmp(a->speed ?: "", b->speed ?: "");
}

/* Slowest first. */
static void rates_print(const struct shown *shown)
{
	static const struct column columns[] = {
		{ "rate", "RATE", 0 },
		{ "bits_per_second", NULL, 0 },
		{ "links", "LINKS", COLUMN_RIGHT },
	};
	struct rate_use uses[MAX_RATES + 1];
	size_t count = 0;

	vector_for_each(link, &shown->fabric->links) {
		size_t at = 0;

		if (!link->width && !link->bits_per_second)
			continue;
		while (at < count && rate_compare(uses[at].link, link) < 0)
			at++;
		if (at == count || rate_compare(uses[at].link, link)) {
			memmove(uses + at + 1, uses + at, (count - at) * sizeof(*uses));
			uses[at] = (struct rate_use){ link, 0 };
			count += count < MAX_RATES;
		}
		uses[at].count++;
	}
	print_table(shown->printer,
		    &(struct table){ "rates", "", TABLE_COLUMNS(columns), .uncut = true });
	for (const struct rate_use *use = uses; use < uses + count; use++)
		print_row(shown->printer,
			  (struct value[]){ value_text(rate_string(use->link)),
					    value_if(use->link->bits_per_second,
						     value_count(use->link->bits_per_second)),
					    value_count(use->count) });
	print_table_end(shown->printer);
}

static void nodes_print(const struct shown *shown)
{
	static const struct column columns[] = {
		{ "name", "NAME", 0 },
		{ "kind", "KIND", 0 },
		{ "guid", "GUID", 0 },
		{ "lid", "LID", COLUMN_RIGHT },
		{ "ports", "PORTS", COLUMN_RIGHT },
		{ "cables", "CABLES", COLUMN_RIGHT },
		{ "host", "HOST", COLUMN_OPTIONAL },
		{ "device", NULL, 0 },
		{ "description", NULL, 0 },
	};

	print_table(shown->printer, &(struct table){ "nodes", "", TABLE_COLUMNS(columns) });
	vector_for_each(node, &shown->fabric->nodes) {
		const struct fabric_port *ports = fabric_port(shown->fabric, node->first_port);
		uint32_t lid = 0, cables = 0;

		for (uint32_t i = 0; i <= node->port_count; i++) {
			lid = lid ?: ports[i].lid;
			cables += ports[i].peer != FABRIC_NONE;
		}
		print_row(shown->printer,
			  (struct value[]){
				  value_text(node->name), value_text(kind_names[node->kind]),
				  value_text(guid_string(node->guid)),
				  value_if(lid, value_number(lid)), value_count(node->port_count),
				  value_count(cables), value_text(node->host),
				  value_text(node->device), value_text(node->description) });
	}
	print_table_end(shown->printer);
}

#define PORT_COLUMNS(prefix, title)                                                              \
	{ prefix "guid", NULL, 0 }, { prefix "port", NULL, 0 }, { prefix "port_name", NULL, 0 }, \
		{ prefix "name", NULL, 0 },                                                      \
	{                                                                                        \
		NULL, title, 0                                                                   \
	}

#define PORT_VALUES(fabric, port)                                  \
	value_text(guid_string(fabric_owner(fabric, port)->guid)), \
		value_number(fabric_port(fabric, port)->number),   \
		value_text(fabric_port_name(fabric, port)),        \
		value_text(fabric_owner(fabric, port)->name),      \
		value_text(port_string(fabric, port))

static void links_print(const struct shown *shown)
{
	static const struct column columns[] = {
		PORT_COLUMNS("a.", "FROM"),
		PORT_COLUMNS("b.", "TO"),
		{ "rate", "RATE", COLUMN_OPTIONAL },
		{ "one_way", NULL, 0 },
	};
	const struct fabric *fabric = shown->fabric;

	print_table(shown->printer, &(struct table){ "cables", "", TABLE_COLUMNS(columns) });
	vector_for_each(link, &fabric->links)
		if (link_is_shown(shown, link) && !print_row_skipped(shown->printer))
			print_row(shown->printer,
				  (struct value[]){ PORT_VALUES(fabric, link->ends[0]),
						    PORT_VALUES(fabric, link->ends[1]),
						    value_text(rate_string(link)),
						    value_bool(link->one_way) });
	print_table_end(shown->printer);
}

static void counters_print(const struct shown *shown)
{
	static const struct column columns[] = {
		PORT_COLUMNS("", "PORT"),
		{ "counter", "COUNTER", 0 },
		{ "value", "VALUE", COLUMN_RIGHT },
		{ "saturated", "SATURATED", 0 },
	};
	const struct fabric *fabric = shown->fabric;

	print_table(shown->printer,
		    &(struct table){ "counters", "", TABLE_COLUMNS(columns),
				     .empty = fabric->counters ?
						      "Every counter that was read is 0." :
						      "No counters were read." });
	for (port_id port = 0; fabric->counters && port < fabric->ports.count; port++) {
		const struct port_counters *counters = &fabric->counters[port];

		for (enum port_counter i = 0; i < PORT_COUNTERS; i++)
			if (counters->known >> i & 1 && counters->values[i])
				print_row(shown->printer,
					  (struct value[]){
						  PORT_VALUES(fabric, port),
						  value_text(port_counter_names[i]),
						  value_count(counters->values[i]),
						  value_bool(counters->saturated >> i & 1) });
	}
	print_table_end(shown->printer);
}

static int fabric_show_run(const struct arguments *arguments, struct printer *printer,
			   struct error *error)
{
	static void (*const lists[])(const struct shown *) = { nodes_print, links_print,
							       counters_print };
	static const char *const list_names[] = { "nodes", "links", "counters" };
	const char *what = arguments_value(arguments, &option_list);
	int list = what ? parse_choice("--list", what, list_names, ARRAY_SIZE(lists), error) : 0;
	struct fabric fabric;
	struct shown shown = { &fabric, printer, arguments_value(arguments, &option_host_links) };
	int status;

	if (list < 0)
		return list;
	status = fabric_options_load(arguments, &fabric, error);
	if (!status) {
		topology_print(&shown);
		routing_print(&shown);
		rates_print(&shown);
		if (what)
			lists[list](&shown);
		print_field(printer, "warnings", NULL,
			    value_list(fabric.warnings.items, fabric.warnings.count));
	}
	fabric_free(&fabric);
	return status;
}

const struct command command_fabric_show = {
	.name = "fabric show",
	.summary = "count or list the switches, hosts and links of a fabric",
	.example = "vernierctl fabric show --topology ibnetdiscover.txt --routes dump_fts.txt\n"
		   "vernierctl fabric show --live --list counters\n"
		   "vernierctl fabric show --shape torus:4x4 --list links --json",
	.options = { FABRIC_OPTIONS, &option_list, &option_host_links, &option_top, &option_json },
	.run = fabric_show_run,
};
