/* SPDX-License-Identifier: MIT */
/* A program's view of its own segment. It takes no lock, so other threads count on meanwhile. */
#ifndef PRELOAD_QUERY_H
#define PRELOAD_QUERY_H

#define VERNIER_BUILDING_LIBRARY
#include <vernier.h>

/* As vernier_histogram_read() and vernier_peers_read(). Both keep errno. */
int query_buckets(const struct vernier_query *query, struct vernier_bucket *buckets, int capacity);
int query_peers(const struct vernier_query *query, struct vernier_peer *peers, int capacity);

#endif
