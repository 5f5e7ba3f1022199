// SPDX-License-Identifier: MIT
#include "sim/delays.h"

#include <errno.h>
#include <stdlib.h>

struct delay {
	uint64_t key;
	uint64_t count;
};

struct map sim_delays_make(void)
{
	return MAP_OF(struct delay);
}

int sim_delays_add(struct map *delays, uint64_t cycles)
{
	bool added;
	struct delay *delay = map_insert(delays, &cycles, &added);

	if (!delay)
		return -ENOMEM;
	delay->count++;
	return 0;
}

static int delay_compare(const void *a, const void *b)
{
	const struct delay *left = a, *right = b;

	return (left->key > right->key) - (left->key < right->key);
}

/* The lowest that @rank of them do not exceed. */
static uint64_t delay_at(const struct delay *sorted, uint64_t rank)
{
	for (; rank > sorted->count; sorted++)
		rank -= sorted->count;
	return sorted->key;
}

int sim_delays_summarize(const struct map *delays, struct sim_latency *latency)
{
	struct delay *sorted = calloc(delays->count + 1, sizeof(*sorted));
	uint64_t total = 0;
	size_t count = 0;
	double sum = 0;

	if (!sorted)
		return -ENOMEM;
	map_for_each(struct delay, delay, delays) {
		sorted[count++] = *delay;
		total += delay->count;
		sum += (double)delay->key * (double)delay->count;
	}
	qsort(sorted, count, sizeof(*sorted), delay_compare);
	*latency = (struct sim_latency){ .count = total,
					 .mean = total ? sum / (double)total : 0,
					 .min = sorted[0].key,
					 .median = delay_at(sorted, total - total / 2),
					 .p99 = delay_at(sorted, total - total / 100),
					 .max = delay_at(sorted, total) };
	free(sorted);
	return 0;
}
