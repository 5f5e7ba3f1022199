/* SPDX-License-Identifier: MIT */
/*
 * The spool's directories, and who may see what in them. Private to the spool.
 * Everything is reached through descriptors, so a path that changes cannot mislead.
 */
#ifndef CORE_SPOOL_DIRECTORY_H
#define CORE_SPOOL_DIRECTORY_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "core/error.h"

/* SPOOL/.users/UID has a link to each of that user's dumps, since none may list the rest. */
#define SPOOL_USERS ".users"

struct spool_directory {
	int fd; /* -1 after a failure */
	uid_t owner;
	mode_t mode;
	char path[PATH_MAX]; /* for messages */
};

/* Open the top of the spool, making it if need be. Only here is a link followed. */
int spool_directory_top(struct spool_directory *top, const char *path, struct error *error);

/* Open @name in @parent. A link or a file in its place gives -ENOTDIR. */
int spool_directory_open(struct spool_directory *directory, const struct spool_directory *parent,
			 const char *name, struct error *error);

/* Refuse a directory that another user planted, and keep others from listing the rest. */
int spool_directory_secure(const struct spool_directory *directory,
			   const struct spool_directory *parent, struct error *error);

/* Both of those, after making the directory if need be. */
int spool_directory_make(struct spool_directory *directory, const struct spool_directory *parent,
			 const char *name, struct error *error);

/* The directory of @uid's links. Its fd is -1 where files cannot be given to @uid. */
int spool_directory_user(struct spool_directory *user, const struct spool_directory *top, uid_t uid,
			 struct error *error);

void spool_directory_close(struct spool_directory *directory);

/* The path of @name in @directory, for messages. Returns @path. */
const char *spool_directory_join(const struct spool_directory *directory, const char *name,
				 char path[PATH_MAX]);

/* Users can write to their own files, so those are believed about their own jobs alone. */
bool spool_owner_speaks_for(uid_t file_owner, uid_t spool_owner, uid_t job_uid);

#endif
