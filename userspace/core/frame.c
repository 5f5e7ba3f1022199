// SPDX-License-Identifier: MIT
#include "core/frame.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "core/checksum.h"

/* The magic number and size of a zstd skippable frame, and then a name. */
#define SIGNATURE "\x56\x2a\x4d\x18\x1c\0\0\0VERNIER"
#define SIGNATURE_BYTES (sizeof(SIGNATURE) - 1)
#define COMPRESSION_LEVEL 3
/* Only large dumps have frames of this size, and their counts leave little to search for. */
#define LARGE_CONTENT_BYTES (96 << 10)
#define LARGE_COMPRESSION_LEVEL 1
#define READ_BYTES (64 << 10)
#define MAX_FRUITLESS_BYTES (64 << 20)

/* Little-endian. zstd's own checksum covers the content, but not every bit of a frame. */
struct mark {
	uint8_t signature[SIGNATURE_BYTES];
	uint8_t kind;
	uint16_t major;
	uint16_t minor;
	uint32_t number;
	uint32_t frame_bytes;
	uint32_t frame_checksum;
	uint32_t checksum; /* of all the above */
};

/* A skippable frame, whose zeros follow. */
struct padding {
	uint32_t magic;
	uint32_t size;
};

_Static_assert(sizeof(struct mark) == FRAME_MARK_BYTES, "a mark has no holes");

static int write_all(int fd, const uint8_t *data, size_t size)
{
	while (size) {
		ssize_t written = write(fd, data, size);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return written ? -errno : -EIO;
		data += written;
		size -= written;
	}
	return 0;
}

/* Readers refuse a frame that inflates too far, so what compresses that well is padded. */
static size_t frame_pad(uint8_t *frame, size_t size, size_t content_bytes)
{
	size_t least = content_bytes / FRAME_MAX_INFLATION + 1;
	struct padding padding = { htole32(ZSTD_MAGIC_SKIPPABLE_START), htole32(least - size) };

	if (size >= least)
		return size;
	memcpy(frame + size, &padding, sizeof(padding));
	memset(frame + size + sizeof(padding), 0, least - size);
	return least + sizeof(padding);
}

/* Returns the size of what it left at @frame, or 0 when out of memory. */
static size_t frame_compress(struct frame_writer *writer, uint8_t *frame, struct wire content)
{
	size_t size;

	if (!writer->zstd)
		writer->zstd = ZSTD_createCCtx();
	if (!writer->zstd)
		return 0;
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel,
			       content.size < LARGE_CONTENT_BYTES ? COMPRESSION_LEVEL :
								    LARGE_COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
	size = ZSTD_compress2(writer->zstd, frame, ZSTD_compressBound(content.size), content.data,
			      content.size);
	return ZSTD_isError(size) ? 0 : frame_pad(frame, size, content.size);
}

int frame_write(struct frame_writer *writer, enum frame_kind kind, struct wire content)
{
	struct mark mark = {
		.kind = kind,
		.major = htole16(FRAME_MAJOR_VERSION),
		.minor = htole16(FRAME_MINOR_VERSION),
		.number = htole32(writer->count),
	};
	size_t size = 0;
	uint8_t *frame;

	if (vector_reserve(&writer->buffer, sizeof(mark) + ZSTD_compressBound(content.size)))
		return -ENOMEM;
	frame = writer->buffer.items + sizeof(mark);
	if (content.size) {
		size = frame_compress(writer, frame, content);
		if (!size)
			return -ENOMEM;
	}
	memcpy(mark.signature, SIGNATURE, sizeof(mark.signature));
	mark.frame_bytes = htole32(size);
	mark.frame_checksum = htole32(checksum_crc32(frame, size));
	mark.checksum = htole32(checksum_crc32(&mark, offsetof(struct mark, checksum)));
	memcpy(writer->buffer.items, &mark, sizeof(mark));
	writer->count++;
	return write_all(writer->fd, writer->buffer.items, sizeof(mark) + size);
}

void frame_writer_free(struct frame_writer *writer)
{
	ZSTD_freeCCtx(writer->zstd);
	vector_free(&writer->buffer);
}

static size_t input_size(const struct frame_reader *reader)
{
	return reader->buffer.count - reader->start;
}

static const uint8_t *input_data(const struct frame_reader *reader)
{
	return reader->buffer.items + reader->start;
}

static void input_take(struct frame_reader *reader, size_t size)
{
	reader->start += size;
	reader->offset += size;
}

/* Read until @wanted bytes are at hand, or the input ends. */
static int input_fill(struct frame_reader *reader, size_t wanted, struct error *error)
{
	if (input_size(reader) >= wanted || reader->ended)
		return 0;
	/* Moving no more than was taken keeps a search among false marks linear. */
	if (reader->start && reader->start >= input_size(reader)) {
		memmove(reader->buffer.items, input_data(reader), input_size(reader));
		reader->buffer.count -= reader->start;
		reader->start = 0;
	}
	if (vector_reserve(&reader->buffer, reader->start + max_u64(wanted, READ_BYTES)))
		return error_no_memory(error);
	while (input_size(reader) < wanted && !reader->ended) {
		ssize_t size = read(reader->fd, reader->buffer.items + reader->buffer.count,
				    reader->buffer.capacity - reader->buffer.count);

		if (size < 0 && errno == EINTR)
			continue;
		if (size < 0)
			return error_system(error, -errno, "cannot read");
		reader->buffer.count += size;
		reader->ended = !size;
	}
	return 0;
}

