/* SPDX-License-Identifier: MIT */
/* Active sets and teams, as communicators of world ranks. Each thread keeps those that it met. */
#ifndef PRELOAD_SHMEM_GROUP_H
#define PRELOAD_SHMEM_GROUP_H

#include "core/map.h"
#include "preload/process.h"

struct shmem_group {
	uint32_t communicator; /* 0 where the segment is full, or the members are unknown */
	uint32_t size;
	int32_t first;
	int32_t stride; /* 0: the members are not evenly spaced, and the library is asked */
	void *team;
};

struct shmem_world {
	struct shmem_group all; /* its size is 0 unless OpenSHMEM has started and is recorded */
	uint32_t rank;
	bool has_team_contexts;
};

extern struct shmem_world shmem_world __attribute__((visibility("hidden")));

/* All zero is empty. */
struct shmem_groups {
	struct map known;
	uint64_t generation;
};

/* OpenSHMEM has started. */
void shmem_world_start(uint32_t rank, uint32_t size);

/* A team or context is about to be destroyed, and its handle may come again. */
void shmem_groups_expire(void);

/* Each result lasts until the next call with @groups. Bad arguments give a group of no members. */
const struct shmem_group *shmem_set_group(struct shmem_groups *groups, int first, int log_stride,
					  int members);
const struct shmem_group *shmem_team_group(struct shmem_groups *groups, void *team);
const struct shmem_group *shmem_context_group(struct shmem_groups *groups, void *context);

/* The world rank of member @index, or a negative number. */
int shmem_group_rank(const struct shmem_group *group, int index);

#endif
