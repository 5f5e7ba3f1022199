/* SPDX-License-Identifier: MIT */
/*
 * What each party sent to each other at one layer, with every message once.
 *
 * A message can be recorded by its sender and by its receiver. The sender's record
 * counts; the receiver's adds only what no sender's record can account for.
 */
#ifndef ANALYSIS_FLOWS_H
#define ANALYSIS_FLOWS_H

#include "analysis/catalog.h"
#include "core/histogram.h"

struct flow_key {
	party_id source; /* the one that started the operation, also for a read */
	party_id destination;
};

/* A bucket's count is messages, and its sum bytes. */
struct flow {
	struct flow_key key;
	struct bucket sent; /* as the source recorded; after settling, all that counts */
	struct bucket received; /* as the destination recorded */
	unsigned int coverage; /* enum coverage_bit, of the source's queue pairs that fall short */
};

static inline void bucket_add(struct bucket *bucket, struct bucket more)
{
	bucket->count += more.count;
	bucket->sum += more.sum;
}

/* The one with more messages; @a if they have as many. */
static inline struct bucket bucket_larger(struct bucket a, struct bucket b)
{
	return b.count > a.count ? b : a;
}

/* The entry for a pair in @flows, a map of struct flow. NULL when out of memory. */
struct flow *flows_get(struct map *flows, party_id source, party_id destination);

/* Add to each flow's "sent" what its receiver alone saw. Call once. Returns 0 or -ENOMEM. */
int flows_settle(struct map *flows, const struct catalog *catalog);

#endif
