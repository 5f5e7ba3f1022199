/* SPDX-License-Identifier: MIT */
/* From a thread's frames to the blocking MPI call that it is in, and whom that waits for. */
#ifndef DAEMON_ATTACH_MPI_WAIT_H
#define DAEMON_ATTACH_MPI_WAIT_H

#include "daemon/attach_mpi_layout.h"
#include "daemon/attach_mpi_stack.h"

#define WAIT_MAX_AWAITED 64
#define WAIT_MAX_RUNS 256

/* World ranks first, first + stride, ... */
struct rank_run {
	int32_t first;
	int32_t count;
	int32_t stride;
};

struct rank_runs {
	uint32_t count; /* 0 if a member is unknown, or there would be too many */
	struct rank_run items[WAIT_MAX_RUNS];
};

/* Ranks are the world's. */
struct mpi_wait {
	uint32_t tid;
	uint32_t call;
	uint64_t since_ns; /* CLOCK_MONOTONIC */
	uint64_t stack_pointer; /* at the call's entry */

	int32_t peer; /* or a root; negative if there is none, or it is unknown */
	bool any_source;
	uint32_t awaited_count;
	int32_t awaited[WAIT_MAX_AWAITED];
	struct rank_runs members;
	struct rank_runs remote_members;
};

/* One look at one thread. */
struct mpi_scene {
	const struct mpi_library *library; /* with its file open */
	const struct mpi_layout *layout;
	int memory;
	const struct stack *stack;
	const struct mpi_entry *entry; /* the last that a probe saw, or NULL */
};

/*
 * Returns whether the thread is in a blocking call, and if so sets that and its stack pointer.
 * Of nested calls it is the outermost. @frame is for mpi_wait_describe().
 */
bool mpi_wait_find(struct mpi_wait *wait, const struct mpi_scene *scene, size_t *frame);

/* Set the members from "peer" on. */
void mpi_wait_describe(struct mpi_wait *wait, const struct mpi_scene *scene, size_t frame);

#endif
