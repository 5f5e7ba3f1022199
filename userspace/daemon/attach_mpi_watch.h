/* SPDX-License-Identifier: MIT */
/* The MPI side of one attached process, for its worker's thread: any of this can wait on it. */
#ifndef DAEMON_ATTACH_MPI_WATCH_H
#define DAEMON_ATTACH_MPI_WATCH_H

#include "daemon/attach_mpi_probes.h"
#include "daemon/attach_mpi_wait.h"

#define MPI_PROBLEM_SIZE 200
#define MPI_MAX_WAITS 16

/* What the last look found. Times are CLOCK_MONOTONIC. */
struct mpi_report {
	uint64_t since_ns; /* when probing began; 0 if it could not */
	uint64_t progress_ns; /* no call has begun since; 0 where unknown */
	int32_t world_rank;
	int32_t world_size; /* 0 where unknown */
	char problem[MPI_PROBLEM_SIZE]; /* what cannot be seen, or empty */
	VECTOR(struct mpi_wait) waits; /* the oldest first */
};

struct mpi_watch;

/* Both outlive it. NULL when out of memory. */
struct mpi_watch *mpi_watch_new(const struct mpi_object *object, const struct attach_probes *target,
				int process_fd);

/* Removes the probes. */
void mpi_watch_free(struct mpi_watch *watch);

/*
 * Probe the MPI library of @code if that is new, and find the call that each thread is in.
 * Returns a report for mpi_report_free(), or NULL if the process has never had such a library.
 */
struct mpi_report *mpi_watch_look(struct mpi_watch *watch, const struct attach_code *code);

void mpi_report_free(struct mpi_report *report);

#endif
