// SPDX-License-Identifier: MIT
#include "daemon/attach_elf.h"

#include <errno.h>
#include <gelf.h>
#include <pthread.h>
#include <stdlib.h>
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

Elf *attach_elf_open(int fd, struct error *error)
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

/* The rows are sorted. */
static bool function_begins(const struct unwind_header *unwind, uint64_t base, uint64_t address)
{
	for (uint32_t low = 0, high = unwind->count; low < high;) {
		uint32_t row = low + (high - low) / 2;
		uint64_t start = base + (uint64_t)(int64_t)unwind->rows[row].function;

		if (start == address)
			return true;
		if (start < address)
			low = row + 1;
		else
			high = row;
	}
	return false;
}

bool attach_elf_code_address(Elf *elf, uint64_t offset, uint64_t *address)
{
	return code_translate(elf, PLACE_OFFSET, offset, address);
}

static int function_check(Elf *elf, uint64_t offset, struct error *error)
{
	uint64_t address, base;
	const struct unwind_header *unwind = unwind_read(elf, &base);

	if (!unwind)
		return error_set(error, -ENOEXEC,
				 "it has no unwind table to tell where its functions begin");
	if (attach_elf_code_address(elf, offset, &address) &&
	    function_begins(unwind, base, address))
		return 0;
	return error_set(error, -EFAULT, "no function begins at offset %#llx",
			 (unsigned long long)offset);
}

int attach_elf_check_function(int fd, uint64_t offset, struct error *error)
{
	Elf *elf = attach_elf_open(fd, error);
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

struct lookup {
	Elf_Data *versions;
	Elf_Data *symbols;
	Elf_Data *names;
	struct elf_export **sorted;
	size_t count;
};

static int export_compare(const void *left, const void *right)
{
	return strcmp((*(struct elf_export *const *)left)->name,
		      (*(struct elf_export *const *)right)->name);
}

/* Which of the wanted exports symbol @index is, if it is the default version of one. */
static struct elf_export *symbol_match(const struct lookup *lookup, int index, GElf_Sym *symbol)
{
	struct elf_export name, *key = &name, **found;
	GElf_Versym version;

	if (!gelf_getsym(lookup->symbols, index, symbol) || symbol->st_shndx == SHN_UNDEF ||
	    symbol->st_name >= lookup->names->d_size ||
	    (gelf_getversym(lookup->versions, index, &version) && version & VERSION_HIDDEN))
		return NULL;
	name.name = (const char *)lookup->names->d_buf + symbol->st_name;
	found = bsearch(&key, lookup->sorted, lookup->count, sizeof(void *), export_compare);
	return found ? *found : NULL;
}

static void symbols_match(Elf *elf, const struct lookup *lookup)
{
	uint64_t base, offset;
	const struct unwind_header *unwind = unwind_read(elf, &base);
	GElf_Sym symbol;

	for (size_t index = 0; index < lookup->symbols->d_size / sizeof(symbol); index++) {
		struct elf_export *export = symbol_match(lookup, (int)index, &symbol);

		if (!export)
			continue;
		*export =
			(struct elf_export){ export->name, symbol.st_value, symbol.st_size, 0, 0 };
		if (unwind && GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
		    function_begins(unwind, base, symbol.st_value) &&
		    code_translate(elf, PLACE_ADDRESS, symbol.st_value, &offset))
			export->offset = offset;
	}
}

static void slots_match(Elf *elf, const struct lookup *lookup)
{
	GElf_Shdr header;
	Elf_Data *relocations = section_read(section_find(elf, SHT_RELA), &header);
	GElf_Rela row;
	GElf_Sym symbol;

	for (int index = 0; gelf_getrela(relocations, index, &row); index++) {
		struct elf_export *export = NULL;

		if (GELF_R_TYPE(row.r_info) == R_X86_64_GLOB_DAT)
			export = symbol_match(lookup, (int)GELF_R_SYM(row.r_info), &symbol);
		if (export)
			export->slot = row.r_offset;
	}
}

int attach_elf_find_exports(Elf *elf, struct elf_export *exports, size_t count)
{
	struct lookup lookup = { .count = count };
	GElf_Shdr header;

	lookup.versions = section_read(section_find(elf, SHT_GNU_versym), &header);
	lookup.symbols = section_read(section_find(elf, SHT_DYNSYM), &header);
	if (lookup.symbols)
		lookup.names = section_read(elf_getscn(elf, header.sh_link), &header);
	if (!lookup.names || !lookup.names->d_buf || !lookup.names->d_size ||
	    ((const char *)lookup.names->d_buf)[lookup.names->d_size - 1])
		return 0;
	lookup.sorted = calloc(count, sizeof(void *));
	if (!lookup.sorted)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		lookup.sorted[i] = &exports[i];
	qsort(lookup.sorted, count, sizeof(void *), export_compare);
	symbols_match(elf, &lookup);
	slots_match(elf, &lookup);
	free(lookup.sorted);
	return 0;
}

int attach_elf_find_function(int fd, const char *name, uint64_t *offset, struct error *error)
{
	struct elf_export export = { .name = name };
	Elf *elf = attach_elf_open(fd, error);
	int status = elf ? 0 : -ENOEXEC;

	if (elf && attach_elf_find_exports(elf, &export, 1))
		status = error_no_memory(error);
	else if (elf &&
		 !(export.address && code_translate(elf, PLACE_ADDRESS, export.address, offset)))
		status = error_set(error, -ENOENT, "it does not export %s", name);
	elf_end(elf);
	return status;
}

bool attach_elf_data(Elf *elf, uint64_t *address, uint64_t *size)
{
	GElf_Phdr segment;

	*size = 0;
	for (int index = 0; segment_next(elf, PT_LOAD, &index, &segment);) {
		if (!(segment.p_flags & PF_W))
			continue;
		*address = segment.p_vaddr;
		*size = segment.p_memsz;
	}
	return *size;
}

/* Without sections libdw would read from the table to the end of the file. */
bool attach_elf_unwind_is_bounded(Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) || !names ||
	    !section_read(elf_getscn(elf, names), &header) || header.sh_flags & SHF_COMPRESSED)
		return false;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		const char *name = elf_strptr(elf, names, header.sh_name);

		if (!name || strncmp(name, ".eh_frame", strlen(".eh_frame")) != 0)
			continue;
		if (header.sh_size > MAX_TABLE_BYTES)
			return false;
		if (!strcmp(name, ".eh_frame"))
			return true;
	}
	return false;
}
