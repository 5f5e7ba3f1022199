// SPDX-License-Identifier: MIT
#include "ctl/run_program.h"

#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "core/attribute.h"

static bool is_program(const char *path, struct stat *file)
{
	return !stat(path, file) && S_ISREG(file->st_mode) && !access(path, X_OK);
}

static bool program_find(const char *word, char path[PATH_MAX], struct stat *file)
{
	for (const char *rest = strchr(word, '/') ? "" : getenv("PATH") ?: ""; *rest;) {
		int length = (int)strcspn(rest, ":");

		attribute_path(path, "%.*s%s%s", length, rest, length ? "/" : "", word);
		if (is_program(path, file))
			return true;
		rest += length + (rest[length] == ':');
	}
	/* Launchers look in the working directory too. */
	attribute_path(path, "%s", word);
	return is_program(path, file);
}

static bool dynamic_says_program(Elf *elf, const GElf_Phdr *dynamic)
{
	Elf_Data *data =
		elf_getdata_rawchunk(elf, (int64_t)dynamic->p_offset, dynamic->p_filesz, ELF_T_DYN);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_FLAGS_1)
			return entry.d_un.d_val & DF_1_PIE;
	return false;
}

/* A shared library has no interpreter either. */
static bool elf_is_static(Elf *elf)
{
	GElf_Phdr header;
	GElf_Ehdr file;
	bool program;
	size_t count;

	if (!gelf_getehdr(elf, &file) || elf_getphdrnum(elf, &count))
		return false;
	program = file.e_type == ET_EXEC;
	for (size_t i = 0; i < count; i++) {
		if (!gelf_getphdr(elf, (int)i, &header) || header.p_type == PT_INTERP)
			return false;
		if (header.p_type == PT_DYNAMIC && dynamic_says_program(elf, &header))
			program = true;
	}
	return program;
}

static bool program_is_static(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	bool found;
	Elf *elf;

	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	found = elf && elf_is_static(elf);
	elf_end(elf);
	close(fd);
	return found;
}

const char *program_obstacle(const char *word)
{
	char path[PATH_MAX];
	struct stat file;

	if (!program_find(word, path, &file))
		return NULL;
	if (file.st_mode & S_ISUID && file.st_uid != getuid())
		return "is setuid";
	if (file.st_mode & S_ISGID && file.st_gid != getgid())
		return "is setgid";
	if (getuid() && getxattr(path, "security.capability", NULL, 0) > 0)
		return "has capabilities";
	return program_is_static(path) ? "is linked statically" : NULL;
}
