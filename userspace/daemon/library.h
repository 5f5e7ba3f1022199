/* SPDX-License-Identifier: MIT */
/*
 * The source "library": the segments of processes that have libvernier loaded.
 *
 * It has no events to fold, so it is no feed. Each segment stays a stream of its own, under
 * the job that the kernel names. All that touches a segment or its process runs on two
 * threads of this source, and no function here waits for them without a time limit.
 */
#ifndef DAEMON_LIBRARY_H
#define DAEMON_LIBRARY_H

#include <json-c/json.h>

#include "core/spool.h"
#include "daemon/monitor.h"

struct library;

/*
 * Claim the node's directory of segments, and begin to watch. @wake_fd is an eventfd that is
 * raised when library_admit() has work. The monitor's writer must outlive library_stop().
 */
int library_open(const struct monitor *monitor, int wake_fd, struct library **opened,
		 struct error *error);

/* With the monitor's lock: begin the jobs of new segments, and take up a new configuration. */
void library_admit(struct library *library, struct monitor *monitor);

/* Have the matching segments read anew, and wait two seconds at most. Without that lock. */
void library_refresh(struct library *library, const struct spool_query *query, unsigned int flags);

/* Merge in the matching streams that may not be in the spool yet. Without that lock. */
int library_read(struct library *library, const struct spool_query *query, unsigned int flags,
		 struct dump *dump, struct error *error);

/* Add "directory" and "segments" to the source's @status. They name no job and no user. */
void library_describe(struct library *library, struct json_object *status);

/* Read every segment once more, and hand all streams to the writer. */
void library_stop(struct library *library);

/* After that, let the directory go. If all was @stored, ended processes' segments go too. */
void library_settle(struct library *library, bool stored);

void library_close(struct library *library);

#endif
