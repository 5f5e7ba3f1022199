// SPDX-License-Identifier: MIT
/* Cutting streams into records and frames, and putting the file in place. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/dump_private.h"
#include "core/frame.h"
#include "core/map.h"

/*
 * Parts and frames start small and double, so that damage costs a small dump
 * a small share too, while a large one compresses well.
 */
#define SMALLEST_BYTES 1024
#define PART_DOUBLINGS 5
#define FRAME_DOUBLINGS 7
#define TEMPORARY_NAME_TRIES 16

struct writer {
	struct frame_writer frames;
	enum frame_kind kind;
	uint32_t frames_of_kind;
	size_t left_bytes; /* of the streams, still to go into frames of this kind */
	byte_vector content;
};

static size_t size_doubled(uint32_t times, uint32_t most)
{
	return (size_t)SMALLEST_BYTES << min_u64(times, most);
}

static int writer_flush(struct writer *writer)
{
	struct wire content = { writer->content.items, writer->content.count };

	if (!content.size)
		return 0;
	writer->content.count = 0;
	writer->frames_of_kind++;
	return frame_write(&writer->frames, writer->kind, content);
}

static int record_write(struct writer *writer, Vernier__Record *record, struct wire body)
{
	size_t room = size_doubled(writer->frames_of_kind, FRAME_DOUBLINGS);
	byte_vector *content = &writer->content;
	size_t size;
	int status = 0;

	record->body = (ProtobufCBinaryData){ body.size, (uint8_t *)body.data };
	size = vernier__record__get_packed_size(record);
	/* A frame costs some 200 bytes, which a small remainder is not worth. */
	if (content->count + size > room && writer->left_bytes > room)
		status = writer_flush(writer);
	writer->left_bytes -= body.size;
	if (!status)
		status = vector_reserve(content, content->count + WIRE_MAX_VARINT_BYTES + size);
	if (status)
		return status;
	content->count += wire_put_varint(content->items + content->count, size);
	content->count += vernier__record__pack(record, content->items + content->count);
	return 0;
}

/* Cut part @number from @rest: as many fields as fit, and at least one. */
static struct wire part_take(struct wire *rest, uint32_t number)
{
	size_t room = size_doubled(number, PART_DOUBLINGS);
	struct wire part = { rest->data, 0 }, next = *rest;
	struct wire_field field;

	if (rest->size <= room) {
		part.size = rest->size;
		*rest = (struct wire){ rest->data + part.size, 0 };
		return part;
	}
	while (wire_take_field(&next, &field) &&
	       (!part.size || (size_t)(next.data - part.data) <= room)) {
		part.size = next.data - part.data;
		*rest = next;
	}
	return part;
}

static int stream_write(struct writer *writer, const struct stream *stream)
{
	struct wire header = { stream->encoded.items, stream->header_bytes };
	struct wire body = { header.data + header.size, stream->encoded.count - header.size };
	Vernier__Record record = VERNIER__RECORD__INIT;
	int status = 0;

	record.stream_id = stream->header->stream_id;
	record.sequence = stream->header->sequence;
	record.parts = 1;
	for (struct wire rest = body; rest.size; record.parts++)
		part_take(&rest, record.parts);
	/* A part that never comes is how a salvaged stream stays known as one. */
	record.parts += !stream->whole;
	if (writer->kind == FRAME_HEADERS)
		return record_write(writer, &record, header);
	for (record.part = 1; body.size && !status; record.part++)
		status = record_write(writer, &record, part_take(&body, record.part));
	return status;
}

static int frames_write(struct writer *writer, const struct dump *dump, enum frame_kind kind)
{
	int status = 0;

	writer->kind = kind;
	writer->frames_of_kind = 0;
	for (size_t i = 0; i < dump_stream_count(dump); i++) {
		const struct stream *stream = dump_stream(dump, i);

		writer->left_bytes += kind == FRAME_HEADERS ?
					      stream->header_bytes :
					      stream->encoded.count - stream->header_bytes;
	}
	for (size_t i = 0; i < dump_stream_count(dump) && !status; i++)
		status = stream_write(writer, dump_stream(dump, i));
	return status ? status : writer_flush(writer);
}

int dump_write_fd(const struct dump *dump, int fd, const char *name, struct error *error)
{
	struct writer writer = { .frames.fd = fd };
	int status;

	if (dump_headers_only(dump))
		return error_set(error, -EINVAL, "%s: cannot write a dump of headers alone", name);
	status = frames_write(&writer, dump, FRAME_HEADERS);
	if (!status)
		status = frames_write(&writer, dump, FRAME_PARTS);
	if (!status)
		status = frame_write(&writer.frames, FRAME_END, (struct wire){ 0 });
	frame_writer_free(&writer.frames);
	vector_free(&writer.content);
	return status ? error_system(error, status, "%s: cannot write", name) : 0;
}

