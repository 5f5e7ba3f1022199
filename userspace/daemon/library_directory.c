// SPDX-License-Identifier: MIT
/* The directory that the daemon offers for segments, where anybody may put anything. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "daemon/library_parts.h"
#include "segment/place.h"

#define NOTES_DIRECTORY ".owners"
#define SHARED_MODE (S_ISVTX | 0777)

static bool is_ours(const struct stat *file)
{
	return file->st_uid == geteuid();
}

/* Returns a descriptor or a negative errno. */
static int directory_open(const char *path, bool *made, struct error *error)
{
	char copy[PATH_MAX], *parent;
	struct stat about;
	int fd;

	snprintf(copy, sizeof(copy), "%s", path);
	parent = dirname(copy);
	if (!mkdir(parent, 0755))
		chmod(parent, 0755);
	/* Closed to others until the daemon's own files are in it. */
	*made = !mkdir(path, 0700);
	if (!*made && errno != EEXIST)
		return error_system(error, -errno, "cannot make %s", path);
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return error_system(error, -errno, "cannot open %s", path);
	if (!fstat(fd, &about) && is_ours(&about))
		return fd;
	close(fd);
	return error_set(error, -EPERM, "%s belongs to another user; remove it", path);
}

/* Move what another user put under one of the daemon's names out of the way. */
static void name_reclaim(int directory, const char *name)
{
	struct stat about;
	char aside[64];

	if (fstatat(directory, name, &about, AT_SYMLINK_NOFOLLOW) || is_ours(&about))
		return;
	snprintf(aside, sizeof(aside), "%s.%08" PRIx32, name, arc4random());
	renameat(directory, name, directory, aside);
}

/* Nobody else can open the notes, so nobody but another daemon can hold their lock. */
static int notes_claim(struct library *library, int directory, struct error *error)
{
	struct stat about;

	name_reclaim(directory, NOTES_DIRECTORY);
	mkdirat(directory, NOTES_DIRECTORY, 0700);
	library->notes_fd =
		openat(directory, NOTES_DIRECTORY, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (library->notes_fd < 0 || fstat(library->notes_fd, &about))
		return error_system(error, -errno, "%s/" NOTES_DIRECTORY, library->directory);
	if (!is_ours(&about))
		return error_set(error, -EPERM,
				 "%s/" NOTES_DIRECTORY " belongs to another user; remove it",
				 library->directory);
	if (flock(library->notes_fd, LOCK_EX | LOCK_NB))
		return error_set(error, -EBUSY, "another daemon watches %s", library->directory);
	return 0;
}

/* A new file each time: anybody may hold a read lock on the old one. */
static int watch_lock_take(struct library *library, int directory, struct error *error)
{
	struct flock lock = { .l_type = F_WRLCK };
	int fd = openat(library->notes_fd, SEGMENT_WATCH_LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	library->watch_lock_fd = fd;
	name_reclaim(directory, SEGMENT_WATCH_LOCK);
	if (fd < 0 || fcntl(fd, F_OFD_SETLK, &lock) || fchmod(fd, 0644) ||
	    renameat(library->notes_fd, SEGMENT_WATCH_LOCK, directory, SEGMENT_WATCH_LOCK))
		return error_system(error, -errno, "cannot lock %s/" SEGMENT_WATCH_LOCK,
				    library->directory);
	return 0;
}

int directory_claim(struct library *library, struct error *error)
{
	const char *named = segment_directory_override();
	int fd, status;
	bool made;

	if (named && named[0] != '/')
		return error_set(error, -EINVAL, "%s must be an absolute path",
				 SEGMENT_DIRECTORY_VARIABLE);
	snprintf(library->directory, sizeof(library->directory), "%s",
		 named ?: SEGMENT_SHARED_DIRECTORY);
	fd = directory_open(library->directory, &made, error);
	if (fd < 0)
		return fd;
	status = notes_claim(library, fd, error) ?: watch_lock_take(library, fd, error);
	if (!status && (made || !named) && fchmod(fd, SHARED_MODE))
		status = error_system(error, -errno, "cannot open %s to all", library->directory);
	close(fd);
	return status;
}

void directory_remove(const char *path, struct file_key key)
{
	const char *name = strrchr(path, '/') + 1;
	char parent[PATH_MAX];
	struct stat file;
	int directory;

	/* A user can swap a private directory for a link, but cannot make the inode fit there. */
	snprintf(parent, sizeof(parent), "%.*s", (int)(name - path), path);
	directory = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0)
		return;
	if (!fstatat(directory, name, &file, AT_SYMLINK_NOFOLLOW) && file.st_dev == key.device &&
	    file.st_ino == key.inode)
		unlinkat(directory, name, 0);
	close(directory);
}
