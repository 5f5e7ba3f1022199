/* SPDX-License-Identifier: MIT */
/*
 * From a verbs object to what the library knows of it. Unlike struct map, any thread may
 * read it without a lock while one writes: nothing in it ever moves or is freed.
 */
#ifndef PRELOAD_VERBS_TABLE_H
#define PRELOAD_VERBS_TABLE_H

#include "core/map.h"

#define VERBS_TABLE_BITS 14

struct verbs_entry {
	uint64_t key; /* an object's address, or an odd number; 0 where the entry is free */
	void *value;
	struct verbs_entry *next;
};

extern struct verbs_entry *verbs_table[1 << VERBS_TABLE_BITS] __attribute__((visibility("hidden")));

static inline struct verbs_entry **verbs_table_chain(uint64_t key)
{
	return &verbs_table[(uint32_t)key * 0x61c88647U >> (32 - VERBS_TABLE_BITS)];
}

/* The value of @key, or NULL. */
static inline void *verbs_table_get(uint64_t key)
{
	struct verbs_entry *entry = __atomic_load_n(verbs_table_chain(key), __ATOMIC_ACQUIRE);

	for (; entry; entry = entry->next)
		if (__atomic_load_n(&entry->key, __ATOMIC_ACQUIRE) == key)
			return entry->value;
	return NULL;
}

/* Both need verbs_lock. The first replaces an earlier value, and fails only for lack of memory. */
bool verbs_table_set(uint64_t key, void *value);
void verbs_table_remove(uint64_t key);

#endif
