/* SPDX-License-Identifier: MIT */
/* One fault for each failure, however many sources and errors tell of it. */
#ifndef DAEMON_FAULTS_H
#define DAEMON_FAULTS_H

#include "daemon/queue_pairs.h"

struct port;

/* The first report makes the fault; a later one adds only what that did not know. */
void faults_fail_queue_pair(struct monitor *monitor, struct queue_pair *queue_pair,
			    enum feed_id feed, const struct vernier_event *event);

/* A port that goes down is a fault of each job that used it, and of "kernel:ports". */
void faults_set_port_state(struct monitor *monitor, struct port *port, bool active,
			   enum feed_id feed, uint64_t time_ns);

void faults_take_device_event(struct monitor *monitor, enum feed_id feed,
			      const struct vernier_event *event);

#endif
