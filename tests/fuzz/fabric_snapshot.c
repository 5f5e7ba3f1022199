// SPDX-License-Identifier: MIT
/*
 * Mutation gets past no checksum, so an input is tried as a file, and as the content of a sound
 * frame. The mutator opens a snapshot among the samples into such a content.
 */
#include "core/frame.h"
#include "fuzz/fabric.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed);

static int file_make(const uint8_t *data, size_t size)
{
	int fd = memfd_create("file", 0);

	require(write(fd, data, size) == (ssize_t)size && !lseek(fd, 0, SEEK_SET));
	return fd;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	struct frame_reader reader = { .fd = file_make(data, size) };
	struct wire content;
	struct frame frame;

	while (seed % 2 && frame_read(&reader, &frame, NULL) > 0 && frame.kind == FRAME_FABRIC) {
		if (!frame_inflate(&reader, &frame, &content, NULL) && content.size <= room) {
			size = content.size;
			memcpy(data, content.data, size);
		}
	}
	close(reader.fd);
	frame_reader_free(&reader);
	return LLVMFuzzerMutate(data, size, room);
}

/* Closes @fd. */
static void file_try(int fd)
{
	struct fabric fabric;
	struct error error;

	fabric_init(&fabric);
	lseek(fd, 0, SEEK_SET);
	if (snapshot_read(fd, "input", &fabric, &error))
		require(!strncmp(error.text, "input: ", 7));
	else
		fabric_exercise(&fabric);
	fabric_free(&fabric);
	close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* Version 1, routed by tables. */
	static const uint8_t header[] = { 0x0a, 0x04, 0x08, 0x01, 0x18, 0x01 };
	static struct frame_writer writer;

	file_try(file_make(data, size));
	writer.fd = memfd_create("frames", 0);
	writer.count = 0;
	frame_write(&writer, FRAME_FABRIC, (struct wire){ header, sizeof(header) });
	frame_write(&writer, FRAME_FABRIC, (struct wire){ data, size });
	frame_write(&writer, FRAME_END, (struct wire){ 0 });
	file_try(writer.fd);
	return 0;
}
