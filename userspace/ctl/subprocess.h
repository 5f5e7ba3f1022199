/* SPDX-License-Identifier: MIT */
/* Running another program and waiting for it, with no shell between. */
#ifndef CTL_SUBPROCESS_H
#define CTL_SUBPROCESS_H

#include "core/error.h"

/*
 * Run @argv, looking on PATH and then where administrators' programs are. Its
 * standard output goes to @output_fd, or with -1 nowhere. Unless it exits with 0,
 * the message is the start of its standard error. -ENOENT: no such program.
 */
int subprocess_run(const char *const *argv, int output_fd, struct error *error);

/* The same, keeping as much of the output as fits in @text. */
int subprocess_read(const char *const *argv, char *text, size_t size, struct error *error);

#endif
