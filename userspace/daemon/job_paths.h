/* SPDX-License-Identifier: MIT */
/* What the node's jobs have seen of each path, from their snapshots, whichever source fed them. */
#ifndef DAEMON_JOB_PATHS_H
#define DAEMON_JOB_PATHS_H

#include "core/dump.h"
#include "core/evidence.pb-c.h"
#include "core/probe_limits.h"
#include "core/vector.h"

#define JOB_PATHS_MAX 256
/* A queue pair that was closed counts for this long: twice as long as a failure that it explains. */
#define JOB_PATHS_LATELY_NS (2 * EVIDENCE_WINDOW_NS)

struct job_path {
	const char *device;
	uint32_t number;
	uint8_t source[GID_SIZE];
	Vernier__JobPath row; /* less its port and hops */
};

/* All zero is empty. */
struct job_paths {
	VECTOR(struct job_path) paths; /* those with failures first, then those that closed */
	uint64_t omitted;
	uint64_t time_ns;
	struct arena arena;
};

/* @now_ns is UTC. A stream that does not decode is left out. Returns 0 or -ENOMEM. */
int job_paths_read(struct job_paths *paths, const struct dump *dump, uint64_t now_ns);
void job_paths_free(struct job_paths *paths);

#endif
