// SPDX-License-Identifier: MIT
#include <errno.h>

#include "analysis/harm.h"
#include "core/hostlist.h"
#include "ctl/command.h"
#include "ctl/fabric_demand.h"
#include "ctl/fabric_findings.h"
#include "ctl/fabric_options.h"
#include "fabric/part.h"

static const struct command_option option_hostlist = {
	"hostlist", 0, NULL, "print only the hosts that are cut off, as Slurm lists them"
};
static const struct command_option option_pairs = { "pairs", 0, NULL,
						    "list each pair that is cut off or rerouted" };

/* What a switch keeps of its links to other switches. */
struct switch_row {
	uint32_t position;
	uint32_t links[2]; /* before, after */
	double bits[2];
	bool unrated;
};

/* A name with a blank or a comma would be read as several hosts. */
static bool host_is_listable(const struct fabric_node *node)
{
	return node->host && !node->host[strcspn(node->host, " ,[]")];
}

static int print_cut_off(struct printer *printer, const struct impact *impact, bool bare)
{
	const struct fabric *fabric = impact->before.fabric;
	const char **hosts = calloc(impact->cut_off.count + 1, sizeof(*hosts));
	size_t count = 0;
	char *list;

	if (!hosts)
		return -ENOMEM;
	print_list(printer, "cut_off", NULL);
	vector_for_each(port, &impact->cut_off) {
		const struct fabric_node *node = fabric_owner(fabric, *port);

		print_port(printer, "", fabric, *port);
		if (host_is_listable(node))
			hosts[count++] = node->host;
		else if (node->kind == NODE_ADAPTER)
			command_message(
				"warning: %s is cut off too, and names no host; give --names",
				node->name);
	}
	print_end(printer);
	list = hostlist_format(hosts, count);
	free(hosts);
	if (!list)
		return -ENOMEM;
	print_field(printer, "hostlist", bare ? NULL : "Cut off",
		    count ? value_styled(STYLE_BAD, value_text(list)) : value_null("no host"));
	if (bare && count)
		print_line(printer, STYLE_PLAIN, "%s", list);
	free(list);
	return 0;
}

static void print_totals(struct printer *printer, const struct impact *impact)
{
	const struct fabric *fabric = impact->before.fabric;
	struct value capacity = { .type = VALUE_SHARE, .share = impact->capacity };
	const uint64_t *pairs = impact->pairs;
	char text[2 * CHANNEL_TEXT_SIZE];

	print_object(printer, "pairs", NULL);
	print_field(printer, "cut_off", NULL, value_count(pairs[EFFECT_CUT_OFF]));
	print_field(printer, "rerouted", NULL, value_count(pairs[EFFECT_REROUTED]));
	print_field(printer, "unknown", NULL, value_count(pairs[EFFECT_UNKNOWN]));
	print_field(printer, "unaffected", NULL, value_count(pairs[EFFECT_NONE]));
	print_end(printer);
	snprintf(text, sizeof(text), "%s cut off, %s rerouted, %s unknown, %s unaffected",
		 value_string(value_count(pairs[EFFECT_CUT_OFF])),
		 value_string(value_count(pairs[EFFECT_REROUTED])),
		 value_string(value_count(pairs[EFFECT_UNKNOWN])),
		 value_string(value_count(pairs[EFFECT_NONE])));
	print_field(printer, NULL, "Pairs", value_text(text));
	print_field(printer, "capacity", NULL, value_if(impact->capacity >= 0, capacity));
	if (impact->capacity < 0)
		return;
	print_channel(printer, "bottleneck", fabric, impact->bottleneck);
	snprintf(text, sizeof(text), "%s of today's all-to-all rate among the hosts left%s%s",
		 value_string(capacity), impact->capacity < 1 ? ", set by " : "",
		 impact->capacity < 1 ? channel_string(fabric, impact->bottleneck) : "");
	print_field(printer, NULL, "Capacity", value_text(text));
}

static struct switch_row switch_measure(const struct impact *impact, uint32_t at)
{
	const struct router *routers[] = { &impact->before, &impact->after };
	const struct fabric *fabric = impact->before.fabric;
	const struct fabric_node *node = fabric_node(fabric, impact->before.switches[at]);
	struct switch_row row = { .position = at };

