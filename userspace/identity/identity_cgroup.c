// SPDX-License-Identifier: MIT
/* Which cgroups a process is in, and who can have made them. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "identity/identity_parts.h"

#define CGROUP_FILE_LIMIT_BYTES (128 << 10)
#define FILEID_KERNFS 0xfe
#define SEARCH_DIRECTORIES_MAX 8192

static void unified_mount(const char *root, char *mount)
{
	attribute_path(mount, "%s/sys/fs/cgroup/unified", root);
	if (access(mount, F_OK))
		attribute_path(mount, "%s/sys/fs/cgroup", root);
}

static void membership_add(struct subject *subject, const char *mount, const char *path,
			   bool unified)
{
	struct membership membership = { .mount_length = strlen(mount), .unified = unified };

	/* A path that starts with "/.." lies outside the daemon's cgroup namespace. */
	if (path[0] != '/' || !strncmp(path, "/../", 4) ||
	    asprintf(&membership.directory, "%s%s/", mount, path) < 0)
		return;
	if (vector_push(&subject->memberships, membership))
		free(membership.directory);
}

/* A line is "NUMBER:CONTROLLERS:PATH", with no controllers for the unified hierarchy. */
static void membership_parse(struct subject *subject, char *line)
{
	char mount[PATH_MAX], *controllers;

	strsep(&line, ":");
	controllers = strsep(&line, ":");
	if (!line)
		return;
	if (!strncmp(controllers, "name=", 5))
		controllers += 5;
	if (*controllers)
		attribute_path(mount, "%s/sys/fs/cgroup/%s", subject->root, controllers);
	else
		unified_mount(subject->root, mount);
	membership_add(subject, mount, line, !*controllers);
}

void memberships_read(struct subject *subject, uint32_t pid)
{
	char path[PATH_MAX], *text, *rest;
	size_t length;

	attribute_path(path, "%s/proc/%u/cgroup", subject->root, pid);
	text = attribute_load(path, CGROUP_FILE_LIMIT_BYTES, &length);
	for (rest = text; rest;)
		membership_parse(subject, strsep(&rest, "\n"));
	free(text);
}

/* A cgroup's id is its file handle. Returns -ESTALE for one that has been removed. */
static int path_by_handle(const char *mount, uint64_t id, char *path)
{
	union {
		struct file_handle handle;
		char bytes[sizeof(struct file_handle) + sizeof(id)];
	} buffer = { .handle = { .handle_bytes = sizeof(id), .handle_type = FILEID_KERNFS } };
	int mount_fd = open(mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC), fd, status;
	char link[32];
	ssize_t length;

	if (mount_fd < 0)
		return -errno;
	memcpy(buffer.bytes + sizeof(struct file_handle), &id, sizeof(id));
	fd = open_by_handle_at(mount_fd, &buffer.handle, O_PATH | O_CLOEXEC);
	status = -errno;
	close(mount_fd);
	if (fd < 0)
		return status;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = readlink(link, path, PATH_MAX - 1);
	close(fd);
	path[length > 0 ? length : 0] = '\0';
	return strncmp(path, mount, strlen(mount)) ? -ENOENT : 0;
}

/* It is also its inode number. Breadth first, so that no one deep tree uses up the search. */
static bool path_by_search(const char *mount, uint64_t id, char *path)
{
	VECTOR(char *) queue = { 0 };
	const char *parent = mount;
	bool found = false;

	for (size_t next = 0; parent && !found;) {
		DIR *directory = opendir(parent);
		struct dirent *entry;

		while (directory && !found && (entry = readdir(directory))) {
			char *copy;

			if (entry->d_type != DT_DIR || entry->d_name[0] == '.')
				continue;
			attribute_path(path, "%s/%s", parent, entry->d_name);
			found = entry->d_ino == id && path[0];
			copy = queue.count < SEARCH_DIRECTORIES_MAX ? strdup(path) : NULL;
			if (copy && vector_push(&queue, copy))
				free(copy);
		}
		if (directory)
			closedir(directory);
		parent = next < queue.count ? queue.items[next++] : NULL;
	}
	vector_for_each(directory, &queue)
		free(*directory);
	vector_free(&queue);
	return found;
}

void memberships_find(struct subject *subject, uint64_t cgroup_id)
{
	char mount[PATH_MAX], path[PATH_MAX];
	int status;

	unified_mount(subject->root, mount);
	/* Handles take CAP_DAC_READ_SEARCH, and a real cgroup file system. */
	status = subject->root[0] ? -EOPNOTSUPP : path_by_handle(mount, cgroup_id, path);
	if (!status || (status != -ESTALE && path_by_search(mount, cgroup_id, path)))
		membership_add(subject, mount, path + strlen(mount), true);
}

void memberships_free(struct subject *subject)
{
	vector_for_each(membership, &subject->memberships)
		free(membership->directory);
	vector_free(&subject->memberships);
}

/*
 * Delegating a cgroup means giving its directory away. So a name is root's if
 * every directory above it belongs to the hierarchy's owner, who alone may write.
 */
bool membership_named_by_root(const struct membership *membership, size_t length)
{
	char path[PATH_MAX];
	struct stat status;
	uid_t owner = 0;

	for (size_t end = membership->mount_length; end < length; end++) {
		if (membership->directory[end] != '/')
			continue;
		attribute_path(path, "%.*s", (int)end, membership->directory);
		if (stat(path, &status))
			return false;
		if (end == membership->mount_length)
			owner = status.st_uid;
		else if (status.st_uid != owner || status.st_mode & S_IWOTH ||
			 (status.st_mode & S_IWGRP && status.st_gid))
			return false;
	}
	return true;
}
