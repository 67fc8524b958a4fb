// SPDX-License-Identifier: GPL-2.0-only
/* The PVH boot protocol: Xen's docs/misc/pvh.pandoc and public/arch-x86/hvm/start_info.h. */
#include <gelf.h>
#include <inttypes.h>
#include <string.h>

#include "boot.h"

#define XEN_NOTE_NAME		 "Xen"
#define XEN_ELFNOTE_PHYS32_ENTRY 18
#define HVM_START_MAGIC		 0x336ec578
#define HVM_START_VERSION	 1

struct hvm_start_info {
	uint32_t magic, version, flags, nr_modules;
	uint64_t modlist_paddr, cmdline_paddr, rsdp_paddr, memmap_paddr;
	uint32_t memmap_entries, reserved;
};

struct hvm_modlist_entry {
	uint64_t paddr, size, cmdline_paddr, reserved;
};

struct hvm_memmap_table_entry {
	uint64_t addr, size;
	uint32_t type, reserved;
};

_Static_assert(sizeof(struct hvm_start_info) == 56 && sizeof(struct hvm_modlist_entry) == 32 &&
		       sizeof(struct hvm_memmap_table_entry) == 24,
	       "PVH layout");

static bool pvh_recognises(const struct image *image)
{
	return image->size >= SELFMAG && !memcmp(image->bytes, ELFMAG, SELFMAG);
}

static bool refuse_damaged(struct error *error)
{
	return fail(error,
		    "the ELF headers are truncated or damaged; copy or build the image again");
}

bool boot_check_elf(const struct image *image, Elf *elf, GElf_Ehdr *header, struct error *error)
{
	if (!elf || !gelf_getehdr(elf, header))
		return refuse_damaged(error);
	if (header->e_ident[EI_DATA] != ELFDATA2LSB ||
	    (header->e_machine != EM_X86_64 && header->e_machine != EM_386))
		return fail(error, "this ELF file is not for x86");
	/* Linkers put the section headers last, so a file cut anywhere has lost some. */
	return boot_check_in_image(image, header->e_phoff,
				   (uint64_t)header->e_phnum * header->e_phentsize, error) &&
	       boot_check_in_image(image, header->e_shoff,
				   (uint64_t)header->e_shnum * header->e_shentsize, error);
}

static bool find_entry_in_notes(Elf_Data *notes, uint64_t *entry)
{
	size_t next = 0, name, value;
	GElf_Nhdr note;

	while (notes && (next = gelf_getnote(notes, next, &note, &name, &value))) {
		const char *bytes = notes->d_buf;

		if (note.n_type != XEN_ELFNOTE_PHYS32_ENTRY ||
		    note.n_namesz != sizeof(XEN_NOTE_NAME) ||
		    memcmp(bytes + name, XEN_NOTE_NAME, sizeof(XEN_NOTE_NAME)) != 0 ||
		    (note.n_descsz != sizeof(uint32_t) && note.n_descsz != sizeof(uint64_t)))
			continue;
		*entry = 0;
		memcpy(entry, bytes + value, note.n_descsz);
		return true;
	}
	return false;
}

static bool find_entry_in_segment(Elf *elf, const GElf_Phdr *segment, uint64_t *entry)
{
	int64_t offset = (int64_t)segment->p_offset;

	if (segment->p_type != PT_NOTE)
		return false;
	/* Notes are padded to 4 bytes or to 8, and a segment's alignment does not always say which.
	 */
	return find_entry_in_notes(elf_getdata_rawchunk(elf, offset, segment->p_filesz, ELF_T_NHDR),
				   entry) ||
	       find_entry_in_notes(
		       elf_getdata_rawchunk(elf, offset, segment->p_filesz, ELF_T_NHDR8), entry);
}

/* A linker script may leave the note in a section with no segment of its own. */
static bool find_entry(Elf *elf, const GElf_Ehdr *header, uint64_t *entry)
{
	GElf_Phdr segment;
	GElf_Shdr section;

	for (int i = 0; i < header->e_phnum; i++)
		if (gelf_getphdr(elf, i, &segment) && find_entry_in_segment(elf, &segment, entry))
			return true;
	for (Elf_Scn *at = elf_nextscn(elf, NULL); at; at = elf_nextscn(elf, at))
		if (gelf_getshdr(at, &section) && section.sh_type == SHT_NOTE &&
		    find_entry_in_notes(elf_getdata(at, NULL), entry))
			return true;
	return false;
}

