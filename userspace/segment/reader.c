// SPDX-License-Identifier: MIT
#include "segment/reader.h"

#include <string.h>

#include "core/text.h"

void reader_index(struct reader *reader)
{
	struct segment_walk walk = segment_walk_begin(reader->copy->data, reader->copy->bytes);

	while (!reader->failed && segment_walk_next(&walk))
		reader_push(reader, &reader->entries[walk.type],
			    ((struct entry){ walk.record, walk.bytes, 0 }));
	reader->damaged |= walk.damaged;
}

void reader_free(struct reader *reader)
{
	for (size_t type = 0; type < SEGMENT_TYPES; type++)
		vector_free(&reader->entries[type]);
	for (size_t layer = 0; layer < SEGMENT_LAYERS; layer++)
		vector_free(&reader->calls[layer]);
	vector_free(&reader->peer_uses);
	arena_free(&reader->scratch);
}

char *reader_string(struct reader *reader, const char *text, size_t max_bytes)
{
	size_t length = strnlen(text, max_bytes);
	char *copy = arena_array(reader->arena, length + 1, 1);

	if (!copy)
		return "";
	memcpy(copy, text, length);
	text_repair(copy);
	return copy;
}

void reader_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count)
		qsort(items, count, size, compare);
}

bool reader_damage(struct reader *reader)
{
	reader->damaged = true;
	return false;
}

static int entry_compare(const void *record, const void *entry)
{
	return order_of((uintptr_t)record, (uintptr_t)((const struct entry *)entry)->record);
}

struct entry *reader_find(struct reader *reader, enum segment_type type, uint32_t reference)
{
	struct entry *entry = NULL;

	if (reference < reader->copy->bytes && reader->entries[type].count)
		entry = bsearch((const char *)reader->copy->data + reference,
				reader->entries[type].items, reader->entries[type].count,
				sizeof(*entry), entry_compare);
	reader->damaged |= !entry && !reader->live;
	return entry;
}

bool reader_row(struct reader *reader, enum segment_type type, uint32_t reference, uint32_t *row)
{
	const struct entry *entry = reference ? reader_find(reader, type, reference) : NULL;

	*row = entry ? entry->row : 0;
	return !reference || *row;
}

struct entry **reader_merge(struct reader *reader, enum segment_type type,
			    bool (*valid)(const struct entry *entry),
			    int (*compare)(const void *, const void *), size_t *count)
{
	struct entry **rows =
		arena_array(&reader->scratch, reader->entries[type].count + 1, sizeof(void *));
	size_t sound = 0;

	*count = 0;
	if (!rows)
		return NULL;
	vector_for_each(entry, &reader->entries[type])
		if (valid(entry) || reader_damage(reader))
			rows[++sound] = entry;
	reader_sort(rows + 1, sound, sizeof(void *), compare);
	for (size_t i = 1; i <= sound; i++) {
		if (!*count || compare(&rows[*count], &rows[i]))
			rows[++*count] = rows[i];
		rows[i]->row = (uint32_t)*count;
	}
	return rows;
}

bool reader_buckets(struct buckets *to, const void *from, size_t bytes)
{
	struct buckets stored = { 0 };
	Vernier__Buckets message = VERNIER__BUCKETS__INIT;

	memcpy(&stored, from, min_u64(bytes, sizeof(stored)));
	message.scale = stored.scale;
	message.n_edges = stored.edge_count;
	message.edges = stored.edges;
	return bytes >= offsetof(struct buckets, edges) && !buckets_decode(to, &message);
}
