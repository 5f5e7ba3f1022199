/* SPDX-License-Identifier: MIT */
/* Which blocking calls the ranks were in when they were last seen, and whom each waits for. */
#ifndef ANALYSIS_WAITS_H
#define ANALYSIS_WAITS_H

#include "analysis/catalog.h"

/* One rank. Its times are all by its own host's clock. */
struct waiter {
	party_id party;
	process_id process;
	uint8_t fate; /* enum fate */
	bool finished; /* it has left MPI or OpenSHMEM, or is only waiting to */
	bool paused; /* now, so that nothing is known of its calls */
	bool spare_thread; /* one that has communicated, and is in no call */
	bool undated; /* it was killed at an unknown time after seen_ns */
	uint64_t seen_ns;
	uint64_t still_since_ns; /* it has made no progress since; 0 where unknown */
	uint64_t refresh_ns; /* how often it is written down while it runs; 0 where unknown */
	uint32_t first_call;
	uint32_t call_count;
};

/* The calls of one name on the same members: they wait for the same ranks. */
struct meeting {
	communicator_id communicator;
	name_id call; /* 0 for receives from any source */
	bool whole; /* none of its members is left out of "absent" */
	uint64_t least_age_ns; /* among the members that are in the call */
	VECTOR(party_id) absent; /* those that are not in the call; any that could send */
};

struct wait_call {
	uint32_t waiter;
	name_id name;
	communicator_id communicator;
	uint32_t meeting; /* from 1, or 0 */
	uint32_t first_peer;
	uint32_t peer_count; /* party 0 stands for one that has no rank */
};

/* Set "catalog", add each selected stream, then finish. */
struct waits {
	struct catalog *catalog;
	VECTOR(struct waiter) waiters;
	VECTOR(struct wait_call) calls;
	VECTOR(party_id) peers;
	VECTOR(struct meeting) meetings;
	struct map meeting_positions;
	uint32_t *by_party; /* once finished: its latest waiter from 1, or 0 */
	size_t party_count;
};

/* These return 0 or -ENOMEM. */
int waits_add(struct waits *waits, const struct stream *stream);
int waits_finish(struct waits *waits);

void waits_free(struct waits *waits);

/* Since when @message, a process of @stream, has made no progress; 0 where unknown. */
uint64_t process_still_since(const struct stream *stream, const Vernier__Process *message);

/* NULL for a party whose calls were not recorded. */
static inline const struct waiter *waits_find(const struct waits *waits, party_id party)
{
	if (party >= waits->party_count || !waits->by_party[party])
		return NULL;
	return &waits->waiters.items[waits->by_party[party] - 1];
}

static inline bool waiter_age_known(const struct waiter *waiter)
{
	return waiter->still_since_ns;
}

/* For how long at least it had made no progress when it was seen. */
static inline uint64_t waiter_age(const struct waiter *waiter)
{
	return waiter->seen_ns -
	       min_u64(waiter->seen_ns, waiter->still_since_ns ?: waiter->seen_ns);
}

#endif
