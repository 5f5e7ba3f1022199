// SPDX-License-Identifier: MIT
/* Both ends of the module's ring at once, which the lab's emulated CPUs never are. */
#include <kselftest_harness.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>
#include <vernier/ring.h>

#define WRITERS 3
#define CAPACITY 64
#define DELIVERIES (100 * CAPACITY)

struct lane {
	pthread_t thread;
	struct vernier_ring_end writer;
	uint64_t made;
	uint64_t dropped;
	bool finished;

	struct vernier_ring_end reader;
	uint64_t delivered;
	uint64_t latest;
	uint64_t spoilt;
};

static void *lane_write(void *context)
{
	struct lane *lane = context;

	/* Until the ring has gone round often, however seldom the reader is scheduled. */
	while (lane->made - lane->dropped < DELIVERIES) {
		struct vernier_message *slot = vernier_ring_reserve(&lane->writer);
		uint64_t i = ++lane->made;

		if (slot) {
			*slot = (struct vernier_message){ .qp_id = i, .time_ns = ~i };
			vernier_ring_commit(&lane->writer);
		} else if (++lane->dropped % 16 == 0) {
			usleep(1);
		}
	}
	__atomic_store_n(&lane->finished, true, __ATOMIC_RELEASE);
	return NULL;
}

static void lane_read(void *context, const void *records, size_t count)
{
	struct lane *lane = context;

	for (const struct vernier_message *message = records; count--; message++) {
		lane->spoilt += message->qp_id <= lane->latest ||
				message->time_ns != ~message->qp_id;
		lane->latest = message->qp_id;
		lane->delivered++;
	}
}

/* Returns whether every writer had finished before this round. */
static bool lanes_drain(struct lane *lanes)
{
	bool finished = true;

	for (struct lane *lane = lanes; lane < lanes + WRITERS; lane++) {
		finished &= __atomic_load_n(&lane->finished, __ATOMIC_ACQUIRE);
		vernier_ring_drain(&lane->reader, vernier_ring_mark(&lane->reader), lane_read,
				   lane);
	}
	return finished;
}

TEST(made_is_delivered_plus_dropped_and_no_record_is_torn)
{
	struct lane lanes[WRITERS] = { 0 };

	for (struct lane *lane = lanes; lane < lanes + WRITERS; lane++) {
		lane->writer = (struct vernier_ring_end){
			.shared = calloc(1, vernier_ring_bytes(CAPACITY,
							       sizeof(struct vernier_message))),
			.capacity = CAPACITY,
			.record_size = sizeof(struct vernier_message),
		};
		lane->reader = lane->writer;
		ASSERT_EQ(0, pthread_create(&lane->thread, NULL, lane_write, lane));
	}
	while (!lanes_drain(lanes))
		sched_yield();

	for (struct lane *lane = lanes; lane < lanes + WRITERS; lane++) {
		pthread_join(lane->thread, NULL);
		EXPECT_EQ(lane->made, lane->delivered + lane->dropped);
		EXPECT_EQ(0, lane->spoilt);
		free(lane->writer.shared);
	}
}

TEST_HARNESS_MAIN
