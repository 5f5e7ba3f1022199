// SPDX-License-Identifier: MIT
#include "preload/area.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/map.h"
#include "preload/lock.h"
#include "preload/process.h"
#include "segment/place.h"

/* A multiple of every page size. */
#define GROWTH_BYTES (64 << 10)
#define AREA_BYTES (8 << 10)
#define CACHE_LINE_BYTES 64

/*
 * All that the segment may grow to is mapped from the start, so that it never moves. No
 * descriptor stays open: programs close and reuse those that they did not open.
 */
static struct {
	struct lock lock;
	struct segment_header *header;
	size_t max_bytes;
	size_t backed_bytes; /* touching more than these would raise SIGBUS */
	bool full;
	struct stat file;
	char path[PATH_MAX];
} segment = { .lock = LOCK_INITIALIZER };

static size_t round_up(size_t value, size_t unit)
{
	return (value + unit - 1) / unit * unit;
}

/* Passing the process's limit would raise SIGXFSZ. */
static int file_allocate(int fd, size_t from, size_t to)
{
	struct rlimit limit;
	int status;

	if (!getrlimit(RLIMIT_FSIZE, &limit) && to > limit.rlim_cur)
		return -EFBIG;
	do
		status = posix_fallocate(fd, (off_t)from, (off_t)(to - from));
	while (status == EINTR);
	return -status;
}

static int memory_map(void *address, size_t bytes, int flags, int fd)
{
	void *mapped = mmap(address, bytes, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, fd, 0);

	if (mapped == MAP_FAILED)
		return -errno;
	/* A child would keep the lock, and so pass for its parent. */
	madvise(mapped, bytes, MADV_DONTFORK);
	if (!address)
		segment.header = mapped;
	return 0;
}

static void header_install(const struct segment_header *header)
{
	*segment.header = *header;
	segment.header->header_bytes = round_up(sizeof(*header), CACHE_LINE_BYTES);
	segment.header->used_bytes = segment.header->header_bytes;
}

/* The file gets its name only once it is locked and has its header. */
static int file_fill(int fd, const char *draft, const struct segment_header *header)
{
	int status;

	if (flock(fd, LOCK_EX | LOCK_NB) || fstat(fd, &segment.file))
		return -errno;
	status = file_allocate(fd, 0, GROWTH_BYTES) ?:
			 memory_map(NULL, segment.max_bytes, MAP_SHARED, fd);
	if (status)
		return status;
	header_install(header);
	if (!rename(draft, segment.path))
		return 0;
	status = -errno;
	munmap(segment.header, segment.max_bytes);
	return status;
}

static int file_create(const struct segment_header *header, bool *watched, struct error *error)
{
	char directory[PATH_MAX], draft[PATH_MAX];
	uint64_t random;
	int status = segment_directory_choose(directory, watched, error), fd;

	if (status)
		return status;
	/* Not the random bytes themselves: others may list the directory. */
	random = map_mix(header->start_ns, header->launch.pid) ^ clock_ns(CLOCK_MONOTONIC);
	if (snprintf(segment.path, PATH_MAX, "%s/%u-%016" PRIx64 SEGMENT_SUFFIX, directory,
		     header->launch.pid, random) >= PATH_MAX ||
	    snprintf(draft, PATH_MAX, "%s.new", segment.path) >= PATH_MAX)
		return error_system(error, -ENAMETOOLONG, "%s", directory);
	fd = open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_system(error, -errno, "cannot make a file in %s", directory);
	status = file_fill(fd, draft, header);
	close(fd);
	if (!status)
		return 0;
	unlink(draft);
	return error_system(error, status, "cannot make a segment in %s", directory);
}

struct segment_header *area_create_segment(const struct segment_header *header, size_t max_bytes,
					   bool *watched, struct error *error)
{
	segment.max_bytes = round_up(min_u64(max_bytes, SEGMENT_MAX_BYTES), GROWTH_BYTES);
	segment.backed_bytes = GROWTH_BYTES;
	if (!file_create(header, watched, error))
		return segment.header;
	*watched = false;
	segment.path[0] = '\0';
	segment.file = (struct stat){ .st_uid = geteuid() };
	segment.backed_bytes = segment.max_bytes;
	if (memory_map(NULL, segment.max_bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1))
		return NULL;
	header_install(header);
	return segment.header;
}

