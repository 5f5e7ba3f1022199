/* SPDX-License-Identifier: MIT */
/* The small text files of /proc, /sys and the cgroup tree, and the text in them. */
#ifndef DAEMON_ATTRIBUTE_H
#define DAEMON_ATTRIBUTE_H

#include <stdbool.h>

#include "core/util.h"

/* Fill @path, of PATH_MAX bytes. What does not fit becomes "", which opens nothing. */
void attribute_path(char *path, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * Read from the start of @fd what fits in @text, less a final newline.
 * Returns 0, or a negative errno with @text empty.
 */
int attribute_read_fd(int fd, char *text, size_t size);

/* The same for the file at a formatted path. */
int attribute_read(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* Up to @limit bytes of a file and then a NUL, which the caller frees; or NULL. */
char *attribute_load(const char *path, size_t limit, size_t *length);

/* Whether @text, which may be NULL, is a decimal number up to @limit and nothing else. */
bool attribute_number(const char *text, uint64_t limit, uint64_t *value);

/* Whether @text matches one of the shell @patterns, which end with NULL. */
bool attribute_matches(const char *text, const char *const *patterns);

/*
 * Copy at most @length bytes of @text, which may be NULL, as printable UTF-8:
 * any other byte becomes '?', and a character that does not fit is left out.
 */
void attribute_copy(char *to, size_t size, const char *text, size_t length);

#endif
