/* SPDX-License-Identifier: MIT */
/*
 * What the OpenSHMEM wrappers do around a call. Each calls one "begin", then the function that
 * it returns, then shmem_call_end(). A call that the library makes from inside another is
 * passed on uncounted.
 */
#ifndef PRELOAD_SHMEM_FRONT_H
#define PRELOAD_SHMEM_FRONT_H

#include "preload/shmem_group.h"
#include "preload/shmem_table.h"

enum shmem_call {
	SHMEM_NO_CALL = SEGMENT_CALL(VERNIER__LAYER__LAYER_SHMEM, 0),
#define SHMEM_ROW(result, name, ...) CALL_##name,
	SHMEM_TABLE SHMEM_LIFE_TABLE
#undef SHMEM_ROW
		SHMEM_CALLS_END
};

#define SHMEM_CALL_COUNT (SHMEM_CALLS_END - SHMEM_NO_CALL)

/* What a member contributes to a collective whose block has a given size. */
enum shmem_shape {
	SHMEM_ONCE,
	SHMEM_FROM_ROOT, /* the block if it is the root, and else nothing */
	SHMEM_TO_EACH, /* a block for each member */
	SHMEM_IRREGULAR, /* once, but blocks differ, so each member's share is recorded too */
};

/* A put, get or atomic. @rank is a world rank. @step is in elements of @size bytes. */
void *shmem_transfer_begin(enum shmem_call call, Vernier__Op op, uint64_t bytes, int rank);
void *shmem_strided_begin(enum shmem_call call, Vernier__Op op, size_t count, size_t size,
			  ptrdiff_t step, int rank);

/* A collective of all, of an active set, or of a team. @root is an index among the members. */
void *shmem_world_begin(enum shmem_call call, enum shmem_shape shape, uint64_t bytes);
void *shmem_set_begin(enum shmem_call call, enum shmem_shape shape, uint64_t bytes, int root,
		      int first, int log_stride, int members);
void *shmem_team_begin(enum shmem_call call, enum shmem_shape shape, uint64_t bytes, int root,
		       void *team);

/* A call that may block, and is no message. */
void *shmem_wait_begin(enum shmem_call call, bool for_all);
void *shmem_split_begin(enum shmem_call call, void *team);

/* A call of which nothing is recorded. */
void *shmem_silent_begin(enum shmem_call call);

void shmem_call_end(void);

/* Record no more of this thread's calls. */
void shmem_ignore_calls(void);

/* Whether this thread is in a wrapped call. */
bool shmem_in_call(void);

int shmem_context_rank_slowly(void *context, int pe);

/* The world rank of @pe in the team of @context, or a negative number. */
static inline int shmem_context_rank(void *context, int pe)
{
	if (likely(!__atomic_load_n(&shmem_world.has_team_contexts, __ATOMIC_RELAXED)))
		return pe;
	return shmem_context_rank_slowly(context, pe);
}

/* From shmem_life.c. */

/* The function behind the wrapper of @call. Without one the process ends, as it would have. */
void *shmem_next_find(enum shmem_call call);

/* The program communicates, but its start was not seen. */
void shmem_note_bypass(void);

#endif
