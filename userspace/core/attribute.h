/* SPDX-License-Identifier: MIT */
/* The small text files of /proc, /sys and the cgroup tree, and the text in them. */
#ifndef CORE_ATTRIBUTE_H
#define CORE_ATTRIBUTE_H

#include <stdbool.h>

#include "core/util.h"

/* Fill @path, of PATH_MAX bytes. What does not fit becomes "", which opens nothing. */
void attribute_path(char *path, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * Read what fits in @text of the file at a formatted path, less a final newline.
 * Returns 0, or a negative errno with @text empty.
 */
int attribute_read(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* A file that is read again and again, and so kept open while few are. All zero is closed. */
struct kept_attribute {
	bool open;
	int fd;
};

/* As attribute_read(), always with the same path. An open one does not hold its device. */
int attribute_reread(struct kept_attribute *kept, char *text, size_t size, const char *format, ...)
	PRINTF_LIKE(4, 5);
void attribute_close(struct kept_attribute *kept);

/* Up to @limit bytes of a file and then a NUL, which the caller frees; or NULL. */
char *attribute_load(const char *path, size_t limit, size_t *length);

/* Whether @text, which may be NULL, is a decimal number up to @limit and nothing else. */
bool attribute_number(const char *text, uint64_t limit, uint64_t *value);

/* Whether @text matches one of the shell @patterns, which end with NULL. */
bool attribute_matches(const char *text, const char *const *patterns);

/* Copy what fits of at most @length bytes of @text, which may be NULL, and text_repair() it. */
void attribute_copy(char *to, size_t size, const char *text, size_t length);

#endif
