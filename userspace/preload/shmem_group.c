// SPDX-License-Identifier: MIT
#include "preload/shmem_group.h"

#include <dlfcn.h>
#include <errno.h>

#include "preload/lookup.h"

#define MAX_KNOWN_GROUPS 4096

enum group_kind { GROUP_SET = 1, GROUP_TEAM, GROUP_CONTEXT };

struct group_entry {
	struct group_key {
		uint64_t name; /* a handle, or a set's first member and size */
		uint32_t log_stride;
		uint32_t kind;
	} key;
	struct shmem_group group;
};

typedef VECTOR(struct segment_run) run_vector;

struct shmem_world shmem_world;

static const struct shmem_group no_group;
static uint64_t generation;

/* The library's queries, which are local and which it has from version 1.5. */
static struct {
	int (*team_size)(void *team);
	int (*translate)(void *team, int pe, void *to_team);
	int (*context_team)(void *context, void **team);
	void *world;
	bool world_known;
} teams;

static uint32_t communicator_add(const char *name, const struct segment_run *runs, size_t count)
{
	size_t bytes = sizeof(struct segment_communicator) + count * sizeof(*runs);
	struct segment_communicator *record = calloc(1, bytes);
	uint32_t reference;

	if (!record)
		return 0;
	snprintf(record->name, sizeof(record->name), "%s", name);
	record->run_count = count;
	memcpy(record->runs, runs, count * sizeof(*runs));
	reference = process_intern(SEGMENT_COMMUNICATOR, record, bytes);
	free(record);
	return reference;
}

static struct shmem_group group_of_run(struct segment_run run)
{
	bool is_world = !run.first && run.count == shmem_world.all.size && run.stride == 1;

	if (is_world)
		return shmem_world.all;
	return (struct shmem_group){ communicator_add("", &run, 1), run.count, (int32_t)run.first,
				     run.stride, NULL };
}

static void world_team_set(void *team)
{
	__atomic_store_n(&teams.world, team, __ATOMIC_RELAXED);
	__atomic_store_n(&teams.world_known, true, __ATOMIC_RELEASE);
}

/* Where SHMEM_TEAM_WORLD is a variable. The program may hold the copy that is in use. */
static void world_team_look_up(const char *name)
{
	void **variable = lookup_next(name);

	if (variable)
		world_team_set(*(void **)(lookup_symbol(RTLD_DEFAULT, name) ?: variable));
}

void shmem_world_start(uint32_t rank, uint32_t size)
{
	struct segment_run run = { 0, size, 1 };

	teams.team_size = lookup_next("shmem_team_n_pes");
	teams.translate = lookup_next("shmem_team_translate_pe");
	teams.context_team = lookup_next("shmem_ctx_get_team");
	world_team_look_up("SHMEM_TEAM_WORLD");
	world_team_look_up("oshmem_team_world");
	shmem_world.rank = rank;
	shmem_world.all.communicator = communicator_add("SHMEM_TEAM_WORLD", &run, 1);
	shmem_world.all.stride = 1;
	__atomic_store_n(&shmem_world.all.size, size, __ATOMIC_RELEASE);
}

static struct shmem_group set_describe(const struct group_key *key)
{
	uint32_t first = key->name >> 32, size = (uint32_t)key->name;
	uint32_t log_stride = size > 1 ? key->log_stride : 0;

	if (!size || log_stride > 30 ||
	    first + ((uint64_t)(size - 1) << log_stride) >= shmem_world.all.size)
		return no_group;
	return group_of_run((struct segment_run){ first, size, 1 << log_stride });
}

static int runs_extend(run_vector *runs, int rank)
{
	struct segment_run *last = runs->count ? &runs->items[runs->count - 1] : NULL;

	if (last && last->count == 1)
		last->stride = rank - (int32_t)last->first;
	if (!last || (int64_t)last->first + (int64_t)last->count * last->stride != rank)
		return vector_push(runs, ((struct segment_run){ rank, 1, 1 }));
	last->count++;
	return 0;
}

