/* SPDX-License-Identifier: MIT */
/*
 * What each party sent to each other at one layer, with every message once.
 *
 * A message can be recorded by its sender and by its receiver. The sender's record
 * counts; the receiver's adds only what no sender's record can account for. In MPI
 * and SHMEM that is what came from ranks that were not recorded at all.
 */
#ifndef ANALYSIS_FLOWS_H
#define ANALYSIS_FLOWS_H

#include "analysis/catalog.h"
#include "analysis/order.h"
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
	uint32_t next; /* in its source's chain: a position from 1, or 0 */
};

struct flow_chain {
	uint32_t first;
	uint32_t length;
};

/*
 * All zero is empty. There may be millions, and a hash table of them misses the cache every
 * time. Most sources have few, which lie together: so only those past a short chain are hashed.
 */
struct flows {
	VECTOR(struct flow) list;
	VECTOR(struct flow_chain) chains; /* by source */
	struct map positions;
};

static inline void bucket_add(struct bucket *bucket, struct bucket more)
{
	bucket->count += more.count;
	bucket->sum += more.sum;
}

/* All that @message holds, which may be NULL. */
static inline struct bucket message_total(const Vernier__Histogram *message)
{
	struct bucket total = { 0 };

	for (size_t i = 0; message && i < message->n_buckets; i++)
		bucket_add(&total, (struct bucket){ message->counts[i], message->sums[i] });
	return total;
}

/* The most bytes first, then the most messages. */
static inline int amount_compare(struct bucket a, struct bucket b)
{
	return compare_u64(b.sum, a.sum) ?: compare_u64(b.count, a.count);
}

/* The one with more messages; @a if they have as many. */
static inline struct bucket bucket_larger(struct bucket a, struct bucket b)
{
	return b.count > a.count ? b : a;
}

/* The flow of a pair, valid until the next is added. NULL when out of memory. */
struct flow *flows_get(struct flows *flows, party_id source, party_id destination);

/* The same, or NULL where there is none. */
const struct flow *flows_find(const struct flows *flows, struct flow_key key);

/* Add to each flow's "sent" what its receiver alone saw. Call once. Returns 0 or -ENOMEM. */
int flows_settle(struct flows *flows, const struct catalog *catalog, Vernier__Layer layer);

void flows_free(struct flows *flows);

#endif
