// SPDX-License-Identifier: MIT
#include "core/map.h"

#include <errno.h>
#include <stdlib.h>

#define SMALLEST_CAPACITY 8

static char *map_entry(const struct map *map, size_t slot)
{
	return map->entries + slot * map->entry_size;
}

static size_t map_slot_of(const struct map *map, const void *entry)
{
	return (size_t)((const char *)entry - map->entries) / map->entry_size;
}

static size_t map_home(const struct map *map, const void *key)
{
	uint64_t hash = 0, word;

	for (size_t offset = 0; offset < map->key_size; offset += sizeof(word)) {
		memcpy(&word, (const char *)key + offset, sizeof(word));
		hash = map_mix(0, hash) ^ word;
	}
	return map_word_home(map, hash);
}

/* The slot that holds @key, or the free one where it belongs. */
static size_t map_probe(const struct map *map, const void *key)
{
	size_t slot = map_home(map, key);

	while (map->used[slot] && memcmp(map_entry(map, slot), key, map->key_size) != 0)
		slot = (slot + 1) & (map->capacity - 1);
	return slot;
}

static int map_resize(struct map *map, size_t capacity)
{
	struct map resized = *map;

	resized.capacity = capacity;
	resized.entries = calloc(capacity, map->entry_size + 1);
	if (!resized.entries)
		return -ENOMEM;
	resized.used = (uint8_t *)map_entry(&resized, capacity);
	map_for_each(char, entry, map) {
		size_t slot = map_probe(&resized, entry);

		memcpy(map_entry(&resized, slot), entry, map->entry_size);
		resized.used[slot] = 1;
	}
	free(map->entries);
	*map = resized;
	return 0;
}

void *map_find(const struct map *map, const void *key)
{
	size_t slot;

	if (!map->count)
		return NULL;
	slot = map_probe(map, key);
	return map->used[slot] ? map_entry(map, slot) : NULL;
}

void *map_insert(struct map *map, const void *key, bool *added)
{
	char *entry = map_find(map, key);
	size_t slot;

	if (added)
		*added = !entry;
	if (entry)
		return entry;
	if (map->count >= map->capacity / 4 * 3 &&
	    map_resize(map, map->capacity ? map->capacity * 2 : SMALLEST_CAPACITY))
		return NULL;
	slot = map_probe(map, key);
	entry = map_entry(map, slot);
	memcpy(entry, key, map->key_size);
	map->used[slot] = 1;
	map->count++;
	return entry;
}

void map_remove(struct map *map, void *entry)
{
	size_t mask = map->capacity - 1;
	size_t hole = map_slot_of(map, entry);

	/* Close the hole with each later entry whose probe passed through it. */
	for (size_t slot = (hole + 1) & mask; map->used[slot]; slot = (slot + 1) & mask) {
		size_t home = map_home(map, map_entry(map, slot));

		if (((slot - home) & mask) >= ((slot - hole) & mask)) {
			memcpy(map_entry(map, hole), map_entry(map, slot), map->entry_size);
			hole = slot;
		}
	}
	memset(map_entry(map, hole), 0, map->entry_size);
	map->used[hole] = 0;
	if (!--map->count)
		map_free(map);
}

void *map_next(const struct map *map, const void *previous)
{
	size_t slot = previous ? map_slot_of(map, previous) + 1 : 0;

	while (slot < map->capacity && !map->used[slot])
		slot++;
	return slot < map->capacity ? map_entry(map, slot) : NULL;
}

void *map_remove_next(struct map *map, void *entry)
{
	size_t slot = map_slot_of(map, entry);

	map_remove(map, entry);
	if (!map->count)
		return NULL;
	return map->used[slot] ? map_entry(map, slot) : map_next(map, map_entry(map, slot));
}

void map_free(struct map *map)
{
	free(map->entries);
	map->entries = NULL;
	map->used = NULL;
	map->count = 0;
	map->capacity = 0;
}
