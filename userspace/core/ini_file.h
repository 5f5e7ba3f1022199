/* SPDX-License-Identifier: MIT */
/* INI files as people type them, on top of inih. Knows nothing of Vernier's keys. */
#ifndef CORE_INI_FILE_H
#define CORE_INI_FILE_H

#include <stdio.h>

#include "core/error.h"

/* Each returns 0 or a negative errno; the reader puts the place before its message. */
struct ini_file_ops {
	/* "[name]" or "[name argument]". @argument is as @value below, and may be empty. */
	int (*section)(void *context, const char *name, char *argument, unsigned int line,
		       struct error *error);
	/* @value is clean UTF-8, less its comment and outer blanks. It may be written to. */
	int (*key)(void *context, const char *name, char *value, unsigned int line,
		   struct error *error);
};

/* Read @file up to its end or its first error. @name stands for it in messages. */
int ini_file_read(FILE *file, const char *name, const struct ini_file_ops *ops, void *context,
		  struct error *error);

#endif
