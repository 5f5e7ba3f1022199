// SPDX-License-Identifier: MIT
#include "preload/lookup.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "preload/lookup_elf.h"
#include "preload/process.h"

typedef void *dlsym_function(void *handle, const char *name);
typedef void *dlvsym_function(void *handle, const char *name, const char *version);

/* One of the dynamic linker's functions. Threads that race to fill it in agree. */
struct linker_function {
	const char *name;
	void *libc;
	void *next; /* another preloaded library may stand in for it too */
};

struct definition {
	const char *name;
	bool passed_self;
	bool after_self;
	bool indirect;
	ElfW(Addr) base;
	void *address; /* NULL where there is none */
	char path[PATH_MAX];
};

static struct linker_function linker_dlsym = { .name = "dlsym" };

/* Walks no further than libc, so only over objects that are never unloaded. */
static void linker_function_find(struct linker_function *function)
{
	struct link_map *map;
	bool passed_self = false;
	void *next = NULL;
	Dl_info info;

	if (!dladdr1(function, &info, (void **)&map, RTLD_DL_LINKMAP))
		__builtin_trap();
	while (map->l_prev)
		map = map->l_prev;
	for (; map; map = map->l_next) {
		struct loaded_object object = { map->l_addr, map->l_ld };
		const ElfW(Sym) *symbol = loaded_object_find(object, function->name);
		void *address = symbol ? (void *)(object.base + symbol->st_value) : NULL;

		if (object.dynamic == _DYNAMIC) {
			passed_self = true;
		} else if (address && loaded_object_defines_versions(object)) {
			__atomic_store_n(&function->next, next ?: address, __ATOMIC_RELAXED);
			__atomic_store_n(&function->libc, address, __ATOMIC_RELEASE);
			return;
		} else if (passed_self && !next) {
			next = address;
		}
	}
	__builtin_trap();
}

static struct linker_function linker_function_get(struct linker_function *function)
{
	if (!__atomic_load_n(&function->libc, __ATOMIC_ACQUIRE))
		linker_function_find(function);
	return (struct linker_function){
		.libc = __atomic_load_n(&function->libc, __ATOMIC_RELAXED),
		.next = __atomic_load_n(&function->next, __ATOMIC_RELAXED),
	};
}

void *lookup_symbol(void *handle, const char *name)
{
	/* Volatile, against a tail call: libc knows who asks by the return address. */
	void *volatile address =
		((dlsym_function *)linker_function_get(&linker_dlsym).libc)(handle, name);

	return address;
}

static bool object_is_vernier(struct loaded_object object)
{
	return loaded_object_find(object, "vernier_entry_points");
}

static int copy_consider(struct dl_phdr_info *info, size_t size, void *second)
{
	struct loaded_object object = loaded_object_of(info);

	if (object.dynamic == _DYNAMIC)
		return 1;
	return *(bool *)second = object_is_vernier(object);
}

bool lookup_is_second_copy(void)
{
	static enum { UNKNOWN, FIRST, SECOND } place;
	bool second = false;

	if (__atomic_load_n(&place, __ATOMIC_RELAXED) == UNKNOWN) {
		dl_iterate_phdr(copy_consider, &second);
		__atomic_store_n(&place, second ? SECOND : FIRST, __ATOMIC_RELAXED);
	}
	return __atomic_load_n(&place, __ATOMIC_RELAXED) == SECOND;
}

static int definition_consider(struct dl_phdr_info *info, size_t size, void *context)
{
	struct loaded_object object = loaded_object_of(info);
	struct definition *found = context;
	const ElfW(Sym) * symbol;

	if (object.dynamic == _DYNAMIC) {
		found->passed_self = true;
		return 0;
	}
	symbol = loaded_object_find(object, found->name);
	if (!symbol || object_is_vernier(object))
		return 0;
	found->base = object.base;
	found->address = (void *)(object.base + symbol->st_value);
	found->indirect = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
	found->after_self = found->passed_self;
	snprintf(found->path, sizeof(found->path), "%s", info->dlpi_name);
	return found->after_self;
}

/*
 * The first definition after this library, or else the last before it. Unlike the search order,
 * the order of loading gives the same answer whatever the program opens later.
 */
static void definition_find(struct definition *found, const char *name)
{
	found->name = name;
	found->passed_self = found->after_self = false;
	found->address = NULL;
	dl_iterate_phdr(definition_consider, found);
}

/* The address, with a reference on its library: MPI unloads plugins, and what they brought. */
static void *definition_hold(const struct definition *found)
{
	static ElfW(Addr) held_base;
	int saved_errno = errno;
	void *handle, *address = found->address;

	if (!address || !found->path[0])
		return address;
	if (!found->indirect && __atomic_load_n(&held_base, __ATOMIC_RELAXED) == found->base)
		return address;
	handle = dlopen(found->path, RTLD_LAZY | RTLD_NOLOAD);
	address = handle ? lookup_symbol(handle, found->name) : NULL;
	if (address)
		__atomic_store_n(&held_base, found->base, __ATOMIC_RELAXED);
	else
		dlerror();
	errno = saved_errno;
	return address;
}

