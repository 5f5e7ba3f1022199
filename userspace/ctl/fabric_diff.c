// SPDX-License-Identifier: MIT
#include <errno.h>

#include "ctl/command.h"
#include "ctl/fabric_findings.h"
#include "ctl/fabric_options.h"
#include "fabric/compare.h"
#include "fabric/snapshot.h"

static const struct command_option option_old_time = {
	"at", 0, "TIME", "of OLD, the snapshot in force at TIME (the newest)"
};
static const struct command_option option_new_time = { "until", 0, "TIME", "the same of NEW" };

static int state_load(const struct arguments *arguments, size_t index, struct fabric *fabric,
		      struct error *error)
{
	const char *time = arguments_value(arguments, index ? &option_new_time : &option_old_time);
	uint64_t time_ns = SNAPSHOT_NEWEST;
	int status;

	if (time &&
	    parse_time(index ? "--until" : "--at", time, clock_ns(CLOCK_REALTIME), &time_ns, error))
		return -EINVAL;
	status = snapshot_load(arguments->operands[index], time_ns, fabric, error);
	fabric_print_warnings(fabric);
	return status;
}

static void print_route_changes(struct printer *printer, const struct route_changes *pairs)
{
	print_object(printer, "pairs", NULL);
	print_field(printer, "same", NULL, value_count(pairs->same));
	print_field(printer, "rerouted", NULL, value_count(pairs->rerouted));
	print_field(printer, "broken", NULL, value_count(pairs->broken));
	print_field(printer, "repaired", NULL, value_count(pairs->repaired));
	print_field(printer, "still_broken", NULL, value_count(pairs->still_broken));
	print_field(printer, "unknown", NULL, value_count(pairs->unknown));
	print_end(printer);
	print_line(printer, STYLE_PLAIN,
		   "Pairs of ports in both: %s as before, %s rerouted, %s broken (%s newly), %s "
		   "repaired, %s unknown",
		   value_string(value_count(pairs->same)),
		   value_string(value_count(pairs->rerouted)),
		   value_string(value_count(pairs->broken + pairs->still_broken)),
		   value_string(value_count(pairs->broken)),
		   value_string(value_count(pairs->repaired)),
		   value_string(value_count(pairs->unknown)));
}

static int print_comparison(struct printer *printer, const struct fabric *before,
			    const struct fabric *after, const struct comparison *comparison)
{
	print_field(printer, "old_time", before->time_ns ? "Old" : NULL,
		    value_time(before->time_ns));
	print_field(printer, "new_time", after->time_ns ? "New" : NULL, value_time(after->time_ns));
	print_findings(printer, "changes", &comparison->changes);
	if (!comparison->changes.list.count)
		print_line(printer, STYLE_GOOD, "No change found.");
	if (comparison->routes_compared) {
		print_route_changes(printer, &comparison->pairs);
	} else {
		print_field(printer, "pairs", NULL, value_null(NULL));
		print_line(printer, STYLE_DIM,
			   "Routes were not compared: that takes tables in both.");
	}
	print_field(printer, "counters_compared", NULL, value_bool(comparison->counters_compared));
	if (!comparison->counters_compared)
		print_line(printer, STYLE_DIM,
			   "Counters were not compared: that takes them in both.");
	return comparison->changes.list.count ? COMMAND_FOUND : COMMAND_FINE;
}

static int fabric_diff_run(const struct arguments *arguments, struct printer *printer,
			   struct error *error)
{
	struct comparison comparison = { 0 };
	struct fabric before, after;
	int status;

	fabric_init(&before);
	fabric_init(&after);
	status = state_load(arguments, 0, &before, error) ?:
							    state_load(arguments, 1, &after, error);
	if (!status && before.time_ns == after.time_ns &&
	    !strcmp(arguments->operands[0], arguments->operands[1]))
		command_message("warning: OLD and NEW are one snapshot; --at TIME picks an older");
	if (!status)
		status = fabric_compare(&before, &after, &comparison) ?
				 error_no_memory(error) :
				 print_comparison(printer, &before, &after, &comparison);
	comparison_free(&comparison);
	fabric_free(&before);
	fabric_free(&after);
	return status;
}

const struct command command_fabric_diff = {
	.name = "fabric diff",
	.operands = "OLD NEW",
	.min_operands = 2,
	.max_operands = 2,
	.summary = "show what was lost, moved, slowed or rerouted",
	.description =
		"Each is a directory of snapshots, or one of them. Exits 1 for any change.\n",
	.example = "vernierctl fabric diff before/ after/\n"
		   "vernierctl fabric diff /var/lib/fabric /var/lib/fabric --at 12h",
	.options = { &option_old_time, &option_new_time, &option_top, &option_json },
	.run = fabric_diff_run,
};
