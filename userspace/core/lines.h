/* SPDX-License-Identifier: MIT */
/*
 * The line reader, for text as people save it: a line ends in LF, CRLF or CR, a byte order
 * mark and a terminal's colour codes are dropped, and a no-break space is a space. UTF-16
 * and binary files are refused by name.
 */
#ifndef CORE_LINES_H
#define CORE_LINES_H

#include <stdbool.h>
#include <stdio.h>

#include "core/error.h"

#define LINES_MAX_BYTES 65536

/* Set the first two members and leave the rest zero, or call lines_open(). */
struct lines {
	FILE *file;
	const char *name; /* in messages */

	char *text; /* without its end; may be written to, and lasts until the next line */
	size_t length;
	unsigned int number; /* from 1 */
	bool unended; /* the file stops in this line, which may have been cut short */

	char *buffer;
	size_t start;
	size_t end;
	bool owns_file;
	bool after_return; /* so an LF that comes next ends no line */
	bool has_nul;
	bool has_dressing; /* so lines need looking through */
	bool again;
};

/* "-" is standard input. @path is borrowed. Close @lines whatever this returns. */
int lines_open(struct lines *lines, const char *path, struct error *error);
void lines_close(struct lines *lines);

/* Returns 1 for a line, 0 at the end, or a negative errno. */
int lines_next(struct lines *lines, struct error *error);

/* Have lines_next() give the present line once more. */
static inline void lines_unread(struct lines *lines)
{
	lines->again = true;
}

/* "NAME:NUMBER: " and the message, made safe to print. Returns -EINVAL. */
int lines_error(const struct lines *lines, struct error *error, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* The same place before the message that @error holds, unless @status is 0. Returns @status. */
int lines_blame(const struct lines *lines, int status, struct error *error);

#endif
