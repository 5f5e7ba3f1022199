// SPDX-License-Identifier: MIT
#include "shmem/mock.h"

#include <string.h>

struct mock_team {
	int size;
	int members[MOCK_PES];
};

static struct mock_team world = { 8, { 0, 1, 2, 3, 4, 5, 6, 7 } }, shared = { 4, { 2, 3, 5, 7 } };
static struct mock_team split;

shmem_team_t mock_world(void)
{
	return &world;
}

shmem_team_t mock_shared(void)
{
	return &shared;
}

void pshmem_init(void)
{
}

void shmem_init(void)
{
	shmem_barrier_all();
}

void shmem_finalize(void)
{
	shmem_barrier_all();
}

void shmem_pcontrol(int level, ...)
{
}

int shmem_my_pe(void)
{
	return MOCK_PE;
}

int shmem_n_pes(void)
{
	return MOCK_PES;
}

void shmem_barrier_all(void)
{
}

int shmem_team_n_pes(shmem_team_t team)
{
	return team ? team->size : -1;
}

int shmem_team_translate_pe(shmem_team_t team, int pe, shmem_team_t to_team)
{
	for (int i = 0; i < to_team->size; i++)
		if (to_team->members[i] == team->members[pe])
			return i;
	return -1;
}

int shmem_team_split_strided(shmem_team_t parent, int first, int stride, int size,
			     const void *config, long mask, shmem_team_t *made)
{
	split.size = size;
	for (int i = 0; i < size; i++)
		split.members[i] = parent->members[first + i * stride];
	*made = &split;
	return shmem_team_sync(parent);
}

void shmem_team_destroy(shmem_team_t team)
{
	team->size = 0;
}

int shmem_team_create_ctx(shmem_team_t team, long options, shmem_ctx_t *context)
{
	*context = team;
	return 0;
}

int shmem_ctx_get_team(shmem_ctx_t context, shmem_team_t *team)
{
	*team = context;
	return 0;
}

int shmem_team_sync(shmem_team_t team)
{
	return !team;
}

int shmem_double_broadcast(shmem_team_t team, double *to, const double *from, size_t count,
			   int root)
{
	shmem_putmem(to, from, count * sizeof(*to), team->members[root]);
	return 0;
}

int shmem_int_sum_reduce(shmem_team_t team, int *to, const int *from, size_t count)
{
	for (size_t i = 0; i < count; i++)
		to[i] = from[i] * team->size;
	return 0;
}

void shmem_putmem(void *to, const void *from, size_t count, int pe)
{
	memmove(to, from, count);
}

void shmem_ctx_long_put_signal(shmem_ctx_t context, long *to, const long *from, size_t count,
			       uint64_t *flag, uint64_t signal, int update, int pe)
{
	shmem_putmem(to, from, count * sizeof(*to), context->members[pe]);
	*flag = signal + update + pe;
}

void shmem_ctx_double_atomic_swap_nbi(shmem_ctx_t context, double *old, double *at, double value,
				      int pe)
{
	*old = *at;
	*at = value;
}
