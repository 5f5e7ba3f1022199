// SPDX-License-Identifier: MIT
#include "analysis/names.h"

struct name_entry {
	uint64_t key; /* the text's hash, or the next free number after it */
	name_id id;
};

/* Leaves in @key where @text is, or would go. */
static name_id names_probe(const struct names *names, const char *text, uint64_t *key)
{
	const struct name_entry *entry;

	*key = 0;
	for (const char *letter = text; *letter; letter++)
		*key = map_mix(*key, (unsigned char)*letter);
	for (; (entry = map_find(&names->ids, key)); ++*key)
		if (!strcmp(names_text(names, entry->id), text))
			return entry->id;
	return 0;
}

name_id names_find(const struct names *names, const char *text)
{
	uint64_t key;

	return names_probe(names, text, &key);
}

name_id names_add(struct names *names, const char *text)
{
	struct name_entry *entry = NULL;
	const char *copy;
	uint64_t hash;
	name_id known;

	if (!*text)
		return 0;
	if (!names->ids.key_size)
		names->ids = MAP_OF(struct name_entry);
	known = names_probe(names, text, &hash);
	if (known)
		return known;
	copy = arena_string(&names->arena, text);
	if (copy && !vector_push(&names->texts, copy))
		entry = map_insert(&names->ids, &hash, NULL);
	if (!entry) {
		names->failed = true;
		return 0;
	}
	entry->id = (name_id)names->texts.count;
	return entry->id;
}

const char *names_text(const struct names *names, name_id id)
{
	return id ? names->texts.items[id - 1] : "";
}

int names_compare(const struct names *names, name_id a, name_id b)
{
	return a == b ? 0 : strverscmp(names_text(names, a), names_text(names, b));
}

void names_free(struct names *names)
{
	map_free(&names->ids);
	vector_free(&names->texts);
	arena_free(&names->arena);
}
