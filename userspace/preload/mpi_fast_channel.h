/* SPDX-License-Identifier: MIT */
/*
 * Part of mpi_fast.c: the second try at a message, by its channel. It takes those in a pattern,
 * those with other buckets than the default ones, and those to MPI_PROC_NULL. Here "timed" is the
 * level of the open pattern, and the cycle counter may be unfit.
 */
#ifndef PRELOAD_MPI_FAST_CHANNEL_H
#define PRELOAD_MPI_FAST_CHANNEL_H

#include "preload/channel.h"
#include "preload/mpi_datatype.h"
#include "preload/mpi_fast_call.h"

/* One direction of a call. */
struct half {
	struct mpi_route *route;
	struct channel *channel; /* NULL if there is nothing to record */
	uint64_t bytes;
	const struct mpi_layout *layout; /* of a derived datatype in a pattern, or NULL */
};

INLINE bool half_measure(struct fast_call call, struct half *half, int count, mpi_word word)
{
	mpi_handle handle = abi_handle(call.abi, word);
	const struct mpi_datatype *datatype;

	if (likely(half->route->datatype == handle)) {
		half->bytes = (uint64_t)half->route->datatype_bytes * (uint32_t)count;
		return true;
	}
	datatype = handles_find(&mpi_datatypes, handle);
	half->bytes = datatype ? __atomic_load_n(&datatype->bytes, __ATOMIC_ACQUIRE) : 0;
	if (unlikely(!half->bytes))
		return false;
	if (__atomic_load_n(&datatype->predefined, __ATOMIC_RELAXED)) {
		half->route->datatype = handle;
		half->route->datatype_bytes = half->bytes;
	} else if (count > 0 && mpi_local.recorder->pattern) {
		if (unlikely(!__atomic_load_n(&datatype->laid_out, __ATOMIC_ACQUIRE)))
			return false;
		half->layout = &datatype->layouts[count > 1];
	}
	half->bytes *= (uint32_t)count;
	return true;
}

/* From the count, datatype and rank at @words. Returns false if it is not for this try. */
INLINE bool half_find(struct fast_call call, struct half *half, const mpi_word *words,
		      mpi_word comm, bool inbound)
{
	struct mpi_route *route = *mpi_route_slot(mpi_local.unfiltered, comm, (int)words[2]);
	struct recorder *recorder = mpi_local.recorder;

	*half = (struct half){ .route = route };
	if (unlikely(!handle_is(call, route->comm, comm) || route->rank != (int)words[2] ||
		     !recorder->mode.timed == call.timed))
		return false;
	if (unlikely(route->channel_bases[inbound] != recorder->channel_base)) {
		struct channel *channel = channel_find(recorder, route->peer, inbound);

		if (unlikely(!channel))
			return route->peer == SEGMENT_PEER_NONE ||
			       (inbound && !call.timed && !recorder->pattern);
		/* Until it is settled, the handler may yet make the route fit for the first try. */
		if (unlikely(!recorder->pattern && !route->settled[inbound]))
			return false;
		route->channels[inbound] = channel;
		route->channel_bases[inbound] = recorder->channel_base;
	}
	half->channel = route->channels[inbound];
	if (!half->channel)
		__builtin_unreachable();
	return half_measure(call, half, (int)words[0], words[1]);
}

INLINE int second_decline(struct fast_call call)
{
	return !recorder_self->mode.timed == call.timed ? fast_invoke(call, call.other_level) :
							  fast_decline(call);
}

INLINE void half_lay_out(struct recorder *recorder, const struct half *half)
{
	uint64_t block_bytes =
		half->layout ? __atomic_load_n(&half->layout->block_bytes, __ATOMIC_RELAXED) : 0;

	if (block_bytes)
		channel_lay_out(recorder, half->channel, block_bytes,
				__atomic_load_n(&half->layout->stride_bytes, __ATOMIC_RELAXED));
}

