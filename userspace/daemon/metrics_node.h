/* SPDX-License-Identifier: MIT */
/* The metrics of the node and of the daemon itself. None names a job or a user. */
#ifndef DAEMON_METRICS_NODE_H
#define DAEMON_METRICS_NODE_H

#include <json-c/json.h>

#include "core/metrics.h"
#include "daemon/monitor.h"

/* With the daemon's lock: faults, and the ports as they were last sampled. No device is asked. */
void metrics_write_node(struct metrics *metrics, const struct monitor *monitor);

/* From the answer to "vernierctl status", and from /proc. */
void metrics_write_daemon(struct metrics *metrics, struct json_object *status);

#endif
