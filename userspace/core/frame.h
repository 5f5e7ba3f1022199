/* SPDX-License-Identifier: MIT */
/*
 * The envelope of a dump: zstd frames, each behind a mark that gives its number, size
 * and checksum, and a last mark with no frame. Knows nothing of what the frames hold.
 * Documentation/dump-format.md has the layout.
 */
#ifndef CORE_FRAME_H
#define CORE_FRAME_H

#include <zstd.h>

#include "core/error.h"
#include "core/vector.h"
#include "core/wire.h"

#define FRAME_MAJOR_VERSION 1
#define FRAME_MINOR_VERSION 0
#define FRAME_MARK_BYTES 36
#define FRAME_MAX_CONTENT_BYTES (16 << 20)
#define FRAME_MAX_INFLATION 100

/* A reader passes over kinds that a later minor version adds. */
enum frame_kind { FRAME_END = 'E', FRAME_HEADERS = 'H', FRAME_PARTS = 'P', FRAME_FABRIC = 'F' };

/* Set fd, and leave the rest zero. */
struct frame_writer {
	int fd;
	uint32_t count;
	ZSTD_CCtx *zstd;
	VECTOR(uint8_t) buffer;
};

/* @content is empty for FRAME_END alone. Returns 0 or a negative errno. */
int frame_write(struct frame_writer *writer, enum frame_kind kind, struct wire content);
void frame_writer_free(struct frame_writer *writer);

/* Set fd, and leave the rest zero. */
struct frame_reader {
	int fd;
	bool found_mark; /* so this is a dump */
	bool ended;
	uint64_t offset; /* in the input, of buffer.items[start] */
	uint64_t failed_bytes; /* of the frames that failed their checksums */
	size_t start;
	VECTOR(uint8_t) buffer;
	VECTOR(uint8_t) content;
	ZSTD_DCtx *zstd;
};

struct frame {
	uint8_t kind;
	uint32_t number; /* how many came before it in its dump */
	struct wire compressed; /* valid until the reader is next used */
};

/*
 * Take the next frame, with its checksums right. Returns 1, or 0 at the end of the input.
 * Damage gives -EBADMSG, and takes nothing; a newer format, -EPROTONOSUPPORT.
 */
int frame_read(struct frame_reader *reader, struct frame *frame, struct error *error);

/* After damage: go on to the next thing that looks like a mark, or to the end. */
int frame_resynchronize(struct frame_reader *reader, struct error *error);

/* @content is valid until the next call. */
int frame_inflate(struct frame_reader *reader, const struct frame *frame, struct wire *content,
		  struct error *error);

/* Begin another input, with the buffers and the decompressor of the last. */
void frame_reader_restart(struct frame_reader *reader, int fd);
void frame_reader_free(struct frame_reader *reader);

#endif
