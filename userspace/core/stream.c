// SPDX-License-Identifier: MIT
#include "core/stream.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "core/histogram.h"
#include "core/message.h"
#include "core/text.h"

/* Field numbers in Snapshot. */
#define HEADER_FIELD 1
#define PORTS_FIELD 2
#define PROCESSES_FIELD 3
#define PEERS_FIELD 4
#define QUEUE_PAIRS_FIELD 7
#define SERIES_FIELD 11

/* protobuf-c encodes by field number, but a table must precede what refers to it. */
enum piece { PIECE_HEADER, PIECE_PEERS, PIECE_TABLES, PIECE_SERIES, PIECE_COUNT };

static int header_complete(Vernier__Header *header, struct error *error)
{
	struct buckets buckets;

	if (header->stream_id.len != DUMP_STREAM_ID_SIZE)
		return error_set(error, -EBADMSG, "a stream's id has %zu bytes instead of %d",
				 header->stream_id.len, DUMP_STREAM_ID_SIZE);
	if (buckets_decode(&buckets, header->size_buckets) ||
	    buckets_decode(&buckets, header->time_buckets))
		return error_set(error, -EBADMSG, "a header has an impossible scale or edges");
	if (header->job)
		return 0;
	header->job = malloc(sizeof(*header->job));
	if (!header->job)
		return error_no_memory(error);
	vernier__job__init(header->job);
	return 0;
}

/* Grows to the very size at first: most streams have one part after the header. */
static int stream_keep(struct stream *stream, struct wire part, struct error *error)
{
	byte_vector *encoded = &stream->encoded;

	if (part.size > STREAM_MAX_BYTES - encoded->count)
		return error_set(error, -EBADMSG, "a snapshot is larger than the limit of 1 GiB");
	if (!part.size)
		return 0;
	if (vector_reserve(encoded, encoded->count + part.size))
		return error_no_memory(error);
	memcpy(encoded->items + encoded->count, part.data, part.size);
	encoded->count += part.size;
	return 0;
}

static int field_take(struct wire *part, struct wire_field *field, struct error *error)
{
	size_t before = part->size;

	if (!wire_take_field(part, field))
		return error_set(error, -EBADMSG, "a part of a snapshot ends within a field");
	if (before - part->size > STREAM_MAX_FIELD_BYTES)
		return error_set(error, -EBADMSG,
				 "an entry of a snapshot is larger than the limit of 15 MiB");
	return 0;
}

int stream_begin(struct stream *stream, struct wire header_part, struct error *error)
{
	struct wire rest = header_part;
	struct wire_field field = { 0 };
	int status = field_take(&rest, &field, error);

	*stream = (struct stream){ .header_bytes = header_part.size };
	if (status)
		return status;
	if (field.number != HEADER_FIELD || !field.content.data || rest.size)
		return error_set(error, -EBADMSG,
				 "a snapshot's first part is not its header alone");
	stream->header =
		message_decode(&vernier__header__descriptor, field.content, NULL, &status, error);
	if (!status)
		status = header_complete(stream->header, error);
	if (!status)
		status = stream_keep(stream, header_part, error);
	if (status)
		stream_free(stream);
	return status;
}

int stream_append(struct stream *stream, struct wire part, struct error *error)
{
	struct wire_field field = { 0 };
	int status;

	for (struct wire rest = part; rest.size;) {
		status = field_take(&rest, &field, error);
		if (status)
			return status;
		if (field.number == HEADER_FIELD)
			return error_set(error, -EBADMSG, "a snapshot has a second header");
		stream->has_queue_pairs |= field.number == QUEUE_PAIRS_FIELD;
	}
	status = stream_keep(stream, part, error);
	if (!status)
		stream->tables_whole = field.number == SERIES_FIELD;
	return status;
}

static bool field_is_in_outline(const struct stream *stream, uint64_t number)
{
	return number == PORTS_FIELD || number == PROCESSES_FIELD || number == QUEUE_PAIRS_FIELD ||
	       (number == PEERS_FIELD && stream->has_queue_pairs);
}

