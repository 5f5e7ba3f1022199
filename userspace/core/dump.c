// SPDX-License-Identifier: MIT
#include "core/dump.h"

#include <errno.h>
#include <string.h>

#include "core/dump_private.h"
#include "core/map.h"
#include "core/message.h"
#include "core/snapshot_check.h"
#include "core/text.h"

/* A stream's place in a dump. It stays put while newer snapshots replace its content. */
struct slot {
	struct stream_id id;
	struct stream stream;
	const char *origin;
};

struct slot_entry {
	struct stream_id key;
	struct slot *slot;
};

struct damage_entry {
	uint64_t key; /* a hash of the message */
};

struct dump {
	struct map by_id;
	VECTOR(struct slot *) slots;
	size_t size;
	bool sorted;
	bool headers_only;
	bool unequal_edges;
	const struct slot *first; /* whose size edges the others must share */
	const struct slot *first_timed; /* and whose time edges */
	VECTOR(const char *) damage;
	struct map damage_noted;
	struct arena strings;
	const char *last_origin;
	struct frame_reader frames;
};

struct dump *dump_new(void)
{
	struct dump *dump = calloc(1, sizeof(*dump));

	if (!dump)
		return NULL;
	dump->by_id = MAP_OF(struct slot_entry);
	dump->damage_noted = MAP_OF(struct damage_entry);
	return dump;
}

void dump_free(struct dump *dump)
{
	if (!dump)
		return;
	vector_for_each(slot, &dump->slots) {
		stream_free(&(*slot)->stream);
		free(*slot);
	}
	vector_free(&dump->slots);
	vector_free(&dump->damage);
	map_free(&dump->by_id);
	map_free(&dump->damage_noted);
	arena_free(&dump->strings);
	frame_reader_free(&dump->frames);
	free(dump);
}

struct frame_reader *dump_frame_reader(struct dump *dump)
{
	return &dump->frames;
}

static struct slot *slot_get(struct dump *dump, const Vernier__Header *header)
{
	struct slot_entry *entry = map_insert(&dump->by_id, header->stream_id.data, NULL);
	struct slot *slot;

	if (!entry || entry->slot)
		return entry ? entry->slot : NULL;
	slot = calloc(1, sizeof(*slot));
	if (!slot || vector_push(&dump->slots, slot)) {
		free(slot);
		map_remove(&dump->by_id, entry);
		return NULL;
	}
	slot->id = entry->key;
	entry->slot = slot;
	dump->sorted = false;
	return slot;
}

/* An origin only adds to a message, so it may be lost when memory is short. */
static const char *origin_keep(struct dump *dump, const char *origin)
{
	if (!origin)
		return NULL;
	if (!dump->last_origin || strcmp(dump->last_origin, origin) != 0)
		dump->last_origin = arena_string(&dump->strings, origin);
	return dump->last_origin;
}

/* A decoded header takes a few times its encoding. */
static size_t stream_size(const struct stream *stream)
{
	return stream->header ?
		       sizeof(struct slot) + stream->encoded.capacity + 8 * stream->header_bytes :
		       0;
}

size_t dump_size(const struct dump *dump)
{
	return dump->size;
}

int dump_take(struct dump *dump, struct stream *stream, const char *origin, struct error *error)
{
	struct slot *slot = slot_get(dump, stream->header);

	if (slot && (!slot->stream.header || stream_compare(stream, &slot->stream) > 0)) {
		struct stream older = slot->stream;

		dump->size += stream_size(stream) - stream_size(&older);
		slot->stream = *stream;
		slot->origin = origin_keep(dump, origin);
		*stream = older;
		if (!dump->first)
			dump->first = slot;
		if (!dump->first_timed && slot->stream.header->timing)
			dump->first_timed = slot;
	}
	stream_free(stream);
	return slot ? 0 : error_no_memory(error);
}

int dump_add(struct dump *dump, const Vernier__Snapshot *snapshot, struct error *error)
{
	struct stream stream;
	int status = stream_encode(&stream, snapshot, error);

	return status ? status : dump_take(dump, &stream, NULL, error);
}

static bool edges_equal(const Vernier__Buckets *a, const Vernier__Buckets *b)
{
	size_t count = a ? a->n_edges : 0;

	if (count != (b ? b->n_edges : 0))
		return false;
	return !count || !memcmp(a->edges, b->edges, count * sizeof(*a->edges));
}

static int edges_refuse(const char *kind, const Vernier__Header *header, const struct slot *other,
			struct error *error)
{
	char name[STREAM_NAME_SIZE], other_name[STREAM_NAME_SIZE];

	return error_set(error, -EINVAL,
			 "%s has other bucket edges (%s_edges) than %s%s%s, so they cannot be "
			 "merged; read them one at a time",
			 stream_name(header, name), kind,
			 stream_name(other->stream.header, other_name), other->origin ? " in " : "",
			 other->origin ? other->origin : "");
}

int dump_check_edges(const struct dump *dump, const Vernier__Header *header, struct error *error)
{
	if (dump->unequal_edges || dump->headers_only)
		return 0;
	if (dump->first &&
	    !edges_equal(header->size_buckets, dump->first->stream.header->size_buckets))
		return edges_refuse("size", header, dump->first, error);
	if (header->timing && dump->first_timed &&
	    !edges_equal(header->time_buckets, dump->first_timed->stream.header->time_buckets))
		return edges_refuse("time", header, dump->first_timed, error);
	return 0;
}

