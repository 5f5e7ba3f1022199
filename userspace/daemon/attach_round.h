/* SPDX-License-Identifier: MIT */
/* The attach source's state, and its part in each round: draining the ring and the workers. */
#ifndef DAEMON_ATTACH_ROUND_H
#define DAEMON_ATTACH_ROUND_H

#include "daemon/attach_mpi_job.h"
#include "daemon/attach_traffic.h"

#define REQUEST_TIMEOUT_S 30
#define REQUEST_TIMEOUT_NS (REQUEST_TIMEOUT_S * NS_PER_SECOND)

enum request { REQUEST_NONE, REQUEST_ATTACH, REQUEST_DETACH };

struct process {
	uint32_t pid;
	uint32_t serial;
	int pid_fd;
	struct attach_worker *worker; /* NULL once it has ended */
	enum worker_state state; /* as of the start of the last drain */
	bool exited;
	bool stopped;
	struct attach_traffic traffic;
	enum { MPI_UNSEEN, MPI_IN_JOB, MPI_ENDED } mpi;

	/* The call that has yet to get its answer. */
	enum request request;
	uint64_t deadline_ns;
	int status;
	struct error error;
};

struct attach {
	struct source source;
	const struct config *config;
	struct monitor *monitor;
	int wake_fd;
	struct attach_object object; /* loaded at the first attach */
	struct ring_buffer *ring;
	size_t ring_budget;
	struct attach_output output;
	struct mpi_counts mpi_counts;
	VECTOR(struct process *) processes; /* by rising serial */
	uint32_t last_serial;
	uint64_t next_upkeep_ns;
	uint64_t notices_lost;
};

/* Load the probes and map their ring. Closing what is not open does nothing. */
int attach_ring_open(struct attach *attach, struct error *error);
void attach_ring_close(struct attach *attach);

/* Have @fd call for a round. With a @serial, it means that this process has ended. */
int attach_wakeup_add(struct attach *attach, int fd, uint32_t serial);

void attach_round_run(struct attach *attach);

/* Stop counting at once. Later rounds see the probes go. */
void attach_process_stop(struct attach *attach, struct process *process);
void attach_process_free(struct process *process);

/* Free the processes whose worker has ended, unless a caller may still come for an answer. */
void attach_processes_sweep(struct attach *attach, uint64_t now_ns);

#endif
