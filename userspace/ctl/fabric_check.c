// SPDX-License-Identifier: MIT
#include "ctl/command.h"
#include "ctl/fabric_findings.h"
#include "ctl/fabric_options.h"
#include "fabric/check.h"

static void print_pairs(struct printer *printer, const struct fabric *fabric,
			const struct pair_counts *pairs)
{
	print_object(printer, "pairs", NULL);
	print_field(printer, "routed", NULL, value_count(pairs->routed));
	print_field(printer, "broken", NULL, value_count(pairs->broken));
	print_field(printer, "unknown", NULL, value_count(pairs->unknown));
	print_end(printer);
	print_field(printer, "subnets", NULL, value_count(fabric->subnets.count));
	print_field(printer, "pairs_across_subnets", NULL, value_count(pairs->other_subnet));
	print_line(printer, pairs->broken ? STYLE_BAD : STYLE_BOLD,
		   "Pairs of ports: %s routed, %s broken, %s unknown",
		   value_string(value_count(pairs->routed)),
		   value_string(value_count(pairs->broken)),
		   value_string(value_count(pairs->unknown)));
	if (pairs->other_subnet)
		print_line(printer, STYLE_WARNING,
			   "No cable joins the %zu subnets, so %s more pairs cannot meet.",
			   fabric->subnets.count, value_string(value_count(pairs->other_subnet)));
}

static void print_result(struct printer *printer, const struct check_result *result)
{
	enum severity worst = SEVERITY_ERROR;
	struct value outcome;
	uint32_t found = 0;
	char text[32];

	for (enum severity severity = SEVERITIES; severity--;) {
		found += result->found[severity];
		worst = result->found[severity] ? severity : worst;
	}
	snprintf(text, sizeof(text), "%u found", found);
	if (!result->ran)
		outcome = value_styled(STYLE_DIM, value_text("not checked"));
	else if (found)
		outcome = value_styled(severity_style(worst), value_text(text));
	else
		outcome = value_styled(STYLE_GOOD, value_text("none"));
	print_row(printer,
		  (struct value[]){ value_text(result->kind), value_text(result->title),
				    value_bool(result->ran),
				    value_if(result->ran, value_count(found)), outcome,
				    result->remark ? value_text(result->remark) : value_null("") });
}

static int print_report(struct printer *printer, const struct fabric *fabric,
			const struct check_report *report)
{
	static const struct column columns[] = {
		{ "kind", NULL, 0 },	{ NULL, "CHECK", 0 },
		{ "checked", NULL, 0 }, { "findings", NULL, 0 },
		{ NULL, "RESULT", 0 },	{ "remark", "REMARK", COLUMN_OPTIONAL },
	};
	const struct findings *findings = &report->findings;

	print_pairs(printer, fabric, &report->pairs);
	print_findings(printer, "findings", findings);
	print_table(printer,
		    &(struct table){ "checks", "", TABLE_COLUMNS(columns), .uncut = true });
	for (size_t i = 0; i < CHECK_COUNT; i++)
		print_result(printer, &report->results[i]);
	print_table_end(printer);
	return findings->list.count && findings->list.items[0].severity != SEVERITY_NOTE ?
		       COMMAND_FOUND :
		       COMMAND_FINE;
}

static int fabric_check_run(const struct arguments *arguments, struct printer *printer,
			    struct error *error)
{
	struct check_report report = { 0 };
	struct fabric fabric;
	int status = fabric_options_load(arguments, &fabric, error);

	if (!status)
		status = fabric_check(&fabric, &report) ? error_no_memory(error) :
							  print_report(printer, &fabric, &report);
	check_report_free(&report);
	fabric_free(&fabric);
	return status;
}

const struct command command_fabric_check = {
	.name = "fabric check",
	.summary = "look for faults in a fabric's routes, links and counters",
	.description =
		"Every route between two adapters' ports is followed. What the input does not\n"
		"show is listed as not checked. Exits 1 for an error or a warning.\n",
	.example = "vernierctl fabric check --live\n"
		   "vernierctl fabric check --topology ibnetdiscover.txt --routes dump_fts.txt",
	.options = { FABRIC_OPTIONS, &option_top, &option_json },
	.run = fabric_check_run,
};