void dump_allow_unequal_edges(struct dump *dump)
{
	dump->unequal_edges = true;
}

static int slot_compare(const void *a, const void *b)
{
	const struct slot *const *first = a, *const *second = b;

	return memcmp(&(*first)->id, &(*second)->id, sizeof(struct stream_id));
}

/* Sorting waits until the order is asked for, so that adding takes constant time. */
static const struct slot *slot_at(const struct dump *dump, size_t index)
{
	if (!dump->sorted) {
		qsort(dump->slots.items, dump->slots.count, sizeof(struct slot *), slot_compare);
		((struct dump *)dump)->sorted = true;
	}
	return dump->slots.items[index];
}

static int slot_copy(struct dump *dump, const struct slot *slot, struct error *error)
{
	struct stream stream;
	int status = stream_copy(&stream, &slot->stream, error);

	return status ? status : dump_take(dump, &stream, slot->origin, error);
}

int dump_merge_stream(struct dump *dump, const struct dump *from, size_t index, struct error *error)
{
	int status;

	dump->headers_only |= from->headers_only;
	status = dump_check_edges(dump, dump_header(from, index), error);
	return status ? status : slot_copy(dump, slot_at(from, index), error);
}

int dump_merge(struct dump *dump, const struct dump *from, struct error *error)
{
	int status = 0;

	if (dump == from)
		return 0;
	dump->headers_only |= from->headers_only;
	for (size_t i = 0; i < from->slots.count && !status; i++)
		status = dump_check_edges(dump, dump_header(from, i), error);
	for (size_t i = 0; i < from->slots.count && !status; i++)
		status = slot_copy(dump, slot_at(from, i), error);
	for (size_t i = 0; i < from->damage.count && !status; i++)
		status = dump_note_damage(dump, from->damage.items[i], error);
	return status;
}

size_t dump_stream_count(const struct dump *dump)
{
	return dump->slots.count;
}

const struct stream *dump_stream(const struct dump *dump, size_t index)
{
	return &slot_at(dump, index)->stream;
}

const Vernier__Header *dump_header(const struct dump *dump, size_t index)
{
	return dump_stream(dump, index)->header;
}

bool dump_stream_whole(const struct dump *dump, size_t index)
{
	return dump_stream(dump, index)->whole;
}

static int job_supply(Vernier__Header *header, struct arena *arena, struct error *error)
{
	static const Vernier__Job unknown = VERNIER__JOB__INIT;

	if (!header->job)
		header->job = arena_copy(arena, &unknown, sizeof(unknown));
	return header->job ? 0 : error_no_memory(error);
}

/* Calls refer to tables that an outline may lack. */
static void calls_forget(Vernier__Snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->n_processes; i++) {
		snapshot->processes[i]->call = NULL;
		snapshot->processes[i]->n_other_calls = 0;
	}
}

static int slot_decode(const struct slot *slot, bool outline, struct arena *arena,
		       Vernier__Snapshot **snapshot, struct error *error)
{
	struct wire wire = { slot->stream.encoded.items, slot->stream.encoded.count };
	char name[STREAM_NAME_SIZE];
	int status;

	*snapshot = NULL;
	if (outline && stream_outline(&slot->stream, arena, &wire))
		return error_no_memory(error);
	*snapshot = message_decode(&vernier__snapshot__descriptor, wire, arena, &status, error);
	if (!status && outline) {
		(*snapshot)->header = slot->stream.header;
		calls_forget(*snapshot);
	}
	if (!status)
		status = job_supply((*snapshot)->header, arena, error);
	if (!status)
		status = snapshot_check(*snapshot, error);
	if (!status)
		return 0;
	*snapshot = NULL;
	error_prefix(error, status, "%s", stream_name(slot->stream.header, name));
	return slot->origin ? error_prefix(error, status, "%s", slot->origin) : status;
}

int dump_decode(const struct dump *dump, size_t index, struct arena *arena,
		Vernier__Snapshot **snapshot, struct error *error)
{
	return slot_decode(slot_at(dump, index), false, arena, snapshot, error);
}

int dump_decode_outline(const struct dump *dump, size_t index, struct arena *arena,
			Vernier__Snapshot **snapshot, struct error *error)
{
	return slot_decode(slot_at(dump, index), true, arena, snapshot, error);
}

bool dump_headers_only(const struct dump *dump)
{
	return dump->headers_only;
}

void dump_set_headers_only(struct dump *dump)
{
	dump->headers_only = true;
}

int dump_note_damage(struct dump *dump, const char *message, struct error *error)
{
	uint64_t hash = 0;
	bool added;
	char *copy;

	/* A file may be read twice. */
	for (const char *at = message; *at; at++)
		hash = map_mix(hash, (unsigned char)*at);
	if (!map_insert(&dump->damage_noted, &hash, &added))
		return error_no_memory(error);
	if (!added)
		return 0;
	copy = arena_string(&dump->strings, message);
	if (!copy || vector_push(&dump->damage, copy))
		return error_no_memory(error);
	text_repair(copy);
	return 0;
}

size_t dump_damage_count(const struct dump *dump)
{
	return dump->damage.count;
}

const char *dump_damage(const struct dump *dump, size_t index)
{
	return dump->damage.items[index];
}
