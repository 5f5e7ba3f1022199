// SPDX-License-Identifier: MIT
/* The calls of vernier.h: in a table for the header, and by name for Python's ctypes and its like. */
#include "preload/pattern.h"
#include "preload/process.h"
#include "preload/query.h"

void vernier_pattern_begin_n(const char *name, size_t length)
{
	pattern_begin(name ? name : "", name ? length : 0);
}

void vernier_pattern_begin(const char *name)
{
	vernier_pattern_begin_n(name, name ? strlen(name) : 0);
}

void vernier_pattern_end(void)
{
	pattern_end();
}

int vernier_active(void)
{
	return process_start();
}

int vernier_histogram_read(const struct vernier_query *query, struct vernier_bucket *buckets,
			   int capacity)
{
	return query_buckets(query, buckets, capacity);
}

int vernier_peers_read(const struct vernier_query *query, struct vernier_peer *peers, int capacity)
{
	return query_peers(query, peers, capacity);
}

EXPORT const struct vernier_entry_table vernier_entry_points = {
	.size = sizeof(vernier_entry_points),
	.pattern_begin_n = vernier_pattern_begin_n,
	.pattern_end = pattern_end,
	.active = vernier_active,
	.histogram_read = query_buckets,
	.peers_read = query_peers,
};