/* Returns the file's descriptor, or a negative errno. */
static int temporary_create(int directory, const char *name, char temporary[NAME_MAX + 1])
{
	uint64_t salt = getpid();
	int fd, tries = 0;

	do {
		salt = map_mix(salt, clock_ns(CLOCK_REALTIME));
		snprintf(temporary, NAME_MAX + 1, ".%.200s.%016llx" DUMP_TEMPORARY_SUFFIX, name,
			 (unsigned long long)salt);
		fd = openat(directory, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	} while (fd < 0 && errno == EEXIST && ++tries < TEMPORARY_NAME_TRIES);
	return fd < 0 ? -errno : fd;
}

/* Closes @fd. Network file systems report a full disk as late as that. */
static int file_write(const struct dump *dump, int fd, const struct dump_place *place,
		      struct error *error)
{
	int status = dump_write_fd(dump, fd, place->path, error);

	/* After writing, and not a must: no user's quota shall cost the dump. */
	if (!status && place->owner != DUMP_OWNER_CALLER && fchown(fd, place->owner, -1) &&
	    errno != EDQUOT && errno != EPERM)
		status = error_system(error, -errno, "%s: cannot give it to its user", place->path);
	/* EINVAL: a pipe, or something else that has nothing to sync. */
	if (!status && fsync(fd) && errno != EINVAL)
		status = error_system(error, -errno, "%s: cannot write", place->path);
	if (close(fd) && !status)
		status = error_system(error, -errno, "%s: cannot write", place->path);
	return status;
}

/* One may write to a directory that one may not read, and so cannot sync. */
static int directory_sync(int directory)
{
	int fd = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int status;

	if (fd < 0)
		return errno == EACCES ? 0 : -errno;
	status = fsync(fd) && errno != EINVAL ? -errno : 0;
	close(fd);
	return status;
}

int dump_write_at(const struct dump *dump, const struct dump_place *place, struct error *error)
{
	char temporary[NAME_MAX + 1];
	int directory = place->directory;
	int fd = temporary_create(directory, place->name, temporary);
	int status;

	if (fd < 0)
		return error_system(error, fd, "%s: cannot create", place->path);
	status = file_write(dump, fd, place, error);
	if (!status && renameat(directory, temporary, directory, place->name))
		status = error_system(error, -errno, "%s: cannot put in place", place->path);
	if (status) {
		unlinkat(directory, temporary, 0);
		return status;
	}
	status = directory_sync(directory);
	if (status)
		error_system(error, status, "%s: cannot sync its directory", place->path);
	return status;
}

/* @target is where the path of @place leads. It is written to. */
static int file_replace(const struct dump *dump, char *target, struct dump_place *place,
			struct error *error)
{
	char *slash = strrchr(target, '/');
	const char *parent = !slash ? "." : slash == target ? "/" : target;
	int status;

	if (slash)
		*slash = '\0';
	place->name = slash ? slash + 1 : target;
	place->directory = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (place->directory < 0)
		return error_system(error, -errno, "%s: cannot open its directory", place->path);
	status = dump_write_at(dump, place, error);
	close(place->directory);
	return status;
}

static bool is_standard_output(const struct stat *file)
{
	struct stat output;

	return !fstat(STDOUT_FILENO, &output) && output.st_dev == file->st_dev &&
	       output.st_ino == file->st_ino;
}

int dump_replace(const struct dump *dump, const char *path, struct error *error)
{
	struct dump_place place = { .path = path, .owner = DUMP_OWNER_CALLER };
	struct stat file;
	/* stat() comes first, as it heeds the kernel's protection from others' links. */
	bool exists = !stat(path, &file);
	char *target;
	int status;

	if (exists && !S_ISREG(file.st_mode))
		return error_set(error, -EINVAL, "%s: is not a plain file", path);
	target = exists ? realpath(path, NULL) : strdup(path);
	if (!target)
		return error_system(error, -errno, "%s: cannot write", path);
	status = file_replace(dump, target, &place, error);
	free(target);
	return status;
}

int dump_write(const struct dump *dump, const char *path, struct error *error)
{
	struct dump_place place = { .path = path, .owner = DUMP_OWNER_CALLER };
	struct stat file;
	bool exists = !stat(path, &file);
	int fd;

	if (!strcmp(path, "-") || (exists && is_standard_output(&file)))
		return dump_write_fd(dump, STDOUT_FILENO, "standard output", error);
	if (!exists || S_ISREG(file.st_mode))
		return dump_replace(dump, path, error);
	/* Renaming over /dev/null would replace it. */
	fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return error_system(error, -errno, "%s: cannot write", path);
	return file_write(dump, fd, &place, error);
}
