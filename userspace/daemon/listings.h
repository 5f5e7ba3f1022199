/* SPDX-License-Identifier: MIT */
/*
 * What RDMA netlink's list of queue pairs adds to the sources' events: those that
 * no source reported, the ends of those whose QP_DESTROY was lost, and failures
 * that raised no event. A list is older than the events already taken.
 */
#ifndef DAEMON_LISTINGS_H
#define DAEMON_LISTINGS_H

#include "daemon/queue_pairs.h"

void listings_init(struct monitor *monitor);
void listings_take(struct monitor *monitor, const struct adapter_sample *sample);

/* Keep a list that was begun before @queue_pair went from bringing it back. */
void listings_bury(struct monitor *monitor, const struct queue_pair *queue_pair);
void listings_expire(struct monitor *monitor);

/*
 * The owner stopped or reset @queue_pair at @time_ns, or for UINT64_MAX destroyed it.
 * Record a failure that one list had shown before, and that no second can now confirm.
 */
void listings_judge_closed(struct monitor *monitor, struct queue_pair *queue_pair,
			   uint64_t time_ns);

#endif
