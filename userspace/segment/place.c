// SPDX-License-Identifier: MIT
#include "segment/place.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "segment/format.h"

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#define PRIVATE_NAME_SIZE 32
#define SHARED_SPARE_BYTES (1 << 20)
#define SHARED_SPARE_FILES 16

struct visitor {
	int (*visit)(void *context, int fd, const char *path);
	void *context;
	struct error *error;
};

static const char *const private_parents[] = { SEGMENT_PRIVATE_PARENTS };

const char *segment_directory_override(void)
{
	const char *path = secure_getenv(SEGMENT_DIRECTORY_VARIABLE);

	return path && path[0] ? path : NULL;
}

static bool lock_held(int directory)
{
	int fd = segment_open(directory, SEGMENT_WATCH_LOCK);
	struct flock lock = { .l_type = F_RDLCK };
	struct stat file, parent;
	bool held;

	if (fd < 0)
		return false;
	held = !fstat(fd, &file) && !fstat(directory, &parent) &&
	       (file.st_uid == parent.st_uid || !file.st_uid) && !fcntl(fd, F_OFD_GETLK, &lock) &&
	       lock.l_type == F_WRLCK;
	close(fd);
	return held;
}

bool segment_directory_watched(const char *directory)
{
	int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	bool watched = fd >= 0 && lock_held(fd);

	if (fd >= 0)
		close(fd);
	return watched;
}

static const char *private_name(char name[PRIVATE_NAME_SIZE], uid_t uid)
{
	snprintf(name, PRIVATE_NAME_SIZE, SEGMENT_PRIVATE_PREFIX "%u", uid);
	return name;
}

/* Anybody could have taken the name first, and then could remove or replace what is put there. */
static bool directory_is_private(const struct stat *directory, const char *name)
{
	char expected[PRIVATE_NAME_SIZE];

	return S_ISDIR(directory->st_mode) && !(directory->st_mode & (S_IWGRP | S_IWOTH)) &&
	       !strcmp(name, private_name(expected, directory->st_uid));
}

int segment_private_directory_open(int parent, const char *name)
{
	struct stat directory;
	int fd;

	if (strncmp(name, SEGMENT_PRIVATE_PREFIX, strlen(SEGMENT_PRIVATE_PREFIX)) != 0)
		return -EINVAL;
	fd = openat(parent, name, DIRECTORY_FLAGS | O_NOFOLLOW);
	if (fd < 0)
		return -errno;
	if (!fstat(fd, &directory) && directory_is_private(&directory, name))
		return fd;
	close(fd);
	return -EPERM;
}

static int private_directory_make(char *path, const char *parent, struct error *error)
{
	char name[PRIVATE_NAME_SIZE];
	struct stat directory;

	snprintf(path, PATH_MAX, "%s/%s", parent, private_name(name, geteuid()));
	if ((mkdir(path, 0700) && errno != EEXIST) || lstat(path, &directory))
		return error_system(error, -errno, "cannot make %s", path);
	if (!directory_is_private(&directory, name))
		return error_set(error, -EPERM, "%s is not this user's alone; remove it, or set %s",
				 path, SEGMENT_DIRECTORY_VARIABLE);
	if (faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS))
		return error_system(error, -errno, "cannot write in %s", path);
	return 0;
}

/* Any user can fill it. A file system that sets no limit reports a size of zero. */
static bool shared_directory_usable(const char *path)
{
	struct statvfs disk;

	return !faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) && !statvfs(path, &disk) &&
	       (!disk.f_blocks || (uint64_t)disk.f_bavail * disk.f_frsize >= SHARED_SPARE_BYTES) &&
	       (!disk.f_files || disk.f_favail >= SHARED_SPARE_FILES);
}

