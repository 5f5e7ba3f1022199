// SPDX-License-Identifier: MIT
#include "daemon/attach_elf.h"

#include <errno.h>
#include <gelf.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* libelf reads a whole table at once, and a sparse file can claim any size. */
#define MAX_TABLE_BYTES (16 << 20)
#define VERSION_HIDDEN 0x8000

/* .eh_frame_hdr, in the one encoding that linkers write. */
struct unwind_header {
	uint8_t encoding[4];
	int32_t frames;
	uint32_t count;
	struct {
		int32_t function; /* from the header's own address */
		int32_t frame;
	} rows[];
};

static const uint8_t unwind_encoding[] = { 1, 0x1b, 0x03, 0x3b };

static void libelf_start(void)
{
	elf_version(EV_CURRENT);
}

static Elf *image_open(int fd, struct error *error)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	Elf64_Ehdr header;
	Elf *elf = NULL;

	pthread_once(&once, libelf_start);
	/* Counts that are too large for the header would make libelf allocate without bound. */
	if (pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
	    !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_ident[EI_CLASS] == ELFCLASS64 &&
	    header.e_phnum != PN_XNUM && (header.e_shnum || !header.e_shoff))
		elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!elf)
		error_set(error, -ENOEXEC, "not a 64-bit ELF program or library");
	return elf;
}

/* The next segment of @type from *@index on. */
static bool segment_next(Elf *elf, uint32_t type, int *index, GElf_Phdr *segment)
{
	while (gelf_getphdr(elf, (*index)++, segment))
		if (segment->p_type == type)
			return true;
	return false;
}

enum place { PLACE_ADDRESS, PLACE_OFFSET };

/* Turn @value, the place of some code as @from gives it, into the other kind. */
static bool code_translate(Elf *elf, enum place from, uint64_t value, uint64_t *other)
{
	GElf_Phdr segment;

	for (int index = 0; segment_next(elf, PT_LOAD, &index, &segment);) {
		const uint64_t starts[] = { segment.p_vaddr, segment.p_offset };

		*other = starts[!from] + (value - starts[from]);
		if (segment.p_flags & PF_X && value - starts[from] < segment.p_filesz)
			return true;
	}
	return false;
}

static const struct unwind_header *unwind_read(Elf *elf, uint64_t *address)
{
	const struct unwind_header *header;
	GElf_Phdr segment;
	Elf_Data *data;
	int index = 0;

	if (!segment_next(elf, PT_GNU_EH_FRAME, &index, &segment) ||
	    segment.p_filesz < sizeof(*header) || segment.p_filesz > MAX_TABLE_BYTES)
		return NULL;
	data = elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE);
	if (!data)
		return NULL;
	header = data->d_buf;
	if (memcmp(header->encoding, unwind_encoding, sizeof(unwind_encoding)) != 0 ||
	    header->count > (data->d_size - sizeof(*header)) / sizeof(header->rows[0]))
		return NULL;
	*address = segment.p_vaddr;
	return header;
}

static int function_check(Elf *elf, uint64_t offset, struct error *error)
{
	uint64_t address, base;
	const struct unwind_header *unwind = unwind_read(elf, &base);

	if (!unwind)
		return error_set(error, -ENOEXEC,
				 "it has no unwind table to tell where its functions begin");
	if (code_translate(elf, PLACE_OFFSET, offset, &address))
		for (uint32_t row = 0; row < unwind->count; row++)
			if (base + (uint64_t)(int64_t)unwind->rows[row].function == address)
				return 0;
	return error_set(error, -EFAULT, "no function begins at offset %#llx",
			 (unsigned long long)offset);
}

int attach_elf_check_function(int fd, uint64_t offset, struct error *error)
{
	Elf *elf = image_open(fd, error);
	int status = elf ? function_check(elf, offset, error) : -ENOEXEC;

	elf_end(elf);
	return status;
}

static Elf_Data *section_read(Elf_Scn *section, GElf_Shdr *header)
{
	if (!section || !gelf_getshdr(section, header) || header->sh_size > MAX_TABLE_BYTES)
		return NULL;
	return elf_getdata(section, NULL);
}

static Elf_Scn *section_find(Elf *elf, uint32_t type)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == type)
			break;
	return section;
}

static bool name_is(const Elf_Data *names, size_t position, const char *name)
{
	size_t size = strlen(name) + 1;

	return names->d_buf && position + size <= names->d_size &&
	       !memcmp((const char *)names->d_buf + position, name, size);
}

static bool symbol_find(Elf *elf, const char *name, uint64_t *offset)
{
	GElf_Shdr header;
	Elf_Data *versions = section_read(section_find(elf, SHT_GNU_versym), &header);
	Elf_Data *symbols = section_read(section_find(elf, SHT_DYNSYM), &header);
	Elf_Data *names = symbols ? section_read(elf_getscn(elf, header.sh_link), &header) : NULL;
	GElf_Versym version;
	GElf_Sym symbol;

	for (int index = 0; names && gelf_getsym(symbols, index, &symbol); index++) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
		    !name_is(names, symbol.st_name, name))
			continue;
		if (!gelf_getversym(versions, index, &version) || !(version & VERSION_HIDDEN))
			return code_translate(elf, PLACE_ADDRESS, symbol.st_value, offset);
	}
	return false;
}

int attach_elf_find_function(int fd, const char *name, uint64_t *offset, struct error *error)
{
	Elf *elf = image_open(fd, error);
	int status = elf ? 0 : -ENOEXEC;

	if (elf && !symbol_find(elf, name, offset))
		status = error_set(error, -ENOENT, "it does not export %s", name);
	elf_end(elf);
	return status;
}
