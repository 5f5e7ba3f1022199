/* SPDX-License-Identifier: MIT */
/* What each thread keeps so that a message needs no lock, and no question to MPI. */
#ifndef PRELOAD_MPI_THREAD_H
#define PRELOAD_MPI_THREAD_H

#include "preload/mpi_call.h"
#include "preload/mpi_group.h"
#include "preload/mpi_handles.h"

#define ROUTE_BITS 12
#define PENDING_BITS 11

/* As in struct segment_call and struct segment_post. */
struct mpi_awaited {
	uint32_t rank;
	uint32_t communicator;
};

/*
 * A rank of a communicator. Each of the three handles is the communicator's, or ABI_NO_HANDLE;
 * the thread that frees the communicator clears them.
 */
struct mpi_route {
	mpi_handle comm;
	mpi_handle sending_comm; /* "sends" is set */
	mpi_handle receiving_comm; /* "receives" is set */
	int rank;
	uint32_t datatype_bytes;
	mpi_handle datatype; /* a predefined one that was sent, or ABI_NO_HANDLE */
	struct mpi_awaited awaited;
	struct flow *sends; /* outside every pattern, and dense */
	struct flow *receives;
	struct segment_dense *sent; /* that of "sends" */
	struct segment_thread *record; /* its owner's, nearer than through mpi_local */
	struct mpi_thread *thread;
	mpi_word request; /* of the MPI_Irecv() in progress: cheaper than a saved register */
	bool used[2]; /* by a plain send, and by a plain receive */
	bool settled[2]; /* the flow of each has been made dense, or cannot be */
	uint64_t channel_bases[2]; /* the recorder's, when each of the following was found */
	struct channel *channels[2];

	uint32_t peer; /* SEGMENT_PEER_ANY and SEGMENT_PEER_NONE too */
	const struct mpi_group *group;
	struct mpi_route *next;
};

/* It passes on with the recorder, and lasts as long as the process. */
struct mpi_thread {
	struct mpi_route *routes[1 << ROUTE_BITS]; /* a cache; never NULL */
	struct mpi_pending *pending[1 << PENDING_BITS]; /* chains; never NULL */
	struct mpi_route *all_routes;
	struct mpi_thread *next;
	struct mpi_statuses {
		void *items;
		size_t capacity;
	} statuses; /* for a program that ignores them; taken out while in use */
};

struct mpi_local {
	/*
	 * For mpi_fast.c, which looks at no mode. Where it is not to record, as in a pattern, the
	 * shortcut is to tables in which it finds nothing.
	 */
	struct mpi_thread *shortcut;
	struct mpi_thread *unfiltered; /* the same, but that it holds in a pattern too */
	struct segment_thread *record; /* the recorder's; without one, a spare that is always due */

	struct recorder *recorder; /* both NULL until mpi_thread_ready() */
	struct mpi_thread *thread;
	uintptr_t caller_start; /* the program's code that called last */
	uintptr_t caller_bytes;
	bool in_tool; /* what arrives by a profiling name is recorded already, or is the tool's */
};

extern __thread struct mpi_local mpi_local HIDDEN;
extern struct mpi_thread *mpi_threads HIDDEN;

/* Once, before the first mpi_thread_ready(). */
void mpi_threads_init(void);

/* Fill in the recorder and the thread of mpi_local. Returns whether this thread can record. */
bool mpi_thread_ready(void);

/* Whether what the thread sends now could be recorded by mpi_fast.c. */
static inline bool mpi_thread_is_plain(void)
{
	return mpi_local.shortcut == mpi_local.thread;
}

/* Follow "next" for the others. */
static inline struct mpi_thread *mpi_threads_first(void)
{
	return __atomic_load_n(&mpi_threads, __ATOMIC_ACQUIRE);
}

/* Warn, and put into the dump, that some traffic is not recorded in full. */
void mpi_limit_passed(const char *detail);

static inline struct mpi_route **mpi_route_slot(struct mpi_thread *thread, mpi_word comm, int rank)
{
	return &thread->routes[handle_slot((uint32_t)comm + (uint32_t)rank, ROUTE_BITS)];
}

struct mpi_route *mpi_route_make(struct mpi_thread *thread, mpi_handle comm, int rank);

/* Valid until the thread's next MPI call. NULL for a null communicator, and without memory. */
static inline struct mpi_route *mpi_route_find(struct mpi_thread *thread, mpi_handle comm, int rank)
{
	struct mpi_route *route = *mpi_route_slot(thread, comm, rank);

	if (likely(__atomic_load_n(&route->comm, __ATOMIC_RELAXED) == comm && route->rank == rank &&
		   route->group))
		return route;
	return mpi_route_make(thread, comm, rank);
}

void mpi_routes_forget(mpi_handle comm);

/* A wait for @rank, which may be a wildcard or no rank. @group may be NULL. */
struct mpi_awaited mpi_awaited_rank(const struct mpi_group *group, int rank);

/* Each returns what mpi_forward_blocking() is to be given. */
static inline uint32_t mpi_awaits_peer(struct mpi_call *call, struct mpi_awaited awaited)
{
	call->recorder->thread->call.rank = awaited.rank;
	call->recorder->thread->call.communicator = awaited.communicator;
	return SEGMENT_CALL_PEER;
}

static inline uint32_t mpi_awaits_members(struct mpi_call *call, const struct mpi_group *group)
{
	if (!group || !group->reference)
		return 0;
	call->recorder->thread->call.communicator = group->reference;
	return SEGMENT_CALL_COLLECTIVE;
}

#endif
