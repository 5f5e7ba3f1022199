/* SPDX-License-Identifier: MIT */
/*
 * A monitor on a node with no processes and no adapters, whose sources deliver what
 * a test has queued. Each pid is then a job of its own, and has already ended.
 */
#ifndef TESTS_STAGE_H
#define TESTS_STAGE_H

#include "daemon/jobs.h"
#include "daemon/verbs.h"

struct staged_source {
	struct source source;
	VECTOR(struct vernier_event) events;
	VECTOR(struct vernier_message) messages;
	struct source_counts counts;
	size_t adopted;
	unsigned int lose_adoptions; /* so many calls of adopt() drop an event */
};

struct stage {
	char directory[32];
	struct config config;
	struct writer *writer;
	struct monitor monitor;
	struct staged_source sources[VERBS_FEEDS];
	struct arena arena;
	uint64_t time_ns;
};

/* @config is the text of a configuration file. These abort where the test's own set-up fails. */
void stage_open(struct stage *stage, const char *config);
void stage_close(struct stage *stage);

/* A time after every earlier one. */
uint64_t stage_time(struct stage *stage);

/* An event about queue pair @number of @pid on "rxe0", connected to @number + 1000. */
struct vernier_event stage_event(struct stage *stage, enum vernier_event_type type, uint64_t id,
				 uint32_t number, uint32_t pid);

/* Queue these for the next round. */
void stage_send(struct stage *stage, enum feed_id feed, struct vernier_event event);
void stage_messages(struct stage *stage, enum feed_id feed, uint64_t id, enum vernier_op op,
		    uint32_t bytes, unsigned int count);

/* Have netlink list this one queue pair, or for NULL none. */
void stage_list(struct stage *stage, const struct vernier_event *event);

/* After two rounds, the job that began @index-th, through a dump and back. */
const Vernier__Snapshot *stage_snapshot(struct stage *stage, size_t index);

struct bucket snapshot_total(const Vernier__Snapshot *snapshot);

#endif
