// SPDX-License-Identifier: MIT
#include "core/hostlist.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS ", \t\n"
#define MAX_DIGITS 9

struct expansion {
	const char *list;
	hostlist_visitor *visit;
	void *context;
	struct error *error;
	size_t count;
	const char *rest; /* of the list, after the last name */
	char name[HOSTLIST_MAX_NAME_BYTES + MAX_DIGITS + 1];
};

static int refuse(const struct expansion *expansion, const char *cause)
{
	return error_set(expansion->error, -EINVAL, "host list \"%.64s\": %s", expansion->list,
			 cause);
}

/* Returns how many digits it took from @text: 0 for none, or too many. */
static int number_take(const char **text, unsigned long *number)
{
	size_t digits;

	*text += strspn(*text, " ");
	digits = strspn(*text, "0123456789");
	*number = strtoul(*text, NULL, 10);
	*text += digits + strspn(*text + digits, " ");
	return digits <= MAX_DIGITS ? (int)digits : 0;
}

/* Expand @pattern after the @length bytes that the name has. Each level adds one at least. */
// NOLINTNEXTLINE(misc-no-recursion)
static int pattern_expand(struct expansion *expansion, const char *pattern, size_t length)
{
	size_t plain = strcspn(pattern, SEPARATORS "[]");
	const char *close;

	if (length + plain > HOSTLIST_MAX_NAME_BYTES)
		return refuse(expansion, "a name is longer than 255 bytes");
	memcpy(expansion->name + length, pattern, plain);
	length += plain;
	pattern += plain;
	if (*pattern != '[' && *pattern != ']') {
		expansion->name[length] = '\0';
		expansion->rest = pattern;
		if (++expansion->count > HOSTLIST_MAX_NAMES)
			return refuse(expansion, "it has more than 1,048,576 names");
		return expansion->visit(expansion->context, expansion->name, expansion->error);
	}
	close = strchr(pattern, ']');
	if (!close || close == pattern)
		return refuse(expansion, "its brackets do not match");
	while (pattern++ < close) {
		unsigned long first, last;
		int width = number_take(&pattern, &first), status = 0;
		bool valid = width;

		last = first;
		if (*pattern == '-') {
			pattern++;
			valid &= number_take(&pattern, &last) > 0;
		}
		if (!valid || last < first || (*pattern != ',' && pattern != close))
			return refuse(expansion, "write rising numbers in brackets: [01-16,20]");
		for (; first <= last && !status; first++)
			status = pattern_expand(expansion, close + 1,
						length + snprintf(expansion->name + length,
								  MAX_DIGITS + 1, "%0*lu", width,
								  first));
		if (status)
			return status;
	}
	return 0;
}

int hostlist_expand(const char *list, hostlist_visitor *visit, void *context, struct error *error)
{
	struct expansion expansion = { list, visit, context, error, .rest = list };
	int status = 0;

	while (!status && *(expansion.rest += strspn(expansion.rest, SEPARATORS)))
		status = pattern_expand(&expansion, expansion.rest, 0);
	return status;
}
