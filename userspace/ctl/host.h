/* SPDX-License-Identifier: MIT */
/*
 * The node as "start" and "doctor" see it. $VERNIER_SYSROOT goes before every
 * system path, so that they can be shown a copy of another node's /sys and /proc.
 */
#ifndef CTL_HOST_H
#define CTL_HOST_H

#include <limits.h>
#include <stdbool.h>

#include "core/util.h"

#define HOST_MODULE_LOADED "/sys/module/vernier"

struct host_text {
	char text[PATH_MAX];
};

/* Where the system's file really is. Empty if that is too long. */
struct host_text host_path(const char *format, ...) PRINTF_LIKE(1, 2);
bool host_has(const char *path);

/* The start of a system's file, less the last newline. Empty if it cannot be read. */
struct host_text host_read(const char *format, ...) PRINTF_LIKE(1, 2);

struct host_text host_kernel_release(void);

/* The file at @relative from this program's directory. Empty if there is none. */
struct host_text host_beside_program(const char *relative);

/* The module built in the tree that this program runs from. Empty if there is none. */
struct host_text host_built_module(void);

/* The file that modprobe would load for @name. Empty if there is none. */
struct host_text host_installed_module(const char *name);

#endif
