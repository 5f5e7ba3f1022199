/* SPDX-License-Identifier: MIT */
/* The emergency switch: Vernier is disabled on a node while a marker exists. Needs only libc. */
#ifndef SEGMENT_SWITCH_H
#define SEGMENT_SWITCH_H

#include <stdbool.h>
#include <stddef.h>

/* The first outlasts a reboot, and the second serves a node whose /etc is read-only. */
#define SWITCH_MARKERS "/etc/vernier/disabled", "/run/vernier/disabled"

/*
 * Fill @path, of PATH_MAX bytes, with the marker of that @index that the caller may set, or
 * return false. With a directory of segments of one's own, that is its name and ".disabled".
 */
bool switch_marker(size_t index, char *path);

/* Whether a marker exists, one's own or the node's. It is then in @path. Keeps errno. */
bool switch_is_off(char *path);

#endif
