/* SPDX-License-Identifier: MIT */
/*
 * Library code never prints: it returns a negative errno and leaves a sentence
 * for the user, naming the place, the cause and where it can the way out.
 */
#ifndef CORE_ERROR_H
#define CORE_ERROR_H

#include "core/util.h"

struct error {
	char text[768];
};

/* Write the message, unless @error is NULL. Returns @code, a negative errno. */
int error_set(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3, 4);

/* The same, followed by ": " and the text of @code. */
int error_system(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3, 4);

/* Put context and ": " before the message that @error holds. Returns @code. */
int error_prefix(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3, 4);

/* Returns -ENOMEM. */
int error_no_memory(struct error *error);

#endif
