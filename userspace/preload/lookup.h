/* SPDX-License-Identifier: MIT */
/* Finding the functions that the library wraps, and being found in their place. */
#ifndef PRELOAD_LOOKUP_H
#define PRELOAD_LOOKUP_H

/* libc's dlsym(), called from this library: never a wrapper in place of what was asked for. */
void *lookup_symbol(void *handle, const char *name);

/*
 * What @name would be without this library: the next definition in the search order, or else
 * one in a library that was opened with RTLD_LOCAL. NULL if there is none. Slow.
 */
void *lookup_next(const char *name);

#endif