/* Either half may be NULL. The status, if there is a receive, comes last. */
INLINE int halves_block(struct fast_call call, const struct half *out, const struct half *in)
{
	struct recorder *recorder = mpi_local.recorder;
	uint64_t start_ns = 0, end_ns = 0;
	union mpi_status status;
	int result;

	if (call.timed && in)
		fast_want_status(call, &status);
	if (call.timed)
		start_ns = recorder_enter_timed(recorder, fast_id(call, SEGMENT_CALL_PEER));
	else
		recorder_enter(recorder, fast_id(call, SEGMENT_CALL_PEER));
	result = fast_forward(call);
	if (call.timed)
		end_ns = recorder_leave_timed(recorder, MPI_LAYER, start_ns);
	else
		recorder_leave(recorder, MPI_LAYER);
	if (unlikely(result))
		return fast_fail(result);
	if (out && likely(out->channel)) {
		half_lay_out(recorder, out);
		channel_send(recorder, out->channel, out->bytes);
		if (call.timed)
			flow_time(recorder, out->channel->flow, start_ns, end_ns);
	}
	if (in && likely(in->channel)) {
		half_lay_out(recorder, in);
		channel_expect(recorder, in->channel);
		if (!call.timed)
			return 0;
		flow_receive(recorder, in->channel->flow,
			     abi_outcome(call.abi, call.words[call.arity - 1]).bytes);
		flow_time(recorder, in->channel->flow, start_ns, end_ns);
	}
	return 0;
}

INLINE int second_send(struct fast_call call)
{
	struct half out;

	if (!half_find(call, &out, call.words + 1, call.words[5], false))
		return second_decline(call);
	fast_await(out.route->awaited);
	return halves_block(call, &out, NULL);
}

INLINE int second_recv(struct fast_call call)
{
	struct half in;

	if (!half_find(call, &in, call.words + 1, call.words[5], true))
		return second_decline(call);
	fast_await(in.route->awaited);
	return halves_block(call, NULL, &in);
}

INLINE int second_sendrecv(struct fast_call call)
{
	struct half out, in;

	if (!half_find(call, &out, call.words + 1, call.words[10], false) ||
	    !half_find(call, &in, call.words + 6, call.words[10], true))
		return second_decline(call);
	fast_await(in.route->rank == call.abi->proc_null ? out.route->awaited : in.route->awaited);
	return halves_block(call, &out, &in);
}

INLINE int second_isend(struct fast_call call)
{
	struct recorder *recorder;
	mpi_handle request;
	uint64_t start_ns;
	struct half out;
	int result;

	if (!half_find(call, &out, call.words + 1, call.words[5], false))
		return second_decline(call);
	fast_post(out.route, call.words[6]);
	if (unlikely(!out.channel))
		return fast_forward(call);
	result = fast_forward(call);
	if (unlikely(result))
		return fast_fail(result);
	recorder = mpi_local.recorder;
	half_lay_out(recorder, &out);
	channel_send(recorder, out.channel, out.bytes);
	if (!call.timed)
		return 0;
	start_ns = clock_now_ns();
	flow_begin(recorder, out.channel->flow, start_ns);
	request = abi_handle_at(call.abi, call.words[6], 0);
	if (send_is_over(call, request)) {
		flow_add(recorder, out.channel->flow, SEGMENT_DURATIONS, 0);
		return 0;
	}
	mpi_fast_track();
	return request_keep(mpi_local.thread, out.channel->flow, request, start_ns,
			    PENDING_SPARSE_SEND);
}

INLINE int second_irecv(struct fast_call call)
{
	struct recorder *recorder;
	struct half in;
	int result;

	if (!half_find(call, &in, call.words + 1, call.words[5], true))
		return second_decline(call);
	fast_post(in.route, call.words[6]);
	if (unlikely(!in.channel))
		return fast_forward(call);
	result = fast_forward(call);
	if (unlikely(result))
		return fast_fail(result);
	recorder = mpi_local.recorder;
	half_lay_out(recorder, &in);
	channel_expect(recorder, in.channel);
	if (!call.timed)
		return 0;
	mpi_fast_track();
	return request_keep(mpi_local.thread, in.channel->flow,
			    abi_handle_at(call.abi, call.words[6], 0), clock_now_ns(),
			    PENDING_SPARSE_RECEIVE);
}

#endif
