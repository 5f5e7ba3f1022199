// SPDX-License-Identifier: MIT
#include <errno.h>

#include "analysis/load.h"
#include "ctl/command.h"
#include "ctl/fabric_demand.h"
#include "ctl/fabric_findings.h"
#include "ctl/fabric_options.h"
#include "fabric/part.h"

enum grouping { BY_LINK, BY_JOB };

static const struct command_option option_by = { "by", 0, "KEY", "link (the default) or job" };
static const struct command_option option_through = { "through", 0, "PART",
						      "only what crosses a switch, host or cable" };
static const struct command_option option_host_links = {
	"host-links", 0, NULL, "in a direct shape, list the hosts' own links too"
};

/* Sets *@links, by link, for the caller to free. */
static int through_find(const struct fabric *fabric, const char *text, bool **links,
			struct error *error)
{
	struct part part;
	int status = part_find(fabric, text, &part, error);

	if (status)
		return status;
	*links = calloc(fabric->links.count + 1, sizeof(**links));
	if (!*links)
		return error_no_memory(error);
	for (size_t i = 0; i < fabric->links.count; i++)
		(*links)[i] = part_has_port(fabric, &part, fabric->links.items[i].ends[0]) ||
			      part_has_port(fabric, &part, fabric->links.items[i].ends[1]);
	return 0;
}

/* The time that the link needs for those bytes, at the least. */
static struct value channel_time(const struct fabric *fabric, const struct load_row *row)
{
	uint64_t rate = fabric->links.items[fabric_port(fabric, row->id)->link].bits_per_second;
	double ns = rate ? (double)row->amount.sum * 8 * NS_PER_SECOND / (double)rate : 0;

	return value_if(ns > 0 && ns < (double)UINT64_MAX, value_duration((uint64_t)ns));
}

static void print_channel_row(struct printer *printer, const struct demand *demand,
			      const struct load_row *row, uint64_t most)
{
	const struct fabric *fabric = demand->locator.fabric;
	port_id far = fabric_port(fabric, row->id)->peer;

	print_row(printer,
		  (struct value[]){
			  value_text(guid_string(fabric_owner(fabric, row->id)->guid)),
			  value_number(fabric_port(fabric, row->id)->number),
			  value_text(fabric_port_name(fabric, row->id)),
			  value_text(fabric_owner(fabric, row->id)->name),
			  value_text(guid_string(fabric_owner(fabric, far)->guid)),
			  value_number(fabric_port(fabric, far)->number),
			  value_text(fabric_port_name(fabric, far)),
			  value_text(fabric_owner(fabric, far)->name),
			  value_text(port_string(fabric, row->id)),
			  value_text(port_string(fabric, far)),
			  value_unless_unobserved(value_bytes(row->amount.sum), row->unobserved),
			  value_unless_unobserved(value_count(row->amount.count), row->unobserved),
			  channel_time(fabric, row),
			  value_count(row->pairs),
			  value_count(row->job_count),
			  value_text(demand->jobs.items[row->top_job].id),
			  value_bool(!row->unobserved),
			  value_share(VALUE_BAR, row->amount.sum, most),
		  });
}

static void print_by_link(struct printer *printer, const struct demand *demand,
			  const struct load *load)
{
	static const struct column columns[] = {
		{ "a.guid", NULL, 0 },
		{ "a.port", NULL, 0 },
		{ "a.port_name", NULL, 0 },
		{ "a.name", NULL, 0 },
		{ "b.guid", NULL, 0 },
		{ "b.port", NULL, 0 },
		{ "b.port_name", NULL, 0 },
		{ "b.name", NULL, 0 },
		{ NULL, "FROM", 0 },
		{ NULL, "TO", 0 },
		{ "bytes", "BYTES", COLUMN_RIGHT },
		{ "messages", "MESSAGES", COLUMN_RIGHT },
		{ "busy_ns", "BUSY", COLUMN_RIGHT | COLUMN_OPTIONAL },
		{ "pairs", "PAIRS", COLUMN_RIGHT },
		{ "jobs", "JOBS", COLUMN_RIGHT },
		{ "top_job", "TOP JOB", 0 },
		{ "complete", NULL, 0 },
		{ NULL, "", 0 },
	};

	print_table(printer, &(struct table){ "rows", "", TABLE_COLUMNS(columns),
					      .empty = "No traffic was placed on these links." });
	vector_for_each(row, &load->channels)
		if (!print_row_skipped(printer))
			print_channel_row(printer, demand, row, load->channels.items[0].amount.sum);
	print_table_end(printer);
}

