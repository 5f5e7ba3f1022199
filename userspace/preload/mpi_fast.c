// SPDX-License-Identifier: MIT
/*
 * The wrappers are written once and compiled for each call, ABI and level, so that all three are
 * constants. They are shaped by instruction counts (tests/bench/mpi.sh): whatever is rare ends in
 * a tail call, since a call that returns would make the common path save registers too.
 */
#include "preload/mpi_fast.h"

#include "preload/mpi_datatype.h"
#include "preload/mpi_pending.h"

#define INLINE static inline __attribute__((always_inline))
#define RARE static __attribute__((noinline))

/* The most requests for which MPI_Waitall() can be lent statuses from the stack. */
#define STACK_STATUSES 64

struct fast_call {
	const struct mpi_abi *abi;
	bool timed;
	enum mpi_index index;
	int arity;
	mpi_function *general;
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

INLINE bool fast_suits(struct fast_call call, const struct recorder *recorder)
{
	return recorder_is_in(recorder, call.timed ? RECORDER_TIMED : 0);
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

INLINE const struct mpi_route *route_cached(mpi_word comm, mpi_word rank)
{
	return *mpi_route_slot(mpi_local.thread, comm, (int)rank);
}

/* Whether @route is that of a send, and its datatype is known; if so, its size is in @bytes. */
INLINE bool send_is_known(struct fast_call call, const struct mpi_route *route, mpi_word comm,
			  uint64_t *bytes)
{
	if (unlikely(!handle_is(call, route->sending_comm, comm) ||
		     route->rank != (int)call.words[3]))
		return false;
	*bytes = route->datatype_bytes;
	if (unlikely(!handle_is(call, route->datatype, call.words[2]))) {
		*bytes = mpi_datatype_known_bytes(abi_handle(call.abi, call.words[2]));
		if (!*bytes)
			return false;
	}
	*bytes *= (uint32_t)call.words[1];
	return true;
}

INLINE bool receive_is_known(struct fast_call call, const struct mpi_route *route)
{
	return handle_is(call, call.timed ? route->receiving_comm : route->comm, call.words[5]) &&
	       route->rank == (int)call.words[3];
}

INLINE void fast_post(const struct mpi_route *route, mpi_word request)
{
	struct segment_post *post = recorder_next_post(mpi_local.recorder);

	post->request = request;
	memcpy(&post->rank, &route->awaited, sizeof(route->awaited));
}

/* The real call, as one in progress that is timed now and then. */
INLINE int fast_block(struct fast_call call, uint32_t awaited)
{
	int result;

	recorder_enter(mpi_local.recorder, fast_id(call, awaited));
	result = fast_forward(call);
	recorder_leave(mpi_local.recorder, MPI_LAYER);
	return result;
}

INLINE void fast_await(struct mpi_awaited awaited)
{
	memcpy(&mpi_local.recorder->thread->call.rank, &awaited, sizeof(awaited));
}

RARE int sent_slowly(struct flow *flow, uint64_t bytes)
{
	flow_send(mpi_local.recorder, flow, MPI_LAYER, bytes);
	return 0;
}

RARE int sent_paced(void)
{
	recorder_pace(mpi_local.recorder);
	return 0;
}

INLINE int sent_counted(struct flow *flow, uint64_t bytes)
{
	struct recorder *recorder = mpi_local.recorder;

	if (unlikely(!flow_try_add(recorder, flow, SEGMENT_SIZES, bytes)))
		return sent_slowly(flow, bytes);
	return unlikely(recorder_add_sent(recorder, MPI_LAYER, bytes)) ? sent_paced() : 0;
}

INLINE int fast_send(struct fast_call call)
{
	struct recorder *recorder = mpi_local.recorder;
	const struct mpi_route *route;
	uint64_t bytes, start_ns, end_ns;
	struct flow *flow;
	int result;

	if (unlikely(!fast_suits(call, recorder)))
		return fast_decline(call);
	route = route_cached(call.words[5], call.words[3]);
	if (!send_is_known(call, route, call.words[5], &bytes))
		return fast_decline(call);
	flow = route->sends;
	fast_await(route->awaited);
	if (call.timed) {
		start_ns = recorder_enter_timed(recorder, fast_id(call, SEGMENT_CALL_PEER));
		result = fast_forward(call);
		end_ns = recorder_leave_timed(recorder, MPI_LAYER, start_ns);
		if (likely(!result))
			flow_time(recorder, flow, start_ns, end_ns);
	} else {
		result = fast_block(call, SEGMENT_CALL_PEER);
	}
	return unlikely(result) ? result : sent_counted(flow, bytes);
}

INLINE int fast_recv(struct fast_call call)
{
	struct recorder *recorder = mpi_local.recorder;
	const struct mpi_route *route;
	uint64_t start_ns, end_ns;
	union mpi_status status;
	struct flow *flow;
	int result;

	if (unlikely(!fast_suits(call, recorder)))
		return fast_decline(call);
	route = route_cached(call.words[5], call.words[3]);
	if (unlikely(!receive_is_known(call, route)))
		return fast_decline(call);
	fast_await(route->awaited);
	if (!call.timed)
		return fast_block(call, SEGMENT_CALL_PEER);
	flow = route->receives;
	if (call.words[6] == call.abi->status_ignore)
		call.words[6] = (mpi_word)&status;
	start_ns = recorder_enter_timed(recorder, fast_id(call, SEGMENT_CALL_PEER));
	result = fast_forward(call);
	end_ns = recorder_leave_timed(recorder, MPI_LAYER, start_ns);
	if (likely(!result)) {
		flow_receive(recorder, flow, abi_outcome(call.abi, call.words[6]).bytes);
		flow_time(recorder, flow, start_ns, end_ns);
	}
	return result;
}

INLINE int fast_sendrecv(struct fast_call call)
{
	const struct mpi_route *route, *source;
	struct flow *flow;
	uint64_t bytes;

	if (call.timed || unlikely(!fast_suits(call, mpi_local.recorder)))
		return fast_decline(call);
	route = route_cached(call.words[10], call.words[3]);
	source = route_cached(call.words[10], call.words[8]);
	if (!send_is_known(call, route, call.words[10], &bytes) ||
	    !handle_is(call, source->comm, call.words[10]) || source->rank != (int)call.words[8])
		return fast_decline(call);
	flow = route->sends;
	fast_await(source->peer == SEGMENT_PEER_NONE ? route->awaited : source->awaited);
	return fast_block(call, SEGMENT_CALL_PEER) ?: sent_counted(flow, bytes);
}

RARE int request_kept_slowly(mpi_handle request, struct flow *flow, uint64_t start_ns,
			     enum mpi_pending_kind kind)
{
	struct mpi_pending *pending = mpi_request_is_own(mpi_library.abi, request) ?
					      mpi_pending_vacant(mpi_local.thread, request) :
					      NULL;

	if (!pending) {
		process_drop(kind == PENDING_PLAIN_RECEIVE);
		return 0;
	}
	pending->flow = flow;
	pending->start_ns = start_ns;
	pending->kind = kind;
	mpi_pending_set(pending, request);
	return 0;
}

INLINE int request_kept(mpi_handle request, struct flow *flow, uint64_t start_ns,
			enum mpi_pending_kind kind)
{
	struct mpi_pending *pending = *mpi_pending_chain(mpi_local.thread, request);

	if (unlikely(mpi_pending_handle(pending) != PENDING_FREE))
		return request_kept_slowly(request, flow, start_ns, kind);
	pending->flow = flow;
	pending->start_ns = start_ns;
	if (kind != PENDING_PLAIN_RECEIVE)
		pending->kind = kind;
	mpi_pending_set(pending, request);
	return 0;
}

INLINE int fast_irecv(struct fast_call call)
{
	const struct mpi_route *route;
	struct flow *flow;
	int result;

	if (unlikely(!fast_suits(call, mpi_local.recorder)))
		return fast_decline(call);
	route = route_cached(call.words[5], call.words[3]);
	if (unlikely(!receive_is_known(call, route)))
		return fast_decline(call);
	fast_post(route, call.words[6]);
	if (!call.timed)
		return fast_forward(call);
	flow = route->receives;
	result = fast_forward(call);
	if (unlikely(result))
		return result;
	return request_kept(abi_handle_at(call.abi, call.words[6], 0), flow, fast_now_ns(),
			    PENDING_PLAIN_RECEIVE);
}

RARE int send_under_way(struct flow *flow, uint64_t bytes, uint64_t start_ns, mpi_handle request)
{
	flow_gap(mpi_local.recorder, flow, start_ns);
	request_kept(request, flow, start_ns, PENDING_PLAIN_SEND);
	return sent_counted(flow, bytes);
}

INLINE int fast_isend(struct fast_call call)
{
	const struct mpi_route *route;
	uint64_t bytes, start_ns;
	mpi_handle request;
	struct flow *flow;
	int result;

	if (unlikely(!fast_suits(call, mpi_local.recorder)))
		return fast_decline(call);
	route = route_cached(call.words[5], call.words[3]);
	if (!send_is_known(call, route, call.words[5], &bytes))
		return fast_decline(call);
	fast_post(route, call.words[6]);
	flow = route->sends;
	start_ns = call.timed ? fast_now_ns() : 0;
	result = fast_forward(call);
	if (unlikely(result))
		return result;
	if (!call.timed)
		return sent_counted(flow, bytes);
	request = abi_handle_at(call.abi, call.words[6], 0);
	if (mpi_request_is_own(call.abi, request))
		return send_under_way(flow, bytes, start_ns, request);
	flow_time(mpi_local.recorder, flow, start_ns, fast_now_ns());
	return sent_counted(flow, bytes);
}

INLINE int fast_wait_counted(struct fast_call call, mpi_word count, mpi_word requests)
{
	struct recorder *recorder = mpi_local.recorder;

	if (call.timed || unlikely(!fast_suits(call, recorder)))
		return fast_decline(call);
	recorder->thread->call.request_count = count;
	recorder->thread->call.requests = requests;
	return fast_block(call, SEGMENT_CALL_REQUESTS);
}

RARE void claims_drop(struct mpi_pending *claimed, mpi_word requests)
{
	for (struct mpi_pending *next; claimed; claimed = next) {
		next = claimed->next_claimed;
		mpi_pending_set(claimed, abi_handle_at(mpi_library.abi, requests, claimed->index));
	}
}

INLINE int fast_wait_timed(struct fast_call call, uint32_t count, mpi_word requests)
{
	struct recorder *recorder = mpi_local.recorder;
	struct mpi_pending *claimed = NULL, *next;
	mpi_word *statuses = &call.words[call.arity - 1];
	union mpi_status own[STACK_STATUSES];
	uint64_t start_ns, end_ns;
	int result;

	if (unlikely(!fast_suits(call, recorder) || count > STACK_STATUSES || !requests))
		return fast_decline(call);
	for (uint32_t i = count; i--;) {
		mpi_handle request = abi_handle_at(call.abi, requests, i);
		struct mpi_pending *pending;

		if (!mpi_request_is_own(call.abi, request))
			continue;
		pending = *mpi_pending_chain(mpi_local.thread, request);
		while (pending && mpi_pending_handle(pending) != request)
			pending = pending->next;
		if (!pending || pending->kind == PENDING_OPERATION) {
			claims_drop(claimed, requests);
			return fast_decline(call);
		}
		mpi_pending_claim(pending, i, &claimed);
	}
	if (*statuses == call.abi->status_ignore)
		*statuses = (mpi_word)own;
	recorder->thread->call.request_count = count;
	recorder->thread->call.requests = requests;
	start_ns = recorder_enter_timed(recorder, fast_id(call, SEGMENT_CALL_REQUESTS));
	result = fast_forward(call);
	end_ns = recorder_leave_timed(recorder, MPI_LAYER, start_ns);
	if (unlikely(result)) {
		mpi_complete_claimed(claimed, requests, *statuses, result);
		return result;
	}
	for (; claimed; claimed = next) {
		struct mpi_outcome outcome = abi_outcome(
			call.abi, *statuses + claimed->index * (mpi_word)call.abi->status_bytes);

		next = claimed->next_claimed;
		if (claimed->kind == PENDING_PLAIN_SEND) {
			flow_add(recorder, claimed->flow, SEGMENT_DURATIONS,
				 end_ns - claimed->start_ns);
			claimed->kind = PENDING_PLAIN_RECEIVE;
		} else if (!outcome.cancelled) {
			flow_receive(recorder, claimed->flow, outcome.bytes);
			flow_time(recorder, claimed->flow, claimed->start_ns, end_ns);
		}
		mpi_pending_set(claimed, PENDING_FREE);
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

#define DEFINE_VARIANT(abi, timed, name, arity, wrapper)                          \
	static int abi##_##timed##_##name(MPI_PARAMETERS(arity))                  \
	{                                                                         \
		return fast_##wrapper((struct fast_call){                         \
			&abi_##abi, timed, INDEX_##name, arity,                   \
			(mpi_function *)mpi_general_##name,                       \
			(mpi_word[MPI_MAX_ARGUMENTS]){ MPI_ARGUMENTS(arity) } }); \
	}

#define DEFINE_VARIANTS(name, arity, handler, flags, wrapper) \
	DEFINE_VARIANT(openmpi, 0, name, arity, wrapper)      \
	DEFINE_VARIANT(openmpi, 1, name, arity, wrapper)      \
	DEFINE_VARIANT(mpich, 0, name, arity, wrapper)        \
	DEFINE_VARIANT(mpich, 1, name, arity, wrapper)

MPI_TABLE(MPI_NOTHING, DEFINE_VARIANTS)

#define FAST_ROW(name, arity, handler, ...)                                         \
	{ INDEX_##name,                                                             \
	  handler,                                                                  \
	  (mpi_function *)mpi_general_##name,                                       \
	  { { (mpi_function *)openmpi_0_##name, (mpi_function *)openmpi_1_##name }, \
	    { (mpi_function *)mpich_0_##name, (mpi_function *)mpich_1_##name } } },

const struct mpi_fast_row mpi_fast_rows[] = { MPI_TABLE(MPI_NOTHING, FAST_ROW){ 0 } };
