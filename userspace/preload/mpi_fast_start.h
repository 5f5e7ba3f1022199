/* SPDX-License-Identifier: MIT */
/* Part of mpi_fast.c: starting persistent requests. "timed" is as in mpi_fast_channel.h. */
#ifndef PRELOAD_MPI_FAST_START_H
#define PRELOAD_MPI_FAST_START_H

#include "preload/channel.h"
#include "preload/mpi_fast_call.h"

/* Returns false, having done nothing, if it is a collective or its channel is not known. */
INLINE bool start_count(struct fast_call call, struct recorder *recorder,
			struct mpi_pending *pending, bool inbound, uint64_t now_ns)
{
	struct mpi_operation *operation = &pending->operation;
	struct message *message = inbound ? &operation->inbound : &operation->outbound;
	struct channel *channel;

	if (inbound && (!message->key.layer || (!call.timed && !recorder->pattern)))
		return true;
	if (unlikely(inbound ? operation->statusless : message->key.op != VERNIER__OP__OP_SEND))
		return false;
	channel = channel_find(recorder, message->key.peer, inbound);
	if (unlikely(!channel))
		return false;
	if (message->block_bytes && recorder->pattern)
		channel_lay_out(recorder, channel, message->block_bytes, message->stride_bytes);
	if (inbound)
		channel_expect(recorder, channel);
	else
		channel_send(recorder, channel, message->bytes);
	if (!call.timed)
		return true;
	if (!inbound)
		flow_begin(recorder, channel->flow, now_ns);
	operation->outbound.start_ns = operation->inbound.start_ns = now_ns;
	pending->origin = recorder_origin(recorder);
	pending->flow = channel->flow;
	pending->active = true;
	return true;
}

INLINE int starts_count(struct fast_call call, struct mpi_pending *pending, mpi_word requests)
{
	struct recorder *recorder = mpi_local.recorder;
	uint64_t now_ns = call.timed ? clock_now_ns() : 0;

	if (call.timed)
		mpi_fast_track();
	do {
		mpi_word address = requests + pending->index * (mpi_word)call.abi->handle_bytes;
		struct mpi_pending *next = pending->next_claimed;

		pending->active = false;
		if (unlikely(abi_handle_at(call.abi, address, 0) != pending->started) ||
		    !(pending->operation.outbound.key.layer ?
			      start_count(call, recorder, pending, false, now_ns) :
			      start_count(call, recorder, pending, true, now_ns)))
			return mpi_start_claimed(pending, requests, now_ns, 0);
		post_add(recorder->thread, address, &pending->operation.awaited);
		mpi_pending_set(pending, pending->started);
		pending = next;
	} while (pending);
	return 0;
}

INLINE int starts_run(struct fast_call call, int count, mpi_word requests)
{
	struct mpi_thread *thread = mpi_local.unfiltered;
	struct mpi_pending *claimed = NULL;
	ptrdiff_t index = (ptrdiff_t)count - 1;
	int result;

	if (unlikely(index < 0 || !requests))
		return fast_decline(call);
	do {
		mpi_handle request = abi_handle_at(call.abi, requests, index);
		struct mpi_pending *pending = pending_find(thread, request);

		if (unlikely(!pending || !pending->persistent))
			return claims_decline(call, claimed, requests);
		pending->started = request;
		mpi_pending_claim(pending, index, &claimed);
	} while (--index >= 0);
	result = fast_forward(call);
	if (unlikely(result))
		return mpi_start_claimed(claimed, requests, 0, result);
	if (mpi_local.recorder->mode.timed) {
		call.timed = true;
		return starts_count(call, claimed, requests);
	}
	call.timed = false;
	return starts_count(call, claimed, requests);
}

INLINE int fast_start(struct fast_call call)
{
	return starts_run(call, 1, call.words[0]);
}

INLINE int fast_startall(struct fast_call call)
{
	return starts_run(call, (int)call.words[0], call.words[1]);
}

#endif
