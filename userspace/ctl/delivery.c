// SPDX-License-Identifier: MIT
#include "ctl/delivery.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/attribute.h"
#include "core/walk.h"

#define PART_TRIES 20

struct delivery {
	char parts[PATH_MAX];
	char lock[PATH_MAX];
	char result[PATH_MAX];
};

/* As the kernel's protected_symlinks has it, for directories too. */
static int entry_check(const struct stat *parent, const char *path, struct error *error)
{
	struct stat entry;

	if (!(parent->st_mode & S_IWOTH))
		return 0;
	if (!(parent->st_mode & S_ISVTX))
		return error_set(error, -EPERM,
				 "%s: any user could replace it; give its directory mode 1777",
				 path);
	if (lstat(path, &entry))
		return error_system(error, -errno, "%s", path);
	if (entry.st_uid && entry.st_uid != geteuid() && entry.st_uid != parent->st_uid)
		return error_set(error, -EPERM, "%s: belongs to user %u", path, entry.st_uid);
	return 0;
}

static int directories_make(char *path, struct error *error)
{
	struct stat parent = { 0 };
	int status = 0;

	for (char *slash = path; !status && *slash && (slash = strchr(slash + 1, '/'));) {
		int failure;

		*slash = '\0';
		failure = mkdir(path, 0700) && errno != EEXIST ? -errno : 0;
		status = failure && access(path, F_OK) ?
				 error_system(error, failure, "%s: cannot create", path) :
				 entry_check(&parent, path, error);
		if (!status && stat(path, &parent))
			status = error_system(error, -errno, "%s", path);
		*slash = '/';
	}
	return status;
}

/* The last merger removes the directory, which may be between making it and writing there. */
static int part_write(const struct delivery *delivery, const struct dump *part, struct error *error)
{
	int status = -ENOENT;
	char path[PATH_MAX];
	uint64_t id;

	if (getrandom(&id, sizeof(id), 0) != sizeof(id))
		return error_system(error, -errno, "cannot make a random name");
	attribute_path(path, "%s/%016llx" DUMP_SUFFIX, delivery->parts, (unsigned long long)id);
	for (int i = 0; i < PART_TRIES && (status == -ENOENT || status == -ESTALE); i++)
		status = directories_make(path, error) ?: dump_replace(part, path, error);
	return status;
}

/* Those that are whole. One that is being written has a hidden name. */
static void parts_list(const struct delivery *delivery, walk_names *names)
{
	int fd = open(delivery->parts, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	walk_names_free(names);
	if (fd < 0)
		return;
	walk_list(fd, names);
	close(fd);
	for (size_t i = names->count; i--;)
		if (names->items[i][0] == '.') {
			free(names->items[i]);
			vector_remove(names, i);
		}
}

static int parts_merge(const struct delivery *delivery, struct error *error)
{
	struct dump *dump = dump_new();
	int status = dump ? 0 : error_no_memory(error);
	walk_names names = { 0 };
	char path[PATH_MAX];

	parts_list(delivery, &names);
	if (!status && names.count && !access(delivery->result, F_OK))
		status = dump_read(dump, delivery->result, DUMP_PLAIN_FILE, error);
	vector_for_each(name, &names) {
		attribute_path(path, "%s/%s", delivery->parts, *name);
		status = status ?: dump_read(dump, path, DUMP_PLAIN_FILE, error);
	}
	if (!status && names.count)
		status = dump_replace(dump, delivery->result, error);
	for (size_t i = 0; !status && i < names.count; i++) {
		attribute_path(path, "%s/%s", delivery->parts, names.items[i]);
		if (unlink(path) && errno != ENOENT)
			status = error_system(error, -errno, "%s: cannot remove", path);
	}
	walk_names_free(&names);
	dump_free(dump);
	return status;
}

/* mkdir() is atomic on every shared file system, which flock() is not. */
static bool lock_take(const struct delivery *delivery, int *status, struct error *error)
{
	struct stat lock;

	if (!stat(delivery->lock, &lock) &&
	    lock.st_mtime + (time_t)2 * DELIVERY_MAX_SECONDS < time(NULL))
		rmdir(delivery->lock);
	if (!mkdir(delivery->lock, 0700))
		return true;
	if (errno != EEXIST)
		*status = error_system(error, -errno, "%s: cannot create", delivery->lock);
	return false;
}

int delivery_add(const char *directory, const char *name, const struct dump *part,
		 struct error *error)
{
	struct delivery delivery;
	walk_names names = { 0 };
	int status;

	attribute_path(delivery.parts, "%s/%s.parts", directory, name);
	attribute_path(delivery.lock, "%s/%s.lock", directory, name);
	attribute_path(delivery.result, "%s/%s" DUMP_SUFFIX, directory, name);
	if (!delivery.result[0])
		return error_set(error, -ENAMETOOLONG, "%.200s: the path is too long", directory);
	status = part_write(&delivery, part, error);
	while (!status && lock_take(&delivery, &status, error)) {
		status = parts_merge(&delivery, error);
		rmdir(delivery.lock);
		parts_list(&delivery, &names);
		if (names.count)
			continue;
		rmdir(delivery.parts);
		break;
	}
	walk_names_free(&names);
	return status;
}
