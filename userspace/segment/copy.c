// SPDX-License-Identifier: MIT
/* Taking a segment's bytes from its file. Needs nothing but libc. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "segment/snapshot.h"
#include "segment/walk.h"

#define SMALL_BYTES (4 << 20)

/* How many bytes there were, or a negative errno. */
static ssize_t read_at(int fd, void *data, size_t bytes, size_t offset)
{
	size_t done = 0;

	while (done < bytes) {
		ssize_t count =
			pread(fd, (char *)data + done, bytes - done, (off_t)(offset + done));

		if (count < 0 && errno != EINTR)
			return -errno;
		if (!count)
			break;
		done += count > 0 ? (size_t)count : 0;
	}
	return (ssize_t)done;
}

/* The same into zeroed memory, of which holes touch none. A file that shrinks reads as zeros. */
static ssize_t read_sparse(int fd, char *data, size_t bytes, size_t offset)
{
	for (size_t at = offset; at < offset + bytes;) {
		off_t start = lseek(fd, (off_t)at, SEEK_DATA);
		off_t end = start < 0 ? start : lseek(fd, start, SEEK_HOLE);
		ssize_t count;

		if (end < 0 && errno != ENXIO)
			return -errno;
		if (end <= start || (size_t)start >= offset + bytes)
			break;
		at = min_u64((uint64_t)end, offset + bytes);
		count = read_at(fd, data + ((size_t)start - offset), at - (size_t)start,
				(size_t)start);
		if (count < 0)
			return count;
	}
	return (ssize_t)bytes;
}

bool segment_writer_alive(int fd)
{
	/* Shared, so that readers do not take each other for the writer. */
	if (flock(fd, LOCK_SH | LOCK_NB))
		return true;
	flock(fd, LOCK_UN);
	return false;
}

int segment_header_check(const void *data, size_t bytes, const char *name, struct error *error)
{
	const struct segment_header *header = data;

	if (segment_header_valid(data, bytes))
		return 0;
	if (bytes < sizeof(*header))
		return error_set(error, -EBADMSG, "%s: ends at byte %zu, within a segment's header",
				 name, bytes);
	if (header->magic == SEGMENT_MAGIC && header->major != SEGMENT_MAJOR)
		return error_set(
			error, -EPROTONOSUPPORT,
			"%s: is a segment of version %u, and this release reads version %u", name,
			header->major, SEGMENT_MAJOR);
	return error_set(error, -EBADMSG, "%s: is no segment, or its header was overwritten", name);
}

/* The header that was read first stays, so that it names no area which the copy lacks. */
static int areas_read(struct segment_copy *copy, int fd, const struct segment_header *header,
		      size_t wanted, uint64_t allocated_bytes)
{
	ssize_t count;
	bool sparse;

	wanted = max_u64(min_u64(wanted, header->used_bytes), sizeof(*header));
	/* The library leaves no holes. They cost a user nothing, and so must not cost a reader. */
	sparse = wanted > max_u64(allocated_bytes, SMALL_BYTES);
	copy->data = sparse ? calloc(1, wanted) : malloc(wanted);
	if (!copy->data)
		return -ENOMEM;
	memcpy(copy->data, header, sizeof(*header));
	if (sparse)
		count = read_sparse(fd, (char *)copy->data + sizeof(*header),
				    wanted - sizeof(*header), sizeof(*header));
	else
		count = read_at(fd, (char *)copy->data + sizeof(*header), wanted - sizeof(*header),
				sizeof(*header));
	if (count < 0) {
		segment_copy_free(copy);
		return (int)count;
	}
	copy->bytes = sizeof(*header) + (size_t)count;
	return 0;
}

int segment_copy_read_start(struct segment_copy *copy, int fd, size_t max_bytes, const char *name,
			    struct error *error)
{
	struct segment_header header;
	struct stat file;
	ssize_t count;
	int status;

	/* Asked first: all that is read of a dead writer's segment is then final. */
	*copy = (struct segment_copy){ .writer_alive = segment_writer_alive(fd) };
	count = read_at(fd, &header, sizeof(header), 0);
	if (count < 0 || fstat(fd, &file))
		return error_system(error, count < 0 ? (int)count : -errno, "%s", name);
	copy->inode = file.st_ino;
	copy->uid = file.st_uid;
	copy->read_ns = clock_ns(CLOCK_REALTIME);
	status = segment_header_check(&header, (size_t)count, name, error);
	if (status)
		return status;
	status = areas_read(copy, fd, &header, min_u64(max_bytes, (uint64_t)file.st_size),
			    (uint64_t)file.st_blocks * S_BLKSIZE);
	return status ? error_system(error, status, "%s", name) : 0;
}

int segment_copy_read(struct segment_copy *copy, int fd, const char *name, struct error *error)
{
	return segment_copy_read_start(copy, fd, SEGMENT_MAX_BYTES, name, error);
}

void segment_copy_free(struct segment_copy *copy)
{
	free(copy->data);
	copy->data = NULL;
	copy->bytes = 0;
}

const char *segment_output(const struct segment_copy *copy)
{
	struct segment_walk walk = segment_walk_begin(copy->data, copy->bytes);

	while (segment_walk_next(&walk)) {
		const struct segment_text *text = walk.record;

		if (walk.type == SEGMENT_TEXT && text->kind == SEGMENT_TEXT_OUTPUT &&
		    segment_walk_string(&walk, text->text) && text->text[0] == '/' &&
		    strlen(text->text) < PATH_MAX)
			return text->text;
	}
	return NULL;
}
