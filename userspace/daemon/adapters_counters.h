/* SPDX-License-Identifier: MIT */
/* One port's counters: finding them, and turning their readings into totals. */
#ifndef DAEMON_ADAPTERS_COUNTERS_H
#define DAEMON_ADAPTERS_COUNTERS_H

#include "daemon/adapters.h"
#include "daemon/adapters_ethtool.h"

struct tracked_counter;

/* All zero is empty. */
struct counter_set {
	VECTOR(struct tracked_counter) counters;
	bool listed; /* clear it to have the counters looked for again */
	bool ethtool_barren; /* the driver had none of interest when they last were */
	uint64_t cache_ns; /* for how long the kernel repeats a reading of hw_counters */
	uint64_t read_ns;
	struct ethtool_reader ethtool;
	char interface[16]; /* that the reader knows */
};

/* Append the readable counters of the port at @directory to @port. Returns 0 or a negative errno. */
int counter_set_read(struct counter_set *set, const char *directory, struct port_sample *port);

/* Close the files and forget which there are, but keep the totals. */
void counter_set_release(struct counter_set *set);
void counter_set_free(struct counter_set *set);

/* Whether a driver's statistic counts events, unlike a setting or a level. */
bool counter_name_counts(const char *name);

#endif
