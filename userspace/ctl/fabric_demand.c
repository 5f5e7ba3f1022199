// SPDX-License-Identifier: MIT
#include "ctl/fabric_demand.h"

#include <errno.h>

const struct command_option option_demand_job = { "job", 0, "JOB", "only the traffic of JOB" };
const struct command_option option_demand_layer = {
	"layer", 0, "LAYER", "verbs, mpi or shmem (for each job, the one with the most bytes)"
};

int demand_options_load(const struct arguments *arguments, const struct fabric *fabric,
			struct dump **dump, struct demand *demand, struct error *error)
{
	struct selection selection = { .job = arguments_value(arguments, &option_demand_job) };
	const char *layer = arguments_value(arguments, &option_demand_layer);
	int status = layer ? parse_choice("--layer", layer, layer_words, LAYER_COUNT, error) : 0;

	if (status < 0)
		return status;
	selection.layer = status;
	status = reading_load_operands(arguments, dump, error) ?:
			 demand_build(demand, fabric, *dump, &selection, 0, error);
	if (status || !selection.job)
		return status;
	vector_for_each(job, &demand->jobs)
		if (job->layer)
			return 0;
	return error_set(error, -ENOENT, "the dumps hold no job \"%s\"", selection.job);
}

struct value value_unless_unobserved(struct value value, bool unobserved)
{
	return unobserved && !value.number ? value_null("not observed") : value;
}

void print_demand_caveats(struct printer *printer, const struct demand *demand)
{
	struct demand_job all = { 0 };

	vector_for_each(job, &demand->jobs) {
		bucket_add(&all.local, job->local);
		bucket_add(&all.unplaced, job->unplaced);
		all.unplaced_queue_pairs += job->unplaced_queue_pairs;
		all.stranger = all.stranger ?: job->stranger;
		all.split |= job->split;
	}
	print_field(printer, "local_bytes", NULL, value_bytes(all.local.sum));
	print_field(printer, "unplaced_bytes", NULL, value_bytes(all.unplaced.sum));
	print_field(printer, "unplaced_queue_pairs", NULL, value_count(all.unplaced_queue_pairs));
	print_field(printer, "split_over_ports", NULL, value_bool(all.split));
	if (all.local.count)
		print_line(printer, STYLE_DIM, "%s stayed within a host.",
			   value_string(value_bytes(all.local.sum)));
	if (all.split)
		print_line(
			printer, STYLE_DIM,
			"MPI and SHMEM name no port, so their bytes are split evenly over a host's.");
	if (all.unplaced.count)
		print_line(
			printer, STYLE_WARNING,
			"%s are left out: they have no known end in this fabric, or are collectives, "
			"whose peers the MPI library chooses.",
			value_string(value_bytes(all.unplaced.sum)));
	if (all.unplaced_queue_pairs)
		print_line(printer, STYLE_WARNING,
			   "Queue pairs left out, with no known end in this fabric: %s.",
			   value_string(value_count(all.unplaced_queue_pairs)));
	if (all.stranger)
		print_line(
			printer, STYLE_WARNING,
			"The fabric has no host \"%s\". If it calls it something else, give --names.",
			all.stranger);
}

void print_load_caveats(struct printer *printer, const struct demand *demand,
			const struct load *load)
{
	enum fabric_routing routing = demand->locator.fabric->routing;
	bool unobserved = load_is_unobserved(load);

	print_field(printer, "estimated", NULL,
		    value_bool(load->spread || routing == ROUTING_UNKNOWN));
	print_field(printer, "unrouted_bytes", NULL, value_bytes(load->unrouted.sum));
	print_field(printer, "unrouted_pairs", NULL, value_count(load->unrouted_pairs));
	if (routing == ROUTING_UNKNOWN)
		print_line(
			printer, STYLE_WARNING,
			"With no --routes this is a guess: an even split over the shortest paths.");
	else if (load->spread)
		print_line(printer, STYLE_DIM, "This takes an even split over the shortest paths.");
	if (unobserved)
		print_line(
			printer, STYLE_WARNING,
			"Some queue pairs' messages were not observed, so the links carried more.");
	if (load->unrouted_pairs)
		print_line(
			printer, STYLE_WARNING,
			"%s are left out, on routes that are unknown or broken; see \"vernierctl "
			"fabric check\".",
			value_string(value_bytes(load->unrouted.sum)));
	print_demand_caveats(printer, demand);
}
