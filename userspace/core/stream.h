/* SPDX-License-Identifier: MIT */
/* One snapshot of one stream, kept encoded but for its header. Private to the dump. */
#ifndef CORE_STREAM_H
#define CORE_STREAM_H

#include "core/dump.h"
#include "core/vector.h"
#include "core/wire.h"

#define STREAM_MAX_BYTES (1 << 30)
#define STREAM_MAX_FIELD_BYTES (15 << 20) /* the header, or one row of a table */
#define STREAM_NAME_SIZE 192

typedef VECTOR(uint8_t) byte_vector;

/* All zero holds nothing, and can be freed. */
struct stream {
	Vernier__Header *header;
	byte_vector encoded; /* whole fields of a Snapshot, the header first */
	size_t header_bytes;
	bool whole;
	bool has_queue_pairs;
	bool tables_whole; /* a series has come, and so has all that series refer to */
};

/* After a failure of any of these three, @stream holds nothing. */
int stream_encode(struct stream *stream, const Vernier__Snapshot *snapshot, struct error *error);
int stream_begin(struct stream *stream, struct wire header_part, struct error *error);
int stream_copy(struct stream *stream, const struct stream *from, struct error *error);
void stream_free(struct stream *stream);

/* Add a later part. After a failure @stream is as it was. */
int stream_append(struct stream *stream, struct wire part, struct error *error);

/* Copy into @arena the fields that dump_decode_outline() needs. Returns 0 or -ENOMEM. */
int stream_outline(const struct stream *stream, struct arena *arena, struct wire *outline);

/* Whether @part still means the same although parts before it were lost. */
bool stream_can_resume(const struct stream *stream, struct wire part);

/* A total order on the snapshots of one stream: above 0 where @a is the one to keep. */
int stream_compare(const struct stream *a, const struct stream *b);

/* "job 4711 on node1", for messages. Returns @name. */
const char *stream_name(const Vernier__Header *header, char name[STREAM_NAME_SIZE]);

#endif
