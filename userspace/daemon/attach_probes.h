/* SPDX-License-Identifier: MIT */
/*
 * The uprobes of one process. The kernel sets their breakpoints in that process alone,
 * now or when it maps the file, and takes them out when their files are closed: so too
 * when the daemon is killed. Placing and removing can wait on the process.
 */
#ifndef DAEMON_ATTACH_PROBES_H
#define DAEMON_ATTACH_PROBES_H

#include <linux/perf_event.h>

#include "daemon/attach_code.h"
#include "daemon/attach_object.h"

struct probe;

struct attach_probes {
	const struct attach_object *object;
	uint32_t pid;
	int pid_fd;
	uint32_t serial;
	VECTOR(struct probe) placed;
};

/* Probe the functions that follow queue pairs, in the libibverbs that @library maps. */
int attach_probes_add_library(struct attach_probes *probes, const struct attach_code *code,
			      struct code_mapping *library, struct error *error);

/*
 * Probe the provider's @functions, which are addresses in @code. That may be another
 * process's: only file and offset matter. @since_ns is when the last was first probed.
 */
int attach_probes_add_provider(struct attach_probes *probes, const struct attach_code *code,
			       const struct attach_functions *functions, uint64_t *since_ns,
			       struct error *error);

/* Run a program at an event of the process. Returns the link, or a negative errno. */
int attach_probes_link(const struct attach_probes *probes, struct perf_event_attr *attributes,
		       int program_fd, uint64_t cookie);

/* Once this returns, no probe of the process is running any more. */
void attach_probes_remove(struct attach_probes *probes);

#endif
