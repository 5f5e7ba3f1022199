// SPDX-License-Identifier: MIT
#include "preload/verbs_table.h"

#include <stdlib.h>

struct verbs_entry *verbs_table[1 << VERBS_TABLE_BITS];

static struct verbs_entry *chain_find(struct verbs_entry *entry, uint64_t key)
{
	while (entry && entry->key != key)
		entry = entry->next;
	return entry;
}

bool verbs_table_set(uint64_t key, void *value)
{
	struct verbs_entry **chain = verbs_table_chain(key);
	struct verbs_entry *entry = chain_find(*chain, key) ?: chain_find(*chain, 0);

	if (!entry) {
		entry = calloc(1, sizeof(*entry));
		if (!entry)
			return false;
		entry->next = *chain;
		__atomic_store_n(chain, entry, __ATOMIC_RELEASE);
	}
	entry->value = value;
	__atomic_store_n(&entry->key, key, __ATOMIC_RELEASE);
	return true;
}

void verbs_table_remove(uint64_t key)
{
	struct verbs_entry *entry = chain_find(*verbs_table_chain(key), key);

	if (entry)
		__atomic_store_n(&entry->key, 0, __ATOMIC_RELAXED);
}
