// SPDX-License-Identifier: BSD-2-Clause
/* Checks and maps an ELF executable. */
#include <elf.h>

#include "memory/space.h"
#include "program/program.h"

static const Elf64_Phdr *segments_of(const Elf64_Ehdr *header)
{
	return (const void *)((const char *)header + header->e_phoff);
}

static bool lies_within(uint64_t start, uint64_t size, uint64_t limit)
{
	return start <= limit && size <= limit - start;
}

static uintptr_t base_of(const Elf64_Ehdr *header)
{
	return header->e_type == ET_DYN ? MOVABLE_IMAGE : 0;
}

static const char *segment_flaw(const Elf64_Phdr *segment, uintptr_t base, uint64_t file_size)
{
	if (segment->p_type == PT_INTERP)
		return "is dynamically linked; link it with -static";
	if (segment->p_type != PT_LOAD)
		return NULL;
	if (!lies_within(segment->p_offset, segment->p_filesz, file_size))
		return "is truncated";
	if (segment->p_filesz > segment->p_memsz ||
	    (segment->p_vaddr - segment->p_offset) % FRAME_SIZE)
		return "has a damaged program header";
	if (!lies_within(segment->p_vaddr, segment->p_memsz, BREAK_START - base) ||
	    base + segment->p_vaddr < SPACE_START)
		return "is not a Linux program: it is linked at addresses that those do not use";
	if (segment->p_flags & PF_W && segment->p_flags & PF_X)
		return "has a segment that is both writable and executable";
	if (segment->p_filesz < segment->p_memsz && !(segment->p_flags & PF_W))
		return "has zero-filled memory that is not writable";
	return NULL;
}

const char *executable_flaw(struct bytes file)
{
	Elf64_Ehdr header;
	const char *flaw = NULL;

	if (file.size < sizeof(header) || memcmp(file.start, ELFMAG, SELFMAG) != 0)
		return "is not an ELF executable";
	memcpy(&header, file.start, sizeof(header));
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64)
		return "is not built for x86-64";
	if ((header.e_type != ET_EXEC && header.e_type != ET_DYN) || !header.e_entry ||
	    header.e_phentsize != sizeof(Elf64_Phdr))
		return "is not an executable";
	if (!lies_within(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), file.size))
		return "is truncated";
	for (unsigned int index = 0; !flaw && index < header.e_phnum; index++) {
		Elf64_Phdr segment; /* an archive aligns its files to four bytes only */

		memcpy(&segment, file.start + header.e_phoff + index * sizeof(segment),
		       sizeof(segment));
		flaw = segment_flaw(&segment, base_of(&header), file.size);
	}
	return flaw;
}

static void add_region(struct region region)
{
	if (region.start < region.end && space_add(&region))
		needed(NULL);
}

static void map_segment(struct contents *contents, const Elf64_Phdr *segment, uintptr_t base)
{
	uintptr_t start = base + segment->p_vaddr, file_end = start + segment->p_filesz;
	struct region region = {
		.start = align_down(start, FRAME_SIZE),
		.end = align_up(file_end, FRAME_SIZE),
		.protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
			      (segment->p_flags & PF_X ? PROT_EXEC : 0),
		.contents = contents,
		.offset = align_down(segment->p_offset, FRAME_SIZE),
	};

	add_region(region);
	if (space_populate(region.start, region.end))
		needed(NULL);
	if (segment->p_filesz == segment->p_memsz)
		return;
	memset((void *)file_end, 0, region.end - file_end);
	add_region((struct region){ .start = region.end,
				    .end = align_up(start + segment->p_memsz, FRAME_SIZE),
				    .protection = region.protection });
}

struct executable executable_map(struct contents *contents)
{
	const Elf64_Ehdr *header = (const void *)contents->original;
	const Elf64_Phdr *segments = segments_of(header);
	uintptr_t base = base_of(header);
	struct executable executable = { base + header->e_entry, 0, header->e_phnum };

	for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum;
	     segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		map_segment(contents, segment, base);
		if (header->e_phoff - segment->p_offset < segment->p_filesz)
			executable.headers =
				base + segment->p_vaddr + (header->e_phoff - segment->p_offset);
	}
	return executable;
}
