// SPDX-License-Identifier: MIT
#include "fabric/check.h"

#include <errno.h>

#include "fabric/check_private.h"

enum need { NEEDS_CABLES, NEEDS_ROUTES, NEEDS_TABLES };

/* Among findings of one severity, a cause comes before what it leads to. */
static const struct {
	const char *kind;
	const char *title;
	enum need need;
	int (*run)(struct checking *checking);
} checks[CHECK_COUNT] = {
	{ "duplicate-lid", "duplicate LIDs", NEEDS_CABLES, check_duplicate_lids },
	{ "forwarding-loop", "forwarding loops", NEEDS_TABLES, check_forwarding_loops },
	{ "black-hole", "black holes", NEEDS_ROUTES, check_black_holes },
	{ "credit-loop", "credit loops", NEEDS_TABLES, check_credit_loops },
	{ "error-counters", "error counters", NEEDS_CABLES, check_error_counters },
	{ "missing-link", "missing links", NEEDS_CABLES, check_missing_links },
	{ "degraded-link", "degraded links", NEEDS_CABLES, check_degraded_links },
	{ "incomplete-table", "incomplete tables", NEEDS_TABLES, check_incomplete_tables },
	{ "imbalance", "imbalance", NEEDS_TABLES, check_imbalance },
};

int checking_skip(struct checking *checking, const char *reason)
{
	checking->result->ran = false;
	checking->result->remark = reason;
	return 0;
}

static int checking_run(struct checking *checking, size_t index)
{
	enum fabric_routing routing = checking->fabric->routing;
	struct findings *findings = checking->findings;
	size_t first = findings->list.count;
	int status;

	*checking->result = (struct check_result){ .kind = checks[index].kind,
						   .title = checks[index].title,
						   .ran = true };
	if (checks[index].need != NEEDS_CABLES && routing == ROUTING_UNKNOWN)
		return checking_skip(checking, "no forwarding tables; give --routes");
	if (checks[index].need == NEEDS_TABLES && routing == ROUTING_ADAPTIVE)
		return checking_skip(checking, "routes are the shortest paths, with no tables");
	status = checks[index].run(checking);
	for (size_t i = first; i < findings->list.count; i++)
		checking->result->found[findings->list.items[i].severity]++;
	return status;
}

int fabric_check(const struct fabric *fabric, struct check_report *report)
{
	struct checking checking = { .fabric = fabric, .findings = &report->findings };
	const char *kinds[CHECK_COUNT + 1] = { NULL };
	int status;

	*report = (struct check_report){ 0 };
	status = survey_build(&checking.survey, fabric);
	report->pairs = checking.survey.pairs;
	for (size_t i = 0; !status && i < CHECK_COUNT; i++) {
		kinds[i] = checks[i].kind;
		checking.result = &report->results[i];
		status = checking_run(&checking, i);
	}
	survey_free(&checking.survey);
	return status ?: findings_finish(&report->findings, kinds);
}

void check_report_free(struct check_report *report)
{
	findings_free(&report->findings);
}
