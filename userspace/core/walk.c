// SPDX-License-Identifier: MIT
#include "core/walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/text.h"

#define MAX_LISTINGS 8

struct level {
	struct walk *walk;
	int directory;
	const char *path;
	unsigned int depth;
	bool entry_vanished;
};

static int level_walk(struct level *level, struct error *error);

static int name_compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

int walk_list(int directory, walk_names *names)
{
	struct dirent **entries;
	int count = scandirat(directory, ".", &entries, NULL, NULL);
	int status;

	*names = (walk_names){ 0 };
	if (count < 0)
		return -errno;
	status = vector_reserve(names, count);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (!status && strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
			names->items[names->count] = strdup(name);
			status = names->items[names->count++] ? 0 : -ENOMEM;
		}
		free(entries[i]);
	}
	free(entries);
	if (status)
		walk_names_free(names);
	else if (names->count)
		qsort(names->items, names->count, sizeof(*names->items), name_compare);
	return status;
}

void walk_names_free(walk_names *names)
{
	vector_for_each(name, names)
		free(*name);
	vector_free(names);
}

/* What to make of an entry that could not be reached. */
static int entry_fail(struct level *level, int code, const char *path, struct error *error)
{
	if (code == -ENOENT || code == -ESTALE) {
		level->entry_vanished = true;
		return 0;
	}
	if (level->walk->lenient && (code == -EACCES || code == -EPERM))
		return 0;
	return error_system(error, code, "%s: cannot open", path);
}

static int subdirectory_walk(struct level *level, const char *name, const char *path,
			     struct error *error)
{
	struct level below = { .walk = level->walk, .path = path, .depth = level->depth + 1 };
	int status;

	if (below.depth > WALK_MAX_DEPTH)
		return error_set(error, -ELOOP, "%s: more than %d directories deep", path,
				 WALK_MAX_DEPTH);
	below.directory =
		openat(level->directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (below.directory < 0)
		return entry_fail(level, -errno, path, error);
	status = level_walk(&below, error);
	close(below.directory);
	return status;
}

static int file_visit(struct level *level, const char *name, const char *path, struct error *error)
{
	struct walk *walk = level->walk;
	/* It may have become a FIFO since it was looked at. */
	int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	int fd = openat(level->directory, name, flags | (walk->follow_links ? 0 : O_NOFOLLOW));
	struct stat file;
	int status = 0;

	if (fd < 0)
		return entry_fail(level, -errno, path, error);
	if (fstat(fd, &file)) {
		status = entry_fail(level, -errno, path, error);
	} else if (S_ISREG(file.st_mode)) {
		walk->visited++;
		status = walk->visit(walk->context, fd, path, error);
	}
	close(fd);
	return status;
}

static int entry_visit(struct level *level, const char *name, const char *path, struct error *error)
{
	const struct walk *walk = level->walk;
	size_t length = strlen(name), suffix_length = strlen(walk->suffix);
	struct stat file;

	if (fstatat(level->directory, name, &file, AT_SYMLINK_NOFOLLOW))
		return entry_fail(level, -errno, path, error);
	if (S_ISDIR(file.st_mode))
		return subdirectory_walk(level, name, path, error);
	if (length < suffix_length || strcmp(name + length - suffix_length, walk->suffix) != 0)
		return 0;
	if (S_ISLNK(file.st_mode) && walk->follow_links &&
	    fstatat(level->directory, name, &file, 0))
		return walk->lenient ?
			       entry_fail(level, -errno, path, error) :
			       error_system(error, -errno, "%s: cannot follow the link", path);
	return S_ISREG(file.st_mode) ? file_visit(level, name, path, error) : 0;
}

static int names_visit(struct level *level, const walk_names *names, const walk_names *earlier,
		       struct error *error)
{
	bool ends_in_slash = *level->path && level->path[strlen(level->path) - 1] == '/';
	const struct walk *walk = level->walk;
	int status = 0;

	for (size_t i = 0; i < names->count && !status; i++) {
		const char *name = names->items[i];
		char *path;

		if (*name == '.' || (walk->skip && walk->skip(name, level->depth)))
			continue;
		if (earlier->count &&
		    bsearch(&name, earlier->items, earlier->count, sizeof(name), name_compare))
			continue;
		if (asprintf(&path, "%s%s%s", level->path, ends_in_slash ? "" : "/", name) < 0)
			return error_no_memory(error);
		text_repair(path);
		status = entry_visit(level, name, path, error);
		free(path);
	}
	return status;
}

/*
 * A listing is not atomic: it can miss both a file that is removed and the one that was
 * made just before. The next listing then has the latter, so there are at least two.
 */
static int level_walk(struct level *level, struct error *error)
{
	walk_names names, earlier = { 0 };
	int status = 0;

	for (int listing = 0; listing < MAX_LISTINGS && !status; listing++) {
		if (listing >= 2 && !level->entry_vanished)
			break;
		level->entry_vanished = false;
		status = walk_list(level->directory, &names);
		if (status && (level->depth || level->walk->lenient))
			status = entry_fail(level, status, level->path, error);
		else if (status)
			error_system(error, status, "%s: cannot list", level->path);
		else
			status = names_visit(level, &names, &earlier, error);
		walk_names_free(&earlier);
		earlier = names;
	}
	walk_names_free(&earlier);
	return status;
}

int walk_directory(struct walk *walk, int directory, const char *path, struct error *error)
{
	return level_walk(&(struct level){ .walk = walk, .directory = directory, .path = path },
			  error);
}
