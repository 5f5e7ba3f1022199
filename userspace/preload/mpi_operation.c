// SPDX-License-Identifier: MIT
/* From a call that has succeeded to the recorder: at once, at each start, or on completion. */
#include "preload/mpi_fast.h"
#include "preload/mpi_pending.h"

static bool message_exists(const struct message *message)
{
	return message->key.layer;
}

/* Fill in what really arrived. Returns false if nothing did. */
static bool receive_resolve(const struct mpi_operation *operation, mpi_word status,
			    struct message *message)
{
	struct mpi_outcome outcome;

	*message = operation->inbound;
	if (operation->statusless)
		return true;
	outcome = abi_outcome(mpi_library.abi, status);
	message->bytes = outcome.bytes;
	if (message->key.peer == SEGMENT_PEER_ANY)
		message->key.peer = mpi_group_peer(operation->group, outcome.source);
	return !outcome.cancelled && message->key.peer != SEGMENT_PEER_NONE;
}

void mpi_share_record(struct recorder *recorder, const struct message *whole,
		      struct mpi_share share)
{
	struct message message = { .key = whole->key, .call = whole->call, .bytes = share.bytes };

	message.key.peer = share.peer;
	message.key.per_peer = true;
	recorder_message(recorder, &message);
}

static void operation_record_now(struct mpi_call *call, struct mpi_operation *operation)
{
	struct message received;

	if (message_exists(&operation->outbound))
		recorder_message(call->recorder, &operation->outbound);
	if (message_exists(&operation->inbound) &&
	    receive_resolve(operation, call_last(call), &received))
		recorder_message(call->recorder, &received);
}

/* Record the start of @operation. Returns whether its completion is to be recorded too. */
static bool operation_begin(struct recorder *recorder, struct mpi_operation *operation,
			    mpi_word request, uint64_t start_ns)
{
	if (recorder_paused(recorder))
		return false;
	recorder_post(recorder, (void *)request, operation->awaited.rank,
		      operation->awaited.communicator);
	operation->outbound.start_ns = operation->inbound.start_ns = start_ns;
	operation->outbound.end_ns = operation->inbound.end_ns = 0;
	if (message_exists(&operation->outbound))
		recorder_message(recorder, &operation->outbound);
	vector_for_each(share, &operation->shares)
		mpi_share_record(recorder, &operation->outbound, *share);
	if (!message_exists(&operation->inbound))
		return recorder->mode.timed && message_exists(&operation->outbound);
	recorder_receive_posted(recorder, &operation->inbound);
	return recorder->mode.timed ||
	       (recorder->pattern && operation->inbound.key.peer == SEGMENT_PEER_ANY);
}

static void operation_end(struct recorder *recorder, struct mpi_operation *operation,
			  struct origin origin, mpi_word status, uint64_t now_ns)
{
	struct message received;

	if (operation->outbound.start_ns)
		operation->outbound.end_ns = operation->inbound.end_ns = now_ns;
	if (message_exists(&operation->outbound) && operation->outbound.start_ns)
		recorder_add_duration(recorder, origin, &operation->outbound);
	if (!message_exists(&operation->inbound))
		return;
	if (!status || (operation->statusless && operation->inbound.key.peer == SEGMENT_PEER_ANY))
		process_drop(1);
	else if (receive_resolve(operation, status, &received))
		recorder_receive_done(recorder, origin, &received);
}

static void pending_activate(struct mpi_pending *pending, const struct recorder *recorder)
{
	pending->active = true;
	pending->flow = NULL;
	pending->origin = recorder_origin(recorder);
	mpi_fast_track();
}

/* A request that is over at once has no handle of its own to be known by, so MPI is asked now. */
static void operation_end_at_once(struct mpi_call *call, struct mpi_operation *operation,
				  mpi_handle request)
{
	union mpi_status status;
	int done = 0;

	if (message_exists(&operation->inbound))
		mpi_library.Request_get_status(request, &done, &status);
	operation_end(call->recorder, operation, recorder_origin(call->recorder),
		      done ? (mpi_word)&status : 0, call->end_ns);
}