static bool load_segment(struct boot *boot, const GElf_Phdr *segment, struct error *error)
{
	if (segment->p_filesz > segment->p_memsz)
		return refuse_damaged(error);
	if (boot->layout.claim_count == MAX_IMAGE_SEGMENTS)
		return fail(error, "it has more than the limit of %d segments", MAX_IMAGE_SEGMENTS);
	if (!layout_claim(&boot->layout, segment->p_paddr, segment->p_memsz, error))
		return false;
	if (!segment->p_filesz)
		return true;
	if (!boot_check_in_image(&boot->image, segment->p_offset, segment->p_filesz, error))
		return false;
	layout_copy(&boot->layout, segment->p_paddr, boot->image.bytes + segment->p_offset,
		    segment->p_filesz);
	return true;
}

static bool load_elf(struct boot *boot, Elf *elf, struct error *error)
{
	bool entry_is_loaded = false;
	GElf_Ehdr header;
	uint64_t entry;

	if (!boot_check_elf(&boot->image, elf, &header, error))
		return false;
	if (!find_entry(elf, &header, &entry))
		return fail(
			error,
			"this ELF file has no PVH entry note, so it cannot boot; link it with the inmate library, or use a kernel built for PVH");

	for (int i = 0; i < header.e_phnum; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(elf, i, &segment))
			return refuse_damaged(error);
		if (segment.p_type != PT_LOAD || !segment.p_memsz)
			continue;
		if (!load_segment(boot, &segment, error))
			return false;
		entry_is_loaded |=
			entry >= segment.p_paddr && entry - segment.p_paddr < segment.p_filesz;
	}
	if (!entry_is_loaded || entry > UINT32_MAX)
		return fail(error,
			    "its PVH entry point %#" PRIx64
			    " is not a 32-bit physical address in what it loads",
			    entry);
	boot->entry.eip = entry;
	return true;
}

static bool pvh_load(struct boot *boot, struct error *error)
{
	Elf *elf;
	bool loaded;

	elf_version(EV_CURRENT);
	elf = elf_memory((char *)boot->image.bytes, boot->image.size);
	loaded = load_elf(boot, elf, error);
	elf_end(elf);
	return loaded;
}

void boot_add_module(struct boot *boot, gpa_t address, uint64_t size, const char *command_line)
{
	struct hvm_modlist_entry module = { .paddr = address, .size = size };

	if (command_line)
		module.cmdline_paddr =
			firmware_add(&boot->firmware, command_line, strlen(command_line) + 1);
	buffer_append(&boot->modules, &module, sizeof(module));
}

/* A core cell has listed its own. */
static void add_modules(struct boot *boot, struct hvm_start_info *info)
{
	const struct buffer *tree = &boot->config_tree;

	/* Linux takes the first module for its initrd. */
	if (boot->initrd_address)
		boot_add_module(boot, boot->initrd_address, boot->initrd.size, NULL);
	if (boot->config->kind == KIND_BARE)
		boot_add_module(boot, firmware_add(&boot->firmware, tree->data, tree->size),
				tree->size, CLOISTER_CONFIG_MODULE);
	info->nr_modules = boot->modules.size / sizeof(struct hvm_modlist_entry);
	if (info->nr_modules)
		info->modlist_paddr =
			firmware_add(&boot->firmware, boot->modules.data, boot->modules.size);
}

static void add_memory_map(struct boot *boot, struct hvm_start_info *info)
{
	struct hvm_memmap_table_entry entries[CLOISTER_MAX_MAP_ENTRIES] = { 0 };
	struct cloister_memory_map map = layout_map(&boot->layout);

	info->memmap_entries = map.count;
	for (size_t i = 0; i < map.count; i++)
		entries[i] =
			(struct hvm_memmap_table_entry){ map.entries[i].start, map.entries[i].size,
							 map.entries[i].type, 0 };
	info->memmap_paddr = firmware_add(&boot->firmware, entries, sizeof(entries));
	boot->tables.map = info->memmap_paddr;
	boot->tables.map_entry_size = sizeof(*entries);
}

static void pvh_describe(struct boot *boot)
{
	struct hvm_start_info info = { .magic = HVM_START_MAGIC,
				       .version = HVM_START_VERSION,
				       .rsdp_paddr = boot->rsdp };

	info.cmdline_paddr =
		firmware_add(&boot->firmware, boot->command_line.data, boot->command_line.size + 1);
	add_modules(boot, &info);
	add_memory_map(boot, &info);
	boot->entry.ebx = firmware_add(&boot->firmware, &info, sizeof(info));
	boot->tables.map_count = boot->entry.ebx + offsetof(struct hvm_start_info, memmap_entries);
}

const struct boot_protocol pvh_protocol = { pvh_recognises, pvh_load, pvh_describe };
