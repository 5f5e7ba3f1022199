// SPDX-License-Identifier: MIT
/* Many clients at once, and a close in their midst, under ThreadSanitizer. */
#include <kselftest_harness.h>
#include <pthread.h>

/* Race tests are linked without the support library. */
#include "unit/support/control_rig.c" /* NOLINT(bugprone-suspicious-include) */

#define CLIENTS 40 /* more than a server holds */
#define CALLS 10

static struct rig shared;
static atomic_uint answered;
static sem_t finished;

static void *call_until_closed(void *unused)
{
	for (int i = 0; i < CALLS; i++)
		answered += !client_reload(shared.socket, NULL);
	sem_post(&finished);
	while (!client_reload(shared.socket, NULL))
		usleep(20000);
	return NULL;
}

TEST(every_call_is_answered)
{
	pthread_t clients[CLIENTS];

	sem_init(&finished, 0, 0);
	rig_open(&shared);
	rig_start(&shared);
	for (int i = 0; i < CLIENTS; i++)
		ASSERT_EQ(0, pthread_create(&clients[i], NULL, call_until_closed, NULL));
	for (int i = 0; i < CLIENTS; i++)
		sem_wait(&finished);
	rig_close(&shared);
	for (int i = 0; i < CLIENTS; i++)
		pthread_join(clients[i], NULL);
	EXPECT_EQ(CLIENTS * CALLS, (unsigned int)answered);
}

TEST_HARNESS_MAIN
