/* SPDX-License-Identifier: MIT */
/* Each path's latency against its peers': those of the same size class and length. */
#ifndef FABRIC_LATENCY_H
#define FABRIC_LATENCY_H

#include "fabric/crossings.h"

#define LATENCY_MIN_TIMED 4

struct latencies {
	const struct crossings *crossings;
	uint64_t *usual_ns; /* by observation; 0 where it or its peers are too few to judge */
	uint64_t usual_reply_ns;
};

/* Returns 0 or -ENOMEM; free @latencies either way. */
int latencies_build(struct latencies *latencies, const struct crossings *crossings);
void latencies_free(struct latencies *latencies);

/* From 0 for a path like its peers to 1 for one that is clearly slower. */
double latency_slowness(const struct latencies *latencies, uint32_t observation);

/* How much longer than its peers' a round trip took. */
uint64_t latency_excess_ns(const struct latencies *latencies, uint32_t observation);

/* Whether its fastest round trips were as usual, so that the others waited in a queue. */
bool latency_is_queueing(const struct latencies *latencies, uint32_t observation);

/* How much longer than other hosts the destination took to answer; 0 unless that stands out. */
uint64_t latency_late_reply_ns(const struct latencies *latencies, uint32_t observation);

#endif
