// SPDX-License-Identifier: MIT
#include "preload/mpi_thread.h"

#include "preload/channel.h"
#include "preload/mpi_fast.h"
#include "preload/mpi_pending.h"

static struct mpi_route no_route = { ABI_NO_HANDLE, ABI_NO_HANDLE, ABI_NO_HANDLE,
				     .rank = INT32_MIN };
static struct mpi_thread no_thread;
static struct segment_thread no_record = { .countdown = 1 };
struct mpi_thread *mpi_threads;

__thread struct mpi_local mpi_local = { .shortcut = &no_thread,
					.unfiltered = &no_thread,
					.record = &no_record };

/* The recorder passes to another thread when this one ends, and a forked child has none. */
static void local_update(void)
{
	const struct recorder *recorder = mpi_local.recorder;

	if (recorder != recorder_self) {
		recorder = mpi_local.recorder = NULL;
		mpi_local.thread = NULL;
	}
	mpi_local.unfiltered = recorder && !recorder->mode.filtered ? mpi_local.thread : &no_thread;
	mpi_local.shortcut = recorder && recorder->pattern ? &no_thread : mpi_local.unfiltered;
	mpi_local.record = recorder ? recorder->thread : &no_record;
}

static void tables_init(struct mpi_thread *thread)
{
	for (size_t i = 0; i < ARRAY_SIZE(thread->routes); i++)
		thread->routes[i] = &no_route;
	for (size_t i = 0; i < ARRAY_SIZE(thread->pending); i++)
		thread->pending[i] = &mpi_pending_end;
}

void mpi_threads_init(void)
{
	static const struct recorder_listener listener = { local_update, mpi_fast_pause };

	tables_init(&no_thread);
	recorder_listen(&listener);
}

static void thread_init(struct mpi_thread *thread)
{
	tables_init(thread);
	while (!__atomic_compare_exchange_n(&mpi_threads, &thread->next, thread, false,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		continue;
}

bool mpi_thread_ready(void)
{
	struct recorder *recorder = recorder_ready();
	struct mpi_thread *thread =
		recorder ? recorder_front(recorder, MPI_LAYER, sizeof(*thread)) : NULL;

	if (!thread)
		return false;
	if (!thread->routes[0])
		thread_init(thread);
	recorder->thread->request_bytes = mpi_library.abi->handle_bytes;
	mpi_local.recorder = recorder;
	mpi_local.thread = thread;
	local_update();
	return true;
}

void mpi_limit_passed(const char *detail)
{
	static const char *reported;

	if (__atomic_load_n(&reported, __ATOMIC_RELAXED) == detail)
		return;
	__atomic_store_n(&reported, detail, __ATOMIC_RELAXED);
	process_add_blind_spot(MPI_LAYER, VERNIER__BLIND_SPOT_KIND__BLIND_SPOT_KIND_LIMIT, detail);
	process_warn_once("%s; some MPI messages are not recorded in full", detail);
}

struct mpi_awaited mpi_awaited_rank(const struct mpi_group *group, int rank)
{
	if (group && rank == mpi_library.abi->any_source)
		return (struct mpi_awaited){ SEGMENT_PEER_ANY, group->reference };
	if (!group || (uint32_t)rank >= group->peer_count)
		return (struct mpi_awaited){ SEGMENT_PEER_NONE, 0 };
	if (!group->reference)
		return (struct mpi_awaited){ mpi_group_peer(group, rank), 0 };
	return (struct mpi_awaited){ rank, group->reference };
}

static void route_clear(struct mpi_route *route)
{
	__atomic_store_n(&route->comm, ABI_NO_HANDLE, __ATOMIC_RELAXED);
	__atomic_store_n(&route->sending_comm, ABI_NO_HANDLE, __ATOMIC_RELAXED);
	__atomic_store_n(&route->receiving_comm, ABI_NO_HANDLE, __ATOMIC_RELAXED);
}

static struct mpi_route *route_new(struct mpi_thread *thread)
{
	struct mpi_route *route = calloc(1, sizeof(*route));

	if (route) {
		route->record = mpi_local.record;
		route->thread = thread;
		route->next = thread->all_routes;
		__atomic_store_n(&thread->all_routes, route, __ATOMIC_RELEASE);
	}
	return route;
}

struct mpi_route *mpi_route_make(struct mpi_thread *thread, mpi_handle comm, int rank)
{
	const struct mpi_group *group = mpi_group_find(comm, false);
	struct mpi_route **slot = mpi_route_slot(thread, comm, rank), *route;

	if (!group)
		return NULL;
	route = *slot == &no_route ? route_new(thread) : *slot;
	if (!route)
		return NULL;
	route_clear(route);
	route->rank = rank;
	route->used[0] = route->used[1] = route->settled[0] = route->settled[1] = false;
	route->channel_bases[0] = route->channel_bases[1] = CHANNELS_NONE;
	route->datatype = ABI_NO_HANDLE;
	route->awaited = mpi_awaited_rank(group, rank);
	route->peer = rank == mpi_library.abi->any_source ? SEGMENT_PEER_ANY :
							    mpi_group_peer(group, rank);
	route->group = group;
	__atomic_store_n(&route->comm, comm, __ATOMIC_RELAXED);
	return *slot = route;
}

/* A route that its owner fills anew meanwhile may be cleared too, which costs it one miss. */
void mpi_routes_forget(mpi_handle comm)
{
	for (struct mpi_thread *thread = mpi_threads_first(); thread; thread = thread->next) {
		struct mpi_route *route = __atomic_load_n(&thread->all_routes, __ATOMIC_ACQUIRE);

		for (; route; route = route->next)
			if (__atomic_load_n(&route->comm, __ATOMIC_RELAXED) == comm ||
			    __atomic_load_n(&route->sending_comm, __ATOMIC_RELAXED) == comm ||
			    __atomic_load_n(&route->receiving_comm, __ATOMIC_RELAXED) == comm)
				route_clear(route);
	}
}
