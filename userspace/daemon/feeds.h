/* SPDX-License-Identifier: MIT */
/* A feed is the daemon's side of a source: it outlasts reloads, and accounts for every event. */
#ifndef DAEMON_FEEDS_H
#define DAEMON_FEEDS_H

#include "core/map.h"
#include "daemon/source.h"

/* In order of preference for counting a queue pair's messages. */
enum feed_id {
	FEED_MODULE,
	FEED_BPF,
	FEED_ATTACH,
	FEED_PROCESSES,
	FEED_COUNT,
	FEED_NETLINK = FEED_COUNT, /* listings, which have no source and no ids */
	FEED_NONE,
};

#define VERBS_FEEDS (FEED_ATTACH + 1)
#define KERNEL_FEEDS (1U << FEED_MODULE | 1U << FEED_BPF)

struct monitor;

struct feed {
	struct monitor *monitor;
	enum feed_id id;
	struct source *source; /* or NULL */

	struct map queue_pairs; /* by the source's id */
	struct map flows; /* fold.c's */

	/* made = folded + duplicate + filtered + unplaced + dropped by the source */
	uint64_t folded;
	uint64_t duplicate; /* another feed counts that queue pair */
	uint64_t filtered;
	uint64_t unplaced; /* its queue pair's QP_NEW was lost, or memory ran out */

	struct source_counts counts; /* since the daemon started, as this round began */
	struct source_counts closed_counts; /* of sources that a reload closed */
	uint64_t dropped_before; /* feed_dropped() a round ago: no job new in this one had a part */
	uint64_t counter_id; /* random: names these totals in dumps */
};

void feeds_init(struct monitor *monitor);
void feeds_close(struct monitor *monitor);

/* @config outlives the source. */
int feed_open(struct feed *feed, const struct source_ops *ops, const struct config *config,
	      struct error *error);

/* Drains the source first. Its queue pairs live on, but are no longer counted by it. */
void feed_close(struct feed *feed);

void feeds_drain(struct monitor *monitor);

/* Read the source's totals now, for a status that follows a round. */
struct source_counts feed_count(const struct feed *feed);

/* Messages and life-cycle events lost, since the daemon started. */
uint64_t feed_dropped(const struct feed *feed);

void feeds_watch_pid(struct monitor *monitor, uint32_t pid, bool watch);
void feeds_watch_cgroup(struct monitor *monitor, uint64_t cgroup_id, bool watch);

Vernier__Source feed_source(enum feed_id id);

#endif