int stream_outline(const struct stream *stream, struct arena *arena, struct wire *outline)
{
	struct wire rest = { stream->encoded.items + stream->header_bytes,
			     stream->encoded.count - stream->header_bytes };
	uint8_t *copy = arena_array(arena, rest.size + 1, 1);
	struct wire_field field;

	if (!copy)
		return -ENOMEM;
	*outline = (struct wire){ copy, 0 };
	for (const uint8_t *start = rest.data; wire_take_field(&rest, &field); start = rest.data) {
		if (!field_is_in_outline(stream, field.number))
			continue;
		memcpy(copy + outline->size, start, (size_t)(rest.data - start));
		outline->size += (size_t)(rest.data - start);
	}
	return 0;
}

bool stream_can_resume(const struct stream *stream, struct wire part)
{
	struct wire_field field;

	while (part.size)
		if (!wire_take_field(&part, &field) || field.number != SERIES_FIELD)
			return false;
	return stream->tables_whole;
}

static void snapshot_split(const Vernier__Snapshot *snapshot, Vernier__Snapshot pieces[PIECE_COUNT])
{
	Vernier__Snapshot *peers = &pieces[PIECE_PEERS], *tables = &pieces[PIECE_TABLES];
	Vernier__Snapshot *series = &pieces[PIECE_SERIES];

	for (size_t i = 0; i < PIECE_COUNT; i++)
		vernier__snapshot__init(&pieces[i]);
	pieces[PIECE_HEADER].header = snapshot->header;

	peers->n_peers = snapshot->n_peers;
	peers->peers = snapshot->peers;
	peers->n_communicators = snapshot->n_communicators;
	peers->communicators = snapshot->communicators;

	*tables = *snapshot;
	tables->header = NULL;
	tables->n_peers = tables->n_communicators = tables->n_series = 0;

	series->n_series = snapshot->n_series;
	series->series = snapshot->series;
}

static int piece_add(struct stream *stream, const Vernier__Snapshot *piece, struct error *error)
{
	size_t size = vernier__snapshot__get_packed_size(piece);
	uint8_t *data = malloc(size + 1);
	struct wire part = { data, size };
	int status;

	if (!data)
		return error_no_memory(error);
	vernier__snapshot__pack(piece, data);
	status = piece->header ? stream_begin(stream, part, error) :
				 stream_append(stream, part, error);
	free(data);
	return status;
}

int stream_encode(struct stream *stream, const Vernier__Snapshot *snapshot, struct error *error)
{
	Vernier__Snapshot pieces[PIECE_COUNT];
	int status = 0;

	*stream = (struct stream){ 0 };
	if (!snapshot->header)
		return error_set(error, -EINVAL, "a snapshot has no header");
	snapshot_split(snapshot, pieces);
	for (size_t i = 0; i < PIECE_COUNT && !status; i++)
		status = piece_add(stream, &pieces[i], error);
	if (status)
		stream_free(stream);
	stream->whole = !status;
	return status == -EBADMSG ? -EINVAL : status;
}

int stream_copy(struct stream *stream, const struct stream *from, struct error *error)
{
	struct wire header = { from->encoded.items, from->header_bytes };
	struct wire rest = { header.data + header.size, from->encoded.count - header.size };
	int status = stream_begin(stream, header, error);

	if (status)
		return status;
	status = stream_keep(stream, rest, error);
	stream->whole = from->whole;
	stream->has_queue_pairs = from->has_queue_pairs;
	if (status)
		stream_free(stream);
	return status;
}

void stream_free(struct stream *stream)
{
	message_free(stream->header);
	vector_free(&stream->encoded);
	memset(stream, 0, sizeof(*stream));
}

int stream_compare(const struct stream *a, const struct stream *b)
{
	/* Whole before new: what is left of a newer snapshot may be no more than its header. */
	const uint64_t ranks[][2] = {
		{ a->whole, b->whole },
		{ a->header->sequence, b->header->sequence },
		{ a->header->end_ns, b->header->end_ns },
		{ a->header->state, b->header->state },
		{ a->encoded.count, b->encoded.count },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranks); i++)
		if (ranks[i][0] != ranks[i][1])
			return ranks[i][0] > ranks[i][1] ? 1 : -1;
	return memcmp(a->encoded.items, b->encoded.items, a->encoded.count);
}

const char *stream_name(const Vernier__Header *header, char name[STREAM_NAME_SIZE])
{
	snprintf(name, STREAM_NAME_SIZE, "job %.100s on %.64s", header->job->id, header->host);
	text_repair(name);
	return name;
}
