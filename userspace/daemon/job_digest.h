/* SPDX-License-Identifier: MIT */
/*
 * The thread that keeps the jobs' paths fresh while someone asks for them, so that no request
 * waits for the monitor or for a segment. It takes a fiftieth of the time at most. Thread-safe.
 */
#ifndef DAEMON_JOB_DIGEST_H
#define DAEMON_JOB_DIGEST_H

#include "daemon/control.h"
#include "daemon/job_paths.h"

struct job_digest;

/* Running jobs come from @ops. NULL without memory or a thread. */
struct job_digest *job_digest_open(const struct control_ops *ops, void *context);

/* End the thread. Dumps may still be noted, until it is closed. */
void job_digest_stop(struct job_digest *digest);
void job_digest_close(struct job_digest *digest);

/* A dump on its way to the spool: a job that a failure ends may be gone before the next reading. */
void job_digest_note(struct job_digest *digest, const struct dump *dump);

/* The latest reading, which stays as it is until it is released. */
const struct job_paths *job_digest_hold(struct job_digest *digest);
void job_digest_release(struct job_digest *digest);

#endif