int segment_directory_choose(char *path, bool *watched, struct error *error)
{
	const char *named = segment_directory_override();
	int status = 0;

	*watched = false;
	if (named) {
		/* Absolute, as the process may change its directory before it ends. */
		if ((mkdir(named, 0700) && errno != EEXIST) || !realpath(named, path))
			return error_system(error, -errno, "%s: cannot make %s",
					    SEGMENT_DIRECTORY_VARIABLE, named);
		*watched = segment_directory_watched(path);
		return 0;
	}
	snprintf(path, PATH_MAX, "%s", SEGMENT_SHARED_DIRECTORY);
	*watched = segment_directory_watched(path) && shared_directory_usable(path);
	if (*watched)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(private_parents); i++) {
		status = private_directory_make(path, private_parents[i], error);
		if (!status)
			break;
	}
	return status;
}

bool segment_name_valid(const char *name)
{
	size_t length = strlen(name), suffix = strlen(SEGMENT_SUFFIX);

	return name[0] != '.' && length > suffix && !strcmp(name + length - suffix, SEGMENT_SUFFIX);
}

int segment_open(int directory, const char *name)
{
	struct stat file;
	int fd;

	if (fstatat(directory, name, &file, AT_SYMLINK_NOFOLLOW))
		return -errno;
	if (!S_ISREG(file.st_mode))
		return -EINVAL;
	/* The name may be another file's by now, so that is checked again. */
	fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (!fstat(fd, &file) && S_ISREG(file.st_mode))
		return fd;
	close(fd);
	return -EINVAL;
}

static int file_visit(const struct visitor *visitor, int directory, const char *parent,
		      const char *name)
{
	int fd = segment_name_valid(name) ? segment_open(directory, name) : -EINVAL;
	char path[PATH_MAX];
	struct stat file;
	int status = 0;

	/* Others' files, and those that went meanwhile, are no failure. */
	if (fd == -EMFILE || fd == -ENFILE || fd == -ENOMEM)
		return error_system(visitor->error, fd, "%s/%s", parent, name);
	if (fd < 0)
		return 0;
	if (!fstat(fd, &file) && (!geteuid() || file.st_uid == geteuid()) &&
	    snprintf(path, sizeof(path), "%s/%s", parent, name) < (int)sizeof(path))
		status = visitor->visit(visitor->context, fd, path);
	close(fd);
	return status;
}

typedef int entry_visit(const struct visitor *visitor, int directory, const char *parent,
			const char *name);

/* Closes @fd. */
static int directory_visit(const struct visitor *visitor, int fd, const char *path,
			   entry_visit *visit)
{
	DIR *directory = fdopendir(fd);
	const struct dirent *entry;
	int status = 0;

	if (!directory) {
		status = error_system(visitor->error, -errno, "%s", path);
		close(fd);
		return status;
	}
	while (!status && (entry = readdir(directory)))
		status = visit(visitor, fd, path, entry->d_name);
	closedir(directory);
	return status;
}

static int private_visit(const struct visitor *visitor, int directory, const char *parent,
			 const char *name)
{
	int fd = segment_private_directory_open(directory, name);
	char path[PATH_MAX];

	if (fd < 0)
		return 0;
	snprintf(path, sizeof(path), "%s/%s", parent, name);
	return directory_visit(visitor, fd, path, file_visit);
}

static int path_visit(const struct visitor *visitor, const char *path, entry_visit *visit)
{
	int fd = open(path, DIRECTORY_FLAGS);

	if (fd >= 0)
		return directory_visit(visitor, fd, path, visit);
	return errno == ENOENT ? 0 : error_system(visitor->error, -errno, "%s", path);
}

int segment_for_each(int (*visit)(void *context, int fd, const char *path), void *context,
		     struct error *error)
{
	const struct visitor visitor = { visit, context, error };
	const char *named = segment_directory_override();
	int status = 0;

	if (named)
		return path_visit(&visitor, named, file_visit);
	if (!access(SEGMENT_SHARED_DIRECTORY, R_OK))
		status = path_visit(&visitor, SEGMENT_SHARED_DIRECTORY, file_visit);
	for (size_t i = 0; !status && i < ARRAY_SIZE(private_parents); i++)
		if (!access(private_parents[i], R_OK))
			status = path_visit(&visitor, private_parents[i], private_visit);
	return status;
}