static int mark_check(const struct mark *mark, struct error *error)
{
	uint32_t checksum = checksum_crc32(mark, offsetof(struct mark, checksum));
	unsigned int major = le16toh(mark->major);

	if (le32toh(mark->checksum) != checksum && major > FRAME_MAJOR_VERSION)
		return error_set(
			error, -EBADMSG,
			"corrupt, or in a format version %u that is newer than this Vernier",
			major);
	if (le32toh(mark->checksum) != checksum)
		return error_set(error, -EBADMSG, "corrupt: a mark fails its checksum");
	if (major > FRAME_MAJOR_VERSION)
		return error_set(error, -EPROTONOSUPPORT,
				 "format version %u is newer than version %u, which this Vernier "
				 "reads; upgrade it",
				 major, FRAME_MAJOR_VERSION);
	if (!major || le32toh(mark->frame_bytes) > ZSTD_compressBound(FRAME_MAX_CONTENT_BYTES))
		return error_set(error, -EBADMSG, "corrupt: a mark is impossible");
	return 0;
}

static int mark_read(struct frame_reader *reader, struct mark *mark, struct error *error)
{
	size_t size = input_size(reader);
	int status;

	if (memcmp(input_data(reader), SIGNATURE, min_u64(size, SIGNATURE_BYTES)) != 0)
		return error_set(error, -EBADMSG, "%s",
				 reader->offset ? "corrupt: no mark where a frame should begin" :
						  "not a Vernier dump, or its start is corrupt");
	if (size < sizeof(*mark))
		return error_set(error, -EBADMSG, "truncated within a mark");
	memcpy(mark, input_data(reader), sizeof(*mark));
	status = mark_check(mark, error);
	reader->found_mark |= !status;
	return status;
}

int frame_read(struct frame_reader *reader, struct frame *frame, struct error *error)
{
	struct mark mark = { 0 };
	int status = input_fill(reader, sizeof(mark), error);
	size_t size;

	if (status || !input_size(reader))
		return status;
	status = mark_read(reader, &mark, error);
	if (status)
		return status;
	size = le32toh(mark.frame_bytes);
	status = input_fill(reader, sizeof(mark) + size, error);
	if (status)
		return status;
	if (input_size(reader) < sizeof(mark) + size)
		return error_set(error, -EBADMSG, "truncated: a frame has %zu of its %zu bytes",
				 input_size(reader) - sizeof(mark), size);
	*frame = (struct frame){
		.kind = mark.kind,
		.number = le32toh(mark.number),
		.compressed = { input_data(reader) + sizeof(mark), size },
	};
	if (checksum_crc32(frame->compressed.data, size) != le32toh(mark.frame_checksum)) {
		reader->failed_bytes += size;
		return error_set(error, -EBADMSG, "corrupt: a frame fails its checksum");
	}
	input_take(reader, sizeof(mark) + size);
	return 1;
}

/* What is no dump may be endless, and marks whose frames overlap take quadratic time. */
static bool search_is_hopeless(const struct frame_reader *reader)
{
	if (!reader->found_mark)
		return reader->offset > MAX_FRUITLESS_BYTES;
	return reader->failed_bytes > reader->offset + MAX_FRUITLESS_BYTES;
}

int frame_resynchronize(struct frame_reader *reader, struct error *error)
{
	/* The size in a sound mark is no guide: another dump may follow a truncated frame. */
	input_take(reader, min_u64(input_size(reader), 1));
	for (;;) {
		int status = input_fill(reader, SIGNATURE_BYTES, error);
		size_t size = input_size(reader);
		const uint8_t *mark;

		if (status)
			return status;
		if (size < SIGNATURE_BYTES || search_is_hopeless(reader)) {
			input_take(reader, size);
			reader->ended = true;
			return 0;
		}
		mark = memmem(input_data(reader), size, SIGNATURE, SIGNATURE_BYTES);
		if (mark) {
			input_take(reader, mark - input_data(reader));
			return 0;
		}
		input_take(reader, size - SIGNATURE_BYTES + 1);
	}
}

int frame_inflate(struct frame_reader *reader, const struct frame *frame, struct wire *content,
		  struct error *error)
{
	struct wire from = frame->compressed;
	uint64_t limit =
		min_u64(FRAME_MAX_CONTENT_BYTES, (uint64_t)FRAME_MAX_INFLATION * from.size);
	uint64_t declared = ZSTD_getFrameContentSize(from.data, from.size);
	size_t size;

	/* zstd's values for "unknown" and "not a frame" are above the limit too. */
	if (declared > limit)
		return error_set(error, -EBADMSG,
				 "a frame does not declare a size within its limit of %llu bytes",
				 (unsigned long long)limit);
	if (!reader->zstd)
		reader->zstd = ZSTD_createDCtx();
	if (!reader->zstd || vector_reserve(&reader->content, declared + 1))
		return error_no_memory(error);
	size = ZSTD_decompressDCtx(reader->zstd, reader->content.items, declared, from.data,
				   from.size);
	if (ZSTD_isError(size))
		return error_set(error, -EBADMSG, "a frame does not inflate: %s",
				 ZSTD_getErrorName(size));
	*content = (struct wire){ reader->content.items, size };
	return 0;
}

void frame_reader_restart(struct frame_reader *reader, int fd)
{
	*reader = (struct frame_reader){
		.fd = fd, .buffer = reader->buffer, .content = reader->content, .zstd = reader->zstd
	};
	reader->buffer.count = 0;
}

void frame_reader_free(struct frame_reader *reader)
{
	ZSTD_freeDCtx(reader->zstd);
	vector_free(&reader->buffer);
	vector_free(&reader->content);
}
