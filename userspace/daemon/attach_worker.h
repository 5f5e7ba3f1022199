/* SPDX-License-Identifier: MIT */
/*
 * The thread that does everything that touches one attached process: it reads its
 * memory and files, and places and removes its probes. A process can make any of that
 * hang, say on a dead file server, and then holds up its own worker and nothing else.
 * None of these functions waits for the thread.
 */
#ifndef DAEMON_ATTACH_WORKER_H
#define DAEMON_ATTACH_WORKER_H

#include "daemon/attach_mpi_watch.h"
#include "daemon/attach_object.h"

enum worker_state {
	WORKER_STARTING,
	WORKER_WATCHING, /* all that the process had at the start is probed */
	WORKER_ENDED, /* stopped or failed, and no probe is left */
};

enum finding_kind {
	FINDING_LISTED, /* a RECORD_QP_LISTED, or a RECORD_CONTEXT that only names the owner */
	FINDING_PROBED, /* every function of the notice's queue pair has a probe */
	FINDING_UNPROBED, /* one cannot have */
};

struct attach_finding {
	enum finding_kind kind;
	uint64_t since_ns; /* of FINDING_PROBED; UINT64_MAX if probes may never see all */
	struct attach_notice notice;
};

typedef VECTOR(struct attach_finding) attach_findings;

struct attach_worker;

/* @object and both fds outlive the worker. It adds to the eventfd @wake_fd when it has news. */
int attach_worker_start(struct attach_object *object, uint32_t pid, int pid_fd, uint32_t serial,
			int wake_fd, struct attach_worker **started, struct error *error);

/* Probe the functions of @notice; a finding answers. Fails if too many are waiting. */
int attach_worker_inspect(struct attach_worker *worker, const struct attach_notice *notice);

/* List the queue pairs again, since notices were lost. */
void attach_worker_relist(struct attach_worker *worker);

/* Move the findings so far into the empty @findings. */
enum worker_state attach_worker_collect(struct attach_worker *worker, attach_findings *findings);

/* Take the latest report on its MPI calls; NULL if there is no new one. */
struct mpi_report *attach_worker_report(struct attach_worker *worker);

void attach_worker_stop(struct attach_worker *worker);

/* Only once it has ended. Returns why it failed to start, or 0. */
int attach_worker_finish(struct attach_worker *worker, struct error *error);

#endif
