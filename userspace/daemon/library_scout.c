// SPDX-License-Identifier: MIT
/* The thread that finds segments: by inotify, and by a scan where that cannot have seen all. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "core/attribute.h"
#include "daemon/library_parts.h"
#include "segment/place.h"

#define MAX_WATCHES 4096
#define SCAN_PAUSE_NS NS_PER_SECOND
#define SWEEP_INTERVAL_NS (600 * NS_PER_SECOND)
#define DRAFT_SUFFIX SEGMENT_SUFFIX ".new"
/* A scan lets new processes in after so many names. */
#define SCAN_STRIDE 256

enum watch_kind { WATCH_SHARED, WATCH_PARENT, WATCH_PRIVATE };

struct watch {
	uint64_t key; /* inotify's descriptor */
	enum watch_kind kind;
	char *path;
};

struct scout {
	struct library *library;
	int inotify_fd;
	struct map watches;
	segment_list strangers; /* whose writer is not known yet */
	bool scan_wanted;
	uint64_t scan_allowed_ns;
	uint64_t sweep_due_ns;
	uint64_t keep_ns;
	uint64_t waiting;
};

static const char *const private_parents[] = { SEGMENT_PRIVATE_PARENTS };

/* Through the descriptor, so that it is the directory that was checked. */
static int watch_add(struct scout *scout, int fd, const char *path, enum watch_kind kind)
{
	uint32_t events = IN_ONLYDIR | IN_MOVED_TO |
			  (kind == WATCH_PARENT ? IN_CREATE : IN_CLOSE_WRITE);
	struct watch *watch;
	char link[32], *copy;
	int descriptor;

	if (scout->watches.count >= MAX_WATCHES)
		return -ENOSPC;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	descriptor = inotify_add_watch(scout->inotify_fd, link, events);
	if (descriptor < 0)
		return -errno;
	copy = strdup(path);
	watch = copy ? map_insert(&scout->watches, &(uint64_t){ (uint64_t)descriptor }, NULL) :
		       NULL;
	if (!watch) {
		free(copy);
		return -ENOMEM;
	}
	free(watch->path);
	watch->path = copy;
	watch->kind = kind;
	return 0;
}

