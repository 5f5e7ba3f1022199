/* SPDX-License-Identifier: MIT */
/*
 * One attached process's queue pairs, and the turning of its probes' records into
 * events and messages. Every field of a record but its kind, serial, device and
 * owner is the process's own word.
 */
#ifndef DAEMON_ATTACH_TRAFFIC_H
#define DAEMON_ATTACH_TRAFFIC_H

#include "core/map.h"
#include "daemon/attach_worker.h"

/* In each process. Messages past either count as dropped. */
#define ATTACH_MAX_QPS ATTACH_MAX_LISTED
#define ATTACH_MAX_STAGED 262144

/* What all processes share. */
struct attach_output {
	struct sink sink;
	device_names devices;
	uint64_t last_qp_id;

	uint64_t events_made;
	uint64_t events_dropped; /* errors of a queue pair that cannot be told */
	uint64_t messages_made; /* completions that the probes could not tell from a send's */
	uint64_t dropped_unread; /* the program did not ask its completion for enough */
	uint64_t dropped_untracked; /* past a limit, or of a queue pair not wholly probed */

	struct vernier_message waiting[256];
	size_t waiting_count;
};

struct attach_traffic {
	struct attach_output *output;
	struct vernier_event owner;
	struct map qps;
	struct map cqs;
	struct map batches;
	size_t staged_count;
};

/* Deliver the messages that wait. Call at the end of a round. */
void attach_output_flush(struct attach_output *output);

/* How many messages the probe counted as made with @record. */
uint64_t attach_record_messages(const struct attach_record *record);

void attach_traffic_init(struct attach_traffic *traffic, struct attach_output *output);

/* Whether the queue pair of @record has been heard of. */
bool attach_traffic_knows(const struct attach_traffic *traffic, const struct attach_record *record);

void attach_traffic_record(struct attach_traffic *traffic, const struct attach_record *record);

/* Returns whether @notice may name functions that have no probe yet. */
bool attach_traffic_notice(struct attach_traffic *traffic, const struct attach_notice *notice);

void attach_traffic_finding(struct attach_traffic *traffic, const struct attach_finding *finding);

/* Report that its queue pairs are destroyed, or else no longer counted, and free them. */
void attach_traffic_close(struct attach_traffic *traffic, bool process_ended);

#endif
