/* SPDX-License-Identifier: MIT */
/*
 * Matching completions to the signalled requests that they belong to.
 *
 * A send queue completes in order, but programs reuse wr_id, often 0 for all. So the posting
 * thread numbers its requests in a ring, and each polling thread counts the completions that it
 * took of that ring. The sum of those counts is the next request to complete. No word has two
 * writers, and threads that poll at once can only swap neighbours with equal ids.
 */
#ifndef PRELOAD_VERBS_LATENCY_H
#define PRELOAD_VERBS_LATENCY_H

#include "preload/verbs.h"

#pragma GCC visibility push(hidden)

/* Further threads on one queue pair share these counts. */
#define VERBS_POLLERS 16

struct verbs_flight {
	uint64_t id;
	uint64_t start_ns; /* 0 where it is not timed, and only keeps the order */
	uint32_t bytes;
	uint32_t op;
	uint32_t peer;
	struct flow *flow; /* the poster's, or NULL */
	struct origin origin;
};

struct verbs_flights {
	uint32_t mask;
	struct verbs_flights *outgrown; /* kept, as a poller may still be reading it */
	struct verbs_flight items[];
};

struct verbs_latency {
	struct verbs_flights *flights;
	uint32_t posted;
	uint32_t taken[VERBS_POLLERS];
};

/* For the posting thread. NULL without memory. */
struct verbs_flight *verbs_latency_reserve(struct verbs_latency *latency,
					   const struct verbs_qp *qp);

static inline void verbs_latency_publish(struct verbs_latency *latency)
{
	__atomic_store_n(&latency->posted, latency->posted + 1, __ATOMIC_RELEASE);
}

/* The provider refused the newest. */
static inline void verbs_latency_retract(struct verbs_latency *latency)
{
	if (latency->flights)
		__atomic_store_n(&latency->posted, latency->posted - 1, __ATOMIC_RELAXED);
}

static inline void verbs_latency_clear(struct verbs_latency *latency)
{
	*latency = (struct verbs_latency){ .flights = latency->flights };
}

/* For the thread of @lane, which has polled the successful completion of request @id. */
void verbs_latency_complete(struct verbs_lane *lane, uint64_t id);

#pragma GCC visibility pop

#endif
