/* SPDX-License-Identifier: MIT */
/*
 * What the daemon asks of a source of events. A source is one file and one row
 * in sources.c. Its functions are never called at the same time.
 *
 * Rings reorder, so the daemon drains all its sources in rounds:
 *
 *   1. mark():           note how far the message rings reach
 *   2. drain_events():   deliver every life-cycle event published so far
 *   3. drain_messages(): deliver the messages up to the mark
 *
 * A message thus follows its queue pair's QP_NEW, and a queue pair is forgotten
 * only a round after its QP_DESTROY. A source with one ordered ring may deliver
 * both kinds in step 3, and leave the other steps NULL. Each step does a bounded
 * amount of work, however fast events come.
 */
#ifndef DAEMON_SOURCE_H
#define DAEMON_SOURCE_H

#include <json-c/json.h>
#include <vernier/event.h>

#include "core/config.h"

struct monitor;

/* Records are the source's own, and valid only during the call. */
struct sink {
	void (*event)(void *context, const struct vernier_event *event);
	void (*messages)(void *context, const struct vernier_message *messages, size_t count);
	void *context;
};

/*
 * Totals since open(). Once the rings are empty, made = delivered + dropped.
 * "Made" is counted where the event arises, not derived from the other two.
 */
struct source_counts {
	uint64_t messages_made;
	uint64_t messages_dropped; /* full rings and missed probes */
	uint64_t events_made;
	uint64_t events_dropped; /* a rise makes the daemon call adopt() anew */
};

/* A live queue pair, as RDMA netlink lists it. */
struct qp_listing {
	uint32_t device_index;
	/* A QP_NEW with VERNIER_EVENT_EXISTING and no qp_id; netlink knows no path. */
	struct vernier_event event;
};

/* Each source's own state begins with this. */
struct source {
	const struct source_ops *ops;
	struct sink sink;
	int fd; /* readable when a round is due; the daemon also runs one each second. Or -1 */
};

struct source_ops {
	const char *name;

	/*
	 * Report only devices that config_wants_device(), also ones that appear later.
	 * @config outlives the source. The message says how to mend a failure.
	 */
	int (*open)(const struct config *config, const struct sink *sink, struct source **source,
		    struct error *error);
	void (*close)(struct source *source);
	/* Right after open(), for a source that also has things to add to jobs itself. Optional. */
	void (*join)(struct source *source, struct monitor *monitor);

	void (*mark)(struct source *source);
	void (*drain_events)(struct source *source);
	void (*drain_messages)(struct source *source);

	/*
	 * Watch those of @listings that the source has not seen created, and send a
	 * QP_NEW for every one, with its id of before if it had one. Optional.
	 */
	void (*adopt)(struct source *source, const struct qp_listing *listings, size_t count);

	void (*count)(struct source *source, struct source_counts *counts);

	/*
	 * Add to @status what "status" and "doctor" show: "hooks", a list of
	 * {"name", "state": "active" | "off" | "missing", "sees", "reason"}, and
	 * "dropped_by_cause", an object of counts. Optional.
	 */
	void (*describe)(struct source *source, struct json_object *status);

	/* Report the exit and exec of @pid, or the removal of a cgroup, or stop. Optional. */
	void (*watch_pid)(struct source *source, uint32_t pid, bool watch);
	void (*watch_cgroup)(struct source *source, uint64_t cgroup_id, bool watch);

	/*
	 * Start or stop seeing the verbs calls of @pid. The source sends a QP_NEW with
	 * VERNIER_EVENT_COUNTING before a queue pair's first message, and on detaching
	 * a QP_CHANGE without it. It lets go of a process that ends. Optional.
	 *
	 * Neither waits on the process. While one returns -EINPROGRESS, let rounds run
	 * and call it again some milliseconds later; it gives up by itself.
	 */
	int (*attach)(struct source *source, uint32_t pid, struct error *error);
	int (*detach)(struct source *source, uint32_t pid, struct error *error);
};

extern const struct source_ops source_module_ops;
extern const struct source_ops source_bpf_ops;
extern const struct source_ops source_processes_ops;
extern const struct source_ops source_attach_ops;

#endif
