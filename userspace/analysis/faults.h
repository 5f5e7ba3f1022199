/* SPDX-License-Identifier: MIT */
/* The faults of a dump, each once, with both ends. */
#ifndef ANALYSIS_FAULTS_H
#define ANALYSIS_FAULTS_H

#include "analysis/resolve.h"

/* The daemon records every port fault in this job, whether or not another used the port. */
#define PORTS_JOB "kernel:ports"

/* What had become of the far end when a queue pair failed. */
enum peer_state {
	PEER_UNKNOWN,
	PEER_ALIVE,
	PEER_GONE, /* its queue pair or process had ended */
	PEER_FAILED, /* its queue pair had failed first */
	PEER_UNRECORDED, /* its host's record stops before the fault */
};

struct fault {
	Vernier__FaultKind kind;
	uint64_t time_ns;
	uint64_t cleared_ns;
	Vernier__Source source;
	struct far_end local;
	struct far_end remote;
	uint32_t status; /* 0 where unknown */
	uint32_t vendor_code;
	bool event_known;
	uint32_t event;
	Vernier__Delivery delivery;
	enum peer_state peer;
	/* The ids of the jobs that recorded it: PORTS_JOB only where no other did. */
	const char **jobs;
	size_t job_count;

	size_t stream;
	name_id boot;
	uint32_t pid;
	const struct queue_pair *queue_pair; /* in the catalog, or NULL */
	uint64_t created_ns; /* of that queue pair; 0 where it is older than the stream */
};

struct faults {
	struct catalog *catalog;
	VECTOR(struct fault) list; /* by time, once finished */
	const char **job_ids;
};

/* These return 0 or -ENOMEM. Set "catalog", add each selected stream, then finish. */
int faults_add(struct faults *faults, const struct stream *stream);
int faults_finish(struct faults *faults);

void faults_free(struct faults *faults);

/* "alive", "gone", "failed", "unrecorded", or NULL. */
const char *peer_state_word(enum peer_state state);

bool fault_exceeded_retries(const struct fault *fault);

/* Whether its status says that a program asked for something wrong, or was not ready. */
bool fault_is_of_program(const struct fault *fault);

/* Where to look first: a sentence. */
const char *fault_hint(const struct fault *fault);

#endif