static bool team_list(void *team, int size, run_vector *runs)
{
	void *world = __atomic_load_n(&teams.world, __ATOMIC_RELAXED);

	for (int i = 0; i < size; i++) {
		int rank = teams.translate(team, i, world);

		if ((uint32_t)rank >= shmem_world.all.size || runs_extend(runs, rank))
			return false;
	}
	return true;
}

/*
 * Every team descends from a predefined one, by a call that is wrapped. So the first that is
 * met with all PEs is the world, or another predefined one that numbers them alike.
 */
static struct shmem_group team_describe(void *team)
{
	int size = teams.team_size && teams.translate ? teams.team_size(team) : 0;
	bool world_known = __atomic_load_n(&teams.world_known, __ATOMIC_ACQUIRE);
	struct shmem_group group = { .size = size };
	run_vector runs = { 0 };

	if (size <= 0 || (uint32_t)size > shmem_world.all.size)
		return no_group;
	if ((uint32_t)size == shmem_world.all.size &&
	    (!world_known || team == __atomic_load_n(&teams.world, __ATOMIC_RELAXED))) {
		world_team_set(team);
		return shmem_world.all;
	}
	if (!world_known || !team_list(team, size, &runs))
		process_add_blind_spot(VERNIER__LAYER__LAYER_SHMEM,
				       VERNIER__BLIND_SPOT_KIND__BLIND_SPOT_KIND_UNRECOGNISED,
				       "the members of an OpenSHMEM team could not be found");
	else if (runs.count == 1)
		group = group_of_run(runs.items[0]);
	else
		group = (struct shmem_group){ communicator_add("", runs.items, runs.count), size,
					      .team = team };
	vector_free(&runs);
	return group;
}

static struct shmem_group group_describe(const struct group_key *key)
{
	void *team = (void *)(uintptr_t)key->name;

	if (key->kind == GROUP_SET)
		return set_describe(key);
	if (key->kind == GROUP_CONTEXT && (!teams.context_team || teams.context_team(team, &team)))
		return no_group;
	return team_describe(team);
}

static const struct shmem_group *group_add(struct shmem_groups *groups, const struct group_key *key)
{
	int saved_errno = errno;
	struct shmem_group group = group_describe(key);
	struct group_entry *entry;

	if (!groups->known.count || groups->known.count == MAX_KNOWN_GROUPS) {
		map_free(&groups->known);
		groups->known = MAP_OF(struct group_entry);
	}
	entry = map_insert(&groups->known, key, NULL);
	errno = saved_errno;
	if (!entry)
		return &no_group;
	entry->group = group;
	return &entry->group;
}

static const struct shmem_group *group_find(struct shmem_groups *groups, struct group_key key)
{
	uint64_t now = __atomic_load_n(&generation, __ATOMIC_ACQUIRE);
	const struct group_entry *entry;

	if (unlikely(groups->generation != now)) {
		map_free(&groups->known);
		groups->generation = now;
	}
	entry = groups->known.count ? map_find(&groups->known, &key) : NULL;
	return likely(entry) ? &entry->group : group_add(groups, &key);
}

void shmem_groups_expire(void)
{
	__atomic_fetch_add(&generation, 1, __ATOMIC_RELEASE);
}

const struct shmem_group *shmem_set_group(struct shmem_groups *groups, int first, int log_stride,
					  int members)
{
	if (!first && !log_stride && (uint32_t)members == shmem_world.all.size)
		return &shmem_world.all;
	return group_find(groups, (struct group_key){ (uint64_t)first << 32 | (uint32_t)members,
						      log_stride, GROUP_SET });
}

const struct shmem_group *shmem_team_group(struct shmem_groups *groups, void *team)
{
	return group_find(groups, (struct group_key){ (uintptr_t)team, 0, GROUP_TEAM });
}

const struct shmem_group *shmem_context_group(struct shmem_groups *groups, void *context)
{
	return group_find(groups, (struct group_key){ (uintptr_t)context, 0, GROUP_CONTEXT });
}

int shmem_group_rank(const struct shmem_group *group, int index)
{
	if ((uint32_t)index >= group->size)
		return -1;
	if (group->stride)
		return group->first + index * group->stride;
	if (!group->team)
		return -1;
	return teams.translate(group->team, index, __atomic_load_n(&teams.world, __ATOMIC_RELAXED));
}
