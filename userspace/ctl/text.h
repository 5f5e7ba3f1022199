/* SPDX-License-Identifier: MIT */
/* Writing text that came from a dump or a job, and so may hold anything. */
#ifndef CTL_TEXT_H
#define CTL_TEXT_H

#include <stdbool.h>
#include <stdio.h>

/* Whether the locale's character set is UTF-8. */
bool text_is_unicode(void);

/*
 * Write @text with each byte that could act on a terminal, or that the locale
 * cannot show, as \xNN. Returns the columns it takes. A NULL @stream only measures.
 */
size_t text_write(FILE *stream, const char *text);

/* Write a JSON string. ASCII controls are escaped, and other unsafe bytes become U+FFFD. */
void text_write_json(FILE *stream, const char *text);

#endif
