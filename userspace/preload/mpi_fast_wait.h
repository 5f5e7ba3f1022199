/* SPDX-License-Identifier: MIT */
/* Part of mpi_fast.c: waits and tests. */
#ifndef PRELOAD_MPI_FAST_WAIT_H
#define PRELOAD_MPI_FAST_WAIT_H

#include "preload/mpi_fast_call.h"

/* The most requests for which MPI_Waitall() can be lent statuses from the stack. */
#define STACK_STATUSES 64

INLINE int fast_wait_counted(struct fast_call call, mpi_word count, mpi_word requests)
{
	if (call.timed)
		return fast_decline(call);
	if (!fast_counts_down())
		return fast_sample(call);
	mpi_local.record->call.request_count = count;
	mpi_local.record->call.requests = requests;
	return fast_block(call, SEGMENT_CALL_REQUESTS);
}

INLINE int wait_decline(struct fast_call call, struct mpi_pending *claimed, mpi_word requests)
{
	for (struct mpi_pending *next; claimed; claimed = next) {
		next = claimed->next_claimed;
		mpi_pending_set(claimed, abi_handle_at(call.abi, requests, claimed->index));
	}
	return fast_decline(call);
}

/* Returns false if a request is not in the thread's own table. */
INLINE bool request_claim(struct fast_call call, struct mpi_thread *thread, mpi_handle request,
			  size_t index, struct mpi_pending **claimed)
{
	struct mpi_pending *pending;

	if (send_is_over(call, request))
		return true;
	pending = *mpi_pending_chain(thread, request);
	while (!pending_is(pending, request)) {
		pending = pending->next;
		if (!pending)
			return request == mpi_library.request_null;
	}
	mpi_pending_claim(pending, index, claimed);
	return true;
}

/* Returns false, having done nothing, unless it is a plain message. */
INLINE bool request_finish(struct fast_call call, struct mpi_pending *pending, mpi_word statuses,
			   uint64_t now_ns)
{
	mpi_word status = statuses + pending->index * (mpi_word)call.abi->status_bytes;
	struct flow *flow = pending->flow;

	if (unlikely(pending->kind != PENDING_PLAIN_RECEIVE)) {
		if (__atomic_load_n(&pending->kind, __ATOMIC_RELAXED) != PENDING_PLAIN_SEND)
			return false;
		dense_add(flow->dense, SEGMENT_DURATIONS, now_ns - pending->start_ns);
		pending->kind = PENDING_PLAIN_RECEIVE;
	} else if (likely(!abi_outcome(call.abi, status).cancelled)) {
		times_add(flow, flow->dense, pending->start_ns, now_ns);
		dense_add(flow->dense, SEGMENT_SIZES, abi_outcome(call.abi, status).bytes);
	}
	return true;
}

INLINE int fast_wait_timed(struct fast_call call, uint32_t count, mpi_word requests)
{
	struct segment_thread *record = mpi_local.record;
	struct mpi_thread *thread = mpi_local.shortcut;
	mpi_word *statuses = &call.words[call.arity - 1];
	struct mpi_pending *claimed = NULL;
	union mpi_status own[STACK_STATUSES];
	ptrdiff_t index = count - 1;
	volatile mpi_word kept; /* seldom read, so not worth a register */
	uint64_t now_ns;
	int result;

	if (unlikely(index >= STACK_STATUSES || !requests))
		return fast_decline(call);
	if (!fast_counts_down())
		return fast_sample(call);
	record->call.request_count = count;
	record->call.requests = requests;
	do {
		if (unlikely(!request_claim(call, thread, abi_handle_at(call.abi, requests, index),
					    index, &claimed)))
			return wait_decline(call, claimed, requests);
		OPAQUE(index);
	} while (--index >= 0);
	fast_want_status(call, own);
	kept = requests;
	record->call.id = fast_id(call, SEGMENT_CALL_REQUESTS);
	result = fast_forward(call);
	record->call.id = 0;
	if (unlikely(result))
		return mpi_complete_claimed(claimed, kept, *statuses, result);
	now_ns = fast_now_ns();
	while (claimed) {
		struct mpi_pending *pending = claimed;

		if (unlikely(!request_finish(call, pending, *statuses, now_ns)))
			return mpi_complete_claimed(pending, kept, *statuses, 0);
		claimed = pending->next_claimed;
		mpi_pending_set(pending, PENDING_FREE);
	}
	return 0;
}

INLINE int fast_wait(struct fast_call call)
{
	return call.timed ? fast_wait_timed(call, 1, call.words[0]) :
			    fast_wait_counted(call, 1, call.words[0]);
}

INLINE int fast_waitall(struct fast_call call)
{
	return call.timed ? fast_wait_timed(call, call.words[0], call.words[1]) :
			    fast_wait_counted(call, call.words[0], call.words[1]);
}

INLINE int fast_waitany(struct fast_call call)
{
	return fast_wait_counted(call, call.words[0], call.words[1]);
}

INLINE int fast_test(struct fast_call call)
{
	return call.timed ? fast_decline(call) : fast_forward(call);
}

#endif
