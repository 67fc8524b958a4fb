// SPDX-License-Identifier: GPL-2.0-only
/* A stripped file still has its dynamic symbols. */
#include <gelf.h>
#include <stdio.h>

#include "symbols.h"

/* Makes `place` an address. Returns false unless it is in the file's code. */
static bool locate(Elf *elf, uint64_t *place, bool is_offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		uint64_t offset = *place - (is_offset ? segment.p_offset : segment.p_vaddr);

		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    offset < segment.p_filesz) {
			*place = segment.p_vaddr + offset;
			return true;
		}
	}
	return false;
}

/* The nearest one before the address decides. A label in assembly has no size, and reaches on. */
static bool search(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, uint64_t address,
		   struct symbol *found)
{
	Elf_Data *table = elf_getdata(section, NULL);
	GElf_Sym symbol, best = { 0 };
	const char *name;

	for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);

		if ((type == STT_FUNC || type == STT_NOTYPE) && symbol.st_shndx != SHN_UNDEF &&
		    symbol.st_shndx != SHN_ABS && symbol.st_value <= address &&
		    (symbol.st_value > best.st_value ||
		     (symbol.st_value == best.st_value && symbol.st_size > best.st_size)))
			best = symbol;
	}
	name = best.st_name ? elf_strptr(elf, header->sh_link, best.st_name) : NULL;
	found->offset = address - best.st_value;
	if (!name || (best.st_size ? found->offset >= best.st_size : header->sh_type == SHT_DYNSYM))
		return false;
	snprintf(found->name, sizeof(found->name), "%s", name);
	return true;
}

static bool search_tables(Elf *elf, uint64_t address, struct symbol *symbol)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
		    search(elf, section, &header, address, symbol))
			return true;
	return false;
}

bool symbol_find(const struct image *file, uint64_t place, bool is_offset, struct symbol *symbol)
{
	Elf *elf;
	bool found;

	elf_version(EV_CURRENT);
	elf = file->bytes ? elf_memory((char *)file->bytes, file->size) : NULL;
	found = elf && locate(elf, &place, is_offset) && search_tables(elf, place, symbol);
	elf_end(elf);
	return found;
}
