/* SPDX-License-Identifier: MIT */
/*
 * Finding the functions that the library wraps, and being found in their place.
 *
 * The library also stands in for dlsym() and dlvsym(). They answer as libc's do, except:
 *
 * - Asked on a library's handle for the very function that lookup_next() gives for that name,
 *   they return the wrapper. Never for a pshmem_ name: whoever asks for one may itself be called by
 *   the wrapper. The PMPI_ wrappers know when that is so.
 * - A wrapper with nothing behind it is not found, so a program that looks for MPI finds none.
 */
#ifndef PRELOAD_LOOKUP_H
#define PRELOAD_LOOKUP_H

#include <stdbool.h>

/* libc's dlsym(), called from this library: never a wrapper in place of what was asked for. */
void *lookup_symbol(void *handle, const char *name);

/*
 * What @name would be without this library: the next definition in the order of loading, also
 * in a library that was opened with RTLD_LOCAL. NULL if there is none. Slow.
 *
 * That library then stays loaded, so the result may be kept. It leaves no error for dlerror().
 */
void *lookup_next(const char *name);

/*
 * The same without keeping its library loaded, for a function that is not indirect. It allocates
 * nothing, and may be called inside dl_iterate_phdr().
 */
void *lookup_loaded(const char *name);

/* Whether another copy of this library comes first. Neither looks for functions in the other. */
bool lookup_is_second_copy(void);

#endif
