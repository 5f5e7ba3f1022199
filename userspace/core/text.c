// SPDX-License-Identifier: MIT
#include "core/text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define MAX_DECIMALS 9
#define MAX_WORD_BYTES 63

struct unit {
	const char *names; /* separated by spaces */
	uint64_t factor;
};

struct quantity {
	const struct unit *units; /* ends with a NULL name */
	const char *name;
	const char *smallest;
	const char *advice;
};

static const struct unit size_units[] = {
	{ "", 1 },
	{ "B byte bytes", 1 },
	{ "K KiB", UINT64_C(1) << 10 },
	{ "M MiB", UINT64_C(1) << 20 },
	{ "G GiB", UINT64_C(1) << 30 },
	{ "T TiB", UINT64_C(1) << 40 },
	{ NULL, 0 },
};

static const struct unit duration_units[] = {
	{ "ns", 1 },
	{ "us \u00b5s \u03bcs", 1000 },
	{ "ms", NS_PER_MS },
	{ "s sec second seconds", NS_PER_SECOND },
	{ "m min minute minutes", 60 * NS_PER_SECOND },
	{ "h hour hours", 3600 * NS_PER_SECOND },
	{ "d day days", 86400 * NS_PER_SECOND },
	{ "w week weeks", 604800 * NS_PER_SECOND },
	{ NULL, 0 },
};

/* The bytes of the printable character at @text, or 0. */
static size_t character_length(const unsigned char *text)
{
	/* Below these a form is overlong, or a control character. */
	static const uint32_t lowest[] = { 0, 0, 0xa0, 0x800, 0x10000 };
	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	uint32_t code = text[0] & (0x7f >> length);

	if (text[0] < 0x80)
		return text[0] >= ' ' && text[0] != 0x7f;
	if (text[0] < 0xc0 || text[0] >= 0xf8)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < lowest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

size_t text_clean_length(const char *text)
{
	size_t clean = 0, length;

	while ((length = character_length((const unsigned char *)text + clean)))
		clean += length;
	return clean;
}

void text_repair(char *text)
{
	for (text += text_clean_length(text); *text; text += text_clean_length(text))
		*text = '?';
}

static bool digits_append(uint64_t *value, const char *digits, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, digits[i] - '0', value))
			return false;
	return true;
}

int text_parse_number(const char *text, uint64_t *number, struct error *error)
{
	size_t length = strspn(text, DIGITS);
	uint64_t value = 0;

	if (!length || text[length])
		return error_set(error, -EINVAL,
				 "\"%.64s\" is not a whole number; write digits alone", text);
	if (!digits_append(&value, text, length))
		return error_set(error, -ERANGE, "\"%.64s\" is too large", text);
	*number = value;
	return 0;
}

/* The factor of the unit called @name, or 0. */
static uint64_t unit_find(const struct unit *units, const char *name)
{
	for (; units->names; units++) {
		for (const char *at = units->names;; at++) {
			size_t length = strcspn(at, " ");

			if (length == strlen(name) && !strncasecmp(at, name, length))
				return units->factor;
			at += length;
			if (!*at)
				break;
		}
	}
	return 0;
}

static int quantity_parse(const struct quantity *quantity, const char *text, uint64_t *result,
			  struct error *error)
{
	size_t whole_digits = strspn(text, DIGITS);
	const char *decimals = text + whole_digits + (text[whole_digits] == '.');
	size_t decimal_digits = strspn(decimals, DIGITS);
	const char *unit = decimals + decimal_digits;
	uint64_t factor = unit_find(quantity->units, unit + strspn(unit, " \t"));
	uint64_t value = 0, fraction = 0, divisor = 1;
	unsigned __int128 part;

	/* "1.000" is one to some writers and a thousand to others. */
	if (!whole_digits || !factor || decimal_digits > MAX_DECIMALS ||
	    (text[whole_digits] == '.' && (!decimal_digits || factor == 1)))
		return error_set(error, -EINVAL, "\"%.64s\" is not a %s; %s", text, quantity->name,
				 quantity->advice);
	digits_append(&fraction, decimals, decimal_digits);
	for (size_t i = 0; i < decimal_digits; i++)
		divisor *= 10;
	part = (unsigned __int128)fraction * factor;
	if (part % divisor)
		return error_set(error, -EINVAL, "\"%.64s\" is not a whole number of %s", text,
				 quantity->smallest);
	if (!digits_append(&value, text, whole_digits) ||
	    __builtin_mul_overflow(value, factor, &value) ||
	    __builtin_add_overflow(value, (uint64_t)(part / divisor), &value))
		return error_set(error, -ERANGE, "\"%.64s\" is too large", text);
	*result = value;
	return 0;
}

int text_parse_size(const char *text, uint64_t *bytes, struct error *error)
{
	static const struct quantity size = {
		size_units, "size", "bytes",
		"write whole bytes, or a number with KiB, MiB, GiB or TiB, such as 64KiB"
	};

	return quantity_parse(&size, text, bytes, error);
}

int text_parse_duration(const char *text, uint64_t *ns, struct error *error)
{
	static const struct quantity duration = {
		duration_units, "duration", "nanoseconds",
		"write a number with ns, us, ms, s, min, h or d, such as 60s"
	};

	return quantity_parse(&duration, strcmp(text, "0") != 0 ? text : "0s", ns, error);
}

static bool letters_equal(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

size_t text_distance(const char *a, const char *b)
{
	uint8_t edits[MAX_WORD_BYTES + 1][MAX_WORD_BYTES + 1] = { 0 };
	size_t a_length = strlen(a), b_length = strlen(b);

	if (a_length > MAX_WORD_BYTES || b_length > MAX_WORD_BYTES)
		return SIZE_MAX;
	for (size_t i = 0; i <= MAX_WORD_BYTES; i++)
		edits[i][0] = edits[0][i] = i;
	for (size_t i = 1; i <= a_length; i++) {
		for (size_t j = 1; j <= b_length; j++) {
			size_t best = min_u64(edits[i - 1][j], edits[i][j - 1]) + 1;

			best = min_u64(best,
				       edits[i - 1][j - 1] + !letters_equal(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && letters_equal(a[i - 1], b[j - 2]) &&
			    letters_equal(a[i - 2], b[j - 1]))
				best = min_u64(best, edits[i - 2][j - 2] + 1);
			edits[i][j] = best;
		}
	}
	return edits[a_length][b_length];
}
