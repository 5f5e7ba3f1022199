// SPDX-License-Identifier: MIT
#include "preload/mpi_life.h"

#include <stdio.h>
#include <unistd.h>

#include "preload/lock.h"
#include "preload/lookup.h"
#include "preload/mpi_datatype.h"
#include "preload/mpi_fast.h"
#include "preload/mpi_thread.h"
#include "preload/signals.h"

enum stage { STAGE_WAITING, STAGE_RUNNING, STAGE_STOPPED };

static struct {
	struct lock lock;
	enum stage stage;
	bool seen; /* some call came through this library */
	bool announced;
	bool world; /* between MPI_Init() and MPI_Finalize() */
	VECTOR(mpi_handle) sessions;
} life = { .lock = LOCK_INITIALIZER };

bool mpi_world_group(mpi_handle *group)
{
	mpi_handle session = 0;
	bool world;

	lock_take(&life.lock);
	world = life.world;
	if (life.sessions.count)
		session = life.sessions.items[0];
	lock_release(&life.lock);
	if (world)
		return !mpi_library.Comm_group(mpi_library.comm_world, group);
	return session && !mpi_library.Group_from_session_pset(session, "mpi://WORLD", group);
}

static void rank_announce(void)
{
	mpi_handle world = 0;
	int rank, size;

	if (!mpi_world_group(&world))
		return;
	if (!mpi_library.Group_rank(mpi_handle_written(&world), &rank) &&
	    !mpi_library.Group_size(mpi_handle_written(&world), &size)) {
		process_set_rank(rank, size);
		if (size > (int)SEGMENT_MAX_RANKS)
			mpi_limit_passed("ranks past 1048575 are not told apart");
	}
	mpi_library.Group_free((mpi_word)&world);
}

static void layer_announce(void)
{
	const char *names[MPI_CALL_COUNT];

	for (int index = 0; index < MPI_CALL_COUNT; index++)
		names[index] = mpi_name(index, false);
	process_watch_layer(MPI_LAYER, names, MPI_CALL_COUNT);
}

/* @session is 0 for MPI_Init(). */
static void life_begin(mpi_handle session)
{
	bool starts;

	if (!process_start()) {
		__atomic_store_n(&life.stage, STAGE_STOPPED, __ATOMIC_RELAXED);
		mpi_fast_pass();
		return;
	}
	lock_take(&life.lock);
	life.world = life.world || !session;
	if (session)
		vector_push(&life.sessions, session);
	starts = life.stage != STAGE_RUNNING;
	if (!life.announced) {
		life.announced = true;
		layer_announce();
		mpi_threads_init();
		mpi_fast_install();
	}
	__atomic_store_n(&life.stage, STAGE_RUNNING, __ATOMIC_RELEASE);
	lock_release(&life.lock);
	if (starts)
		rank_announce();
}

static void life_end(mpi_handle session)
{
	bool last;

	if (__atomic_load_n(&life.stage, __ATOMIC_ACQUIRE) != STAGE_RUNNING || !process_start())
		return;
	lock_take(&life.lock);
	life.world = life.world && session;
	for (size_t i = life.sessions.count; i--;)
		if (life.sessions.items[i] == session)
			vector_remove(&life.sessions, i);
	last = !life.world && !life.sessions.count;
	if (last)
		__atomic_store_n(&life.stage, STAGE_STOPPED, __ATOMIC_RELAXED);
	lock_release(&life.lock);
	mpi_groups_forget();
	mpi_datatypes_forget();
	if (last)
		process_set_finalized();
}

static bool world_is_up(void)
{
	int initialized = 0, finalized = 0;

	mpi_library.Initialized((mpi_word)&initialized);
	mpi_library.Finalized((mpi_word)&finalized);
	return initialized && !finalized;
}

bool mpi_life_running(void)
{
	enum stage stage = __atomic_load_n(&life.stage, __ATOMIC_ACQUIRE);

	if (likely(stage != STAGE_WAITING))
		return stage == STAGE_RUNNING;
	if (world_is_up())
		life_begin(0);
	return __atomic_load_n(&life.stage, __ATOMIC_ACQUIRE) == STAGE_RUNNING;
}

