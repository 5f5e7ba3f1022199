/* SPDX-License-Identifier: MIT */
/* Visiting the files of a directory tree that others are writing to. */
#ifndef CORE_WALK_H
#define CORE_WALK_H

#include <stdbool.h>

#include "core/error.h"
#include "core/vector.h"

#define WALK_MAX_DEPTH 32

typedef VECTOR(char *) walk_names;

/* The names in @directory but "." and "..", sorted. Returns 0 or a negative errno. */
int walk_list(int directory, walk_names *names);
void walk_names_free(walk_names *names);

struct walk {
	const char *suffix;
	bool follow_links; /* to files; links to directories are never followed */
	bool lenient; /* pass over what the caller may not read, and links to nothing */
	/* Whether to leave a file unopened; @depth is 0 in the top directory. Optional. */
	bool (*skip)(const char *name, unsigned int depth);
	int (*visit)(void *context, int fd, const char *path, struct error *error);
	void *context;
	size_t visited;
};

/*
 * Visit the regular files with the suffix in and below @directory, whose name is @path,
 * up to the first failure. Hidden names are left out. A file that gives way to another
 * in its directory is no failure: one of the two, or both, are visited.
 */
int walk_directory(struct walk *walk, int directory, const char *path, struct error *error);

#endif
