/* SPDX-License-Identifier: MIT */
/*
 * Where a node's segments are. Needs nothing but libc.
 *
 * A running daemon holds a lock on a directory that everyone may make files in. Processes put
 * their segments there if they can, and otherwise in a private directory of their user.
 */
#ifndef SEGMENT_PLACE_H
#define SEGMENT_PLACE_H

#include <stdbool.h>

#include "core/error.h"

/* Replaces both directories, for the library, the daemon and vernierctl alike. */
#define SEGMENT_DIRECTORY_VARIABLE "VERNIER_SEGMENTS"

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
