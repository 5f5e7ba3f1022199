/* SPDX-License-Identifier: MIT */
/* The jobs of a dump, from its headers alone. */
#ifndef ANALYSIS_JOBS_H
#define ANALYSIS_JOBS_H

#include "core/dump.h"
#include "core/vector.h"

/* The streams that agree in cluster, scheduler, id, user and restart. It borrows from the dump. */
struct job_summary {
	const Vernier__Job *job; /* as its latest stream has it */
	/*
	 * From each process's stream and the daemon's latest on each host: running if one
	 * is, else interrupted if one is.
	 */
	Vernier__StreamState state;
	bool daemon_interrupted;
	uint64_t start_ns;
	uint64_t end_ns; /* unless it has ended, when it was last seen */
	size_t stream_count;
	const char **hosts; /* sorted */
	size_t host_count;
};

struct job_list {
	VECTOR(struct job_summary) jobs; /* by id */
	uint32_t *job_of_stream;
	size_t *streams; /* all of them, by job and host */
	const char **hosts;
};

/* Valid until @dump changes. Returns 0 or -ENOMEM; free @list either way. */
int job_list_build(struct job_list *list, const struct dump *dump);
void job_list_free(struct job_list *list);

/* Equal for the streams of one job. */
uint64_t job_hash(const Vernier__Job *job);

/* The step that @spelling names, "0" for "4711.0"; NULL where it names no step of @job. */
const char *job_spelling_step(const char *spelling, const Vernier__Job *job);

#endif
