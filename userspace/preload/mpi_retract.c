// SPDX-License-Identifier: MIT
/*
 * Withdrawing wrappers, of any layer, with nothing to wrap. The linker has no way to export a symbol on a
 * condition: an indirect function would run before this library is relocated. So what it would
 * have left without the wrapper, a null pointer, is put back afterwards.
 */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/lookup.h"
#include "preload/lookup_elf.h"
#include "preload/mpi_library.h"

/* How the page of @address is mapped now that the object is relocated. */
static int object_protection(const struct dl_phdr_info *info, uintptr_t address, uintptr_t page)
{
	int protection = PROT_NONE;

	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *header = &info->dlpi_phdr[i];
		uintptr_t start = info->dlpi_addr + header->p_vaddr, end = start + header->p_memsz;

		if (header->p_type == PT_GNU_RELRO && address >= (start & -page) &&
		    address < (end & -page))
			return PROT_READ;
		if (header->p_type == PT_LOAD && address >= start && address < end)
			protection = PROT_READ | (header->p_flags & PF_W ? PROT_WRITE : 0) |
				     (header->p_flags & PF_X ? PROT_EXEC : 0);
	}
	return protection;
}

/* Where the system forbids it, the wrapper stays and reports an error if it is called. */
static void object_clear(const struct dl_phdr_info *info, ElfW(Addr) * word)
{
	uintptr_t page = getpagesize();
	int protection = object_protection(info, (uintptr_t)word, page);
	void *start = (void *)((uintptr_t)word & -page);

	if (protection & PROT_WRITE) {
		*word = 0;
	} else if (protection && !mprotect(start, page, protection | PROT_WRITE)) {
		*word = 0;
		mprotect(start, page, protection);
	}
}

static ElfW(Xword) object_number(struct loaded_object object, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = object.dynamic; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

static void references_clear(const struct dl_phdr_info *info, struct loaded_object self)
{
	struct loaded_object object = loaded_object_of(info);
	const ElfW(Rela) *relocations = loaded_object_table(object, DT_RELA);
	const ElfW(Sym) *symbols = loaded_object_table(object, DT_SYMTAB);
	const char *names = loaded_object_table(object, DT_STRTAB);
	size_t count = object_number(object, DT_RELASZ) / sizeof(*relocations);

	/* The relocations that name no symbol come first. */
	for (size_t i = object_number(object, DT_RELACOUNT); relocations && i < count; i++) {
		const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)], *wrapper;
		ElfW(Addr) *word = (ElfW(Addr) *)(object.base + relocations[i].r_offset);
		const char *name = names + symbol->st_name;

		if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) != STB_WEAK ||
		    name_starts_with(name, "vernier_"))
			continue;
		wrapper = loaded_object_find(self, name);
		if (wrapper && *word == self.base + wrapper->st_value && !lookup_loaded(name))
			object_clear(info, word);
	}
}

static int object_retract(struct dl_phdr_info *info, size_t size, void *self)
{
	references_clear(info, *(const struct loaded_object *)self);
	return 0;
}

/* The linker passes over a symbol whose value is 0. */
static int wrappers_hide(struct dl_phdr_info *info, size_t size, void *context)
{
	struct loaded_object self = loaded_object_of(info);

	if (self.dynamic != _DYNAMIC)
		return 0;
	for (int profiling = 0; profiling < 2; profiling++) {
		for (int index = 0; index < MPI_CALL_COUNT; index++) {
			const char *name = mpi_name(index, profiling);
			const ElfW(Sym) *wrapper = loaded_object_find(self, name);

			if (wrapper && !mpi_library.next[profiling][index] && !lookup_loaded(name))
				object_clear(info, (ElfW(Addr) *)&wrapper->st_value);
		}
	}
	return 1;
}

void mpi_retract_absent(bool for_good)
{
	extern const ElfW(Ehdr) __ehdr_start HIDDEN;
	struct loaded_object self = { (uintptr_t)&__ehdr_start, _DYNAMIC };
	int saved_errno = errno;

	dl_iterate_phdr(object_retract, &self);
	if (for_good)
		dl_iterate_phdr(wrappers_hide, NULL);
	errno = saved_errno;
}

__attribute__((constructor)) static void retract_at_start(void)
{
	mpi_retract_absent(false);
}
