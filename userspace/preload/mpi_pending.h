/* SPDX-License-Identifier: MIT */
/*
 * Requests that are persistent, or whose completion is to be recorded; and matched messages.
 *
 * Only the thread that owns a table adds to it, and entries never move or go. MPI lets one thread
 * at a time use a request, so any thread may claim an entry, and release it, by plain stores.
 * A claim comes before the call that may complete the request: from then on MPI may give its
 * handle to another thread.
 */
#ifndef PRELOAD_MPI_PENDING_H
#define PRELOAD_MPI_PENDING_H

#include "preload/mpi_thread.h"

#define PENDING_FREE 0
#define PENDING_CLAIMED ABI_NO_HANDLE

enum mpi_pending_kind {
	/* From mpi_fast.c, with only "flow" and "start_ns". A free entry is of the first kind. */
	PENDING_PLAIN_RECEIVE,
	PENDING_PLAIN_SEND,
	/* The same with a flow that need not be dense. */
	PENDING_SPARSE_RECEIVE,
	PENDING_SPARSE_SEND,
	PENDING_OPERATION,
};

struct mpi_share {
	uint32_t peer;
	uint64_t bytes;
};

/* What a call sends and receives. Each half is there if the layer of its key is set. */
struct mpi_operation {
	struct message outbound;
	struct message inbound; /* as it was asked for */
	const struct mpi_group *group;
	struct mpi_awaited awaited;
	bool statusless; /* its status does not describe the receive */
	VECTOR(struct mpi_share) shares; /* of a persistent collective; the entry owns them */
};

struct mpi_pending {
	mpi_handle handle;
	struct mpi_pending *next;
	struct flow *flow; /* of the table's owner; an active operation may have one too */
	uint64_t start_ns;
	struct mpi_pending *next_claimed;
	mpi_handle started; /* its handle, while a start has claimed it */
	uint32_t index; /* in the array of the call that has claimed it */
	int position; /* of its status in that call; -1 while it has not completed */
	uint8_t kind;
	bool persistent;
	bool active; /* its completion is to be recorded */
	struct origin origin;
	struct mpi_operation operation;
};

/* With neither half. Cheaper than zeroing it all. */
static inline void mpi_operation_init(struct mpi_operation *operation, struct mpi_awaited awaited)
{
	operation->outbound.key.layer = operation->inbound.key.layer = 0;
	operation->group = NULL;
	operation->awaited = awaited;
	operation->statusless = false;
	operation->shares = (typeof(operation->shares)){ 0 };
}

/* Ends every chain. It is never free, and matches no request. */
extern struct mpi_pending mpi_pending_end HIDDEN;

static inline struct mpi_pending **mpi_pending_chain(struct mpi_thread *thread, mpi_handle handle)
{
	return &thread->pending[handle_slot(handle, PENDING_BITS)];
}

static inline mpi_handle mpi_pending_handle(const struct mpi_pending *pending)
{
	return __atomic_load_n(&pending->handle, __ATOMIC_ACQUIRE);
}

/* Publishes an entry that is filled in, gives a claim up, or frees a plain entry. */
static inline void mpi_pending_set(struct mpi_pending *pending, mpi_handle handle)
{
	__atomic_store_n(&pending->handle, handle, __ATOMIC_RELEASE);
}

static inline void mpi_pending_claim(struct mpi_pending *pending, uint32_t index,
				     struct mpi_pending **claimed)
{
	mpi_pending_set(pending, PENDING_CLAIMED);
	pending->index = index;
	pending->next_claimed = *claimed;
	*claimed = pending;
}

/* A free entry that could have @handle; or NULL, which has been reported. */
struct mpi_pending *mpi_pending_vacant(struct mpi_thread *thread, mpi_handle handle);

/* The entry of @handle in @thread's table or else in another's; or NULL. */
struct mpi_pending *mpi_pending_find(struct mpi_thread *thread, mpi_handle handle);

void mpi_pending_release(struct mpi_pending *pending);

/* Keep @operation, and take its shares over. Returns NULL, with the loss counted, if it cannot. */
struct mpi_pending *mpi_pending_keep(struct mpi_call *call, mpi_handle handle,
				     struct mpi_operation *operation);

/* @call has succeeded. Record @operation, or keep it for later, as the call's flags say. */
int mpi_operation_record(struct mpi_call *call, struct mpi_operation *operation);

/* The peer and the bytes of one share of the collective @whole. */
void mpi_share_record(struct recorder *recorder, const struct message *whole,
		      struct mpi_share share);

/* Record that the request of a claimed entry has completed. @status is 0 if there is none. */
void mpi_pending_complete(struct recorder *recorder, struct mpi_pending *pending, mpi_word status,
			  uint64_t now_ns);

/* Settle the @claimed entries after an MPI_Waitall() that returned @result, and return that. */
int mpi_complete_claimed(struct mpi_pending *claimed, mpi_word requests, mpi_word statuses,
			 int result);

/* The same after a start that returned at @now_ns, which is 0 unless it was timed. */
int mpi_start_claimed(struct mpi_pending *claimed, mpi_word requests, uint64_t now_ns, int result);

static inline bool mpi_pending_needs_status(const struct mpi_pending *pending)
{
	if (pending->kind != PENDING_OPERATION)
		return pending->kind == PENDING_PLAIN_RECEIVE ||
		       pending->kind == PENDING_SPARSE_RECEIVE;
	return pending->operation.inbound.key.layer;
}

/* Below the "timing" level only patterns care. */
static inline bool mpi_receives_matter(const struct recorder *recorder)
{
	return recorder->mode.timed || recorder->pattern;
}

#endif
