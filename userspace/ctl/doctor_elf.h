/* SPDX-License-Identifier: MIT */
/* What a kernel module's file says of itself. */
#ifndef CTL_DOCTOR_ELF_H
#define CTL_DOCTOR_ELF_H

#include <libelf.h>
#include <stdbool.h>

#include "core/error.h"

struct module_file {
	int fd;
	Elf *elf;
};

/* @path may be compressed, as installed modules are. Nothing is left to close after a failure. */
int module_file_open(struct module_file *file, const char *path, struct error *error);
void module_file_close(struct module_file *file);

/* Whether it carries a signature; not whether the kernel trusts the key. */
bool module_file_signed(const struct module_file *file);

/* The value of a .modinfo key, such as "vermagic", or NULL. Valid until the file is closed. */
const char *module_file_info(const struct module_file *file, const char *key);

struct symbol_comparison {
	size_t compared;
	size_t differing;
	const char *example; /* one that differs; valid until the files are closed */
};

/* Compare the versions of the symbols that @user takes from @provider, as the kernel would. */
struct symbol_comparison module_file_compare(const struct module_file *user,
					     const struct module_file *provider);

#endif
