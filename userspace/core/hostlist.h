/* SPDX-License-Identifier: MIT */
/* Slurm's host lists: "login1,node[001-064,100],rack[1-2]n[1-4]". */
#ifndef CORE_HOSTLIST_H
#define CORE_HOSTLIST_H

#include "core/error.h"

#define HOSTLIST_MAX_NAMES (1 << 20)
#define HOSTLIST_MAX_NAME_BYTES 255

/* @name lasts for the call. Returns 0, or a negative errno that ends the list. */
typedef int hostlist_visitor(void *context, const char *name, struct error *error);

/* Visit each name of @list in order. Commas and blanks separate; messages quote the list. */
int hostlist_expand(const char *list, hostlist_visitor *visit, void *context, struct error *error);

/* Such a list of @names, each once, for the caller to free; NULL when out of memory. Reorders @names. */
char *hostlist_format(const char **names, size_t count);

#endif