static void blindness_report(Vernier__BlindSpotKind kind, const char *detail)
{
	if (!process_start())
		return;
	process_add_blind_spot(MPI_LAYER, kind, detail);
	process_warn_once("%s; those MPI calls are not recorded", detail);
}

void mpi_life_unrecognised(bool second)
{
	const char *path = mpi_library.path ?: "", *slash = strrchr(path, '/');
	char detail[256];

	__atomic_store_n(&life.seen, true, __ATOMIC_RELAXED);
	snprintf(detail, sizeof(detail),
		 second ? "a second MPI library beside %s is not recognised" :
			  "%s is not recognised as having the ABI of Open MPI or of MPICH",
		 slash ? slash + 1 : path);
	blindness_report(VERNIER__BLIND_SPOT_KIND__BLIND_SPOT_KIND_UNRECOGNISED, detail);
}

/* Serial stubs that come before the real library answer without starting it. */
int mpi_init(struct mpi_call *call)
{
	int result = mpi_forward(call);

	__atomic_store_n(&life.seen, true, __ATOMIC_RELAXED);
	if (!result && world_is_up())
		life_begin(0);
	return result;
}

int mpi_session_init(struct mpi_call *call)
{
	int result = mpi_forward(call);

	__atomic_store_n(&life.seen, true, __ATOMIC_RELAXED);
	/* Through a tool a session is listed twice, and life_end() removes both. */
	if (!result && mpi_library.Group_from_session_pset)
		life_begin(call_handle_behind(call, 2));
	return result;
}

/* A call in progress, but not time in communication. */
static int forward_marked(struct mpi_call *call, uint32_t awaited)
{
	struct segment_thread *thread = call->recorder->thread;
	int result;

	thread->timed++;
	thread->call.id = call->id | awaited;
	recorder_pace(call->recorder);
	result = mpi_forward(call);
	thread->call.id = 0;
	return result;
}

int mpi_finalize(struct mpi_call *call)
{
	const struct mpi_group *world = NULL;
	int result;

	if (call->thread && world_is_up())
		world = mpi_group_find(mpi_library.comm_world, false);
	result = world ? forward_marked(call, mpi_awaits_members(call, world)) : mpi_forward(call);
	if (!result)
		life_end(0);
	return result;
}

int mpi_session_finalize(struct mpi_call *call)
{
	mpi_handle session = call_handle_behind(call, 0);
	int result = call->thread ? forward_marked(call, 0) : mpi_forward(call);

	if (!result)
		life_end(session);
	return result;
}

int mpi_mark(struct mpi_call *call)
{
	return forward_marked(call, 0);
}

int mpi_pcontrol(struct mpi_call *call)
{
	int level = call_int(call, 0);

	if (level == 0 || level == 1)
		process_pause(!level);
	return mpi_forward(call);
}

static pid_t loading_pid;

__attribute__((constructor)) static void loading_note(void)
{
	loading_pid = getpid();
}

/*
 * MPI was started, and not through this library. OpenSHMEM does that for its own use.
 * This runs before the destructor that writes the dump, which has a priority. It runs in every
 * process, maybe in a signal handler, so it must not allocate as a dlsym() that fails does.
 * A forked child is no rank, and the linker's list may be locked there for good.
 */
__attribute__((destructor)) static void bypass_check(void)
{
	int (*initialized)(int *flag);
	int flag = 0;

	if (life.seen || life.stage != STAGE_WAITING || loading_pid != getpid() ||
	    process_disabled())
		return;
	initialized = lookup_loaded("PMPI_Initialized");
	if (initialized && !lookup_loaded("pshmem_init") && !signals_in_handler() &&
	    !initialized(&flag) && flag)
		blindness_report(
			VERNIER__BLIND_SPOT_KIND__BLIND_SPOT_KIND_BYPASSED,
			"libvernier was bypassed: the program or another tool calls MPI directly");
}
