/* SPDX-License-Identifier: MIT */
/*
 * Where functions begin in a 64-bit ELF file. The file is a user's: it is read, never
 * mapped, and may hold anything. Offsets are file offsets, as uprobes take them.
 */
#ifndef DAEMON_ATTACH_ELF_H
#define DAEMON_ATTACH_ELF_H

#include <libelf.h>
#include <stdbool.h>

#include "core/error.h"

/*
 * Succeeds only if a function begins at @offset. A breakpoint anywhere else would
 * corrupt an instruction. The unwind table tells, since stripping leaves it in.
 */
int attach_elf_check_function(int fd, uint64_t offset, struct error *error);

/* Find the default version of the exported function @name. */
int attach_elf_find_function(int fd, const char *name, uint64_t *offset, struct error *error);

/* Addresses are the file's own, before loading. All but the name are 0 if it is not exported. */
struct elf_export {
	const char *name;
	uint64_t address;
	uint64_t size;
	uint64_t offset; /* only if a function begins there */
	uint64_t slot; /* where the loader writes the address in use, which may be a copy's; or 0 */
};

/* NULL if it is no such file. The caller ends it with elf_end(). */
Elf *attach_elf_open(int fd, struct error *error);

/* Look up all of @exports, which have only their names set, in one pass. Returns 0 or -ENOMEM. */
int attach_elf_find_exports(Elf *elf, struct elf_export *exports, size_t count);

/* The address of the code at @offset. */
bool attach_elf_code_address(Elf *elf, uint64_t offset, uint64_t *address);

/* The extent of its variables. */
bool attach_elf_data(Elf *elf, uint64_t *address, uint64_t *size);

/* Whether libdw may be given its unwind tables, which that would read whole. */
bool attach_elf_unwind_is_bounded(Elf *elf);

#endif
