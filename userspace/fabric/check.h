/* SPDX-License-Identifier: MIT */
/* The faults that a fabric shows with no traffic: in its tables, its links and its counters. */
#ifndef FABRIC_CHECK_H
#define FABRIC_CHECK_H

#include "fabric/finding.h"

#define CHECK_COUNT 9

struct check_result {
	const char *kind; /* of its findings */
	const char *title;
	bool ran;
	const char *remark; /* why it did not, or what it could not see; else NULL */
	uint32_t found[SEVERITIES];
};

/* Ordered pairs of endpoints. With several LIDs to a port, a pair counts as its worst. */
struct pair_counts {
	uint64_t routed;
	uint64_t broken;
	uint64_t unknown;
	uint64_t other_subnet; /* no route is expected */
};

struct check_report {
	struct pair_counts pairs;
	struct check_result results[CHECK_COUNT];
	struct findings findings; /* worst first */
};

/* @report borrows from @fabric. Returns 0 or -ENOMEM; free @report either way. */
int fabric_check(const struct fabric *fabric, struct check_report *report);
void check_report_free(struct check_report *report);

#endif
