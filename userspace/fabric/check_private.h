/* SPDX-License-Identifier: MIT */
/* A check is one function here, and one row of the table in check.c. */
#ifndef FABRIC_CHECK_PRIVATE_H
#define FABRIC_CHECK_PRIVATE_H

#include "fabric/check.h"
#include "fabric/credit.h"

/* The routes that end short at one place for one reason. */
struct dead_end {
	struct {
		node_id node;
		port_id channel; /* that its table names, or FABRIC_NONE */
		uint64_t stop;
	} key;
	uint64_t pairs;
	uint64_t destinations;
	port_id source; /* with the next two, the first such route */
	port_id destination;
	uint32_t lid_offset;
	port_id last_destination;
};

/* What following every route once has shown. */
struct survey {
	struct router router;
	struct route_tree tree;
	struct pair_counts pairs;
	struct map dead_ends;
	struct dependencies dependencies;
	uint64_t *pairs_by_channel; /* between switches, to each port's first LID */
	uint32_t *destinations_by_channel;
	uint32_t *lost; /* by position: how the worst LID of the port in hand fares from there */
};

/* Returns 0 or -ENOMEM; free @survey either way. It may not move. */
int survey_build(struct survey *survey, const struct fabric *fabric);
void survey_free(struct survey *survey);

struct checking {
	const struct fabric *fabric;
	struct survey survey;
	struct findings *findings;
	struct check_result *result; /* of the check in hand */
};

#define checking_add(checking, severity, ...)                                                      \
	findings_add((checking)->findings, (checking)->fabric, (checking)->result->kind, severity, \
		     __VA_ARGS__)

/* Say why the check in hand cannot run. Returns 0. */
int checking_skip(struct checking *checking, const char *reason);

/* Each returns 0 or -ENOMEM. */
int check_black_holes(struct checking *checking);
int check_forwarding_loops(struct checking *checking);
int check_credit_loops(struct checking *checking);
int check_incomplete_tables(struct checking *checking);
int check_imbalance(struct checking *checking);
int check_duplicate_lids(struct checking *checking);
int check_degraded_links(struct checking *checking);
int check_missing_links(struct checking *checking);
int check_islands(struct checking *checking); /* a part of the check of missing links */
int check_error_counters(struct checking *checking);

#endif
