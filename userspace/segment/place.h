/* SPDX-License-Identifier: MIT */
/*
 * Where a node's segments are. Needs nothing but libc.
 *
 * A running daemon holds a lock in a directory that everyone may make files in. Processes put
 * their segments there if they can, and otherwise in a private directory of their user.
 */
#ifndef SEGMENT_PLACE_H
#define SEGMENT_PLACE_H

#include <stdbool.h>

#include "core/error.h"

/* Replaces both directories, for the library, the daemon and vernierctl alike. */
#define SEGMENT_DIRECTORY_VARIABLE "VERNIER_SEGMENTS"

#define SEGMENT_SHARED_DIRECTORY "/run/vernier/segments"
/* The directory's owner holds a write lock on this file in it, which readers cannot feign. */
#define SEGMENT_WATCH_LOCK ".watched"

/* A private directory is this name and a uid, in the first of these parents that will do. */
#define SEGMENT_PRIVATE_PREFIX "vernier-"
#define SEGMENT_PRIVATE_PARENTS "/dev/shm", "/tmp"

/* What SEGMENT_DIRECTORY_VARIABLE names, or NULL. */
const char *segment_directory_override(void);

/* Open the private directory @name in @parent, if it is one. Returns an fd or a negative errno. */
int segment_private_directory_open(int parent, const char *name);

/* Whether a file of this name is meant to be a segment. */
bool segment_name_valid(const char *name);

/*
 * Open the segment @name in @directory for reading. Never follows a link, opens a device or a
 * pipe, or waits for a lease. Returns an fd or a negative errno: -EINVAL for no plain file.
 */
int segment_open(int directory, const char *name);

/*
 * Fill @path, of PATH_MAX bytes, with the directory for a new segment of the caller, and make
 * it if need be. Sets @watched if a daemon will gather what is left there.
 */
int segment_directory_choose(char *path, bool *watched, struct error *error);

/* Whether a daemon watches @directory now. */
bool segment_directory_watched(const char *directory);

/*
 * Call @visit with each segment of this node that the caller owns, or as root with all, open
 * for reading. It is closed afterwards. Stops at, and returns, the first result that is not 0.
 */
int segment_for_each(int (*visit)(void *context, int fd, const char *path), void *context,
		     struct error *error);

#endif
