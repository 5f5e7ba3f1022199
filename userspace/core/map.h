/* SPDX-License-Identifier: MIT */
/*
 * The hash table: open addressing over entries of one size, stored in place.
 *
 * An entry is a struct that begins with its key. Keys are compared as bytes, so
 * their padding must be zero, and their size is a multiple of 8. Inserting and
 * removing move entries: keep a pointer in the entry to what must stay put.
 */
#ifndef CORE_MAP_H
#define CORE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct map {
	char *entries;
	uint8_t *used;
	size_t count;
	size_t capacity; /* 0 or a power of two */
	size_t key_size;
	size_t entry_size;
};

/* An empty map of @type, whose first member is named "key". */
#define MAP_OF(type) \
	((struct map){ .key_size = sizeof(((type *)0)->key), .entry_size = sizeof(type) })

/* The entry with @key, or NULL. */
void *map_find(const struct map *map, const void *key);

/* The entry with @key, added with its other fields zero if need be; NULL when out of memory. */
void *map_insert(struct map *map, const void *key, bool *added);

/* Remove an entry that map_find() or map_insert() returned. Not during a walk. */
void map_remove(struct map *map, void *entry);

/* The entry after @previous in no particular order: the first for NULL, NULL after the last. */
void *map_next(const struct map *map, const void *previous);

/* Remove @entry during a walk, and return the next. An entry may then be visited twice. */
void *map_remove_next(struct map *map, void *entry);

/* Free the entries. The map is then empty, and can be used again. */
void map_free(struct map *map);

#define map_for_each(type, entry, map) \
	for (typeof(type) *entry = map_next(map, NULL); entry; (entry) = map_next(map, entry))

static inline uint64_t map_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

/* A hash of any bytes, to key a map by something longer than its keys. */
static inline uint64_t map_hash_bytes(uint64_t hash, const void *data, size_t size)
{
	const unsigned char *bytes = data;
	uint64_t word, tail = 0;

	hash = map_mix(map_mix(0, hash), size);
	for (; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = map_mix(hash, word);
	}
	while (size--)
		tail = tail << 8 | bytes[size];
	return map_mix(hash, tail);
}

/* Where the search for a one-word key begins, for prefetching. The map must not be empty. */
static inline size_t map_word_home(const struct map *map, uint64_t key)
{
	/* Salted with the capacity, so that copying one map into another does not cluster. */
	return map_mix(map->capacity, key) & (map->capacity - 1);
}

/* map_find() for hot loops, where a key is one word that is never 0, and the map is not empty. */
static inline void *map_word_find(const struct map *map, uint64_t key, size_t entry_size)
{
	for (size_t slot = map_word_home(map, key);; slot = (slot + 1) & (map->capacity - 1)) {
		uint64_t *entry = (uint64_t *)(map->entries + slot * entry_size);

		if (__builtin_expect(*entry == key, 1))
			return entry;
		if (!*entry)
			return NULL;
	}
}

#endif
