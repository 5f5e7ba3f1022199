// SPDX-License-Identifier: MIT
/* teams [threads | bypass]: calls of OpenSHMEM 1.5, on the mock. Exits 1 for a wrong result. */
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <vernier.h>

#include "shmem/mock.h"

#define THREADS 4
#define ROUNDS 200000

static bool teams_use(void)
{
	double values[4] = { 1.5 }, old = 0;
	long longs[3] = { 0 };
	int term = 5, sum = 0;
	shmem_ctx_t context;
	shmem_team_t team;
	uint64_t flag = 0;

	shmem_team_split_strided(mock_world(), 2, 2, 3, NULL, 0, &team); /* 2, 4, 6 */
	shmem_double_broadcast(team, values, values, 4, 0);
	shmem_team_create_ctx(team, 0, &context);
	shmem_ctx_long_put_signal(context, longs, longs, 3, &flag, 100, 10, 2);
	shmem_ctx_long_put_signal(mock_world(), longs, longs, 1, &flag, 100, 10, 1);
	shmem_team_destroy(team);

	shmem_team_split_strided(mock_world(), 5, -3, 2, NULL, 0, &team); /* 5, 2 */
	shmem_double_broadcast(team, values, values, 4, 0);
	shmem_team_create_ctx(team, 0, &context);
	shmem_ctx_double_atomic_swap_nbi(context, &old, values, 2.25, 0);

	shmem_int_sum_reduce(mock_shared(), &sum, &term, 1);
	shmem_ctx_double_atomic_swap_nbi(mock_shared(), &old, values, 3.5, 3);
	shmem_pcontrol(0);
	shmem_putmem(longs, longs, 1, 0);
	shmem_pcontrol(1);
	return shmem_team_sync(NULL) == 1 && !shmem_team_sync(mock_world()) && flag == 111 &&
	       old == 2.25 && values[0] == 3.5 && sum == 20;
}

/* New patterns, flows and buckets keep appearing while the main thread reads. */
static void *puts_make(void *unused)
{
	char bytes[256] = "";

	for (int round = 0; round < ROUNDS; round++) {
		char name[] = { 'a' + round * 26 / ROUNDS, '\0' };

		if (round % 2)
			vernier_pattern_begin(name);
		shmem_putmem(bytes, bytes, round % 200, round / 2 % MOCK_PES);
		if (round % 2)
			vernier_pattern_end();
	}
	return NULL;
}

static bool threads_race(void)
{
	uint64_t messages = 0, before = 0;
	pthread_t threads[THREADS];
	struct vernier_query query;

	vernier_query_init(&query);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, puts_make, NULL);
	while (messages >= before && messages < THREADS * ROUNDS) {
		struct vernier_peer peers[MOCK_PES];
		int count = vernier_peers_read(&query, peers, MOCK_PES);

		if (count < 0 || count > MOCK_PES)
			return false;
		before = messages;
		for (messages = 0; count--;)
			messages += peers[count].count;
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return messages == THREADS * ROUNDS;
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	bool right;

	if (!strcmp(scene, "bypass"))
		pshmem_init();
	else
		shmem_init();
	right = !strcmp(scene, "threads") ? threads_race() : teams_use();
	shmem_finalize();
	return !right;
}
