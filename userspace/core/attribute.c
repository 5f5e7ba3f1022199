// SPDX-License-Identifier: MIT
#include "core/attribute.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/text.h"
#include "core/vector.h"

#define LOAD_STEP_BYTES 8192
/* A quarter of the usual limit on descriptors. */
#define KEPT_ATTRIBUTES_MAX 256

static atomic_uint open_attributes;

PRINTF_LIKE(2, 0) static void path_format(char *path, const char *format, va_list list)
{
	if (vsnprintf(path, PATH_MAX, format, list) >= PATH_MAX)
		path[0] = '\0';
}

void attribute_path(char *path, const char *format, ...)
{
	va_list list;

	va_start(list, format);
	path_format(path, format, list);
	va_end(list);
}

void attribute_close(struct kept_attribute *kept)
{
	if (!kept->open)
		return;
	close(kept->fd);
	kept->open = false;
	open_attributes--;
}

PRINTF_LIKE(4, 0)
static int kept_read(struct kept_attribute *kept, char *text, size_t size, const char *format,
		     va_list list)
{
	char path[PATH_MAX];
	ssize_t length;

	text[0] = '\0';
	if (!kept->open) {
		path_format(path, format, list);
		kept->fd = open(path, O_RDONLY | O_CLOEXEC);
		if (kept->fd < 0)
			return -errno;
		kept->open = true;
		open_attributes++;
	}
	length = pread(kept->fd, text, size - 1, 0);
	if (length < 0)
		return -errno;
	if (length && text[length - 1] == '\n')
		length--;
	text[length] = '\0';
	return 0;
}

int attribute_read(char *text, size_t size, const char *format, ...)
{
	struct kept_attribute once = { 0 };
	va_list list;
	int status;

	va_start(list, format);
	status = kept_read(&once, text, size, format, list);
	va_end(list);
	attribute_close(&once);
	return status;
}

int attribute_reread(struct kept_attribute *kept, char *text, size_t size, const char *format, ...)
{
	va_list list;
	int status;

	va_start(list, format);
	status = kept_read(kept, text, size, format, list);
	va_end(list);
	if (status || open_attributes > KEPT_ATTRIBUTES_MAX)
		attribute_close(kept);
	return status;
}

char *attribute_load(const char *path, size_t limit, size_t *length)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	VECTOR(char) text = { 0 };
	ssize_t got;

	if (fd < 0)
		return NULL;
	do {
		got = -1;
		if (vector_reserve(&text, text.count + LOAD_STEP_BYTES))
			break;
		got = read(fd, text.items + text.count,
			   min_u64(text.capacity - 1, limit) - text.count);
		text.count += got > 0 ? got : 0;
	} while (got > 0);
	close(fd);

	if (got < 0) {
		vector_free(&text);
		return NULL;
	}
	text.items[text.count] = '\0';
	*length = text.count;
	return text.items;
}

bool attribute_number(const char *text, uint64_t limit, uint64_t *value)
{
	uint64_t number;

	if (!text || text_parse_number(text, &number, NULL) || number > limit)
		return false;
	*value = number;
	return true;
}

bool attribute_matches(const char *text, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (!fnmatch(*patterns, text, 0))
			return true;
	return false;
}

void attribute_copy(char *to, size_t size, const char *text, size_t length)
{
	length = text ? strnlen(text, min_u64(length, size - 1)) : 0;
	memcpy(to, text ?: "", length);
	to[length] = '\0';
	text_repair(to);
}
