// SPDX-License-Identifier: MIT
#include "core/histogram.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define FINEST_STEPS (1U << BUCKETS_MAX_SCALE)

/*
 * floor(2^(63 + i / 16)). Comparing integers with these is exact, where
 * floating point would put large values on the wrong side of an edge.
 */
static const uint64_t roots_of_two[FINEST_STEPS] = {
	0x8000000000000000, 0x85aac367cc487b14, 0x8b95c1e3ea8bd6e6, 0x91c3d373ab11c336,
	0x9837f0518db8a96f, 0x9ef5326091a111ad, 0xa5fed6a9b15138ea, 0xad583eea42a14ac6,
	0xb504f333f9de6484, 0xbd08a39f580c36be, 0xc5672a115506dadd, 0xce248c151f8480e3,
	0xd744fccad69d6af4, 0xe0ccdeec2a94e111, 0xeac0c6e7dd24392e, 0xf5257d152486cc2c,
};

/* How many of the ascending @edges are below @value. */
static uint32_t edges_below(const uint64_t *edges, uint32_t count, uint64_t value)
{
	uint32_t low = 0;

	while (count) {
		uint32_t half = count / 2;
		bool below = edges[low + half] < value;

		low += below ? half + 1 : 0;
		count = below ? count - half - 1 : half;
	}
	return low;
}

/* The bucket that holds @bucket at a scale lower by @steps. */
static uint32_t bucket_coarsen(uint32_t bucket, uint32_t steps)
{
	return bucket ? ((bucket - 1 + (1U << steps) - 1) >> steps) + 1 : 0;
}

uint32_t buckets_search(const struct buckets *buckets, uint64_t value)
{
	uint32_t shift, finest;

	if (!value)
		return 0;
	if (buckets->edge_count)
		return 1 + edges_below(buckets->edges, buckets->edge_count, value);
	shift = (uint32_t)__builtin_clzll(value);
	finest = (63 - shift) * FINEST_STEPS +
		 edges_below(roots_of_two, FINEST_STEPS, value << shift);
	return bucket_coarsen(finest + 1, BUCKETS_MAX_SCALE - buckets->scale);
}

uint32_t buckets_count(const struct buckets *buckets)
{
	return (buckets->edge_count ? buckets->edge_count : 64U << buckets->scale) + 2;
}

uint64_t buckets_upper_edge(const struct buckets *buckets, uint32_t bucket)
{
	uint32_t finest;

	if (!bucket)
		return 0;
	if (bucket + 1 >= buckets_count(buckets))
		return UINT64_MAX;
	if (buckets->edge_count)
		return buckets->edges[bucket - 1];
	finest = (bucket - 1) << (BUCKETS_MAX_SCALE - buckets->scale);
	return roots_of_two[finest % FINEST_STEPS] >> (63 - finest / FINEST_STEPS);
}

int buckets_decode(struct buckets *buckets, const Vernier__Buckets *message)
{
	buckets->scale = 0;
	buckets->edge_count = 0;
	if (!message)
		return 0;
	if (message->scale > BUCKETS_MAX_SCALE || message->n_edges > BUCKETS_MAX_EDGES)
		return -EINVAL;
	for (size_t i = 0; i < message->n_edges; i++) {
		if (message->edges[i] <= (i ? message->edges[i - 1] : 0))
			return -EINVAL;
		buckets->edges[i] = message->edges[i];
	}
	buckets->edge_count = (uint32_t)message->n_edges;
	buckets->scale = message->n_edges ? 0 : message->scale;
	return 0;
}

Vernier__Buckets *buckets_encode(const struct buckets *buckets, struct arena *arena)
{
	Vernier__Buckets *message = arena_array(arena, 1, sizeof(*message));

	if (!message)
		return NULL;
	vernier__buckets__init(message);
	message->scale = buckets->scale;
	message->n_edges = buckets->edge_count;
	message->edges = arena_copy(arena, buckets->edges, buckets->edge_count * sizeof(uint64_t));
	return message->edges ? message : NULL;
}

int buckets_unify(struct buckets *into, const struct buckets *other)
{
	if (into->edge_count != other->edge_count ||
	    memcmp(into->edges, other->edges, into->edge_count * sizeof(uint64_t)) != 0)
		return -EINVAL;
	if (other->scale < into->scale)
		into->scale = other->scale;
	return 0;
}

struct bucket *histogram_extend(struct histogram *histogram, uint32_t bucket)
{
	uint32_t first = histogram->length ? histogram->first : bucket;
	uint32_t low = (uint32_t)min_u64(first, bucket);
	uint32_t end = (uint32_t)max_u64(first + histogram->length, bucket + 1);
	struct bucket *items = calloc(end - low, sizeof(*items));

	if (!items)
		return NULL;
	if (histogram->length)
		memcpy(items + (first - low), histogram->items, histogram->length * sizeof(*items));
	free(histogram->items);
	*histogram = (struct histogram){ .items = items, .first = low, .length = end - low };
	return &items[bucket - low];
}

int histogram_merge(struct histogram *histogram, const struct buckets *to,
		    const Vernier__Histogram *message, const struct buckets *from)
{
	uint32_t steps = from->edge_count ? 0 : from->scale - to->scale;

	for (size_t i = 0; message && i < message->n_buckets; i++)
		if (!histogram_add(histogram, bucket_coarsen(message->buckets[i], steps),
				   message->counts[i], message->sums[i]))
			return -ENOMEM;
	return 0;
}

struct bucket histogram_total(const struct histogram *histogram)
{
	struct bucket total = { 0 };

	for (uint32_t i = 0; i < histogram->length; i++) {
		total.count += histogram->items[i].count;
		total.sum += histogram->items[i].sum;
	}
	return total;
}

Vernier__Histogram *histogram_encode(const struct histogram *histogram, struct arena *arena)
{
	Vernier__Histogram *message;
	size_t used = 0;

	for (uint32_t i = 0; i < histogram->length; i++)
		used += histogram->items[i].count != 0;
	message = used ? arena_array(arena, 1, sizeof(*message)) : NULL;
	if (!message)
		return NULL;
	vernier__histogram__init(message);
	message->buckets = arena_array(arena, used, sizeof(uint32_t));
	message->counts = arena_array(arena, used, sizeof(uint64_t));
	message->sums = arena_array(arena, used, sizeof(uint64_t));
	if (!message->buckets || !message->counts || !message->sums)
		return NULL;
	for (uint32_t i = 0; i < histogram->length; i++) {
		if (!histogram->items[i].count)
			continue;
		message->buckets[message->n_buckets++] = histogram->first + i;
		message->counts[message->n_counts++] = histogram->items[i].count;
		message->sums[message->n_sums++] = histogram->items[i].sum;
	}
	return message;
}

void histogram_free(struct histogram *histogram)
{
	free(histogram->items);
	*histogram = (struct histogram){ 0 };
}
