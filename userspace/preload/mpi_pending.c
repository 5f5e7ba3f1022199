// SPDX-License-Identifier: MIT
#include "preload/mpi_pending.h"

/* With PENDING_BITS, room for about a million requests in each thread. */
#define MAX_CHAIN 512

struct mpi_pending mpi_pending_end = { .handle = PENDING_CLAIMED };

struct mpi_pending *mpi_pending_vacant(struct mpi_thread *thread, mpi_handle handle)
{
	struct mpi_pending **chain = mpi_pending_chain(thread, handle), *pending;
	unsigned int length = 0;

	for (pending = *chain; pending; pending = pending->next, length++)
		if (mpi_pending_handle(pending) == PENDING_FREE)
			return pending;
	pending = length <= MAX_CHAIN ? calloc(1, sizeof(*pending)) : NULL;
	if (!pending) {
		mpi_limit_passed("there is no room for more requests");
		return NULL;
	}
	pending->next = *chain;
	__atomic_store_n(chain, pending, __ATOMIC_RELEASE);
	return pending;
}

static struct mpi_pending *table_find(struct mpi_thread *thread, mpi_handle handle)
{
	struct mpi_pending *pending =
		__atomic_load_n(mpi_pending_chain(thread, handle), __ATOMIC_ACQUIRE);

	while (pending && mpi_pending_handle(pending) != handle)
		pending = pending->next;
	return pending;
}

struct mpi_pending *mpi_pending_find(struct mpi_thread *thread, mpi_handle handle)
{
	struct mpi_pending *pending;

	if (handle == PENDING_FREE || handle == PENDING_CLAIMED ||
	    !mpi_request_is_own(mpi_library.abi, handle))
		return NULL;
	pending = table_find(thread, handle);
	for (struct mpi_thread *other = mpi_threads_first(); other && !pending; other = other->next)
		if (other != thread)
			pending = table_find(other, handle);
	return pending;
}

void mpi_pending_release(struct mpi_pending *pending)
{
	if (pending->persistent)
		vector_free(&pending->operation.shares);
	pending->kind = PENDING_PLAIN_RECEIVE;
	pending->persistent = false;
	mpi_pending_set(pending, PENDING_FREE);
}

struct mpi_pending *mpi_pending_keep(struct mpi_call *call, mpi_handle handle,
				     struct mpi_operation *operation)
{
	struct mpi_pending *pending = mpi_pending_vacant(call->thread, handle);

	if (!pending) {
		vector_free(&operation->shares);
		process_drop(1);
		return NULL;
	}
	pending->kind = PENDING_OPERATION;
	pending->persistent = call->flags & CALL_PERSISTENT;
	pending->active = false;
	pending->operation = *operation;
	mpi_pending_set(pending, handle);
	return pending;
}