static void print_by_job(struct printer *printer, const struct demand *demand,
			 const struct load *load)
{
	static const struct column columns[] = {
		{ "job", "JOB", 0 },
		{ "layer", "LAYER", 0 },
		{ "bytes", "BYTES", COLUMN_RIGHT },
		{ "share", "SHARE", COLUMN_RIGHT },
		{ "messages", "MESSAGES", COLUMN_RIGHT },
		{ "pairs", "PAIRS", COLUMN_RIGHT },
		{ "complete", NULL, 0 },
		{ "busiest_link", "ITS BUSIEST LINK", COLUMN_OPTIONAL },
		{ "busiest_link_bytes", "BYTES THERE", COLUMN_RIGHT | COLUMN_OPTIONAL },
	};

	print_table(printer, &(struct table){ "rows", "", TABLE_COLUMNS(columns),
					      .empty = "No traffic was placed on these links." });
	vector_for_each(row, &load->jobs) {
		const struct demand_job *job = &demand->jobs.items[row->id];
		bool busy = row->busiest != FABRIC_NONE;

		print_row(printer, (struct value[]){
					   value_text(job->id),
					   value_text(layer_words[job->layer]),
					   value_unless_unobserved(value_bytes(row->amount.sum),
								   row->unobserved),
					   value_if(row->amount.sum || !row->unobserved,
						    value_share(VALUE_SHARE, row->amount.sum,
								load->total.sum)),
					   value_unless_unobserved(value_count(row->amount.count),
								   row->unobserved),
					   value_count(row->pairs),
					   value_bool(!row->unobserved),
					   value_text(busy ? channel_string(demand->locator.fabric,
									    row->busiest) :
							     NULL),
					   value_if(busy, value_bytes(row->busiest_bytes)),
				   });
	}
	print_table_end(printer);
}

static void print_load(struct printer *printer, const struct demand *demand,
		       const struct load *load, enum grouping grouping)
{
	print_field(printer, "bytes", "Traffic",
		    value_unless_unobserved(value_bytes(load->total.sum),
					    load_is_unobserved(load)));
	(grouping == BY_JOB ? print_by_job : print_by_link)(printer, demand, load);
	print_load_caveats(printer, demand, load);
}

static int fabric_load_run(const struct arguments *arguments, struct printer *printer,
			   struct error *error)
{
	static const char *const groupings[] = { [BY_LINK] = "link", [BY_JOB] = "job" };
	const char *through = arguments_value(arguments, &option_through);
	int grouping = parse_choice("--by", arguments_value(arguments, &option_by) ?: "link",
				    groupings, ARRAY_SIZE(groupings), error);
	struct demand demand = { 0 };
	struct dump *dump = NULL;
	struct load load = { 0 };
	struct fabric fabric;
	bool *links = NULL;
	int status;

	if (grouping < 0)
		return grouping;
	status = fabric_options_load(arguments, &fabric, error);
	if (!status && through)
		status = through_find(&fabric, through, &links, error);
	status = status ?: demand_options_load(arguments, &fabric, &dump, &demand, error);
	if (!status && load_build(&load, &demand,
				  (struct load_request){
					  links, arguments_value(arguments, &option_host_links) }))
		status = error_no_memory(error);
	if (!status)
		print_load(printer, &demand, &load, grouping);
	load_free(&load);
	demand_free(&demand);
	dump_free(dump);
	free(links);
	fabric_free(&fabric);
	return status;
}

const struct command command_fabric_load = {
	.name = "fabric load",
	.operands = "DUMP...",
	.min_operands = 1,
	.max_operands = OPERANDS_UNLIMITED,
	.summary = "show the bytes on each link, and whose they are",
	.description =
		"The dumps' traffic is laid along the routes. Each direction of a link is a row.\n",
	.example = "vernierctl fabric load --live /shared/vernier/4711\n"
		   "vernierctl fabric load --live /shared/vernier --through leaf3 --by job",
	.options = { FABRIC_OPTIONS, &option_through, &option_by, &option_host_links,
		     DEMAND_OPTIONS, &option_top, &option_json },
	.run = fabric_load_run,
};
