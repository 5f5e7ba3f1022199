// SPDX-License-Identifier: MIT
/* Whose call it is, by the address that it returns to. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "preload/lookup.h"
#include "preload/lookup_elf.h"
#include "preload/mpi_library.h"

#define GENERATED_CODE_BYTES 4096

static struct mpi_caller *callers;
static unsigned int initial_objects; /* how many were loaded with the program */

struct code_range {
	uintptr_t address;
	uintptr_t start;
	uintptr_t bytes;
	unsigned int position; /* of its object, in the order of loading; or past the last */
};

static int range_consider(struct dl_phdr_info *object, size_t size, void *context)
{
	struct code_range *range = context;

	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *header = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + header->p_vaddr;

		if (header->p_type == PT_LOAD && range->address - start < header->p_memsz) {
			range->start = start;
			range->bytes = header->p_memsz;
			return 1;
		}
	}
	range->position++;
	return 0;
}

/* Code that belongs to no object was generated, and is taken a page at a time. */
static struct code_range range_around(uintptr_t address)
{
	struct code_range range = { address, address - address % GENERATED_CODE_BYTES,
				    GENERATED_CODE_BYTES, 0 };

	dl_iterate_phdr(range_consider, &range);
	return range;
}

__attribute__((constructor)) static void objects_count(void)
{
	initial_objects = range_around(0).position;
}

/* Whether the code in @range would have been bound to a global MPI when it was loaded. */
static bool range_sees_global_mpi(struct code_range range)
{
	void *init = lookup_symbol(RTLD_NEXT, "MPI_Init");
	unsigned int position = range_around((uintptr_t)init).position;

	return init &&
	       (!initial_objects || position < initial_objects || position < range.position);
}

static bool objects_same(const Dl_info *object, const void *address)
{
	Dl_info other;

	return dladdr(address, &other) && other.dli_fbase == object->dli_fbase;
}

/* Where no MPI is global, two modules may each have their own, such as a real one and stubs. */
static void *home_open(const Dl_info *object, struct code_range range)
{
	void *handle, *init = NULL;
	Dl_info home;

	if (!object->dli_fbase || range_sees_global_mpi(range))
		return NULL;
	handle = dlopen(object->dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	if (handle) {
		init = lookup_symbol(handle, "MPI_Init");
		dlclose(handle);
	}
	dlerror();
	if (!init || !dladdr(init, &home) || objects_same(&home, &callers))
		return NULL;
	return dlopen(home.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

/* Open MPI's plug-in mca_NAME.so defines mca_NAME_component. A program may be called so too. */
static bool object_is_part_of_mpi(const Dl_info *object)
{
	const char *name = basename(object->dli_fname);
	char component[NAME_MAX + sizeof("_component")];

	if (name_starts_with(name, "libmca_common_") || name_starts_with(name, "liboshmem."))
		return true;
	if (!name_starts_with(name, "mca_"))
		return false;
	snprintf(component, sizeof(component), "%.*s_component", (int)strcspn(name, "."), name);
	return objects_same(object, lookup_loaded(component));
}

static enum mpi_caller_kind caller_classify(const Dl_info *object, void *home)
{
	const void *library = mpi_library_bind(home);

	if (!library)
		return CALLER_STRANGER;
	if (objects_same(object, &callers))
		return CALLER_VERNIER;
	if (objects_same(object, library) || object_is_part_of_mpi(object))
		return CALLER_MPI;
	return CALLER_PROGRAM;
}

/* Returns @known, which may be NULL, if that still describes the code at @address. */
static struct mpi_caller *caller_add(const void *address, struct mpi_caller *known)
{
	struct code_range range = range_around((uintptr_t)address);
	Dl_info object = { .dli_fname = "" };
	struct mpi_caller *caller;
	enum mpi_caller_kind kind;
	bool stranger;
	void *home;

	dladdr(address, &object);
	home = home_open(&object, range);
	kind = caller_classify(&object, home);
	stranger = kind == CALLER_STRANGER;
	/* An MPI may yet be loaded. */
	if (stranger && !mpi_library_symbol(home, "MPI_Init"))
		return NULL;
	if (known && known->start == range.start && known->bytes == range.bytes &&
	    known->kind == kind && known->home == home)
		return known;
	caller = calloc(1, sizeof(*caller) + (stranger ? 2 * sizeof(caller->functions[0]) : 0));
	if (!caller)
		return NULL;
	*caller = (struct mpi_caller){ NULL, range.start, range.bytes, kind, home };
	while (!__atomic_compare_exchange_n(&callers, &caller->next, caller, false,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		continue;
	return caller;
}

struct mpi_caller *mpi_caller_find(const void *return_address, bool afresh)
{
	struct mpi_caller *caller = __atomic_load_n(&callers, __ATOMIC_ACQUIRE);
	int saved_errno;

	while (caller && (uintptr_t)return_address - caller->start >= caller->bytes)
		caller = caller->next;
	if (caller && !afresh)
		return caller;
	saved_errno = errno;
	caller = caller_add(return_address, caller);
	errno = saved_errno;
	return caller;
}

mpi_function *mpi_caller_function(struct mpi_caller *caller, enum mpi_index index, bool profiling)
{
	mpi_function *function;

	if (!caller)
		return mpi_library_symbol(NULL, mpi_name(index, profiling));
	function = __atomic_load_n(&caller->functions[profiling][index], __ATOMIC_RELAXED);
	if (!function) {
		function = mpi_home_symbol(caller->home, mpi_name(index, profiling));
		__atomic_store_n(&caller->functions[profiling][index], function, __ATOMIC_RELAXED);
	}
	return function;
}
