// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/hostlist.h"

#define MAX_DIGITS 9

/* A name as its stem and the number that it ends in, if any. */
struct numbered {
	const char *text;
	int stem;
	int digits;
	unsigned long number;
};

static struct numbered name_split(const char *text)
{
	struct numbered name = { text, (int)strlen(text), 0, 0 };

	for (; name.stem && isdigit((unsigned char)text[name.stem - 1]); name.stem--)
		name.digits++;
	if (name.digits > MAX_DIGITS || !name.stem)
		return (struct numbered){ text, name.stem + name.digits, 0, 0 };
	name.number = strtoul(text + name.stem, NULL, 10);
	return name;
}

static int stem_compare(struct numbered a, struct numbered b)
{
	return strncmp(a.text, b.text, a.stem < b.stem ? a.stem : b.stem) ?: a.stem - b.stem;
}

static int name_compare(const void *left, const void *right)
{
	struct numbered a = name_split(*(const char *const *)left);
	struct numbered b = name_split(*(const char *const *)right);
	int order = stem_compare(a, b) ?: a.digits - b.digits;

	return order ?: (a.number > b.number) - (a.number < b.number);
}

/* Whether counting on from @last, at the width of @first, gives @next. */
static bool range_goes_on(struct numbered first, struct numbered last, struct numbered next)
{
	return next.number == last.number + 1 &&
	       next.digits == snprintf(NULL, 0, "%0*lu", first.digits, next.number);
}

static void ranges_write(FILE *stream, const char **names, size_t count)
{
	for (size_t i = 0; i < count;) {
		struct numbered first = name_split(names[i]), last = first;

		fprintf(stream, "%s%s", i ? "," : "", first.text + first.stem);
		for (i++; i < count && range_goes_on(first, last, name_split(names[i])); i++)
			last = name_split(names[i]);
		if (last.text != first.text)
			fprintf(stream, "-%s", last.text + last.stem);
	}
}

char *hostlist_format(const char **names, size_t count)
{
	size_t unique = 0, length;
	char *text = NULL;
	FILE *stream = open_memstream(&text, &length);
	bool failed;

	if (!stream)
		return NULL;
	if (count)
		qsort(names, count, sizeof(*names), name_compare);
	for (size_t i = 0; i < count; i++)
		if (!unique || strcmp(names[unique - 1], names[i]) != 0)
			names[unique++] = names[i];
	for (size_t i = 0, end; i < unique; i = end) {
		struct numbered first = name_split(names[i]);

		for (end = i + 1;
		     first.digits && end < unique && !stem_compare(first, name_split(names[end]));)
			end++;
		fputs(i ? "," : "", stream);
		if (end == i + 1) {
			fputs(first.text, stream);
			continue;
		}
		fprintf(stream, "%.*s[", first.stem, first.text);
		ranges_write(stream, names + i, end - i);
		fputc(']', stream);
	}
	failed = ferror(stream);
	if (!fclose(stream) && !failed)
		return text;
	free(text);
	return NULL;
}
