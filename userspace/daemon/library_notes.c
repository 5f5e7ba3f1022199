// SPDX-License-Identifier: MIT
/*
 * A process can end while no daemon runs, and the kernel then knows nothing of it. So whose
 * each segment is gets written down, in a directory that is the daemon's alone. Notes are
 * best effort: without one, such a segment is gathered as unverified.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/library_parts.h"

#define NOTE_VERSION UINT64_C(1)
#define NOTE_FORMAT (NOTE_VERSION << 32 | sizeof(struct note))
#define NOTE_NAME_SIZE 40

static const char *note_name(char name[NOTE_NAME_SIZE], struct file_key key)
{
	snprintf(name, NOTE_NAME_SIZE, "%" PRIx64 "-%" PRIx64, key.device, key.inode);
	return name;
}

void note_remove(const struct library *library, struct file_key key)
{
	char name[NOTE_NAME_SIZE];

	unlinkat(library->notes_fd, note_name(name, key), 0);
}

void note_write(const struct library *library, const struct segment *segment, bool gathered)
{
	struct note note = { .format = NOTE_FORMAT,
			     .key = segment->key,
			     .gathered_utc_ns = gathered ? clock_ns(CLOCK_REALTIME) : 0,
			     .owner = segment->owner };
	size_t bytes = offsetof(struct note, path) + strlen(segment->path) + 1;
	char name[NOTE_NAME_SIZE];
	/* In place: users can take any room that is given up. */
	int fd = openat(library->notes_fd, note_name(name, segment->key),
			O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		return;
	snprintf(note.path, sizeof(note.path), "%s", segment->path);
	if (write(fd, &note, bytes) != (ssize_t)bytes || ftruncate(fd, (off_t)bytes))
		note_remove(library, segment->key);
	close(fd);
}

static bool note_load(const struct library *library, const char *name, struct note *note)
{
	int fd = openat(library->notes_fd, name, O_RDONLY | O_CLOEXEC);
	ssize_t bytes = fd < 0 ? -1 : read(fd, note, sizeof(*note));

	if (fd >= 0)
		close(fd);
	return bytes > (ssize_t)offsetof(struct note, path) && note->format == NOTE_FORMAT &&
	       ((const char *)note)[bytes - 1] == '\0';
}

bool note_read(const struct library *library, const struct stat *file, const char *path,
	       struct note *note)
{
	char name[NOTE_NAME_SIZE];

	/* The inode may be another file's by now. */
	return note_load(library, note_name(name, file_key_of(file)), note) &&
	       note->owner.identity.uid == file->st_uid && !strcmp(note->path, path);
}

static bool segment_is_held(struct library *library, struct file_key key)
{
	bool held;

	pthread_mutex_lock(&library->lock);
	held = map_find(&library->segments, &key);
	pthread_mutex_unlock(&library->lock);
	return held;
}

static bool note_is_needed(struct library *library, const char *name, uint64_t keep_ns)
{
	struct file_key key = { 0 };
	struct stat file;
	struct note note;
	char *rest;

	key.device = strtoull(name, &rest, 16);
	key.inode = *rest ? strtoull(rest + 1, NULL, 16) : 0;
	if (segment_is_held(library, key))
		return true;
	if (!note_load(library, name, &note))
		return false;
	if (note.gathered_utc_ns && clock_ns(CLOCK_REALTIME) >= note.gathered_utc_ns + keep_ns)
		directory_remove(note.path, key);
	return !lstat(note.path, &file) && file.st_ino == key.inode;
}

void notes_sweep(struct library *library, uint64_t keep_ns)
{
	int fd = openat(library->notes_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!directory) {
		if (fd >= 0)
			close(fd);
		return;
	}
	while ((entry = readdir(directory)))
		if (entry->d_name[0] != '.' && !note_is_needed(library, entry->d_name, keep_ns))
			unlinkat(fd, entry->d_name, 0);
	closedir(directory);
}
