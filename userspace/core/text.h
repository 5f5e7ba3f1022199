/* SPDX-License-Identifier: MIT */
/* Text from outside: making it safe to print, and reading quantities from it. */
#ifndef CORE_TEXT_H
#define CORE_TEXT_H

#include <stdbool.h>

#include "core/error.h"

/* How many bytes at the start of @text are valid UTF-8 without control characters. */
size_t text_clean_length(const char *text);

/*
 * Replace with '?' each byte of @text that is not valid UTF-8 or belongs to a control
 * character, so that it is safe in JSON and on a terminal. Clean text is not written to.
 */
void text_repair(char *text);

/*
 * Each reads all of @text, exactly and in any locale, and returns 0, -EINVAL or -ERANGE.
 * Messages quote the text; the caller adds the place.
 *
 *   number:    decimal digits alone
 *   size:      "4096", "4KiB", "1.5 M"; powers of 1024. "KB" is refused as ambiguous
 *   duration:  "250ms", "1.5 h"; ns, us, ms, s, m or min, h, d, w. Only 0 needs no unit
 */
int text_parse_number(const char *text, uint64_t *number, struct error *error);
int text_parse_size(const char *text, uint64_t *bytes, struct error *error);
int text_parse_duration(const char *text, uint64_t *ns, struct error *error);

/* The edits that turn @a into @b, ignoring case; a swap is one. SIZE_MAX past 63 bytes. */
size_t text_distance(const char *a, const char *b);

#endif
