/* SPDX-License-Identifier: MIT */
/*
 * Folding messages into histograms: the daemon's hot path.
 *
 * A flow holds the sizes of one queue pair and operation in the feed's own table,
 * so that a message costs one lookup and touches neither queue pair nor series.
 * Flows are settled into the job's series when those are read, or the queue pair
 * changes. Datagrams, and jobs with timing, size filters or finer buckets, go
 * to the series directly.
 */
#ifndef DAEMON_FOLD_H
#define DAEMON_FOLD_H

#include "daemon/queue_pairs.h"

void fold_init(struct feed *feed);
void fold_messages(struct feed *feed, const struct vernier_message *messages, size_t count);
void fold_settle(struct monitor *monitor, struct queue_pair *queue_pair);

#endif
