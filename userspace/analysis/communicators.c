// SPDX-License-Identifier: MIT
#include "analysis/communicators.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/ranges.h"
#include "core/dump.h"

struct communicator_entry {
	struct {
		uint32_t job;
		name_id world;
		uint64_t name;
		uint64_t local_hash;
		uint64_t remote_hash;
	} key;
	communicator_id id;
};

static struct member_run run_describe(struct names *names, name_id world,
				      const Vernier__RankRun *run)
{
	if (!strcmp(run->world, STRANGERS))
		return (struct member_run){ RANKS_MAX, run->count, 1, 0 };
	return (struct member_run){ run->first, run->count, run->count > 1 ? run->stride : 1,
				    names_add(names, run->world) ?: world };
}

static uint64_t group_hash(struct names *names, name_id world, Vernier__RankRun *const *runs,
			   size_t count)
{
	uint64_t hash = count;

	for (size_t i = 0; i < count; i++) {
		struct member_run run = run_describe(names, world, runs[i]);

		hash = map_mix(hash, (uint64_t)run.first << 32 | run.count);
		hash = map_mix(hash, (uint64_t)run.world << 32 | (uint32_t)run.stride);
	}
	return hash;
}

static communicator_id communicators_append(struct communicators *communicators,
					    struct names *names,
					    const struct communicator_entry *entry,
					    const Vernier__Communicator *message)
{
	size_t local = message->n_members, count = local + message->n_remote_members;
	struct member_run *runs = arena_array(&communicators->arena, count + 1, sizeof(*runs));
	struct communicator communicator = {
		.job = entry->key.job,
		.world = entry->key.world,
		.name = (name_id)entry->key.name,
		.members_hash = entry->key.local_hash + entry->key.remote_hash,
		.runs = runs,
		.local_run_count = local,
		.run_count = count,
	};

	for (size_t i = 0; runs && i < count; i++) {
		runs[i] = run_describe(names, communicator.world,
				       i < local ? message->members[i] :
						   message->remote_members[i - local]);
		communicator.size += i < local ? runs[i].count : 0;
	}
	if (!runs || vector_push(&communicators->table, communicator))
		return 0;
	return (communicator_id)communicators->table.count;
}

communicator_id communicators_add(struct communicators *communicators, struct names *names,
				  uint32_t job, name_id world, const Vernier__Communicator *message)
{
	name_id own = names_add(names, message->world) ?: world;
	struct communicator_entry *entry,
		wanted = { .key = { job, own, names_add(names, message->name),
				    group_hash(names, own, message->members, message->n_members),
				    group_hash(names, own, message->remote_members,
					       message->n_remote_members) } };

	if (!communicators->ids.key_size)
		communicators->ids = MAP_OF(struct communicator_entry);
	entry = map_insert(&communicators->ids, &wanted.key, NULL);
	if (entry && !entry->id)
		entry->id = communicators_append(communicators, names, entry, message);
	communicators->failed |= !entry || !entry->id;
	return entry ? entry->id : 0;
}

const struct communicator *communicators_get(const struct communicators *communicators,
					     communicator_id id)
{
	static const struct communicator none;

	return id ? &communicators->table.items[id - 1] : &none;
}

static int run_format(const struct member_run *run, char *text)
{
	int64_t last = run->first + ((int64_t)run->count - 1) * run->stride;
	int length;

	if (run->first >= RANKS_MAX)
		return sprintf(text, "?");
	if (run->count < 2)
		return sprintf(text, "%u", run->first);
	length = sprintf(text, "%u-%" PRId64, run->first, last);
	if (run->stride == 1 || run->stride == -1)
		return length;
	return length + sprintf(text + length, ":%" PRId64, imaxabs(run->stride));
}

const char *communicator_format_members(const struct communicator *communicator,
					struct arena *arena)
{
	char *text = arena_array(arena, communicator->run_count + 1,
				 sizeof(",1048575--9223372036854775808:2147483648"));
	char *next = text;

	for (size_t i = 0; text && i < communicator->run_count; i++) {
		if (i)
			*next++ = i == communicator->local_run_count ? '|' : ',';
		next += run_format(&communicator->runs[i], next);
	}
	return text;
}

void communicators_free(struct communicators *communicators)
{
	map_free(&communicators->ids);
	vector_free(&communicators->table);
	arena_free(&communicators->arena);
}