const char *area_segment_path(void)
{
	return segment.path;
}

/* Returns a descriptor, or -ENOENT where the file was removed or replaced. */
static int file_reopen(void)
{
	int fd = open(segment.path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct stat now;

	if (fd < 0)
		return -errno;
	if (!fstat(fd, &now) && now.st_dev == segment.file.st_dev &&
	    now.st_ino == segment.file.st_ino)
		return fd;
	close(fd);
	return -ENOENT;
}

static int segment_grow(size_t wanted_bytes)
{
	size_t from = segment.backed_bytes;
	size_t to = min_u64(round_up(max_u64(wanted_bytes, from + from / 8), GROWTH_BYTES),
			    segment.max_bytes);
	int fd = file_reopen(), status = fd;

	if (fd >= 0) {
		status = file_allocate(fd, from, to);
		close(fd);
	} else if (fd == -ENOENT) {
		/* As when a user's last login ends. The dump at exit can still be whole. */
		to = segment.max_bytes;
		status = memory_map((char *)segment.header + from, to - from,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
	}
	if (!status)
		segment.backed_bytes = to;
	return status;
}

static struct segment_area *segment_claim(size_t bytes)
{
	size_t start = segment.header->used_bytes;
	struct segment_area *head = (void *)((char *)segment.header + start);
	int status = 0;

	if (start + bytes > segment.max_bytes)
		status = -EFBIG;
	else if (start + bytes > segment.backed_bytes)
		status = segment_grow(start + bytes);
	if (status) {
		if (bytes <= AREA_BYTES)
			__atomic_store_n(&segment.full, true, __ATOMIC_RELAXED);
		process_warn_once(
			"cannot grow the segment past %zu KiB: %s; only totals stay exact",
			start >> 10, strerror(-status));
		return NULL;
	}
	*head = (struct segment_area){ .bytes = bytes, .used_bytes = sizeof(*head) };
	__atomic_store_n(&segment.header->used_bytes, start + bytes, __ATOMIC_RELEASE);
	return head;
}

int area_copy_segment(struct segment_copy *copy)
{
	size_t bytes = __atomic_load_n(&segment.header->used_bytes, __ATOMIC_ACQUIRE);

	*copy = (struct segment_copy){
		.data = malloc(bytes),
		.bytes = bytes,
		.inode = segment.file.st_ino,
		.uid = segment.file.st_uid,
		.writer_alive = true,
		.read_ns = clock_ns(CLOCK_REALTIME),
	};
	if (!copy->data)
		return -ENOMEM;
	memcpy(copy->data, segment.header, bytes);
	((struct segment_header *)copy->data)->used_bytes = bytes;
	return 0;
}

bool area_segment_tight(void)
{
	return __atomic_load_n(&segment.full, __ATOMIC_RELAXED) ||
	       __atomic_load_n(&segment.header->used_bytes, __ATOMIC_RELAXED) >
		       segment.max_bytes / 4 * 3;
}

/* Whole cache lines, so that no two threads write to one. */
static bool area_renew(struct area *area, size_t record_bytes)
{
	size_t bytes = round_up(sizeof(struct segment_area) + record_bytes, CACHE_LINE_BYTES);
	struct segment_area *head;

	if (__atomic_load_n(&segment.full, __ATOMIC_RELAXED))
		return false;
	lock_take(&segment.lock);
	head = segment_claim(max_u64(bytes, AREA_BYTES));
	lock_release(&segment.lock);
	if (head)
		area->head = head;
	return head;
}

uint32_t area_append(struct area *area, enum segment_type type, const void *record, size_t given,
		     size_t bytes)
{
	struct segment_record *added;

	bytes = round_up(bytes, sizeof(uint64_t));
	if ((!area->head || bytes > area->head->bytes - area->head->used_bytes) &&
	    !area_renew(area, bytes))
		return 0;
	added = (void *)((char *)area->head + area->head->used_bytes);
	memcpy(added, record, given);
	*added = (struct segment_record){ .type = type, .bytes = bytes };
	__atomic_store_n(&area->head->used_bytes, area->head->used_bytes + bytes, __ATOMIC_RELEASE);
	return (uint32_t)((char *)added - (char *)segment.header);
}