static void operation_post(struct mpi_call *call, struct mpi_operation *operation)
{
	mpi_handle request = call_handle_behind(call, call->arity - 1);
	struct mpi_pending *pending;

	if (!operation_begin(call->recorder, operation, call_last(call), call->end_ns))
		return;
	if (!mpi_request_is_own(mpi_library.abi, request)) {
		operation_end_at_once(call, operation, request);
		return;
	}
	pending = mpi_pending_keep(call, request, operation);
	if (pending)
		pending_activate(pending, call->recorder);
}

__attribute__((flatten)) int mpi_operation_record(struct mpi_call *call,
						  struct mpi_operation *operation)
{
	mpi_handle request;

	if (call->flags & CALL_PERSISTENT) {
		request = call_handle_behind(call, call->arity - 1);
		if (mpi_request_is_own(mpi_library.abi, request))
			mpi_pending_keep(call, request, operation);
		else
			vector_free(&operation->shares);
	} else if (call->flags & CALL_IMMEDIATE) {
		operation_post(call, operation);
	} else {
		operation_record_now(call, operation);
	}
	return 0;
}

/* The flow is another thread's, maybe, so only its key and pattern are used. */
static void plain_complete(struct recorder *recorder, const struct mpi_pending *pending,
			   mpi_word status, uint64_t now_ns)
{
	struct mpi_operation operation = { 0 };
	bool inbound = mpi_pending_needs_status(pending);
	struct message *message = inbound ? &operation.inbound : &operation.outbound;
	struct mpi_outcome outcome;

	message->key = pending->flow->key;
	operation.outbound.start_ns = operation.inbound.start_ns = pending->start_ns;
	if (inbound && status) {
		outcome = abi_outcome(mpi_library.abi, status);
		if (outcome.cancelled)
			return;
		message->bytes = outcome.bytes;
		operation.statusless = true;
	}
	operation_end(recorder, &operation, (struct origin){ .pattern = pending->flow->pattern },
		      status, now_ns);
}

void mpi_pending_complete(struct recorder *recorder, struct mpi_pending *pending, mpi_word status,
			  uint64_t now_ns)
{
	if (pending->kind != PENDING_OPERATION)
		plain_complete(recorder, pending, status, now_ns);
	else if (pending->active)
		operation_end(recorder, &pending->operation, pending->origin, status, now_ns);
	pending->active = false;
}

/* Open MPI may put another request in the place of one that it is still using. */
static void request_started(struct mpi_call *call, struct mpi_pending *pending, mpi_word address)
{
	mpi_handle request = abi_handle_at(mpi_library.abi, address, 0);
	struct mpi_pending *moved;

	if (request != pending->started) {
		moved = mpi_pending_keep(call, request, &pending->operation);
		pending->persistent = false;
		mpi_pending_release(pending);
		if (!moved)
			return;
		moved->persistent = true;
		pending = moved;
	}
	pending->active = false;
	if (operation_begin(call->recorder, &pending->operation, address, call->end_ns))
		pending_activate(pending, call->recorder);
	mpi_pending_set(pending, request);
}

int mpi_start_claimed(struct mpi_pending *claimed, mpi_word requests, uint64_t now_ns, int result)
{
	struct mpi_call call = { .thread = mpi_local.thread,
				 .recorder = mpi_local.recorder,
				 .end_ns = now_ns };

	for (struct mpi_pending *next; claimed; claimed = next) {
		next = claimed->next_claimed;
		if (result)
			mpi_pending_set(claimed, claimed->started);
		else
			request_started(&call, claimed,
					requests + claimed->index * mpi_library.abi->handle_bytes);
	}
	return result;
}

int mpi_start(struct mpi_call *call)
{
	bool one = call_detail(call) == COMPLETES_ONE;
	mpi_word requests = call_last(call);
	struct mpi_pending *claimed = NULL;
	int result;

	for (int i = !requests ? 0 : one ? 1 : call_int(call, 0); i-- > 0;) {
		mpi_handle request = abi_handle_at(mpi_library.abi, requests, i);
		struct mpi_pending *pending = mpi_pending_find(call->thread, request);

		if (pending && pending->persistent) {
			pending->started = request;
			mpi_pending_claim(pending, i, &claimed);
		}
	}
	result = mpi_forward_timed(call);
	return mpi_start_claimed(claimed, requests, call->end_ns, result);
}
