/* SPDX-License-Identifier: MIT */
/*
 * The calls that programs make by the million go through a slot. It holds a wrapper made for the
 * ABI and the level, which records the common cases itself and leaves the rest to the handler.
 */
#ifndef PRELOAD_MPI_FAST_H
#define PRELOAD_MPI_FAST_H

#include "preload/mpi_call.h"

/* What each FAST name jumps to: at first its mpi_general_ function. */
extern mpi_function *mpi_slots[MPI_CALL_COUNT] HIDDEN;

/* The same for the profiling name, when the program calls that; NULL where a tool is in the way. */
extern mpi_function *mpi_profiling_slots[MPI_CALL_COUNT] HIDDEN;

extern bool mpi_tracking HIDDEN;

#define MPI_NOTHING(...)
#define MPI_DECLARE_GENERAL(name, arity, ...) HIDDEN int mpi_general_##name(MPI_PARAMETERS(arity));
MPI_TABLE(MPI_NOTHING, MPI_DECLARE_GENERAL)

struct mpi_fast_row {
	enum mpi_index index;
	mpi_handler *handler; /* NULL after the last row */
	mpi_function *general;
	mpi_function *wrappers[2][2]; /* [MPICH][timed] */
};

extern const struct mpi_fast_row mpi_fast_rows[] HIDDEN;

/* Fill the slots once the process is being recorded. */
void mpi_fast_install(void);

/* Have them lead straight to MPI, as nothing will be. */
void mpi_fast_pass(void);

/* Have every call go to its handler, which looks at who made it. */
void mpi_fast_withdraw(void);

/* The same while recording is @paused. */
void mpi_fast_pause(bool paused);

void mpi_fast_start_tracking(void);

/* Whether waits and tests must look at their requests. At the "counts" level they seldom do. */
static inline bool mpi_fast_is_tracking(void)
{
	return __atomic_load_n(&mpi_tracking, __ATOMIC_ACQUIRE);
}

/* From now on they must. */
static inline void mpi_fast_track(void)
{
	if (!mpi_fast_is_tracking())
		mpi_fast_start_tracking();
}

#endif
