/* SPDX-License-Identifier: MIT */
/* The program's named phases. They nest, and each thread has its own. */
#ifndef PRELOAD_PATTERN_H
#define PRELOAD_PATTERN_H

#include <stddef.h>

#define PATTERN_MAX_NAMES 4096
#define PATTERN_MAX_NAME_BYTES 255
#define PATTERN_MAX_DEPTH 32

/* @name needs no NUL. Past a limit, messages count for the pattern around it, with one warning. */
void pattern_begin(const char *name, size_t length);
void pattern_end(void);

#endif
