// SPDX-License-Identifier: MIT
/*
 * Mutation gets past no checksum, so each input is tried at three depths: as a file, as
 * the records in sound frames, and as a snapshot. What is read must write and read back.
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/dump_private.h"
#include "core/frame.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
	if (!holds)
		abort();
}

static struct dump *file_read(int fd, unsigned int flags, int *status)
{
	struct dump *dump = dump_new();

	lseek(fd, 0, SEEK_SET);
	*status = dump_read_fd(dump, fd, "input", flags, NULL);
	return dump;
}

/* Frees @dump. */
static void dump_exercise(struct dump *dump)
{
	struct dump *copy;
	int fd, status;

	if (!dump_stream_count(dump)) {
		dump_free(dump);
		return;
	}
	fd = memfd_create("copy", 0);
	require(!dump_write_fd(dump, fd, "copy", NULL));
	copy = file_read(fd, 0, &status);
	require(!status && dump_stream_count(copy) == dump_stream_count(dump));
	for (size_t i = 0; i < dump_stream_count(dump); i++) {
		struct arena arena = { 0 };
		Vernier__Snapshot *snapshot;

		require(!stream_compare(dump_stream(dump, i), dump_stream(copy, i)));
		if (!dump_decode(dump, i, &arena, &snapshot, NULL))
			require(snapshot->header && snapshot->header->job);
		arena_free(&arena);
	}
	close(fd);
	dump_free(copy);
	dump_free(dump);
}

/* Closes @fd. */
static void file_try(int fd)
{
	int strict, salvage;
	struct dump *dump = file_read(fd, 0, &strict);

	dump_free(dump);
	dump = file_read(fd, DUMP_SALVAGE, &salvage);
	require(!strict == (!salvage && !dump_damage_count(dump)));
	dump_exercise(dump);
	close(fd);
}

/* Each delimited record gets a frame: of headers if its part is left out, as 0 is. */
static void records_try(struct wire rest)
{
	static struct frame_writer writer;
	struct wire record;

	writer.fd = memfd_create("records", 0);
	writer.count = 0;
	for (const uint8_t *start = rest.data;
	     writer.count < 16 && wire_take_delimited(&rest, &record); start = rest.data) {
		enum frame_kind kind = FRAME_HEADERS;
		struct wire_field field;

		while (wire_take_field(&record, &field))
			kind = field.number == 3 ? FRAME_PARTS : kind;
		frame_write(&writer, kind, (struct wire){ start, rest.data - start });
	}
	frame_write(&writer, FRAME_END, (struct wire){ 0 });
	file_try(writer.fd);
}

static void snapshot_try(struct wire rest)
{
	struct wire header = rest;
	struct wire_field field;
	struct stream stream;
	struct dump *dump;

	if (!wire_take_field(&rest, &field))
		return;
	header.size -= rest.size;
	if (stream_begin(&stream, header, NULL))
		return;
	stream.whole = !stream_append(&stream, rest, NULL);
	dump = dump_new();
	require(!dump_take(dump, &stream, NULL, NULL));
	dump_exercise(dump);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("file", 0);

	require(write(fd, data, size) == (ssize_t)size);
	file_try(fd);
	records_try((struct wire){ data, size });
	snapshot_try((struct wire){ data, size });
	return 0;
}
