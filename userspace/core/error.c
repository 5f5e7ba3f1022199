// SPDX-License-Identifier: MIT
#include "core/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PRINTF_LIKE(3, 0)
static void error_format(struct error *error, const char *tail, const char *format, va_list list)
{
	struct error result;
	size_t length;

	vsnprintf(result.text, sizeof(result.text), format, list);
	length = strlen(result.text);
	if (tail)
		snprintf(result.text + length, sizeof(result.text) - length, ": %.700s", tail);
	*error = result;
}

int error_set(struct error *error, int code, const char *format, ...)
{
	va_list list;

	va_start(list, format);
	if (error)
		error_format(error, NULL, format, list);
	va_end(list);
	return code;
}

int error_system(struct error *error, int code, const char *format, ...)
{
	char buffer[128];
	va_list list;

	va_start(list, format);
	if (error)
		error_format(error, strerror_r(-code, buffer, sizeof(buffer)), format, list);
	va_end(list);
	return code;
}

int error_prefix(struct error *error, int code, const char *format, ...)
{
	va_list list;

	va_start(list, format);
	if (error)
		error_format(error, error->text, format, list);
	va_end(list);
	return code;
}

int error_no_memory(struct error *error)
{
	return error_set(error, -ENOMEM, "out of memory");
}