void *lookup_next(const char *name)
{
	struct definition found;

	definition_find(&found, name);
	return definition_hold(&found);
}

__attribute__((noinline)) void *lookup_loaded(const char *name)
{
	struct definition found;

	definition_find(&found, name);
	return found.address;
}

/* Elsewhere no jump can be written that keeps the caller's return address. */
#if defined(__x86_64__) || defined(__aarch64__)

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
static struct linker_function linker_dlvsym = { .name = "dlvsym" };

static void *wrapper_find(const char *name)
{
	struct loaded_object self = { (ElfW(Addr)) & __ehdr_start, _DYNAMIC };
	const ElfW(Sym) *symbol = loaded_object_find(self, name);

	if (!symbol || name_starts_with(name, "vernier_") || name_starts_with(name, "dl"))
		return NULL;
	return (void *)(self.base + symbol->st_value);
}

static bool name_is_for_profilers(const char *name)
{
	return name_starts_with(name, "pshmem");
}

/* What to give a program that asked a handle for @name, which the linker says is @address. */
static void *wrapper_substitute(const char *name, void *address)
{
	struct definition found;

	if (!address || name_is_for_profilers(name) || process_disabled())
		return address;
	definition_find(&found, name);
	if (!found.after_self || found.address != address || definition_hold(&found) != address)
		return address;
	return wrapper_find(name);
}

static void *dlsym_on_handle(void *handle, const char *name)
{
	dlsym_function *next = linker_function_get(&linker_dlsym).next;

	return wrapper_substitute(name, next(handle, name));
}

static void *dlvsym_on_handle(void *handle, const char *name, const char *version)
{
	dlvsym_function *next = linker_function_get(&linker_dlvsym).next;

	return wrapper_substitute(name, next(handle, name, version));
}

/* Nothing else defines @name, so this fails, and leaves the error that the program expects. */
static void *dlsym_absent(void *handle, const char *name)
{
	return lookup_symbol(RTLD_NEXT, name);
}

static bool handle_is_library(const void *handle)
{
	return handle != RTLD_DEFAULT && handle != RTLD_NEXT;
}

/* Each returns the function that is to answer. Most names cost one probe of a hash table. */
void *dlsym_route(void *handle, const char *name);
void *dlvsym_route(void *handle, const char *name);

__attribute__((used)) void *dlsym_route(void *handle, const char *name)
{
	bool wrapped = wrapper_find(name);

	if (wrapped && !lookup_loaded(name))
		return dlsym_absent;
	if (wrapped && handle_is_library(handle))
		return dlsym_on_handle;
	return linker_function_get(&linker_dlsym).next;
}

__attribute__((used)) void *dlvsym_route(void *handle, const char *name)
{
	if (handle_is_library(handle) && wrapper_find(name))
		return dlvsym_on_handle;
	return linker_function_get(&linker_dlvsym).next;
}

/*
 * glibc takes the meaning of RTLD_NEXT and RTLD_DEFAULT from the return address, so it must be
 * reached by a jump, which C does not promise.
 */
#ifdef __x86_64__
#define ROUTE_AND_JUMP(route)                    \
	"endbr64\n"                              \
	"push %rdi\n .cfi_adjust_cfa_offset 8\n" \
	"push %rsi\n .cfi_adjust_cfa_offset 8\n" \
	"push %rdx\n .cfi_adjust_cfa_offset 8\n" \
	"call " route "\n"                       \
	"pop %rdx\n .cfi_adjust_cfa_offset -8\n" \
	"pop %rsi\n .cfi_adjust_cfa_offset -8\n" \
	"pop %rdi\n .cfi_adjust_cfa_offset -8\n" \
	"jmp *%rax\n"
#else
#define ROUTE_AND_JUMP(route)                                  \
	"hint 34\n" /* bti c */                                \
	"stp x0, x1, [sp, -32]!\n .cfi_adjust_cfa_offset 32\n" \
	"stp x2, x30, [sp, 16]\n .cfi_rel_offset x30, 24\n"    \
	"bl " route "\n"                                       \
	"mov x16, x0\n"                                        \
	"ldp x2, x30, [sp, 16]\n .cfi_restore x30\n"           \
	"ldp x0, x1, [sp], 32\n .cfi_adjust_cfa_offset -32\n"  \
	"br x16\n"
#endif

#define STAND_IN(name)                                                                       \
	__asm__(".pushsection .text\n .p2align 4\n"                                          \
		".globl " name "\n .type " name ", %function\n" name ":\n"                   \
		".cfi_startproc\n" ROUTE_AND_JUMP(name "_route") ".cfi_endproc\n"            \
								 ".size " name ", . - " name \
								 "\n .popsection")

STAND_IN("dlsym");
STAND_IN("dlvsym");

#endif
