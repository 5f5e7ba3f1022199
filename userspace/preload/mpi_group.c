// SPDX-License-Identifier: MIT
#include "preload/mpi_group.h"

#include "preload/mpi_thread.h"

#define MAX_GROUP_BYTES (64 << 20) /* of all that differ */

struct group_entry {
	struct handle_entry entry;
	const struct mpi_group *group; /* NULL once the handle is freed */
};

struct draft {
	char name[ABI_MAX_NAME_BYTES];
	mpi_members members;
	size_t local_runs;
	VECTOR(int) neighbours;
	struct mpi_group head;
};

static struct handles by_handle;
/* Programs make and free the same communicator over and over. */
static struct handles by_content;
static size_t total_bytes;

static bool draft_add_cartesian(struct draft *draft, mpi_handle comm)
{
	int dimensions;

	if (mpi_library.Cartdim_get(comm, &dimensions) ||
	    vector_reserve(&draft->neighbours, 2 * (size_t)dimensions))
		return false;
	for (int i = 0; i < dimensions; i++) {
		int *pair = &draft->neighbours.items[2 * i];

		if (mpi_library.Cart_shift(comm, i, 1, &pair[0], &pair[1]))
			return false;
	}
	draft->head.neighbour_count = 2 * dimensions;
	return true;
}

static bool draft_add_graph(struct draft *draft, mpi_handle comm)
{
	int rank = (int)draft->head.rank, count;

	if (mpi_library.Graph_neighbors_count(comm, rank, &count) ||
	    vector_reserve(&draft->neighbours, count + 1))
		return false;
	draft->head.neighbour_count = count;
	return !mpi_library.Graph_neighbors(comm, rank, count, draft->neighbours.items);
}

/* MPI insists on room for the sources and the weights too. */
static bool draft_add_distributed_graph(struct draft *draft, mpi_handle comm)
{
	int in, out, weighted, *targets, *sources;

	if (mpi_library.Dist_graph_neighbors_count(comm, &in, &out, &weighted) ||
	    vector_reserve(&draft->neighbours, 2 * ((size_t)in + out) + 1))
		return false;
	targets = draft->neighbours.items;
	sources = targets + 2 * out;
	draft->head.neighbour_count = out;
	return !mpi_library.Dist_graph_neighbors(comm, in, sources, sources + in, out, targets,
						 targets + out);
}

static bool draft_add_neighbours(struct draft *draft, mpi_handle comm)
{
	const struct mpi_abi *abi = mpi_library.abi;
	int topology = 0;

	if (mpi_library.Topo_test(comm, &topology))
		return false;
	if (topology == abi->cartesian)
		return draft_add_cartesian(draft, comm);
	if (topology == abi->graph)
		return draft_add_graph(draft, comm);
	return topology != abi->distributed_graph || draft_add_distributed_graph(draft, comm);
}

/* The local group first. The last one that is added holds the peers. */
static bool draft_add_group(struct draft *draft, int (*get)(mpi_word, ...), mpi_handle handle)
{
	mpi_handle variable = 0, group;
	int size = 0, rank = 0;
	bool added;

	if (get(handle, &variable) || !variable)
		return false;
	group = mpi_handle_written(&variable);
	added = !mpi_library.Group_size(group, &size) && !mpi_library.Group_rank(group, &rank) &&
		mpi_members_append(&draft->members, group, size);
	mpi_library.Group_free((mpi_word)&variable);
	draft->head.peer_count = size;
	if (!draft->head.size) {
		draft->head.size = size;
		draft->head.rank = rank;
		draft->local_runs = draft->members.count;
	}
	return added;
}

/* MPICH 5 can report success for a query that failed, and leave its answer alone. */
static bool draft_add_communicator(struct draft *draft, mpi_handle comm)
{
	int inter = -1, length;

	if (mpi_library.Comm_test_inter(comm, &inter) || inter < 0 ||
	    mpi_library.Comm_get_name(comm, draft->name, &length) ||
	    !draft_add_group(draft, mpi_library.Comm_group, comm))
		return false;
	draft->head.inter = inter != 0;
	return inter ? draft_add_group(draft, mpi_library.Comm_remote_group, comm) :
		       draft_add_neighbours(draft, comm);
}

static uint32_t draft_record(const struct draft *draft)
{
	size_t run_bytes = draft->members.count * sizeof(struct segment_run);
	struct segment_communicator *record = calloc(1, sizeof(*record) + run_bytes);
	uint32_t reference;

	if (!record)
		return 0;
	memcpy(record->name, draft->name, strnlen(draft->name, sizeof(record->name) - 1));
	record->run_count = draft->local_runs;
	record->remote_run_count = draft->members.count - draft->local_runs;
	memcpy(record->runs, draft->members.items, run_bytes);
	reference = process_intern(SEGMENT_COMMUNICATOR, record, sizeof(*record) + run_bytes);
	free(record);
	return reference;
}

static size_t group_bytes(const struct mpi_group *group)
{
	return sizeof(*group) + group->run_count * sizeof(group->runs[0]) +
	       group->neighbour_count * sizeof(int);
}

static struct mpi_group *group_build(struct draft *draft)
{
	size_t first_run = draft->head.inter ? draft->local_runs : 0;
	struct mpi_group *group;
	uint32_t rank = 0;

