// SPDX-License-Identifier: MIT
#include "daemon/attribute.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/vector.h"

#define LOAD_STEP_BYTES 8192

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

int attribute_read_fd(int fd, char *text, size_t size)
{
	ssize_t length = pread(fd, text, size - 1, 0);

	if (length < 0) {
		text[0] = '\0';
		return -errno;
	}
	if (length && text[length - 1] == '\n')
		length--;
	text[length] = '\0';
	return 0;
}

int attribute_read(char *text, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	va_list list;
	int fd, status;

	va_start(list, format);
	path_format(path, format, list);
	va_end(list);

	text[0] = '\0';
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	status = attribute_read_fd(fd, text, size);
	close(fd);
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
	char *end;

	if (!text || *text < '0' || *text > '9')
		return false;
	errno = 0;
	number = strtoull(text, &end, 10);
	if (errno || *end || number > limit)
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

/* The length of the printable character at @bytes, or 0. */
static size_t character_length(const unsigned char *bytes, size_t available)
{
	/* Anything lower is an overlong form or a control character. */
	static const uint32_t lowest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t point = bytes[0] & (0x7f >> length);

	if (bytes[0] < 0x80)
		return bytes[0] >= ' ' && bytes[0] != 0x7f;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > available)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (bytes[i] & 0x3f);
	}
	if (point < lowest[length] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
		return 0;
	return length;
}

void attribute_copy(char *to, size_t size, const char *text, size_t length)
{
	size_t done = 0;

	length = text ? strnlen(text, min_u64(length, size + 4)) : 0;
	while (done < length) {
		size_t valid = character_length((const unsigned char *)text + done, length - done);
		size_t step = valid ? valid : 1;

		if (done + step >= size)
			break;
		memcpy(to + done, valid ? text + done : "?", step);
		done += step;
	}
	to[done] = '\0';
}
