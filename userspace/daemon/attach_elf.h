/* SPDX-License-Identifier: MIT */
/*
 * Where functions begin in a 64-bit ELF file. The file is a user's: it is read, never
 * mapped, and may hold anything. Offsets are file offsets, as uprobes take them.
 */
#ifndef DAEMON_ATTACH_ELF_H
#define DAEMON_ATTACH_ELF_H

#include "core/error.h"

/*
 * Succeeds only if a function begins at @offset. A breakpoint anywhere else would
 * corrupt an instruction. The unwind table tells, since stripping leaves it in.
 */
int attach_elf_check_function(int fd, uint64_t offset, struct error *error);

/* Find the default version of the exported function @name. */
int attach_elf_find_function(int fd, const char *name, uint64_t *offset, struct error *error);

#endif
