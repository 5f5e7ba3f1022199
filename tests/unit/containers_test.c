// SPDX-License-Identifier: MIT
#include <kselftest_harness.h>

#include "core/arena.h"
#include "core/map.h"
#include "core/vector.h"
#include "unit/support/random.h"

struct entry {
	uint64_t key;
	uint64_t value;
};

TEST(a_map_agrees_with_an_array)
{
	struct map map = MAP_OF(struct entry);
	uint64_t model[500] = { 0 }, seed = 3;
	size_t count = 0, walked = 0;

	for (int round = 0; round < 100000; round++) {
		uint64_t key = random_below(&seed, 500);
		struct entry *entry = map_find(&map, &key);
		bool added;

		ASSERT_EQ(model[key], entry ? entry->value : 0);
		if (entry && random_below(&seed, 2)) {
			map_remove(&map, entry);
			model[key] = 0;
			count--;
			continue;
		}
		entry = map_insert(&map, &key, &added);
		ASSERT_EQ(!model[key], added);
		count += added;
		entry->value = model[key] = random_next(&seed) | 1;
	}
	map_for_each(struct entry, entry, &map)
		walked += entry->value == model[entry->key];
	EXPECT_EQ(count, walked);
	EXPECT_EQ(count, map.count);
	map_free(&map);
}

TEST(a_vector_keeps_its_items_as_it_grows)
{
	VECTOR(int) vector = { 0 };
	int sum = 0;

	for (int i = 1; i <= 100; i++)
		ASSERT_EQ(0, vector_push(&vector, i));
	vector_remove(&vector, 0);
	vector_for_each(item, &vector)
		sum += *item;
	EXPECT_EQ(5049, sum);
	vector_free(&vector);
}

TEST(an_arena_keeps_to_its_limit)
{
	struct arena arena = { .limit_bytes = 1 << 16 };

	EXPECT_STREQ("kept", arena_string(&arena, "kept"));
	EXPECT_FALSE(arena.failed);
	EXPECT_EQ(NULL, arena_array(&arena, 1, 1 << 16));
	EXPECT_EQ(NULL, arena_array(&arena, SIZE_MAX / 2, 4));
	EXPECT_TRUE(arena.failed);
	arena_free(&arena);
}

TEST_HARNESS_MAIN
