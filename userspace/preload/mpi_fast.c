// SPDX-License-Identifier: MIT
/*
 * The wrappers are written once and compiled for each call, ABI and level, so that all three are
 * constants. They are shaped by instruction counts (tests/bench/mpi.sh): whatever is rare ends in
 * a tail call, since a call that returns would make the common path save registers too.
 */
#include "preload/mpi_fast.h"

#include "preload/mpi_fast_channel.h"
#include "preload/mpi_fast_start.h"
#include "preload/mpi_fast_wait.h"

INLINE struct mpi_route *route_cached(mpi_word comm, mpi_word rank)
{
	return *mpi_route_slot(mpi_local.shortcut, comm, (int)rank);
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

RARE int sends_pace(void)
{
	recorder_pace(mpi_local.recorder);
	return 0;
}

/* flow_send(). Returns MPI_SUCCESS. */
INLINE int send_count(struct segment_thread *record, struct segment_dense *dense, uint64_t bytes)
{
	dense_add(dense, SEGMENT_SIZES, bytes);
	record->sent[MPI_LAYER].sum += bytes;
	record->sent[MPI_LAYER].count++;
	return unlikely(--record->sends_to_pace < 0) ? sends_pace() : 0;
}

INLINE int fast_send(struct fast_call call)
{
	const struct mpi_route *route = route_cached(call.words[5], call.words[3]);
	uint64_t bytes, start_ns, end_ns;
	struct flow *flow;
	int result;

	if (!send_is_known(call, route, call.words[5], &bytes))
		return fast_decline(call);
	if (!call.timed && !fast_counts_down())
		return fast_sample(call);
	flow = route->sends;
	fast_await(route->awaited);
	if (!call.timed)
		return fast_block(call, SEGMENT_CALL_PEER) ?:
			       send_count(mpi_local.record, flow->dense, bytes);
	start_ns = recorder_enter_timed(mpi_local.recorder, fast_id(call, SEGMENT_CALL_PEER));
	result = fast_forward(call);
	end_ns = recorder_leave_timed(mpi_local.recorder, MPI_LAYER, start_ns);
	if (unlikely(result))
		return fast_fail(result);
	times_add(flow, flow->dense, start_ns, end_ns);
	return send_count(mpi_local.record, flow->dense, bytes);
}

INLINE int fast_recv(struct fast_call call)
{
	const struct mpi_route *route = route_cached(call.words[5], call.words[3]);
	uint64_t start_ns, end_ns;
	union mpi_status status;
	struct flow *flow;
	int result;

	if (unlikely(!receive_is_known(call, route)))
		return fast_decline(call);
	if (!call.timed && !fast_counts_down())
		return fast_sample(call);
	fast_await(route->awaited);
	if (!call.timed)
		return fast_block(call, SEGMENT_CALL_PEER);
	flow = route->receives;
	fast_want_status(call, &status);
	start_ns = recorder_enter_timed(mpi_local.recorder, fast_id(call, SEGMENT_CALL_PEER));
	result = fast_forward(call);
	end_ns = recorder_leave_timed(mpi_local.recorder, MPI_LAYER, start_ns);
	if (likely(!result)) {
		dense_add(flow->dense, SEGMENT_SIZES, abi_outcome(call.abi, call.words[6]).bytes);
		times_add(flow, flow->dense, start_ns, end_ns);
	}
	return result;
}

INLINE int fast_sendrecv(struct fast_call call)
{
	const struct mpi_route *route = route_cached(call.words[10], call.words[3]);
	const struct mpi_route *source = route_cached(call.words[10], call.words[8]);
	struct segment_dense *dense;
	uint64_t bytes;

	if (call.timed || !send_is_known(call, route, call.words[10], &bytes) ||
	    !handle_is(call, source->comm, call.words[10]) || source->rank != (int)call.words[8])
		return fast_decline(call);
	if (!fast_counts_down())
		return fast_sample(call);
	dense = route->sent;
	fast_await(source->peer == SEGMENT_PEER_NONE ? route->awaited : source->awaited);
	return fast_block(call, SEGMENT_CALL_PEER) ?: send_count(mpi_local.record, dense, bytes);
}

INLINE int fast_irecv(struct fast_call call)
{
	struct mpi_route *route = route_cached(call.words[5], call.words[3]);
	int result;

	if (unlikely(!receive_is_known(call, route)))
		return fast_decline(call);
	if (!call.timed) {
		fast_post(route, call.words[6]);
		return fast_forward(call);
	}
	route->request = call.words[6];
	fast_post(route, call.words[6]);
	call.words[6] = route->request;
	result = fast_forward(call);
	if (unlikely(result))
		return fast_fail(result);
	return request_keep(route->thread, route->receives,
			    abi_handle_at(call.abi, route->request, 0), fast_now_ns(),
			    PENDING_PLAIN_RECEIVE);
}

RARE int send_keep(const struct mpi_route *route, uint64_t bytes, mpi_handle request)
{
	uint64_t start_ns = fast_now_ns();

	gap_add(route->sends, route->sent, start_ns);
	request_keep(route->thread, route->sends, request, start_ns, PENDING_PLAIN_SEND);
	return send_count(route->record, route->sent, bytes);
}

/* Nobody can come to wait for a send that is over at once, so that one is not posted. */
INLINE int fast_isend(struct fast_call call)
{
	const struct mpi_route *route = route_cached(call.words[5], call.words[3]);
	mpi_handle request;
	uint64_t bytes;
	int result;

	if (!send_is_known(call, route, call.words[5], &bytes))
		return fast_decline(call);
	result = fast_forward(call);
	if (unlikely(result))
		return fast_fail(result);
	request = abi_handle_at(call.abi, call.words[6], 0);
	if (unlikely(!send_is_over(call, request))) {
		fast_post(route, call.words[6]);
		if (call.timed)
			return send_keep(route, bytes, request);
	} else if (call.timed) {
		gap_add(route->sends, route->sent, fast_now_ns());
		route->sent->histograms[SEGMENT_DURATIONS].counts[SEGMENT_DENSE_SLOTS - 1]++;
	}
	return send_count(route->record, route->sent, bytes);
}

/* A countdown that neither a wrapper nor then its handler brings to 0. */
#define SAMPLE_PASS 3

/* The call is made once more through its slot, now with a countdown that lets it pass. */
INLINE int fast_time_sample(struct fast_call call)
{
	struct recorder *recorder = mpi_local.recorder;
	int result;

	mpi_local.record->countdown = recorder ? SAMPLE_PASS : 1;
	if (!recorder)
		return fast_decline(call);
	recorder_sample_begin(recorder);
	result = fast_invoke(call, mpi_slots[call.index]);
	recorder_sample_end(recorder, MPI_LAYER);
	return result;
}

#define FAST_CALL(abi, timed, name, arity, general, other_level)                            \
	((struct fast_call){ abi, timed, INDEX_##name, arity, (mpi_function *)(general),    \
			     (mpi_function *)(other_level), (mpi_function *)sampled_##name, \
			     (mpi_word[MPI_MAX_ARGUMENTS]){ MPI_ARGUMENTS(arity) } })

/* Which wrappers have a second try. */
#define TRIES_send TWICE
#define TRIES_isend TWICE
#define TRIES_recv TWICE
#define TRIES_irecv TWICE
#define TRIES_sendrecv TWICE
#define TRIES_start ONCE
#define TRIES_startall ONCE
#define TRIES_wait ONCE
#define TRIES_waitall ONCE
#define TRIES_waitany ONCE
#define TRIES_test ONCE

#define DEFINE_FIRST(abi, timed, name, arity, wrapper, general)                                  \
	static int abi##_##timed##_##name(MPI_PARAMETERS(arity))                                 \
	{                                                                                        \
		return fast_##wrapper(FAST_CALL(&abi_##abi, timed, name, arity, general, NULL)); \
	}

#define DEFINE_SECOND(abi, timed, other, name, arity, wrapper)                     \
	RARE int abi##_second_##other##_##name(MPI_PARAMETERS(arity));             \
	RARE int abi##_second_##timed##_##name(MPI_PARAMETERS(arity))              \
	{                                                                          \
		return second_##wrapper(FAST_CALL(&abi_##abi, timed, name, arity,  \
						  mpi_general_##name,              \
						  abi##_second_##other##_##name)); \
	}                                                                          \
	DEFINE_FIRST(abi, timed, name, arity, wrapper, abi##_second_##timed##_##name)

#define ONCE(abi, name, arity, wrapper)                                \
	DEFINE_FIRST(abi, 0, name, arity, wrapper, mpi_general_##name) \
	DEFINE_FIRST(abi, 1, name, arity, wrapper, mpi_general_##name)

#define TWICE(abi, name, arity, wrapper)               \
	DEFINE_SECOND(abi, 0, 1, name, arity, wrapper) \
	DEFINE_SECOND(abi, 1, 0, name, arity, wrapper)

#define DEFINE_VARIANTS(name, arity, handler, flags, wrapper)                           \
	RARE int sampled_##name(MPI_PARAMETERS(arity))                                  \
	{                                                                               \
		return fast_time_sample(                                                \
			FAST_CALL(NULL, false, name, arity, mpi_general_##name, NULL)); \
	}                                                                               \
	TRIES_##wrapper(openmpi, name, arity, wrapper) TRIES_##wrapper(mpich, name, arity, wrapper)

MPI_TABLE(MPI_NOTHING, DEFINE_VARIANTS)

#define FAST_ROW(name, arity, handler, ...)                                         \
	{ INDEX_##name,                                                             \
	  handler,                                                                  \
	  (mpi_function *)mpi_general_##name,                                       \
	  { { (mpi_function *)openmpi_0_##name, (mpi_function *)openmpi_1_##name }, \
	    { (mpi_function *)mpich_0_##name, (mpi_function *)mpich_1_##name } } },

const struct mpi_fast_row mpi_fast_rows[] = { MPI_TABLE(MPI_NOTHING, FAST_ROW){ 0 } };