	for (port_id port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++) {
		for (size_t i = 0; i < 2 && router_next_switch(routers[i], port) != FABRIC_NONE;
		     i++) {
			uint64_t rate = fabric->links.items[fabric_port(fabric, port)->link]
						.bits_per_second;

			row.links[i]++;
			row.bits[i] += (double)rate;
			row.unrated |= !rate;
		}
	}
	return row;
}

static double switch_share(const struct switch_row *row)
{
	if (!row->links[0])
		return 1;
	return row->unrated ? (double)row->links[1] / row->links[0] : row->bits[1] / row->bits[0];
}

static int switch_compare(const void *left, const void *right, void *context)
{
	const struct switch_row *a = left, *b = right;
	const struct impact *impact = context;
	int order = (switch_share(a) > switch_share(b)) - (switch_share(a) < switch_share(b));

	for (enum effect effect = 0; !order && effect <= EFFECT_REROUTED; effect++)
		order = compare_u64(impact->pairs_from[b->position][effect],
				    impact->pairs_from[a->position][effect]);
	return order ?: compare_u64(a->position, b->position);
}

static int print_switches(struct printer *printer, const struct impact *impact)
{
	static const struct column columns[] = {
		{ "name", "SWITCH", 0 },
		{ "guid", NULL, 0 },
		{ "links", "LINKS", COLUMN_RIGHT },
		{ "links_left", "LEFT", COLUMN_RIGHT },
		{ "capacity", "CAPACITY", COLUMN_RIGHT },
		{ "pairs_cut_off", "PAIRS CUT OFF", COLUMN_RIGHT },
		{ "pairs_rerouted", "REROUTED", COLUMN_RIGHT },
	};
	VECTOR(struct switch_row) rows = { 0 };

	if (vector_reserve(&rows, impact->before.switch_count))
		return -ENOMEM;
	for (uint32_t at = 0; at < impact->before.switch_count; at++) {
		struct switch_row row = switch_measure(impact, at);

		if (row.links[1] < row.links[0] || impact->pairs_from[at][EFFECT_REROUTED])
			rows.items[rows.count++] = row;
	}
	vector_sort(&rows, switch_compare, impact);
	print_table(printer,
		    &(struct table){ "switches",
				     "Links to other switches, and pairs that start at each",
				     TABLE_COLUMNS(columns) });
	vector_for_each(row, &rows) {
		const struct fabric_node *node =
			fabric_node(impact->before.fabric, impact->before.switches[row->position]);
		const uint64_t *pairs = impact->pairs_from[row->position];

		print_row(printer,
			  (struct value[]){ value_text(node->name),
					    value_text(guid_string(node->guid)),
					    value_count(row->links[0]),
					    value_count(row->links[1]),
					    { .type = VALUE_SHARE, .share = switch_share(row) },
					    value_count(pairs[EFFECT_CUT_OFF]),
					    value_count(pairs[EFFECT_REROUTED]) });
	}
	print_table_end(printer);
	vector_free(&rows);
	return 0;
}

static int print_jobs(struct printer *printer, struct impact *impact, const struct demand *demand)
{
	static const struct column columns[] = {
		{ "job", "JOB", 0 },
		{ "effect", "EFFECT", 0 },
		{ "pairs_cut_off", "PAIRS CUT OFF", COLUMN_RIGHT },
		{ "bytes_cut_off", "BYTES", COLUMN_RIGHT },
		{ "pairs_rerouted", "REROUTED", COLUMN_RIGHT },
		{ "bytes_rerouted", "BYTES", COLUMN_RIGHT },
		{ "pairs_unknown", "UNKNOWN", COLUMN_RIGHT },
		{ "pairs_unaffected", "UNAFFECTED", COLUMN_RIGHT },
	};
	static const enum style styles[EFFECTS] = { STYLE_BAD, STYLE_WARNING };
	harm_list harms = { 0 };
	int status = harms_assess(&harms, impact, demand);

	print_table(printer,
		    &(struct table){ "jobs", "Jobs", TABLE_COLUMNS(columns), .empty = "none" });
	vector_for_each(harm, &harms) {
		const uint64_t *pairs = harm->pairs, *bytes = harm->bytes;

		print_row(
			printer,
			(struct value[]){
				value_text(demand->jobs.items[harm->job].id),
				value_styled(styles[harm->worst],
					     value_text(effect_name(harm->worst))),
				value_count(pairs[EFFECT_CUT_OFF]),
				value_unless_unobserved(value_bytes(bytes[EFFECT_CUT_OFF]),
							harm->unobserved && pairs[EFFECT_CUT_OFF]),
				value_count(pairs[EFFECT_REROUTED]),
				value_unless_unobserved(value_bytes(bytes[EFFECT_REROUTED]),
							harm->unobserved && pairs[EFFECT_REROUTED]),
				value_count(pairs[EFFECT_UNKNOWN]),
				value_count(pairs[EFFECT_NONE]),
			});
	}
	print_table_end(printer);
	print_demand_caveats(printer, demand);
	vector_free(&harms);
	return status;
}

