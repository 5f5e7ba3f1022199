/* SPDX-License-Identifier: MIT */
/* Part of mpi_fast.c: what all its wrappers are made of. */
#ifndef PRELOAD_MPI_FAST_CALL_H
#define PRELOAD_MPI_FAST_CALL_H

#include "preload/mpi_fast.h"
#include "preload/mpi_pending.h"

#define INLINE static inline __attribute__((always_inline))
#define RARE static __attribute__((noinline))

struct fast_call {
	const struct mpi_abi *abi;
	bool timed;
	enum mpi_index index;
	int arity;
	mpi_function *general; /* what a declined call goes to: a second try, or the handler */
	mpi_function *other_level; /* of a second try: a pattern may have its own level */
	mpi_function *sampled;
	mpi_word *words;
};

INLINE int fast_invoke(struct fast_call call, mpi_function *function)
{
#define WORD(index) call.words[index]
#define INVOKE(arity) \
	case arity:   \
		return MPI_AS(arity, function)(MPI_LIST_##arity(WORD, 0))

	switch (call.arity) {
		INVOKE(1);
		INVOKE(2);
		INVOKE(3);
		INVOKE(4);
		INVOKE(5);
		INVOKE(6);
		INVOKE(7);
		INVOKE(12);
	}
	__builtin_trap();
}

INLINE int fast_forward(struct fast_call call)
{
	return fast_invoke(call, mpi_library.next[true][call.index]);
}

INLINE int fast_decline(struct fast_call call)
{
	return fast_invoke(call, call.general);
}

INLINE int fast_sample(struct fast_call call)
{
	return fast_invoke(call, call.sampled);
}

INLINE uint32_t fast_id(struct fast_call call, uint32_t awaited)
{
	return SEGMENT_CALL(MPI_LAYER, call.index) | awaited;
}

/* The timed wrappers are not installed where the cycle counter is unfit. */
INLINE uint64_t fast_now_ns(void)
{
	return CLOCK_HAS_CYCLES ? clock_cycles_ns() : clock_monotonic_ns();
}

/* Not atomically, which would cost a load: whoever clears a handle has ordered that by MPI. */
INLINE bool handle_is(struct fast_call call, mpi_handle kept, mpi_word word)
{
	return call.abi->mpich ? (int)kept == (int)word : kept == (mpi_handle)word;
}

/* The same. An entry that another thread frees meanwhile is at worst passed over. */
INLINE bool pending_is(const struct mpi_pending *pending, mpi_handle handle)
{
	if (unlikely(pending->handle != handle))
		return false;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return true;
}

/* A way out of its own for errors, so that the other need not keep the result in a register. */
RARE int fast_fail(int result)
{
	OPAQUE(result);
	return result;
}

/* recorder_enter(), but for the call that is to be timed, which it leaves to fast_sample(). */
INLINE bool fast_counts_down(void)
{
	return likely(--mpi_local.record->countdown);
}

INLINE void fast_await(struct mpi_awaited awaited)
{
	memcpy((char *)mpi_local.record + offsetof(struct segment_thread, call.rank), &awaited,
	       sizeof(awaited));
}

/* As call_want_status(). */
INLINE void fast_want_status(struct fast_call call, union mpi_status *own)
{
	mpi_word lent = (mpi_word)own;

	OPAQUE(lent); /* or the analyser of clang 14 crashes */
	if (likely(call.words[call.arity - 1] == call.abi->status_ignore))
		call.words[call.arity - 1] = lent;
}

/* The real call, as one in progress. */
INLINE int fast_block(struct fast_call call, uint32_t awaited)
{
	struct segment_thread *record = mpi_local.record;
	int result;

	record->call.id = fast_id(call, awaited);
	result = fast_forward(call);
	record->call.id = 0;
	return result;
}

/* The flow has had a message before. */
INLINE void gap_add(struct flow *flow, struct segment_dense *dense, uint64_t start_ns)
{
	uint64_t last_ns = flow->last_ns;

	flow->last_ns = start_ns;
	dense_add(dense, SEGMENT_GAPS, start_ns - last_ns);
}

INLINE void times_add(struct flow *flow, struct segment_dense *dense, uint64_t start_ns,
		      uint64_t end_ns)
{
	dense_add(dense, SEGMENT_DURATIONS, end_ns - start_ns);
	gap_add(flow, dense, start_ns);
}

/* A send that succeeds never gets the null request. */
INLINE bool send_is_over(struct fast_call call, mpi_handle request)
{
	return call.abi->mpich ? !abi_mpich_request_is_own(request) :
				 request == mpi_library.request_finished;
}

INLINE void post_add(struct segment_thread *record, mpi_word request,
		     const struct mpi_awaited *awaited)
{
	size_t offset = record->post_count % SEGMENT_POSTS * sizeof(struct segment_post);

	OPAQUE(offset);
	((struct segment_post *)((char *)record->posts + offset))->request = request;
	OPAQUE(offset);
	memcpy((char *)record + offset + offsetof(struct segment_thread, posts[0].rank), awaited,
	       sizeof(*awaited));
	record->post_count++;
}

INLINE void fast_post(const struct mpi_route *route, mpi_word request)
{
	post_add(route->record, request, &route->awaited);
}

/* In the thread's own table, or NULL. */
INLINE struct mpi_pending *pending_find(struct mpi_thread *thread, mpi_handle request)
{
	struct mpi_pending *pending = *mpi_pending_chain(thread, request);

	while (!pending_is(pending, request)) {
		pending = pending->next;
		if (!pending)
			break;
	}
	return pending;
}

INLINE int claims_decline(struct fast_call call, struct mpi_pending *claimed, mpi_word requests)
{
	for (struct mpi_pending *next; claimed; claimed = next) {
		next = claimed->next_claimed;
		mpi_pending_set(claimed, abi_handle_at(call.abi, requests, claimed->index));
	}
	return fast_decline(call);
}

RARE int request_keep_slowly(struct flow *flow, mpi_handle request, uint64_t start_ns,
			     enum mpi_pending_kind kind)
{
	struct mpi_pending *pending = mpi_request_is_own(mpi_library.abi, request) ?
					      mpi_pending_vacant(mpi_local.thread, request) :
					      NULL;

	if (!pending) {
		process_drop(kind == PENDING_PLAIN_RECEIVE || kind == PENDING_SPARSE_RECEIVE);
		return 0;
	}
	pending->flow = flow;
	pending->start_ns = start_ns;
	pending->kind = kind;
	mpi_pending_set(pending, request);
	return 0;
}

/* Returns MPI_SUCCESS. */
INLINE int request_keep(struct mpi_thread *thread, struct flow *flow, mpi_handle request,
			uint64_t start_ns, enum mpi_pending_kind kind)
{
	struct mpi_pending *pending = *mpi_pending_chain(thread, request);

	if (unlikely(!pending_is(pending, PENDING_FREE)))
		return request_keep_slowly(flow, request, start_ns, kind);
	pending->flow = flow;
	pending->start_ns = start_ns;
	if (kind != PENDING_PLAIN_RECEIVE)
		pending->kind = kind;
	mpi_pending_set(pending, request);
	return 0;
}

#endif
