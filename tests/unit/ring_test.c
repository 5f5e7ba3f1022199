// SPDX-License-Identifier: MIT
/* The module's ring, with the code of both ends. */
#include <kselftest_harness.h>
#include <vernier/ring.h>

#include "unit/support/random.h"

struct pair {
	struct vernier_ring_end writer;
	struct vernier_ring_end reader;
	uint64_t written;
	uint64_t read;
	uint64_t out_of_order;
	size_t longest_batch;
};

/* Exactly as much memory as the ring needs, so that AddressSanitizer sees any step outside. */
static struct pair pair_make(uint32_t capacity, uint32_t position)
{
	struct vernier_ring_end end = {
		.shared = calloc(1, vernier_ring_bytes(capacity, sizeof(struct vernier_message))),
		.capacity = capacity,
		.record_size = sizeof(struct vernier_message),
		.position = position,
	};

	end.shared->head = position;
	end.shared->tail = position;
	return (struct pair){ .writer = end, .reader = end };
}

static bool pair_write(struct pair *pair)
{
	struct vernier_message *slot = vernier_ring_reserve(&pair->writer);

	if (!slot)
		return false;
	*slot = (struct vernier_message){ .qp_id = pair->written++ };
	vernier_ring_commit(&pair->writer);
	return true;
}

static void pair_read(void *context, const void *records, size_t count)
{
	const struct vernier_message *messages = records;
	struct pair *pair = context;

	for (size_t i = 0; i < count; i++)
		pair->out_of_order += messages[i].qp_id != pair->read++;
	if (count > pair->longest_batch)
		pair->longest_batch = count;
}

TEST(records_arrive_in_order_up_to_the_mark_and_only_a_full_ring_refuses)
{
	uint64_t seed = 1;

	for (uint32_t capacity = VERNIER_MIN_CAPACITY; capacity <= 4096; capacity *= 4) {
		struct pair pair = pair_make(capacity, UINT32_MAX - 3 * capacity);

		for (int round = 0; round < 100; round++) {
			uint32_t mark = vernier_ring_mark(&pair.reader);
			uint64_t marked = pair.written;

			for (uint64_t i = random_below(&seed, 2 * (uint64_t)capacity); i; i--) {
				bool room = pair.written - pair.read < capacity;

				ASSERT_EQ(room, pair_write(&pair));
			}
			vernier_ring_drain(&pair.reader, mark, pair_read, &pair);
			ASSERT_EQ(marked, pair.read);
		}
		EXPECT_GT(pair.read, 4 * capacity);
		EXPECT_EQ(0, pair.out_of_order);
		EXPECT_LE(pair.longest_batch, VERNIER_RING_BATCH);
		free(pair.writer.shared);
	}
}

TEST(a_mark_that_was_passed_delivers_nothing)
{
	struct pair pair = pair_make(8, 0);

	pair_write(&pair);
	pair_write(&pair);
	vernier_ring_drain(&pair.reader, 2, pair_read, &pair);
	vernier_ring_drain(&pair.reader, 1, pair_read, &pair);
	EXPECT_EQ(2, pair.read);
	free(pair.writer.shared);
}

TEST(a_ring_is_due_from_a_quarter_full)
{
	struct pair pair = pair_make(64, UINT32_MAX - 5);

	for (int i = 1; i <= 70; i++) {
		pair_write(&pair);
		EXPECT_EQ(i >= 16, vernier_ring_due(&pair.writer));
	}
	vernier_ring_drain(&pair.reader, vernier_ring_mark(&pair.reader), pair_read, &pair);
	EXPECT_FALSE(vernier_ring_due(&pair.writer));
	free(pair.writer.shared);
}

TEST(the_writer_stays_inside_whatever_the_header_holds)
{
	struct pair pair = pair_make(16, 0);
	uint64_t seed = 2;

	for (int i = 0; i < 10000; i++) {
		pair.writer.shared->head = random_next(&seed);
		pair.writer.shared->tail = i % 2 ? random_next(&seed) :
						   pair.written + 20 - random_below(&seed, 40);
		pair_write(&pair);
		ASSERT_EQ(pair.written, pair.writer.position);
	}
	EXPECT_GT(pair.written, 1000);
	free(pair.writer.shared);
}

TEST_HARNESS_MAIN
