// SPDX-License-Identifier: MIT
/* Waiting for requests, testing them, and freeing them. */
#include "preload/mpi_fast.h"
#include "preload/mpi_pending.h"

struct completion {
	struct mpi_call *call;
	enum mpi_completes completes;
	int count;
	mpi_word requests;
	struct mpi_pending *claimed; /* in the order of the array */
	bool needs_statuses;
	mpi_word statuses; /* 0 if there are none */
	int result;
};

static bool error_is_in_status(int error)
{
	int class;

	return !mpi_library.Error_class(error, &class) && class == mpi_library.abi->in_status;
}

static mpi_handle completion_request(const struct completion *completion, uint32_t index)
{
	return abi_handle_at(mpi_library.abi, completion->requests, index);
}

static void completion_claim(struct completion *completion)
{
	for (int i = completion->count; i-- > 0;) {
		struct mpi_pending *pending = mpi_pending_find(completion->call->thread,
							       completion_request(completion, i));

		/* An idle persistent one too: Open MPI frees a request that fails. */
		if (!pending)
			continue;
		mpi_pending_claim(pending, i, &completion->claimed);
		pending->position = -1;
		completion->needs_statuses |= mpi_pending_needs_status(pending);
	}
}

/* Put room of the thread's in the place of MPI_STATUSES_IGNORE. A callback may wait too. */
static struct mpi_statuses statuses_borrow(struct completion *completion)
{
	struct mpi_call *call = completion->call;
	bool several = completion->completes == COMPLETES_ALL ||
		       completion->completes == COMPLETES_SOME;
	struct mpi_statuses statuses = call->thread->statuses;

	call->thread->statuses = (struct mpi_statuses){ 0 };
	if (!vector_grow(&statuses.items, &statuses.capacity, several ? completion->count : 1,
			 sizeof(union mpi_status)))
		call->words[call->arity - 1] = (mpi_word)statuses.items;
	return statuses;
}

static void statuses_return(struct mpi_thread *thread, struct mpi_statuses statuses)
{
	if (thread->statuses.items)
		free(thread->statuses.items);
	thread->statuses = statuses;
}

static int completion_output(const struct completion *completion, uint32_t index)
{
	const int *output = (const int *)completion->call->words[index];

	return output ? *output : 0;
}

/* The indices come in any order, though nearly always rising: go on from the last one. */
static void positions_of_some(struct completion *completion)
{
	const int *indices = (const int *)completion->call->words[3];
	int done = completion_output(completion, 2);
	struct mpi_pending *pending = completion->claimed;

	for (int i = 0; indices && i < done && i < completion->count; i++) {
		if (i && indices[i] < indices[i - 1])
			pending = completion->claimed;
		while (pending && (int)pending->index < indices[i])
			pending = pending->next_claimed;
		if (pending && (int)pending->index == indices[i])
			pending->position = i;
	}
}

/* Give each request that the call reported the position of its status. */
static void positions_find(struct completion *completion)
{
	struct mpi_call *call = completion->call;
	bool any = completion->completes == COMPLETES_ANY;

	if (completion->completes == COMPLETES_SOME) {
		positions_of_some(completion);
		return;
	}
	if (call->flags & CALL_IMMEDIATE && !completion_output(completion, call->arity - 2))
		return;
	for (struct mpi_pending *pending = completion->claimed; pending;
	     pending = pending->next_claimed)
		if (!any)
			pending->position = (int)pending->index;
		else if ((int)pending->index == completion_output(completion, 2))
			pending->position = 0;
}

/* Where a call for several requests fails, their statuses say which of them went well. */
static bool request_succeeded(const struct completion *completion, mpi_word status)
{
	return !completion->result || (status && !abi_outcome(mpi_library.abi, status).error);
}

static void completion_settle(struct completion *completion)
{
	struct mpi_call *call = completion->call;
	uint64_t now_ns = call->end_ns;
	struct mpi_pending *next;

	if (!completion->result || error_is_in_status(completion->result))
		positions_find(completion);
	for (struct mpi_pending *pending = completion->claimed; pending; pending = next) {
		mpi_handle request = completion_request(completion, pending->index);
		mpi_word status = completion->statuses;

		next = pending->next_claimed;
		status += status ? pending->position * (mpi_word)mpi_library.abi->status_bytes : 0;
		if (pending->position >= 0 && request_succeeded(completion, status)) {
			now_ns = now_ns ?: clock_now_ns();
			mpi_pending_complete(call->recorder, pending, status, now_ns);
		} else if (pending->position >= 0 && pending->persistent) {
			pending->active &= status && abi_outcome(mpi_library.abi, status).error ==
							     mpi_library.abi->still_pending;
		}
		if (request == mpi_library.request_null)
			mpi_pending_release(pending);
		else
			mpi_pending_set(pending, request);
	}
}

static struct completion completion_of(struct mpi_call *call)
{
	bool one = call_detail(call) == COMPLETES_ONE;
	mpi_word requests = call->words[one ? 0 : 1];

	return (struct completion){ .call = call,
				    .completes = call_detail(call),
				    .count = !requests ? 0 :
					     one       ? 1 :
							 call_int(call, 0),
				    .requests = requests };
}

static int completion_forward(const struct completion *completion)
{
	struct mpi_call *call = completion->call;

	if (call->flags & CALL_IMMEDIATE)
		return mpi_forward(call);
	call->recorder->thread->call.requests = completion->requests;
	call->recorder->thread->call.request_count = completion->count;
	return mpi_forward_blocking(call, SEGMENT_CALL_REQUESTS);
}

int mpi_complete(struct mpi_call *call)
{
	struct completion completion = completion_of(call);
	mpi_word ignore = mpi_library.abi->status_ignore;
	struct mpi_statuses borrowed = { 0 };

	if (mpi_fast_is_tracking())
		completion_claim(&completion);
	if (completion.needs_statuses && call_last(call) == ignore)
		borrowed = statuses_borrow(&completion);
	completion.statuses = call_last(call) == ignore ? 0 : call_last(call);
	completion.result = completion_forward(&completion);
	if (completion.claimed)
		completion_settle(&completion);
	if (borrowed.items)
		statuses_return(call->thread, borrowed);
	return completion.result;
}

int mpi_complete_claimed(struct mpi_pending *claimed, mpi_word requests, mpi_word statuses,
			 int result)
{
	struct mpi_call call = { .recorder = mpi_local.recorder };
	struct completion completion = { .call = &call,
					 .completes = COMPLETES_ALL,
					 .requests = requests,
					 .claimed = claimed,
					 .statuses = statuses,
					 .result = result };

	for (; claimed; claimed = claimed->next_claimed)
		claimed->position = -1;
	completion_settle(&completion);
	return result;
}

/* A receive that is given up before it is over will never say what it got: it counts as lost. */
static void request_abandon(struct mpi_call *call, struct mpi_pending *pending, mpi_handle request)
{
	union mpi_status status;
	int done = 0;

	if (pending->kind == PENDING_OPERATION && !pending->active)
		return;
	if (mpi_library.Request_get_status(request, &done, &status))
		return;
	if (done || mpi_pending_needs_status(pending))
		mpi_pending_complete(call->recorder, pending, done ? (mpi_word)&status : 0,
				     clock_now_ns());
}

int mpi_request_free(struct mpi_call *call)
{
	mpi_handle request = call_handle_behind(call, 0);
	struct mpi_pending *pending = mpi_pending_find(call->thread, request);

	if (pending) {
		request_abandon(call, pending, request);
		mpi_pending_release(pending);
	}
	return mpi_forward(call);
}
