/* SPDX-License-Identifier: MIT */
/*
 * What the daemon offers to other nodes: its evidence over HTTP, and answers to their probes.
 *
 *   http.c          the server and its token
 *   job_digest.c    the jobs' paths, which job_paths.c takes from their snapshots
 *   probes.c        the probes' thread: prober.c over probe_verbs.c
 *   tracer.c        the paths of flows under ECMP, by trace.c
 *
 * No request takes the daemon's lock.
 */
#ifndef DAEMON_SERVICE_H
#define DAEMON_SERVICE_H

#include "daemon/control.h"
#include "daemon/monitor.h"

struct service;

/* @opened stays NULL with [http] off. Running jobs come from @ops. */
int service_open(const struct monitor *monitor, const struct control_ops *ops, void *context,
		 struct service **opened, struct error *error);

/* Stop reading the jobs. Not with the daemon's lock. */
void service_stop(struct service *service);

/* After that, once the last dumps are written: an adapter that hangs can hold this up. */
void service_close(struct service *service);

/* With the daemon's lock: take up the ports' addresses, states and counters. */
void service_take_ports(struct service *service, const struct monitor *monitor);

/* Add "http" and "probes" to the daemon's @status. @service may be NULL. */
void service_describe(struct service *service, struct json_object *status);

/* The section that differs, and so needs a restart, or NULL. */
const char *service_changed_section(const struct config *old, const struct config *new);

#endif
