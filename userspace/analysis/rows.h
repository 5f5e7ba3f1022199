/* SPDX-License-Identifier: MIT */
/*
 * A layer's finished traffic as lists, the most bytes first. Each function returns
 * 0 or -ENOMEM, and the caller frees the rows either way.
 */
#ifndef ANALYSIS_ROWS_H
#define ANALYSIS_ROWS_H

#include "analysis/traffic.h"

/* A tally of nodes has one party of the node as its key. */
enum grouping { GROUP_BY_RANK, GROUP_BY_NODE, GROUP_BY_PORT, GROUP_BY_PATTERN };

typedef VECTOR(struct tally) tally_rows;
typedef VECTOR(const struct flow *) pair_rows;

int rows_by_group(tally_rows *rows, const struct traffic *traffic, Vernier__Layer layer,
		  enum grouping grouping);

/* The ranks or processes that have no row of their own, as their recorder did not tell them apart. */
size_t rows_count_folded(const struct traffic *traffic, Vernier__Layer layer);

/* Each pattern comes before those within it. */
int rows_by_pattern(tally_rows *rows, const struct traffic *traffic, Vernier__Layer layer);

/*
 * The pairs with messages or with an unobserved queue pair. Collectives count by each
 * peer's share, which this moves into the flows: call it after rows_by_group().
 * Only the first @top are in order, unless that is 0.
 */
int rows_by_pair(pair_rows *rows, struct traffic *traffic, Vernier__Layer layer, size_t top);

/* How much of @amount's traffic was seen, given the enum coverage_bit of its queue pairs. */
Vernier__Coverage amount_coverage(struct bucket amount, unsigned int coverage);

#endif