/* One line each, so that millions take no memory. */
static int print_pair(struct printer *printer, struct impact *impact, port_id source,
		      port_id destination)
{
	const struct fabric *fabric = impact->before.fabric;
	int effect = source == destination ? EFFECT_NONE :
					     impact_of_pair(impact, source, destination);

	if (effect < 0 || effect > EFFECT_REROUTED)
		return effect < 0 ? effect : 0;
	print_object(printer, "", NULL);
	print_port(printer, "src", fabric, source);
	print_port(printer, "dst", fabric, destination);
	print_field(printer, "effect", NULL, value_text(effect_name(effect)));
	print_end(printer);
	print_line(printer, STYLE_PLAIN, "  %-8s  %s to %s", effect_name(effect),
		   port_string(fabric, source), port_string(fabric, destination));
	return 0;
}

static int print_pairs(struct printer *printer, struct impact *impact)
{
	const struct fabric *fabric = impact->before.fabric;
	int status = 0;

	print_list(printer, "affected_pairs", "Pairs");
	vector_for_each(source, &fabric->endpoints)
		vector_for_each(destination, &fabric->endpoints)
			status = status ?: print_pair(printer, impact, *source, *destination);
	print_end(printer);
	return status;
}

static int print_impact(struct printer *printer, const struct arguments *arguments,
			struct impact *impact, const struct demand *demand)
{
	bool bare = arguments_value(arguments, &option_hostlist);

	if (impact_assess(impact) || print_cut_off(printer, impact, bare))
		return -ENOMEM;
	if (bare)
		return 0;
	print_totals(printer, impact);
	if (impact->before.fabric->routing == ROUTING_UNKNOWN)
		print_line(
			printer, STYLE_WARNING,
			"With no --routes, a pair counts as rerouted if any of its shortest paths is.");
	if ((demand && print_jobs(printer, impact, demand)) || print_switches(printer, impact))
		return -ENOMEM;
	return arguments_value(arguments, &option_pairs) ? print_pairs(printer, impact) : 0;
}

static int fabric_impact_run(const struct arguments *arguments, struct printer *printer,
			     struct error *error)
{
	struct impact impact = { 0 };
	struct demand demand = { 0 };
	struct dump *dump = NULL;
	struct fabric fabric;
	int status;

	if (!arguments->repeated_count)
		return error_set(error, -EINVAL,
				 "missing --down PART; see \"vernierctl fabric impact --help\"");
	status = fabric_options_load(arguments, &fabric, error);
	if (!status && impact_init(&impact, &fabric))
		status = error_no_memory(error);
	status = status ?: fabric_options_take_down(arguments, &impact.after, error);
	if (!status && arguments->operand_count)
		status = demand_options_load(arguments, &fabric, &dump, &demand, error);
	if (!status && print_impact(printer, arguments, &impact, dump ? &demand : NULL))
		status = error_no_memory(error);
	demand_free(&demand);
	dump_free(dump);
	impact_free(&impact);
	fabric_free(&fabric);
	return status;
}

const struct command command_fabric_impact = {
	.name = "fabric impact",
	.operands = "[DUMP]...",
	.max_operands = OPERANDS_UNLIMITED,
	.summary = "show what would be cut off or rerouted if parts went down",
	.description =
		"A pair is rerouted if its route crosses such a part and other cables still join\n"
		"it. With dumps, their jobs are listed. Nothing in the fabric is changed.\n",
	.example = "vernierctl fabric impact --live --down spine2 /shared/vernier\n"
		   "vernierctl fabric impact --live --down leaf3 --hostlist",
	.options = { FABRIC_OPTIONS, &option_down, &option_hostlist, &option_pairs, DEMAND_OPTIONS,
		     &option_top, &option_json },
	.run = fabric_impact_run,
};