/* Returns a descriptor or a negative errno. */
static int watched_open(const char *path, enum watch_kind kind)
{
	const char *name = strrchr(path, '/') + 1;
	char parent_path[PATH_MAX];
	int fd, parent;

	if (kind != WATCH_PRIVATE) {
		fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		return fd < 0 ? -errno : fd;
	}
	snprintf(parent_path, sizeof(parent_path), "%.*s", (int)(name - path), path);
	parent = open(parent_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (parent < 0)
		return -errno;
	fd = segment_private_directory_open(parent, name);
	close(parent);
	return fd;
}

static void segment_introduce(struct scout *scout, struct segment *segment)
{
	note_write(scout->library, segment, false);
	segment_announce(scout->library, segment);
}

static void strangers_settle(struct scout *scout)
{
	owners_find_by_lock(&scout->strangers);
	vector_for_each(entry, &scout->strangers) {
		struct segment *segment = *entry;
		struct stat file;
		struct note note;

		if (segment->owner.verified) {
			segment_introduce(scout, segment);
			continue;
		}
		if (!fstat(segment->fd, &file) &&
		    note_read(scout->library, &file, segment->path, &note))
			segment->owner = note.owner;
		else
			owner_assume(segment);
		segment_announce(scout->library, segment);
	}
	scout->strangers.count = 0;
}

/* Takes @fd over. */
static void file_take(struct scout *scout, int fd, const struct stat *file, const char *path)
{
	struct segment *segment = segment_new(scout->library, fd, file, path);

	if (!segment) {
		close(fd);
		scout->scan_wanted = true;
		return;
	}
	if (segment_writer_alive(fd))
		owner_find_by_mapping(segment);
	if (segment->owner.verified)
		segment_introduce(scout, segment);
	else if (vector_push(&scout->strangers, segment))
		segment_free(scout->library, segment);
}

/*
 * The table is asked first. The gatherer takes a segment out of it last, so by then the file has
 * gone or its note says that it was gathered, and it is not taken in a second time.
 */
static void file_consider(struct scout *scout, int directory, const char *parent, const char *name)
{
	struct stat named, opened;
	char path[PATH_MAX];
	struct note note;
	int room, fd;

	if (fstatat(directory, name, &named, AT_SYMLINK_NOFOLLOW) || !S_ISREG(named.st_mode))
		return;
	room = library_check_room(scout->library, &named);
	attribute_path(path, "%s/%s", parent, name);
	if (room == -EEXIST || !path[0] ||
	    (note_read(scout->library, &named, path, &note) && note.gathered_utc_ns))
		return;
	if (room) {
		scout->waiting++;
		return;
	}
	fd = segment_open(directory, name);
	if (fd < 0)
		return;
	if (!fstat(fd, &opened) && opened.st_ino == named.st_ino && opened.st_uid == named.st_uid)
		file_take(scout, fd, &opened, path);
	else
		close(fd);
}

/* What a process leaves that is killed while it makes its segment. */
static void draft_consider(const struct scout *scout, int directory, const char *name)
{
	size_t length = strlen(name), suffix = strlen(DRAFT_SUFFIX);
	struct stat file;

	if (length > suffix && !strcmp(name + length - suffix, DRAFT_SUFFIX) &&
	    !fstatat(directory, name, &file, AT_SYMLINK_NOFOLLOW) && S_ISREG(file.st_mode) &&
	    (uint64_t)file.st_ctim.tv_sec * NS_PER_SECOND +
			    max_u64(scout->keep_ns, SWEEP_INTERVAL_NS) <
		    clock_ns(CLOCK_REALTIME))
		unlinkat(directory, name, 0);
}

static void event_take(struct scout *scout, const struct inotify_event *event)
{
	struct watch *watch = map_find(&scout->watches, &(uint64_t){ (uint64_t)event->wd });
	int directory;

	scout->scan_wanted |= (event->mask & IN_Q_OVERFLOW) != 0;
	if (watch && event->mask & IN_IGNORED) {
		free(watch->path);
		map_remove(&scout->watches, watch);
		return;
	}
	if (!watch || !event->len)
		return;
	if (watch->kind == WATCH_PARENT) {
		scout->scan_wanted |= event->mask & IN_ISDIR &&
				      !strncmp(event->name, SEGMENT_PRIVATE_PREFIX,
					       strlen(SEGMENT_PRIVATE_PREFIX));
		return;
	}
	directory = segment_name_valid(event->name) ? watched_open(watch->path, watch->kind) : -1;
	if (directory < 0)
		return;
	file_consider(scout, directory, watch->path, event->name);
	close(directory);
}

static void events_take(struct scout *scout)
{
	alignas(struct inotify_event) char buffer[32 << 10];
	ssize_t length = read(scout->inotify_fd, buffer, sizeof(buffer));

	for (ssize_t at = 0; at < length;) {
		const struct inotify_event *event = (const void *)(buffer + at);

		event_take(scout, event);
		at += (ssize_t)(sizeof(*event) + event->len);
	}
	strangers_settle(scout);
}

/* Watched before it is listed, so that no file falls between the two. */
static DIR *listing_open(struct scout *scout, const char *path, enum watch_kind kind)
{
	int fd = watched_open(path, kind);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (listing)
		watch_add(scout, fd, path, kind);
	else if (fd >= 0)
		close(fd);
	return listing;
}

static void directory_scan(struct scout *scout, const char *path, enum watch_kind kind)
{
	DIR *listing = listing_open(scout, path, kind);
	const struct dirent *entry;

	if (!listing)
		return;
	for (size_t count = 1; (entry = readdir(listing)); count++) {
		if (segment_name_valid(entry->d_name))
			file_consider(scout, dirfd(listing), path, entry->d_name);
		else
			draft_consider(scout, dirfd(listing), entry->d_name);
		if (count % SCAN_STRIDE == 0)
			events_take(scout);
	}
	closedir(listing);
}

static void parent_scan(struct scout *scout, const char *parent)
{
	DIR *listing = listing_open(scout, parent, WATCH_PARENT);
	const struct dirent *entry;
	char path[PATH_MAX];

	if (!listing)
		return;
	while ((entry = readdir(listing))) {
		if (strncmp(entry->d_name, SEGMENT_PRIVATE_PREFIX,
			    strlen(SEGMENT_PRIVATE_PREFIX)) != 0)
			continue;
		attribute_path(path, "%s/%s", parent, entry->d_name);
		directory_scan(scout, path, WATCH_PRIVATE);
	}
	closedir(listing);
}

/* However often users give cause for one, scans take a tenth of the time at most. */
static void scout_scan(struct scout *scout)
{
	uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	scout->scan_wanted = false;
	scout->waiting = 0;
	directory_scan(scout, scout->library->directory, WATCH_SHARED);
	for (size_t i = 0; !segment_directory_override() && i < ARRAY_SIZE(private_parents); i++)
		parent_scan(scout, private_parents[i]);
	strangers_settle(scout);
	scout->scan_allowed_ns =
		clock_ns(CLOCK_MONOTONIC) +
		max_u64(SCAN_PAUSE_NS, 10 * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns));
}

