/* SPDX-License-Identifier: MIT */
/* The catalog's table of queue pairs. Numbers are reused, so a search also takes a time. */
#ifndef ANALYSIS_QUEUE_PAIRS_H
#define ANALYSIS_QUEUE_PAIRS_H

#include "analysis/catalog.h"

/* @message in the catalog's terms. */
struct queue_pair queue_pair_describe(struct catalog *catalog, const struct stream *stream,
				      const Vernier__QueuePair *message);

/* Sort the table, join what two recorders saw of one queue pair, and count by port and process. */
void queue_pairs_index(struct catalog *catalog);

/* Whether @message is a daemon's, and the library has counted the same queue pair. */
bool queue_pair_is_second_record(struct catalog *catalog, const struct stream *stream,
				 const Vernier__QueuePair *message);

/* The position of the first queue pair that comes after @number at @time_ns on @port. */
size_t queue_pairs_after(const struct catalog *catalog, port_id port, uint32_t number,
			 uint64_t time_ns);

/* The latest that had @number on @port at @time_ns or before, else the first after, else NULL. */
const struct queue_pair *queue_pairs_find(const struct catalog *catalog, port_id port,
					  uint32_t number, uint64_t time_ns);

#endif