	draft->head.reference = draft_record(draft);
	draft->head.own_peer = process_segment->launch.rank;
	draft->head.run_count = draft->members.count - first_run;
	group = malloc(group_bytes(&draft->head));
	if (!group)
		return NULL;
	*group = draft->head;
	for (uint32_t i = 0; i < group->run_count; i++) {
		const struct segment_run *run = &draft->members.items[first_run + i];
		bool strangers = run->first == SEGMENT_PEER_NONE;

		group->runs[i] = strangers ? (struct mpi_run){ rank, SEGMENT_PEER_OTHER, 0 } :
					     (struct mpi_run){ rank, run->first, run->stride };
		rank += run->count;
	}
	if (group->neighbour_count)
		memcpy(&group->runs[group->run_count], draft->neighbours.items,
		       group->neighbour_count * sizeof(int));
	return group;
}

/* Takes @group over, and returns it or an equal one. */
static const struct mpi_group *group_intern(struct mpi_group *group)
{
	size_t bytes = group_bytes(group);
	const struct mpi_group *equal;
	struct group_entry *entry;
	uint64_t hash = 0;

	for (size_t i = 0; i < bytes / sizeof(uint32_t); i++)
		hash = map_mix(hash, ((const uint32_t *)group)[i]);
	entry = handles_find(&by_content, (mpi_handle)hash);
	equal = entry ? __atomic_load_n(&entry->group, __ATOMIC_ACQUIRE) : NULL;
	if (equal && group_bytes(equal) == bytes && !memcmp(equal, group, bytes)) {
		free(group);
		return equal;
	}
	entry = __atomic_add_fetch(&total_bytes, bytes + sizeof(*entry), __ATOMIC_RELAXED) <=
				MAX_GROUP_BYTES ?
			handles_insert(&by_content, (mpi_handle)hash, sizeof(*entry)) :
			NULL;
	if (!entry) {
		free(group);
		mpi_limit_passed("there is no memory for more communicators");
		return NULL;
	}
	__atomic_store_n(&entry->group, group, __ATOMIC_RELEASE);
	return group;
}

static const struct mpi_group *group_describe(mpi_handle handle, bool window)
{
	struct draft draft = { 0 };
	bool drafted = window ? draft_add_group(&draft, mpi_library.Win_get_group, handle) :
				draft_add_communicator(&draft, handle);
	struct mpi_group *group = drafted ? group_build(&draft) : NULL;

	vector_free(&draft.members);
	vector_free(&draft.neighbours);
	return group ? group_intern(group) : NULL;
}

const struct mpi_group *mpi_group_find(mpi_handle handle, bool window)
{
	struct group_entry *entry = handles_find(&by_handle, handle);
	const struct mpi_group *group = entry ? __atomic_load_n(&entry->group, __ATOMIC_ACQUIRE) :
						NULL;

	if (likely(group))
		return group;
	/* The error is for the program's own call to raise. */
	if (!abi_handle_is_plausible(mpi_library.abi, handle,
				     window ? mpi_library.window_null : mpi_library.comm_null))
		return NULL;
	group = group_describe(handle, window);
	entry = group ? handles_insert(&by_handle, handle, sizeof(*entry)) : NULL;
	if (!entry)
		return NULL;
	__atomic_store_n(&entry->group, group, __ATOMIC_RELEASE);
	return group;
}

/*
 * Routes may outlast the group: the handle's last owner forgets it once more after its call,
 * when the next one may be filling in a route.
 */
static void entry_forget(struct group_entry *entry)
{
	if (!entry)
		return;
	__atomic_store_n(&entry->group, NULL, __ATOMIC_RELAXED);
	mpi_routes_forget(entry->entry.handle);
}

static void entry_forget_if_known(void *found)
{
	struct group_entry *entry = found;

	if (entry && __atomic_load_n(&entry->group, __ATOMIC_RELAXED))
		entry_forget(entry);
}

void mpi_groups_forget(void)
{
	handles_visit(&by_handle, entry_forget_if_known);
}

uint32_t mpi_group_peer(const struct mpi_group *group, int rank)
{
	const struct mpi_run *run = group->runs;

	if ((uint32_t)rank >= group->peer_count)
		return SEGMENT_PEER_NONE;
	for (uint32_t count = group->run_count; count > 1; count -= count / 2)
		if (run[count / 2].rank <= (uint32_t)rank)
			run += count / 2;
	return run->first + (rank - run->rank) * run->stride;
}

/*
 * Before the call, since another thread may get the handle as soon as it is free, and again
 * after it, since an attribute's destructor may have used the communicator meanwhile.
 */
int mpi_group_free(struct mpi_call *call)
{
	mpi_handle handle = call_handle_behind(call, 0);
	bool awaits = call->thread && call->flags & CALL_AWAITS;
	uint32_t awaited = 0;
	int result;

	if (awaits)
		awaited =
			mpi_awaits_members(call, mpi_group_find(handle, call->flags & CALL_WINDOW));
	entry_forget(handles_find(&by_handle, handle));
	result = awaits ? mpi_forward_blocking(call, awaited) : mpi_forward(call);
	entry_forget_if_known(handles_find(&by_handle, handle));
	return result;
}

int mpi_group_rename(struct mpi_call *call)
{
	int result = mpi_forward(call);

	entry_forget(handles_find(&by_handle, call_handle(call, 0)));
	return result;
}