/* Returns false when the daemon stops. */
static bool scout_wait(struct scout *scout)
{
	struct library *library = scout->library;
	struct pollfd fds[] = { { .fd = scout->inotify_fd, .events = POLLIN },
				{ .fd = library->scout_fd, .events = POLLIN } };
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), due_ns = scout->sweep_due_ns;
	eventfd_t count;
	bool stopping;

	if (scout->scan_wanted)
		due_ns = min_u64(due_ns, scout->scan_allowed_ns);
	poll(fds, ARRAY_SIZE(fds), due_ns > now_ns ? (int)((due_ns - now_ns) / NS_PER_MS) + 1 : 0);
	scout->scan_wanted |= !eventfd_read(library->scout_fd, &count);
	pthread_mutex_lock(&library->lock);
	stopping = library->stopping;
	scout->keep_ns = library->settings.keep_ns;
	pthread_mutex_unlock(&library->lock);
	return !stopping;
}

void *scout_run(void *context)
{
	struct library *library = context;
	struct scout *scout = library->scout;

	while (scout_wait(scout)) {
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
		bool sweep = now_ns >= scout->sweep_due_ns;

		events_take(scout);
		/* The scan before a sweep also finds what could not be opened or watched at first. */
		if (sweep || (scout->scan_wanted && now_ns >= scout->scan_allowed_ns))
			scout_scan(scout);
		if (sweep) {
			notes_sweep(library, scout->keep_ns);
			scout->sweep_due_ns = now_ns + min_u64(scout->keep_ns, SWEEP_INTERVAL_NS);
		}
		library->waiting_count = scout->waiting;
	}
	return NULL;
}

int scout_open(struct library *library, struct error *error)
{
	struct scout *scout = malloc(sizeof(*scout));
	int status, fd;

	if (!scout)
		return error_no_memory(error);
	*scout = (struct scout){ .library = library,
				 .watches = MAP_OF(struct watch),
				 .inotify_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK) };
	fd = scout->inotify_fd < 0 ? -errno : watched_open(library->directory, WATCH_SHARED);
	library->scout = scout;
	status = fd < 0 ? fd : watch_add(scout, fd, library->directory, WATCH_SHARED);
	if (fd >= 0)
		close(fd);
	return status ? error_system(error, status, "cannot watch %s with inotify",
				     library->directory) :
			0;
}

void scout_close(struct library *library)
{
	struct scout *scout = library->scout;

	if (!scout)
		return;
	map_for_each(const struct watch, watch, &scout->watches)
		free(watch->path);
	map_free(&scout->watches);
	vector_free(&scout->strangers);
	if (scout->inotify_fd >= 0)
		close(scout->inotify_fd);
	free(scout);
}
