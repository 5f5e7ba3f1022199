// SPDX-License-Identifier: MIT
/*
 * The exported functions. Each call is exported under its profiling name too, since Fortran
 * bindings and other tools come in by that. A call is recorded under the first name that it
 * arrives by, and only if the program made it.
 */
#include "preload/mpi_fast.h"
#include "preload/mpi_life.h"
#include "preload/mpi_thread.h"

#define NO_MPI_ERROR 1

struct row {
	mpi_handler *handler;
	uint32_t flags;
	uint8_t arity;
};

static const struct row rows[MPI_CALL_COUNT] = {
#define ROW(name, arity, handler, flags, ...) { handler, flags, arity },
	MPI_TABLE(ROW, ROW)
};

/* Words past a function's last parameter do no harm. The type is MPI_Pcontrol()'s, in effect. */
static inline int function_call(mpi_function *function, uint32_t arity, const mpi_word *words)
{
	int (*variadic)(mpi_word first, ...) = (int (*)(mpi_word, ...))function;

#define WORD(index) words[index]
	if (arity <= 7)
		return variadic(MPI_LIST_7(WORD, 0));
	return variadic(MPI_LIST_13(WORD, 0));
}

int mpi_forward(struct mpi_call *call)
{
	bool in_tool = mpi_local.in_tool;
	int result;

	if (likely(!call->through_tool))
		return function_call(call->next, call->arity, call->words);
	mpi_local.in_tool = true;
	mpi_local.caller_bytes = 0;
	result = function_call(call->next, call->arity, call->words);
	mpi_local.in_tool = in_tool;
	return result;
}

int mpi_forward_timed(struct mpi_call *call)
{
	int result;

	if (!call->recorder->mode.timed)
		return mpi_forward(call);
	if (!(call->flags & CALL_IMMEDIATE))
		call->start_ns = clock_now_ns();
	result = mpi_forward(call);
	call->end_ns = clock_now_ns();
	return result;
}

int mpi_forward_blocking(struct mpi_call *call, uint32_t awaited)
{
	struct recorder *recorder = call->recorder;
	int result;

	if (recorder_paused(recorder))
		return mpi_forward(call);
	if (recorder->mode.timed || awaited == SEGMENT_CALL_COLLECTIVE) {
		call->start_ns = recorder_enter_timed(recorder, call->id | awaited);
		result = mpi_forward(call);
		call->end_ns = recorder_leave_timed(recorder, MPI_LAYER, call->start_ns);
	} else {
		recorder_enter(recorder, call->id | awaited);
		result = mpi_forward(call);
		recorder_leave(recorder, MPI_LAYER);
	}
	return result;
}

/* The program took a wrapper for a sign that the function exists. It will not again. */
static int call_refuse(enum mpi_index index)
{
	mpi_retract_absent(false);
	process_warn_once("%s was called, but no MPI library in the process has it",
			  mpi_name(index, false));
	return mpi_library.abi ? mpi_library.abi->unsupported : NO_MPI_ERROR;
}

static bool index_starts_mpi(enum mpi_index index)
{
	return rows[index].flags & CALL_STARTS;
}

static int stranger_forward(struct mpi_caller *caller, enum mpi_index index, bool profiling,
			    const mpi_word *words)
{
	mpi_function *next = mpi_caller_function(caller, index, profiling);

	if (!next)
		return call_refuse(index);
	if (caller && index_starts_mpi(index)) {
		mpi_local.caller_bytes = 0;
		mpi_fast_withdraw();
		/* Without the profiling names they are serial stubs, which send nothing. */
		if (mpi_caller_function(caller, index, true))
			mpi_life_unrecognised(true);
	}
	return function_call(next, rows[index].arity, words);
}

static int unrecognised_forward(struct mpi_call *call, enum mpi_index index)
{
	int result = mpi_forward(call);

	if (index_starts_mpi(index) && !result) {
		mpi_life_unrecognised(false);
		mpi_fast_pass();
	}
	return result;
}

static inline bool caller_is_known(const void *return_address)
{
	return (uintptr_t)return_address - mpi_local.caller_start < mpi_local.caller_bytes;
}

static bool caller_is_program(const struct mpi_caller *caller, bool profiling)
{
	if (caller->kind == CALLER_PROGRAM && !mpi_local.in_tool) {
		mpi_local.caller_start = caller->start;
		mpi_local.caller_bytes = caller->bytes;
		return true;
	}
	return !profiling && caller->kind != CALLER_MPI;
}

/* A thread that has no room in the segment has said so; what it does is lost. */
static bool call_join_thread(struct mpi_call *call)
{
	if (!mpi_life_running())
		return false;
	if (unlikely(!mpi_local.thread) && !mpi_thread_ready()) {
		process_drop(1);
		return false;
	}
	call->thread = mpi_local.thread;
	call->recorder = mpi_local.recorder;
	return true;
}

static int dispatch(enum mpi_index index, bool profiling, const void *return_address,
		    mpi_word *words)
{
	const struct row *row = &rows[index];
	struct mpi_call call = { .words = words, .flags = row->flags, .arity = row->arity };
	bool recorded = true;

	if (unlikely(!caller_is_known(return_address) || row->flags & CALL_STARTS)) {
		struct mpi_caller *caller =
			mpi_caller_find(return_address, index_starts_mpi(index));

		if (!caller || caller->kind == CALLER_STRANGER)
			return stranger_forward(caller, index, profiling, words);
		recorded = caller_is_program(caller, profiling);
	}
	call.next = mpi_library.next[profiling][index];
	if (unlikely(!call.next))
		return call_refuse(index);
	if (unlikely(!mpi_library.abi))
		return unrecognised_forward(&call, index);
	call.id = SEGMENT_CALL(MPI_LAYER, index - !!(row->flags & CALL_LARGE));
	call.through_tool = call.next != mpi_library.next[true][index];
	if ((recorded && call_join_thread(&call)) || row->flags & CALL_ALWAYS)
		return row->handler(&call);
	return mpi_forward(&call);
}

#define DISPATCH(name, arity, profiling)                               \
	dispatch(INDEX_##name, profiling, __builtin_return_address(0), \
		 (mpi_word[MPI_MAX_ARGUMENTS]){ MPI_ARGUMENTS(arity) })

#define DEFINE(name, arity)                     \
	EXPORT int name(MPI_PARAMETERS(arity)); \
	int name(MPI_PARAMETERS(arity))

#define DEFINE_CALL(name, arity, ...)                \
	DEFINE(name, arity)                          \
	{                                            \
		return DISPATCH(name, arity, false); \
	}                                            \
	DEFINE(P##name, arity)                       \
	{                                            \
		return DISPATCH(name, arity, true);  \
	}

#define DEFINE_FAST(name, arity, ...)                                                \
	int mpi_general_##name(MPI_PARAMETERS(arity))                                \
	{                                                                            \
		return DISPATCH(name, arity, false);                                 \
	}                                                                            \
	DEFINE(name, arity)                                                          \
	{                                                                            \
		return MPI_AS(arity, mpi_slots[INDEX_##name])(MPI_ARGUMENTS(arity)); \
	}                                                                            \
	DEFINE(P##name, arity)                                                       \
	{                                                                            \
		mpi_function *slot = mpi_profiling_slots[INDEX_##name];              \
                                                                                     \
		if (likely(slot && caller_is_known(__builtin_return_address(0))))    \
			return MPI_AS(arity, slot)(MPI_ARGUMENTS(arity));            \
		return DISPATCH(name, arity, true);                                  \
	}

MPI_TABLE(DEFINE_CALL, DEFINE_FAST)
