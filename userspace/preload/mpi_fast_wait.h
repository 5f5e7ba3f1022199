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

/* Returns false if a request may be in another thread's table. */
INLINE bool request_claim(struct fast_call call, struct mpi_thread *thread, mpi_handle request,
			  size_t index, struct mpi_pending **claimed)
{
	struct mpi_pending *pending;

	if (send_is_over(call, request))
		return true;
	pending = pending_find(thread, request);
	if (unlikely(!pending))
		return request == mpi_library.request_null ||
		       (thread == mpi_threads_first() && !thread->next);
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

INLINE void sparse_finish(const struct mpi_abi *abi, struct flow *flow, mpi_word status,
			  bool inbound, uint64_t start_ns, uint64_t now_ns)
{
	struct recorder *recorder = mpi_local.recorder;

	if (!inbound) {
		flow_add(recorder, flow, SEGMENT_DURATIONS, now_ns - start_ns);
	} else if (likely(!abi_outcome(abi, status).cancelled)) {
		flow_receive(recorder, flow, abi_outcome(abi, status).bytes);
		flow_time(recorder, flow, start_ns, now_ns);
	}
}

/* The claimed requests from the first on that is not plain. */
INLINE int requests_finish(const struct mpi_abi *abi, struct mpi_pending *pending,
			   mpi_word requests, mpi_word statuses, uint64_t now_ns)
{
	do {
		mpi_word status = statuses + pending->index * (mpi_word)abi->status_bytes;
		struct mpi_pending *next = pending->next_claimed;
		mpi_handle handle = PENDING_FREE;

		if (pending->kind != PENDING_OPERATION) {
			sparse_finish(abi, pending->flow, status, mpi_pending_needs_status(pending),
				      pending->start_ns, now_ns);
			pending->kind = PENDING_PLAIN_RECEIVE;
		} else {
			handle = abi_handle_at(abi, requests, pending->index);
			if (handle == mpi_library.request_null ||
			    (pending->active && !pending->flow))
				return mpi_complete_claimed(pending, requests, statuses, 0);
			if (pending->active)
				sparse_finish(abi, pending->flow, status,
					      pending->operation.inbound.key.layer,
					      pending->operation.outbound.start_ns, now_ns);
			pending->active = false;
		}
		mpi_pending_set(pending, handle);
		pending = next;
	} while (pending);
	return 0;
}

RARE int openmpi_finish(struct mpi_pending *pending, mpi_word requests, mpi_word statuses,
			uint64_t now_ns)
{
	return requests_finish(&abi_openmpi, pending, requests, statuses, now_ns);
}

RARE int mpich_finish(struct mpi_pending *pending, mpi_word requests, mpi_word statuses,
		      uint64_t now_ns)
{
	return requests_finish(&abi_mpich, pending, requests, statuses, now_ns);
}

INLINE int fast_wait_timed(struct fast_call call, uint32_t count, mpi_word requests)
{
	struct segment_thread *record = mpi_local.record;
	struct mpi_thread *thread = mpi_local.unfiltered;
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
			return claims_decline(call, claimed, requests);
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
			return (call.abi->mpich ? mpich_finish : openmpi_finish)(pending, kept,
										 *statuses, now_ns);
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
