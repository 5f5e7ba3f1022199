/* SPDX-License-Identifier: MIT */
/* A port's error counters in words, and which of them point at its cable. */
#ifndef FABRIC_COUNTER_TALLY_H
#define FABRIC_COUNTER_TALLY_H

#include "fabric/finding.h"

struct counter_tally {
	const char *text; /* "9 symbol errors, 1 link down"; "" where all are zero */
	uint64_t physical; /* errors of the signal on this cable */
	uint64_t other; /* those that a reboot, congestion or another cable also causes */
};

/* The text lasts as long as @findings. Waiting to transmit is no error. */
struct counter_tally counters_tally(struct findings *findings,
				    const struct port_counters *counters);

#endif
