// SPDX-License-Identifier: MIT
#include "core/spool_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Others can pass through to a file of theirs, but cannot list. */
#define SEARCH_ONLY 0711
#define OTHERS_LIST_OR_WRITE 0066

const char *spool_directory_join(const struct spool_directory *directory, const char *name,
				 char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%.*s/%.*s", PATH_MAX - NAME_MAX - 2, directory->path, NAME_MAX,
		 name);
	return path;
}

void spool_directory_close(struct spool_directory *directory)
{
	if (directory->fd >= 0)
		close(directory->fd);
	directory->fd = -1;
}

/* Make @name with just @mode, whatever the umask, unless it is there. */
static int directory_create(int parent, const char *name, mode_t mode)
{
	int fd, status;

	if (mkdirat(parent, name, mode))
		return errno == EEXIST ? 0 : -errno;
	fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	status = fchmod(fd, mode) ? -errno : 0;
	close(fd);
	if (!status && parent != AT_FDCWD && fsync(parent) && errno != EINVAL)
		status = -errno;
	return status;
}

static int path_create(char *path)
{
	for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
		int status;

		if (!slash[strspn(slash, "/")])
			break;
		*slash = '\0';
		status = directory_create(AT_FDCWD, path, 0755);
		*slash = '/';
		if (status)
			return status;
	}
	return directory_create(AT_FDCWD, path, SEARCH_ONLY);
}

static int directory_open(struct spool_directory *directory, int parent, const char *name,
			  int flags)
{
	struct stat about;
	int status;

	directory->fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags);
	if (directory->fd < 0 || fstat(directory->fd, &about)) {
		status = -errno;
		spool_directory_close(directory);
		return status;
	}
	directory->owner = about.st_uid;
	directory->mode = about.st_mode;
	return 0;
}

int spool_directory_top(struct spool_directory *top, const char *path, struct error *error)
{
	int status = directory_open(top, AT_FDCWD, path, 0);

	snprintf(top->path, sizeof(top->path), "%s", path);
	if (status == -ENOENT) {
		status = path_create(top->path);
		if (status)
			return error_system(error, status, "%s: cannot make the spool", path);
		status = directory_open(top, AT_FDCWD, path, 0);
	}
	return status ? error_system(error, status, "%s: cannot open the spool", path) : 0;
}

int spool_directory_open(struct spool_directory *directory, const struct spool_directory *parent,
			 const char *name, struct error *error)
{
	int status = directory_open(directory, parent->fd, name, O_NOFOLLOW);

	spool_directory_join(parent, name, directory->path);
	if (status == -ELOOP || status == -ENOTDIR)
		return error_set(error, -ENOTDIR,
				 "%s: a link or a file is in the place of a directory; remove it",
				 directory->path);
	return status ? error_system(error, status, "%s: cannot open", directory->path) : 0;
}

int spool_directory_secure(const struct spool_directory *directory,
			   const struct spool_directory *parent, struct error *error)
{
	/* The parent's owner is who root becomes on a file system that squashes it. */
	if (directory->owner != geteuid() && directory->owner != parent->owner)
		return error_set(error, -EPERM, "%s: belongs to user %u; remove it from the spool",
				 directory->path, directory->owner);
	if ((directory->mode & OTHERS_LIST_OR_WRITE) && fchmod(directory->fd, SEARCH_ONLY))
		return error_system(error, -errno, "%s: cannot close it to others",
				    directory->path);
	return 0;
}

static int child_create(struct spool_directory *directory, const struct spool_directory *parent,
			const char *name, mode_t mode, struct error *error)
{
	int status = directory_create(parent->fd, name, mode);

	directory->fd = -1;
	if (status)
		return error_system(error, status, "%s: cannot create",
				    spool_directory_join(parent, name, directory->path));
	return spool_directory_open(directory, parent, name, error);
}

int spool_directory_make(struct spool_directory *directory, const struct spool_directory *parent,
			 const char *name, struct error *error)
{
	int status = child_create(directory, parent, name, SEARCH_ONLY, error);

	if (!status)
		status = spool_directory_secure(directory, parent, error);
	if (status)
		spool_directory_close(directory);
	return status;
}

int spool_directory_user(struct spool_directory *user, const struct spool_directory *top, uid_t uid,
			 struct error *error)
{
	struct spool_directory users;
	char name[16];
	int status;

	user->fd = -1;
	if (geteuid() || !uid || uid == (uid_t)-1)
		return 0;
	status = spool_directory_make(&users, top, SPOOL_USERS, error);
	if (status)
		return status;
	snprintf(name, sizeof(name), "%u", uid);
	status = child_create(user, &users, name, 0700, error);
	spool_directory_close(&users);
	/* Where root is squashed, or the user is over quota, the dump is still worth having. */
	if (!status && user->owner != uid && fchown(user->fd, uid, -1))
		spool_directory_close(user);
	return status;
}

bool spool_owner_speaks_for(uid_t file_owner, uid_t spool_owner, uid_t job_uid)
{
	return file_owner == job_uid || !file_owner || file_owner == spool_owner ||
	       file_owner == geteuid();
}
