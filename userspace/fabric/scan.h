/* SPDX-License-Identifier: MIT */
/*
 * Taking a line apart. Each function skips blanks, and moves @at past what it takes; where it
 * returns false it has taken nothing. Unlike sscanf() they are quick, and know of overflow.
 */
#ifndef FABRIC_SCAN_H
#define FABRIC_SCAN_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline const char *scan_skip(const char *at)
{
	while (*at == ' ' || *at == '\t')
		at++;
	return at;
}

static inline bool scan_at_end(const char *at)
{
	return !*scan_skip(at);
}

static inline bool scan_at_blank(const char *at)
{
	return !*at || scan_skip(at) != at;
}

/* @words is in lower case, and matches any; a space in it stands for any blanks, or none. */
static inline bool scan_words(const char **at, const char *words)
{
	const char *text = scan_skip(*at);

	for (; *words; words++) {
		if (*words == ' ')
			text = scan_skip(text);
		else if ((*text >= 'A' && *text <= 'Z' ? *text | 0x20 : *text) == *words)
			text++;
		else
			return false;
	}
	*at = text;
	return true;
}

static inline bool scan_begins(const char *at, const char *words)
{
	return scan_words(&at, words);
}

/* At most nine digits. Leading zeros do not make it octal. */
static inline bool scan_decimal(const char **at, uint32_t *number)
{
	const char *first = scan_skip(*at), *text = first;
	uint32_t value = 0;

	for (; *text >= '0' && *text <= '9'; text++)
		value = value * 10 + (*text - '0');
	if (text == first || text - first > 9)
		return false;
	*number = value;
	*at = text;
	return true;
}

/* At most sixteen digits, with or without "0x". */
static inline bool scan_hex(const char **at, uint64_t *number)
{
	const char *first = scan_skip(*at), *text;
	uint64_t value = 0;

	if (*first == '0' && (first[1] | 0x20) == 'x')
		first += 2;
	for (text = first;; text++) {
		if (*text >= '0' && *text <= '9')
			value = value << 4 | (*text - '0');
		else if ((*text | 0x20) >= 'a' && (*text | 0x20) <= 'f')
			value = value << 4 | ((*text | 0x20) - 'a' + 10);
		else
			break;
	}
	if (text == first || text - first > 16)
		return false;
	*number = value;
	*at = text;
	return true;
}

/* The same where "0x" is a must. */
static inline bool scan_0x(const char **at, uint64_t *number)
{
	return scan_begins(*at, "0x") && scan_hex(at, number);
}

/* Go to just after the next @words, wherever they are. */
static inline bool scan_past(const char **at, const char *words)
{
	for (const char *text = *at; *text; text = scan_skip(text + 1)) {
		const char *rest = text;

		if (scan_words(&rest, words)) {
			*at = rest;
			return true;
		}
	}
	return false;
}

#define SCAN_TEXT_SIZE 256

/* Copy as much as fits of what lies from @from up to @to. */
static inline void scan_copy(char text[SCAN_TEXT_SIZE], const char *from, const char *to)
{
	size_t length = to - from < SCAN_TEXT_SIZE ? (size_t)(to - from) : SCAN_TEXT_SIZE - 1;

	memcpy(text, from, length);
	text[length] = '\0';
}

/* From the next @quote to the last of the line, as the tools escape nothing between them. */
static inline bool scan_quoted(const char **at, char quote, char text[SCAN_TEXT_SIZE])
{
	const char *open = strchr(*at, quote), *close = open ? strrchr(open + 1, quote) : NULL;

	*text = '\0';
	if (!close)
		return false;
	scan_copy(text, open + 1, close);
	*at = close + 1;
	return true;
}

#endif
