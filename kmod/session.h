/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A session is one open file of the device node. Elsewhere a set of sessions is
 * an unsigned long, with a bit for each one's @index.
 */
#ifndef VERNIER_SESSION_H
#define VERNIER_SESSION_H

#include <linux/fs.h>
#include <linux/netlink.h>
#include <linux/wait.h>
#include <vernier/ring.h>

struct session_options {
	u32 switches;
	u32 message_capacity;
	u32 event_capacity;
	/* Validated netlink attributes, among them the device patterns. */
	const struct nlattr *patterns;
	int patterns_length;
};

struct session_ring {
	struct vernier_ring_end writer;
	u64 made;
	u64 full;
};

struct session {
	unsigned int index;
	bool started; /* set once, under control_mutex, after the fields below */
	struct session_options options;
	u32 message_ring_bytes;
	u32 event_ring_bytes;
	struct vernier_counts missed_before; /* the probes' misses at the start */

	struct session_ring __percpu *messages; /* written with interrupts off */
	wait_queue_head_t wait;
	bool waiting; /* the reader has polled since messages last woke it */

	spinlock_t event_lock ____cacheline_aligned; /* for the two fields below */
	struct session_ring events;
	u64 events_no_memory;
};

int sessions_init(void);
void sessions_exit(void);

/* NULL if @file is something else. */
struct session *session_of_file(struct file *file);

/* These need control_mutex. */
int session_start(struct session *session, const struct session_options *options);
void session_count(struct session *session, struct vernier_counts *counts);
unsigned long sessions_wanting_device(const char *name);

/* The rest is for any context but NMI, under rcu_read_lock() or control_mutex. */

/* Those of @set that have turned on all of @switches. */
unsigned long sessions_with_switches(unsigned long set, u32 switches);

/* Stamp the record and copy it to each of @set. */
void sessions_publish_message(unsigned long set, struct vernier_message *message);
/* Likewise. Returns the sessions that had room. */
unsigned long sessions_publish_event(unsigned long set, struct vernier_event *event);
/* Count an event that could not be made for lack of memory. */
void sessions_lose_event(unsigned long set);

#endif
