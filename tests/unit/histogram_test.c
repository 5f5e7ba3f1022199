// SPDX-License-Identifier: MIT
#include <kselftest_harness.h>
#include <math.h>

#include "core/histogram.h"
#include "unit/support/random.h"

static uint64_t random_magnitude(uint64_t *seed)
{
	uint64_t value = random_next(seed);

	return value >> random_below(seed, 64);
}

TEST(upper_edges_are_inclusive)
{
	static const struct buckets plain;

	EXPECT_EQ(0, buckets_find(&plain, 0));
	EXPECT_EQ(1, buckets_find(&plain, 1));
	EXPECT_EQ(2, buckets_find(&plain, 2));
	EXPECT_EQ(3, buckets_find(&plain, 3));
	EXPECT_EQ(13, buckets_find(&plain, 4096));
	EXPECT_EQ(14, buckets_find(&plain, 4097));
	EXPECT_EQ(65, buckets_find(&plain, UINT64_MAX));
	EXPECT_EQ(4096, buckets_upper_edge(&plain, 13));
}

TEST(buckets_are_those_of_prometheus)
{
	for (uint32_t scale = 0; scale <= BUCKETS_MAX_SCALE; scale++) {
		struct buckets buckets = { .scale = scale };

		for (uint64_t value = 1; value < 100000; value++)
			ASSERT_EQ((uint32_t)ceill(log2l(value) * (1 << scale)) + 1,
				  buckets_find(&buckets, value));
	}
}

TEST(every_value_lies_between_its_edges)
{
	uint64_t seed = 1;

	for (int round = 0; round < 200000; round++) {
		struct buckets buckets;
		uint64_t value = random_magnitude(&seed) | 1;
		uint32_t bucket;

		buckets.scale = random_below(&seed, BUCKETS_MAX_SCALE + 1);
		buckets.edge_count = 0;
		bucket = buckets_find(&buckets, value);
		ASSERT_LT(bucket, buckets_count(&buckets));
		ASSERT_LE(value, buckets_upper_edge(&buckets, bucket));
		ASSERT_GT(value, buckets_upper_edge(&buckets, bucket - 1));
		ASSERT_EQ(bucket, buckets_find(&buckets, buckets_upper_edge(&buckets, bucket)));
	}
}

TEST(explicit_edges)
{
	struct buckets buckets = { .edge_count = 2, .edges = { 64, 8192 } };
	struct buckets other = { .edge_count = 2, .edges = { 64, 8193 } };

	EXPECT_EQ(0, buckets_find(&buckets, 0));
	EXPECT_EQ(1, buckets_find(&buckets, 64));
	EXPECT_EQ(2, buckets_find(&buckets, 65));
	EXPECT_EQ(3, buckets_find(&buckets, 8193));
	EXPECT_EQ(UINT64_MAX, buckets_upper_edge(&buckets, 3));
	EXPECT_EQ(-EINVAL, buckets_unify(&buckets, &other));
}

TEST(coarsening_equals_recording_coarsely)
{
	uint64_t seed = 2;

	for (int round = 0; round < 200; round++) {
		struct buckets fine = { .scale = random_below(&seed, BUCKETS_MAX_SCALE + 1) };
		struct buckets coarse = { .scale = random_below(&seed, fine.scale + 1) };
		struct histogram recorded = { 0 }, expected = { 0 }, merged = { 0 };
		struct arena arena = { 0 };

		for (int i = 0; i < 100; i++) {
			uint64_t value = random_magnitude(&seed) >> 8;

			ASSERT_TRUE(histogram_add(&recorded, buckets_find(&fine, value), 1, value));
			ASSERT_TRUE(
				histogram_add(&expected, buckets_find(&coarse, value), 1, value));
		}
		ASSERT_EQ(0, histogram_merge(&merged, &coarse, histogram_encode(&recorded, &arena),
					     &fine));
		ASSERT_EQ(expected.first, merged.first);
		ASSERT_EQ(expected.length, merged.length);
		ASSERT_EQ(0, memcmp(expected.items, merged.items,
				    merged.length * sizeof(struct bucket)));
		ASSERT_EQ(100, histogram_total(&merged).count);
		histogram_free(&recorded);
		histogram_free(&expected);
		histogram_free(&merged);
		arena_free(&arena);
	}
}

TEST_HARNESS_MAIN
