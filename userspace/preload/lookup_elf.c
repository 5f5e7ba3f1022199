// SPDX-License-Identifier: MIT
#include "preload/lookup_elf.h"

#include <stddef.h>
#include <stdint.h>

#define VERSION_HIDDEN 0x8000

struct symbols {
	const ElfW(Sym) * table;
	const char *names;
	const ElfW(Versym) * versions;
};

struct loaded_object loaded_object_of(const struct dl_phdr_info *info)
{
	struct loaded_object object = { .base = info->dlpi_addr };

	for (int i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
			object.dynamic = (const void *)(object.base + info->dlpi_phdr[i].p_vaddr);
	return object;
}

const void *loaded_object_table(struct loaded_object object, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = object.dynamic; entry && entry->d_tag != DT_NULL; entry++) {
		ElfW(Addr) address = entry->d_un.d_ptr;

		/* glibc relocates some entries, and none of a read-only section such as the vDSO's. */
		if (entry->d_tag == tag)
			return (const void *)(address < object.base ? address + object.base :
								      address);
	}
	return NULL;
}

static bool symbols_match(const struct symbols *symbols, uint32_t index, const char *name)
{
	const ElfW(Sym) *symbol = &symbols->table[index];
	const char *own = symbols->names + symbol->st_name;

	if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL)
		return false;
	if (symbols->versions && symbols->versions[index] & VERSION_HIDDEN)
		return false;
	return name_starts_with(own, name) && name_starts_with(name, own);
}

static const ElfW(Sym) *
	symbols_find_hashed(const struct symbols *symbols, const uint32_t *table, const char *name)
{
	uint32_t bucket_count = table[0], first_hashed = table[1], bloom_words = table[2];
	const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)&table[4] + bloom_words);
	const uint32_t *chain = buckets + bucket_count;
	uint32_t hash = 5381;

	for (const char *next = name; *next; next++)
		hash = hash * 33 + (unsigned char)*next;
	for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
		uint32_t link = chain[index - first_hashed];

		if ((link | 1) == (hash | 1) && symbols_match(symbols, index, name))
			return &symbols->table[index];
		if (link & 1)
			break;
	}
	return NULL;
}

const ElfW(Sym) * loaded_object_find(struct loaded_object object, const char *name)
{
	const struct symbols symbols = { loaded_object_table(object, DT_SYMTAB),
					 loaded_object_table(object, DT_STRTAB),
					 loaded_object_table(object, DT_VERSYM) };
	const uint32_t *hashes = loaded_object_table(object, DT_GNU_HASH);
	const Elf_Symndx *old_hashes = loaded_object_table(object, DT_HASH);

	if (!symbols.table || !symbols.names)
		return NULL;
	if (hashes)
		return symbols_find_hashed(&symbols, hashes, name);
	/* The older table is rare. Its second word is the number of symbols. */
	for (uint32_t index = 1; old_hashes && index < old_hashes[1]; index++)
		if (symbols_match(&symbols, index, name))
			return &symbols.table[index];
	return NULL;
}

bool loaded_object_defines_versions(struct loaded_object object)
{
	return loaded_object_table(object, DT_VERDEF);
}
