/* SPDX-License-Identifier: MIT */
/* What OpenSHMEM 1.5 adds, which Debian's library lacks: one process that is PE 2 of 8. */
#ifndef SHMEM_MOCK_H
#define SHMEM_MOCK_H

#include <stddef.h>
#include <stdint.h>

#define MOCK_PES 8
#define MOCK_PE 2

/* A context is its team. Destroyed teams' handles come again. */
typedef struct mock_team *shmem_team_t, *shmem_ctx_t;

/* Functions, as a library need not export a variable for them. Shared are PEs 2, 3, 5 and 7. */
shmem_team_t mock_world(void);
shmem_team_t mock_shared(void);

void shmem_init(void);
void pshmem_init(void);
void shmem_finalize(void);
void shmem_pcontrol(int level, ...);
int shmem_my_pe(void);
int shmem_n_pes(void);
void shmem_barrier_all(void);

int shmem_team_n_pes(shmem_team_t team);
int shmem_team_translate_pe(shmem_team_t team, int pe, shmem_team_t to_team);
int shmem_team_split_strided(shmem_team_t parent, int first, int stride, int size,
			     const void *config, long mask, shmem_team_t *made);
void shmem_team_destroy(shmem_team_t team);
int shmem_team_create_ctx(shmem_team_t team, long options, shmem_ctx_t *context);
int shmem_ctx_get_team(shmem_ctx_t context, shmem_team_t *team);
int shmem_team_sync(shmem_team_t team);
int shmem_double_broadcast(shmem_team_t team, double *to, const double *from, size_t count,
			   int root);
int shmem_int_sum_reduce(shmem_team_t team, int *to, const int *from, size_t count);

void shmem_putmem(void *to, const void *from, size_t count, int pe);
void shmem_ctx_long_put_signal(shmem_ctx_t context, long *to, const long *from, size_t count,
			       uint64_t *flag, uint64_t signal, int update, int pe);
void shmem_ctx_double_atomic_swap_nbi(shmem_ctx_t context, double *old, double *at, double value,
				      int pe);

#endif
