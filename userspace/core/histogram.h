/* SPDX-License-Identifier: MIT */
/*
 * Histograms that keep each bucket's count and sum. vernier.proto defines how
 * buckets are numbered. In memory a histogram is the dense run from its lowest
 * used bucket to its highest, so that adding needs no search; dumps are sparse.
 */
#ifndef CORE_HISTOGRAM_H
#define CORE_HISTOGRAM_H

#include <stdbool.h>

#include "core/arena.h"
#include "core/util.h"
#include "core/vernier.pb-c.h"

#define BUCKETS_MAX_SCALE 4
#define BUCKETS_MAX_EDGES 256

/* 2^scale buckets for each doubling, unless there are edges: ascending, and above 0. */
struct buckets {
	uint32_t scale;
	uint32_t edge_count;
	uint64_t edges[BUCKETS_MAX_EDGES];
};

struct bucket {
	uint64_t count;
	uint64_t sum;
};

/* All zero is empty. items[i] is bucket first + i. */
struct histogram {
	struct bucket *items;
	uint32_t first;
	uint32_t length;
};

uint32_t buckets_search(const struct buckets *buckets, uint64_t value);

/* The bucket that holds @value. */
static inline uint32_t buckets_find(const struct buckets *buckets, uint64_t value)
{
	if (unlikely(buckets->scale | buckets->edge_count) || unlikely(value < 2))
		return buckets_search(buckets, value);
	return 65 - (uint32_t)__builtin_clzll(value - 1);
}

/* How many buckets there are, the zero bucket included. */
uint32_t buckets_count(const struct buckets *buckets);

/* The largest integer in or below @bucket; UINT64_MAX for the last. */
uint64_t buckets_upper_edge(const struct buckets *buckets, uint32_t bucket);

/* NULL reads as scale 0. Returns -EINVAL where @message breaks the rules above. */
int buckets_decode(struct buckets *buckets, const Vernier__Buckets *message);
Vernier__Buckets *buckets_encode(const struct buckets *buckets, struct arena *arena);

/*
 * The finest buckets that both can be converted to, left in @into: the lower
 * scale, or the edges that they share. Returns -EINVAL for unequal edges.
 */
int buckets_unify(struct buckets *into, const struct buckets *other);

/* Extend the run to @bucket, and return that; NULL when out of memory. */
struct bucket *histogram_extend(struct histogram *histogram, uint32_t bucket);

/* Add @count values that total @sum to @bucket. Returns false when out of memory. */
static inline bool histogram_add(struct histogram *histogram, uint32_t bucket, uint64_t count,
				 uint64_t sum)
{
	uint32_t offset = bucket - histogram->first;
	struct bucket *item = likely(offset < histogram->length) ?
				      &histogram->items[offset] :
				      histogram_extend(histogram, bucket);

	if (unlikely(!item))
		return false;
	item->count += count;
	item->sum += sum;
	return true;
}

/*
 * Add @message, which may be NULL and was recorded in @from, to a histogram in @to.
 * @to is what buckets_unify() made of @from. Returns 0 or -ENOMEM.
 */
int histogram_merge(struct histogram *histogram, const struct buckets *to,
		    const Vernier__Histogram *message, const struct buckets *from);

struct bucket histogram_total(const struct histogram *histogram);

/* NULL for an empty histogram, and where @arena failed. */
Vernier__Histogram *histogram_encode(const struct histogram *histogram, struct arena *arena);

void histogram_free(struct histogram *histogram);

#endif
