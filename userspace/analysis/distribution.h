/* SPDX-License-Identifier: MIT */
/* Weighted values on a logarithmic scale, and how far two such sets lie apart. */
#ifndef ANALYSIS_DISTRIBUTION_H
#define ANALYSIS_DISTRIBUTION_H

#include "core/histogram.h"
#include "core/vector.h"

struct mass {
	double value;
	double weight;
};

/* All zero is empty. */
struct distribution {
	VECTOR(struct mass) masses;
	double weight;
	double sum;
	bool failed; /* out of memory */
};

void distribution_add(struct distribution *distribution, double value, double weight);

/* Each bucket counts at its mean, so a value's crossing an edge does not matter. */
void distribution_add_histogram(struct distribution *distribution,
				const struct histogram *histogram);

/* Replace the values in each of @buckets by their mean. */
void distribution_coarsen(struct distribution *distribution, const struct buckets *buckets);

/* The least value that half of the weight lies at or below. It sorts, and takes none that is empty. */
double distribution_median(struct distribution *distribution);

/*
 * The earth mover's distance in doublings: the mean of |log2(a / b)| once the values are paired
 * in order. Or the distance of their means where that is more, as when a few values grow a lot.
 * Values below a half count as a half. Neither may be empty, and both are sorted.
 */
double distribution_distance(struct distribution *a, struct distribution *b);

#endif
