// SPDX-License-Identifier: MIT
/* Threads that count, grow the segment and name patterns at once. */
#include <kselftest_harness.h>
#include <pthread.h>

#include "unit/recorder/rig.h"

#define THREADS 4
#define PEERS 500
#define ROUNDS 8

static void *thread_send(void *unused)
{
	char name[16];

	for (int round = 0; round < ROUNDS; round++) {
		snprintf(name, sizeof(name), "round %d", round);
		for (uint32_t peer = 0; peer < PEERS; peer++) {
			rig_send(peer, 1U << round);
			rig_begin(name);
			rig_send(peer, 1);
			pattern_end();
		}
	}
	return NULL;
}

TEST(counts_are_exact)
{
	pthread_t threads[THREADS];

	rig_start("[histograms]\n");
	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, thread_send, NULL));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	EXPECT_TOTAL(THREADS * ROUNDS * 2, THREADS * (255 + ROUNDS),
		     rig_sizes(rig_read(), VERNIER__OP__OP_SEND, PEERS - 1, NULL));
	EXPECT_EQ(ROUNDS, rig_read()->n_patterns);
	EXPECT_EQ(THREADS * PEERS, rig_profile(rig_read(), "round 3")->instances);
}

TEST_HARNESS_MAIN
