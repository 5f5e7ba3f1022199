/* SPDX-License-Identifier: MIT */
/*
 * An MPI call on its way to the real function. The exported symbols in mpi_entry.c pack their
 * arguments, and the handler in the call's row does the rest, for any ABI and in any mode.
 * A message is recorded once its call has succeeded.
 */
#ifndef PRELOAD_MPI_CALL_H
#define PRELOAD_MPI_CALL_H

#include "preload/mpi_library.h"
#include "preload/recorder.h"

#define MPI_LAYER VERNIER__LAYER__LAYER_MPI

enum mpi_call_flags {
	CALL_DETAIL = 0xff,
	CALL_IMMEDIATE = 1 << 8, /* does not block; a request comes last, if it makes one */
	CALL_PERSISTENT = 1 << 9, /* makes a request, which comes last, to be started later */
	CALL_LARGE = 1 << 10, /* its counts have 64 bits */
	CALL_PARTITIONED = 1 << 11,
	CALL_REPLACES = 1 << 12, /* one buffer for both directions */
	CALL_WINDOW = 1 << 13, /* names a window where others name a communicator */
	CALL_AWAITS = 1 << 14, /* waits for the members of what it frees */
	CALL_ALWAYS = 1 << 15, /* handled also where it is not recorded, with no thread */
	CALL_STARTS = 1 << 16, /* starts MPI */
};

enum mpi_completes { COMPLETES_ONE, COMPLETES_ALL, COMPLETES_ANY, COMPLETES_SOME };

enum mpi_shape {
	SHAPE_BARRIER,
	SHAPE_BCAST,
	SHAPE_GATHER,
	SHAPE_GATHERV,
	SHAPE_SCATTER,
	SHAPE_SCATTERV,
	SHAPE_ALLGATHER,
	SHAPE_ALLGATHERV,
	SHAPE_ALLTOALL,
	SHAPE_ALLTOALLV,
	SHAPE_ALLTOALLW,
	SHAPE_REDUCE,
	SHAPE_ALLREDUCE,
	SHAPE_REDUCE_SCATTER,
	SHAPE_REDUCE_BLOCKS,
	SHAPE_NEAR_GATHER,
	SHAPE_NEAR_ALLTOALL,
	SHAPE_NEAR_ALLTOALLV,
	SHAPE_NEAR_ALLTOALLW,
};

enum mpi_access {
	ACCESS_PUT,
	ACCESS_GET,
	ACCESS_ACCUMULATE,
	ACCESS_GET_ACCUMULATE,
	ACCESS_FETCH,
	ACCESS_SWAP,
};

struct mpi_call {
	mpi_word *words; /* MPI_MAX_ARGUMENTS of them; a handler may replace one */
	mpi_function *next;
	uint32_t id; /* SEGMENT_CALL() */
	uint32_t flags;
	uint32_t arity;
	bool through_tool; /* "next" is another wrapper, which will call a profiling name */
	struct mpi_thread *thread;
	struct recorder *recorder;
	uint64_t start_ns; /* both 0 unless the call was timed */
	uint64_t end_ns;
};

/* Each calls the real function once, and returns its result. */
typedef int mpi_handler(struct mpi_call *call);

mpi_handler mpi_init, mpi_finalize, mpi_session_init, mpi_session_finalize, mpi_mark, mpi_pcontrol;
mpi_handler mpi_send, mpi_receive, mpi_exchange, mpi_probe, mpi_match, mpi_receive_matched;
mpi_handler mpi_start, mpi_request_free, mpi_complete;
mpi_handler mpi_collective, mpi_access;
mpi_handler mpi_await, mpi_await_target, mpi_await_members;
mpi_handler mpi_group_free, mpi_group_rename, mpi_datatype_free;

/* The real function, and nothing else. */
int mpi_forward(struct mpi_call *call);

/* The same, timed at the "timing" level. A request's duration counts from "end_ns". */
int mpi_forward_timed(struct mpi_call *call);

/*
 * The same as a call in progress, which waits for whom @awaited says: 0 or one of
 * SEGMENT_CALL_PEER and its like. One that waits for a collective is timed at both levels.
 */
int mpi_forward_blocking(struct mpi_call *call, uint32_t awaited);

static inline uint32_t call_detail(const struct mpi_call *call)
{
	return call->flags & CALL_DETAIL;
}

static inline int call_int(const struct mpi_call *call, uint32_t index)
{
	return (int)call->words[index];
}

static inline int64_t call_count(const struct mpi_call *call, uint32_t index)
{
	return call->flags & CALL_LARGE ? (int64_t)call->words[index] : call_int(call, index);
}

static inline mpi_handle call_handle(const struct mpi_call *call, uint32_t index)
{
	return abi_handle(mpi_library.abi, call->words[index]);
}

/* The handle that an argument points at. */
static inline mpi_handle call_handle_behind(const struct mpi_call *call, uint32_t index)
{
	return call->words[index] ? abi_handle_at(mpi_library.abi, call->words[index], 0) : 0;
}

/* Where the request or the status is. */
static inline mpi_word call_last(const struct mpi_call *call)
{
	return call->words[call->arity - 1];
}

/* Have the call fill in @own if the program ignores its status. */
static inline void call_want_status(struct mpi_call *call, union mpi_status *own)
{
	if (call_last(call) == mpi_library.abi->status_ignore)
		call->words[call->arity - 1] = (mpi_word)own;
}

/* With no bytes yet. */
static inline struct message call_message(const struct mpi_call *call, Vernier__Op op,
					  uint32_t peer)
{
	return (struct message){
		.key = { .peer = peer,
			 .layer = MPI_LAYER,
			 .op = op,
			 .direction = op == VERNIER__OP__OP_RECV ?
					      VERNIER__DIRECTION__DIRECTION_INBOUND :
					      VERNIER__DIRECTION__DIRECTION_OUTBOUND },
		.call = call->id,
		.start_ns = call->start_ns,
		.end_ns = call->end_ns,
	};
}

#endif
