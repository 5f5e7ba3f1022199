// SPDX-License-Identifier: MIT
#include "ctl/doctor_elf.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ctl/subprocess.h"

#define SIGNATURE_MARK "~Module signature appended~\n"
#define VERSION_PREFIX "__crc_"

/* An entry of the section __versions: the kernel's struct modversion_info. */
struct symbol_version {
	unsigned long crc;
	char name[64 - sizeof(unsigned long)];
};

static const char *decompressor(const char *path)
{
	static const char *const programs[][2] = { { ".xz", "xz" },
						   { ".zst", "zstd" },
						   { ".gz", "gzip" } };
	const char *suffix = strrchr(path, '.');

	for (size_t i = 0; suffix && i < ARRAY_SIZE(programs); i++)
		if (!strcmp(suffix, programs[i][0]))
			return programs[i][1];
	return NULL;
}

int module_file_open(struct module_file *file, const char *path, struct error *error)
{
	const char *program = decompressor(path);
	int status = 0;

	file->elf = NULL;
	file->fd = program ? memfd_create("module", MFD_CLOEXEC) : open(path, O_RDONLY | O_CLOEXEC);
	if (file->fd < 0)
		return error_system(error, -errno, "cannot open %s", path);
	if (program)
		status = subprocess_run((const char *[]){ program, "-dc", "--", path, NULL },
					file->fd, error);
	if (!status) {
		elf_version(EV_CURRENT);
		file->elf = elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
		if (elf_kind(file->elf) != ELF_K_ELF || !module_file_info(file, "vermagic"))
			status = error_set(error, -ENOEXEC, "%s is not a kernel module", path);
	}
	if (status)
		module_file_close(file);
	return status;
}

void module_file_close(struct module_file *file)
{
	elf_end(file->elf);
	close(file->fd);
}

bool module_file_signed(const struct module_file *file)
{
	size_t size = 0, length = strlen(SIGNATURE_MARK);
	const char *bytes = elf_rawfile(file->elf, &size);

	return bytes && size >= length && !memcmp(bytes + size - length, SIGNATURE_MARK, length);
}

static Elf_Scn *section_find(Elf *elf, const char *wanted, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) &&
		    !strcmp(elf_strptr(elf, names, header->sh_name) ?: "", wanted))
			return section;
	return NULL;
}

/* Empty where there is no such section. */
static Elf_Data section_data(Elf_Scn *section)
{
	Elf_Data *data = elf_getdata(section, NULL);

	return data && data->d_buf ? *data : (Elf_Data){ .d_buf = "" };
}

const char *module_file_info(const struct module_file *file, const char *key)
{
	GElf_Shdr header;
	Elf_Data data = section_data(section_find(file->elf, ".modinfo", &header));
	const char *entry = data.d_buf, *end = entry + data.d_size, *stop;
	size_t length = strlen(key);

	for (; (stop = memchr(entry, '\0', (size_t)(end - entry))); entry = stop + 1)
		if (!strncmp(entry, key, length) && entry[length] == '=')
			return entry + length + 1;
	return NULL;
}

/* Older kernels give the version as the symbol's value; newer ones, at its address. */
static bool exported_version(Elf *elf, const GElf_Sym *symbol, uint32_t *crc)
{
	Elf_Data data;

	if (symbol->st_shndx == SHN_ABS) {
		*crc = (uint32_t)symbol->st_value;
		return true;
	}
	data = section_data(elf_getscn(elf, symbol->st_shndx));
	if (data.d_size < sizeof(*crc) || symbol->st_value > data.d_size - sizeof(*crc))
		return false;
	memcpy(crc, (const char *)data.d_buf + symbol->st_value, sizeof(*crc));
	return true;
}

static void compare_symbol(const Elf_Data *versions, const char *name, uint32_t crc,
			   struct symbol_comparison *comparison)
{
	struct symbol_version entry;

	for (size_t i = 0; i < versions->d_size / sizeof(entry); i++) {
		memcpy(&entry, (const char *)versions->d_buf + i * sizeof(entry), sizeof(entry));
		if (strncmp(entry.name, name, sizeof(entry.name)) != 0)
			continue;
		comparison->compared++;
		if ((uint32_t)entry.crc != crc) {
			comparison->differing++;
			comparison->example = name;
		}
	}
}

struct symbol_comparison module_file_compare(const struct module_file *user,
					     const struct module_file *provider)
{
	struct symbol_comparison comparison = { 0 };
	GElf_Shdr header = { 0 };
	Elf_Data versions = section_data(section_find(user->elf, "__versions", &header));
	Elf_Data *symbols = elf_getdata(section_find(provider->elf, ".symtab", &header), NULL);
	GElf_Sym symbol;
	uint32_t crc;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(provider->elf, header.sh_link, symbol.st_name);

		if (name && !strncmp(name, VERSION_PREFIX, strlen(VERSION_PREFIX)) &&
		    exported_version(provider->elf, &symbol, &crc))
			compare_symbol(&versions, name + strlen(VERSION_PREFIX), crc, &comparison);
	}
	return comparison;
}
