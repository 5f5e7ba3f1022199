// SPDX-License-Identifier: MIT
#include "analysis/distribution.h"

#include <math.h>

#include "analysis/order.h"

void distribution_add(struct distribution *distribution, double value, double weight)
{
	if (!(weight > 0))
		return;
	distribution->failed |=
		!!vector_push(&distribution->masses, ((struct mass){ value, weight }));
	distribution->weight += weight;
	distribution->sum += value * weight;
}

void distribution_add_histogram(struct distribution *distribution,
				const struct histogram *histogram)
{
	for (uint32_t i = 0; i < histogram->length; i++) {
		double count = (double)histogram->items[i].count;

		if (histogram->items[i].count)
			distribution_add(distribution, (double)histogram->items[i].sum / count,
					 count);
	}
}

static int mass_compare(const void *left, const void *right, void *context)
{
	const struct mass *a = left, *b = right;

	return (a->value > b->value) - (a->value < b->value);
}

void distribution_coarsen(struct distribution *distribution, const struct buckets *buckets)
{
	struct mass *kept = NULL;
	uint32_t last = 0;
	size_t count = 0;

	vector_sort(&distribution->masses, mass_compare, NULL);
	vector_for_each(mass, &distribution->masses) {
		uint32_t bucket = buckets_find(buckets, (uint64_t)fmin(mass->value, 0x1p63));

		if (kept && bucket == last) {
			kept->weight += mass->weight;
			kept->value += (mass->value - kept->value) * mass->weight / kept->weight;
		} else {
			kept = &distribution->masses.items[count++];
			*kept = *mass;
		}
		last = bucket;
	}
	distribution->masses.count = count;
}

double distribution_median(struct distribution *distribution)
{
	double weight = 0;

	vector_sort(&distribution->masses, mass_compare, NULL);
	vector_for_each(mass, &distribution->masses) {
		weight += mass->weight;
		if (weight >= distribution->weight / 2)
			return mass->value;
	}
	return 0;
}

static double doublings(double value)
{
	return log2(fmax(value, 0.5));
}

/* The area between the two cumulative distributions. */
double distribution_distance(struct distribution *a, struct distribution *b)
{
	double area = 0, position = 0, weights[2] = { 0 };
	size_t i = 0, j = 0;

	vector_sort(&a->masses, mass_compare, NULL);
	vector_sort(&b->masses, mass_compare, NULL);
	while (i < a->masses.count || j < b->masses.count) {
		bool first = j == b->masses.count ||
			     (i < a->masses.count &&
			      a->masses.items[i].value <= b->masses.items[j].value);
		struct mass mass = first ? a->masses.items[i++] : b->masses.items[j++];
		double next = doublings(mass.value);

		area += fabs(weights[0] / a->weight - weights[1] / b->weight) * (next - position);
		weights[!first] += mass.weight;
		position = next;
	}
	return fmax(area, fabs(doublings(a->sum / a->weight) - doublings(b->sum / b->weight)));
}
