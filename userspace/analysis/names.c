// SPDX-License-Identifier: MIT
#include "analysis/names.h"

struct name_entry {
	uint64_t key; /* the text's hash, or the next free number after it */
	name_id id;
};

name_id names_add(struct names *names, const char *text)
{
	struct name_entry *entry;
	uint64_t hash = 0;
	const char *copy;

	if (!*text)
		return 0;
	if (!names->ids.key_size)
		names->ids = MAP_OF(struct name_entry);
	for (const char *letter = text; *letter; letter++)
		hash = map_mix(hash, (unsigned char)*letter);
	for (; (entry = map_find(&names->ids, &hash)); hash++)
		if (!strcmp(names_text(names, entry->id), text))
			return entry->id;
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
