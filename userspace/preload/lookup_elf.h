/* SPDX-License-Identifier: MIT */
/*
 * The symbols of a loaded object, read without the dynamic linker. Calls nothing, not even
 * strcmp(): sanitizers and allocators use dlsym() before their own stand-ins for libc work.
 */
#ifndef PRELOAD_LOOKUP_ELF_H
#define PRELOAD_LOOKUP_ELF_H

#include <link.h>
#include <stdbool.h>

struct loaded_object {
	ElfW(Addr) base;
	const ElfW(Dyn) * dynamic; /* or NULL */
};

/* What dl_iterate_phdr() describes by @info. */
struct loaded_object loaded_object_of(const struct dl_phdr_info *info);

/* The object's own definition of @name, in its default version; or NULL. */
const ElfW(Sym) * loaded_object_find(struct loaded_object object, const char *name);

/* What the entry @tag of the dynamic section points at; or NULL. */
const void *loaded_object_table(struct loaded_object object, ElfW(Sxword) tag);

bool loaded_object_defines_versions(struct loaded_object object);

static inline bool name_starts_with(const char *name, const char *prefix)
{
	while (*prefix && *prefix == *name) {
		prefix++;
		name++;
	}
	return !*prefix;
}

#endif
