/* SPDX-License-Identifier: MIT */
/* Part of mpi_fast.c: what all its wrappers are made of. */
#ifndef PRELOAD_MPI_FAST_CALL_H
#define PRELOAD_MPI_FAST_CALL_H

#include "preload/mpi_pending.h"

#define INLINE static inline __attribute__((always_inline))
#define RARE static __attribute__((noinline))

struct fast_call {
	const struct mpi_abi *abi;
	bool timed;
	enum mpi_index index;
	int arity;
	mpi_function *general;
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

#endif
