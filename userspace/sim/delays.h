/* SPDX-License-Identifier: MIT */
/* Latencies in cycles, kept exactly, in memory that grows with how many differ. */
#ifndef SIM_DELAYS_H
#define SIM_DELAYS_H

#include "core/map.h"

struct sim_latency {
	uint64_t count; /* with none, the rest is unknown */
	double mean;
	uint64_t min;
	uint64_t median;
	uint64_t p99;
	uint64_t max;
};

/* Free it with map_free(). */
struct map sim_delays_make(void);

/* Each returns 0 or -ENOMEM. */
int sim_delays_add(struct map *delays, uint64_t cycles);
int sim_delays_summarize(const struct map *delays, struct sim_latency *latency);

#endif
