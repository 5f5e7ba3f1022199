/* SPDX-License-Identifier: MIT */
/* The MPI library of the process, and who calls it. */
#ifndef PRELOAD_MPI_LIBRARY_H
#define PRELOAD_MPI_LIBRARY_H

#include <string.h>

#include "preload/mpi_abi.h"
#include "preload/mpi_table.h"

#define HIDDEN __attribute__((visibility("hidden")))

enum mpi_index {
#define MPI_INDEX(name, ...) INDEX_##name,
	MPI_TABLE(MPI_INDEX, MPI_INDEX) MPI_CALL_COUNT
};

/* Cast it to what it is before a call. */
typedef void mpi_function(void);

/* What the front end itself asks of MPI, by profiling name. All are local: none communicates. */
/* clang-format off */
#define MPI_QUERIES(NEEDED, OPTIONAL) \
	NEEDED(Initialized) NEEDED(Finalized) NEEDED(Error_class) NEEDED(Request_get_status) \
	NEEDED(Comm_group) NEEDED(Comm_remote_group) NEEDED(Comm_test_inter) NEEDED(Comm_get_name) \
	NEEDED(Win_get_group) NEEDED(Group_size) NEEDED(Group_rank) NEEDED(Group_free) \
	NEEDED(Group_translate_ranks) NEEDED(Group_range_incl) \
	NEEDED(Topo_test) NEEDED(Cartdim_get) NEEDED(Cart_shift) \
	NEEDED(Graph_neighbors_count) NEEDED(Graph_neighbors) \
	NEEDED(Dist_graph_neighbors_count) NEEDED(Dist_graph_neighbors) \
	NEEDED(Type_size_x) NEEDED(Type_get_extent_x) NEEDED(Type_get_true_extent_x) \
	NEEDED(Type_get_envelope) NEEDED(Type_get_contents) NEEDED(Type_free) \
	OPTIONAL(Type_get_envelope_c) OPTIONAL(Type_get_contents_c) \
	OPTIONAL(Group_from_session_pset)
/* clang-format on */

/* Filled in by the first call that reaches a real MPI, and constant from then on. */
struct mpi_library {
	const struct mpi_abi *abi; /* NULL if it is not recognised */
	mpi_handle comm_world;
	mpi_handle comm_null;
	mpi_handle window_null;
	mpi_handle datatype_null;
	mpi_handle request_null;
	mpi_handle request_finished;
	const char *path;
	/* What each name would be without this library, or NULL: [profiling name][index]. */
	mpi_function *next[2][MPI_CALL_COUNT];
#define MPI_QUERY(name) int (*name)(mpi_word first, ...);
	MPI_QUERIES(MPI_QUERY, MPI_QUERY)
};

extern struct mpi_library mpi_library HIDDEN;

/* Each with a "P" before it, which makes the profiling name. */
extern const char *const mpi_profiling_names[MPI_CALL_COUNT] HIDDEN;

static inline const char *mpi_name(enum mpi_index index, bool profiling)
{
	return mpi_profiling_names[index] + !profiling;
}

/* The handle that MPI wrote into @variable, of which it may have used only the start. */
static inline mpi_handle mpi_handle_written(const mpi_handle *variable)
{
	int narrow;

	memcpy(&narrow, variable, sizeof(narrow));
	return mpi_library.abi->mpich ? narrow : *variable;
}

/* Whether only this request has its handle. The others are null, or were over at once. */
static inline bool mpi_request_is_own(const struct mpi_abi *abi, mpi_handle request)
{
	if (abi->mpich)
		return abi_mpich_request_is_own(request);
	return request != mpi_library.request_finished && request != mpi_library.request_null;
}

/*
 * What @name would be without this library, for code that finds MPI in @home: the handle of a
 * library outside the global scope, or NULL.
 */
void *mpi_library_symbol(void *home, const char *name);

/* The same, but with a @home only what that has: another MPI may have become global since. */
void *mpi_home_symbol(void *home, const char *name);

/*
 * Take the MPI that @home has for the process's own, unless it has one. Returns an address in it
 * if it is that one, and NULL for a second MPI, for serial stubs, and where there is none.
 */
const void *mpi_library_bind(void *home);

enum mpi_caller_kind {
	CALLER_PROGRAM, /* or its language's bindings, or a tool */
	CALLER_MPI, /* which builds some calls from others, and file access from messages */
	CALLER_VERNIER, /* by a tail call, from what a wrapper called */
	CALLER_STRANGER, /* uses another library than mpi_library, or none */
};

/* Some code that calls MPI. Lasts as long as the process. */
struct mpi_caller {
	struct mpi_caller *next;
	uintptr_t start;
	uintptr_t bytes;
	enum mpi_caller_kind kind;
	void *home;
	mpi_function *functions[][MPI_CALL_COUNT]; /* a stranger's, as they are needed */
};

/*
 * Binds the library if need be. Takes no lock but the first time; NULL if there is no MPI.
 * Asked @afresh, it notices that a plug-in was closed and another has its address.
 */
struct mpi_caller *mpi_caller_find(const void *return_address, bool afresh);

/* What a stranger, or NULL, would have called; NULL if nothing. */
mpi_function *mpi_caller_function(struct mpi_caller *caller, enum mpi_index index, bool profiling);

/*
 * Programs test for a function by a weak reference, which a wrapper would satisfy with nothing
 * behind it. Clear such references. With @for_good, objects that are loaded later get none either.
 */
void mpi_retract_absent(bool for_good);

#endif
