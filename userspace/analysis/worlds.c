// SPDX-License-Identifier: MIT
#include "analysis/worlds.h"

#include <errno.h>

#include "analysis/order.h"

static const struct party *party_of(const struct catalog *catalog, process_id process)
{
	return &catalog->parties.items[catalog->processes.items[process].party];
}

static int member_compare(const void *left, const void *right, void *context)
{
	const struct catalog *catalog = context;
	const struct party *a = party_of(catalog, *(const process_id *)left);
	const struct party *b = party_of(catalog, *(const process_id *)right);
	int order = compare_u64(a->job, b->job);

	order = order ?: names_compare(&catalog->names, a->world, b->world);
	return order ?: compare_u64(a->number, b->number);
}

static bool process_is_watched(const struct catalog *catalog, const struct process *process)
{
	Vernier__Layer layer = catalog->selection.layer;

	return layer ? process->watched & 1U << layer : process->watched;
}

static int world_add_rank(struct world *world, const struct catalog *catalog,
			  const struct process *process)
{
	bool by_kernel = catalog->selection.layer == VERNIER__LAYER__LAYER_VERBS &&
			 process->queue_pair_count;
	bool watched = process_is_watched(catalog, process);
	const bool listed[ROLL_COUNT] = {
		[ROLL_RECORDED] = watched || by_kernel,
		[ROLL_KILLED] = watched && process->fate == FATE_KILLED,
		[ROLL_ABORTED] = watched && process->fate == FATE_ABORTED,
		[ROLL_PAUSED] = watched && process->paused,
	};

	if (watched && process->world_size <= RANKS_MAX)
		world->size = (uint32_t)max_u64(world->size, process->world_size);
	for (size_t i = 0; i < ROLL_COUNT; i++)
		if (listed[i] && ranges_add(&world->rolls[i], process->rank, process->rank))
			return -ENOMEM;
	return 0;
}

static int world_find_missing(struct world *world)
{
	rank_ranges *missing = &world->rolls[ROLL_MISSING];
	uint64_t next = 0;

	vector_for_each(range, &world->rolls[ROLL_RECORDED]) {
		uint64_t end = min_u64(range->first, world->size);

		if (next < end && ranges_add(missing, (uint32_t)next, (uint32_t)end - 1))
			return -ENOMEM;
		next = (uint64_t)range->last + 1;
	}
	return next < world->size ? ranges_add(missing, (uint32_t)next, world->size - 1) : 0;
}

/* Add the world that @members begin with, if any of it is watched. Sets @count to its own. */
static int worlds_add(world_list *worlds, const struct catalog *catalog, const process_id *members,
		      size_t *count)
{
	const struct party *first = party_of(catalog, members[0]);
	struct world world = { .job = first->job, .name = first->world };
	bool watched = false;
	size_t own = 0;

	for (; own < *count && party_of(catalog, members[own])->job == world.job &&
	       party_of(catalog, members[own])->world == world.name;
	     own++)
		watched |= process_is_watched(catalog, &catalog->processes.items[members[own]]);
	*count = own;
	if (!watched)
		return 0;
	if (vector_push(worlds, world))
		return -ENOMEM;
	for (size_t i = 0; i < own; i++)
		if (world_add_rank(&worlds->items[worlds->count - 1], catalog,
				   &catalog->processes.items[members[i]]))
			return -ENOMEM;
	return world_find_missing(&worlds->items[worlds->count - 1]);
}

int worlds_build(world_list *worlds, const struct catalog *catalog)
{
	VECTOR(process_id) members = { 0 };
	int status = vector_reserve(&members, catalog->processes.count);

	for (process_id i = 0; !status && i < catalog->processes.count; i++)
		if (catalog->processes.items[i].rank_known && catalog->processes.items[i].in_scope)
			members.items[members.count++] = i;
	vector_sort(&members, member_compare, catalog);
	for (size_t i = 0, count; !status && i < members.count; i += count) {
		count = members.count - i;
		status = worlds_add(worlds, catalog, &members.items[i], &count);
	}
	vector_free(&members);
	return status;
}

void worlds_free(world_list *worlds)
{
	vector_for_each(world, worlds)
		for (size_t i = 0; i < ROLL_COUNT; i++)
			vector_free(&world->rolls[i]);
	vector_free(worlds);
}
