/* SPDX-License-Identifier: MIT */
/* A process's threads, and a consistent copy of one's stack, taken without stopping it. */
#ifndef DAEMON_ATTACH_MPI_THREADS_H
#define DAEMON_ATTACH_MPI_THREADS_H

#include "daemon/attach_mpi_object.h"
#include "daemon/attach_mpi_stack.h"

#define MPI_MAX_THREADS 4096

typedef VECTOR(struct mpi_thread) mpi_threads;

/* Fill the empty @threads, up to the limit. */
int mpi_threads_list(const struct mpi_object *object, uint32_t pid, mpi_threads *threads);

/*
 * Set the first frame and the bytes of @stack, and bring @thread up to date. A thread that
 * is off the CPU is read where it lies, and one that runs by a single timer interrupt.
 * Fails if it moved without being caught, or began a call meanwhile.
 */
bool mpi_thread_sample(const struct mpi_object *object, int memory, struct mpi_thread *thread,
		       struct stack *stack);

#endif
