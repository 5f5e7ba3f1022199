/* SPDX-License-Identifier: MIT */
/*
 * The node's jobs. A job begins with its first queue pair or segment, and ends when
 * its anchor and its last queue pair have gone. A job of the kernel has no anchor,
 * and ends a checkpoint interval after its last queue pair.
 */
#ifndef DAEMON_JOBS_H
#define DAEMON_JOBS_H

#include "daemon/job.h"

struct queue_pair;

void jobs_init(struct monitor *monitor);

/* Write every job's last dump, as interrupted unless it has ended, and free it. */
void jobs_close(struct monitor *monitor);

/* The job of the event's owner, begun if need be, and the process in it. NULL without memory. */
struct job *jobs_assign(struct monitor *monitor, const struct vernier_event *event,
			uint32_t *process);

/* The job of a process that has a segment, begun if need be. NULL without memory. */
struct job *jobs_begin(struct monitor *monitor, const struct identity *identity);

/* The job "kernel:@name". */
struct job *jobs_for_kernel(struct monitor *monitor, const char *name, uint64_t time_ns);

bool jobs_owner_gone(const struct queue_pair *queue_pair);

/* A process's exit or exec, or a cgroup's removal. */
void jobs_take_event(struct monitor *monitor, const struct vernier_event *event);

/* Have a newly opened source of such events watch what is known. */
void jobs_watch(struct monitor *monitor);

/* Give every job a gap from @start_ns to now. */
void jobs_add_gap(struct monitor *monitor, Vernier__GapCause cause, uint64_t start_ns);

void jobs_end_round(struct monitor *monitor);
void jobs_tick(struct monitor *monitor);

/* Write and free the jobs that have ended, once the counters were read after their end. */
void jobs_finish(struct monitor *monitor);

#endif
