// SPDX-License-Identifier: BSD-2-Clause
/* Checks and maps an ELF executable. */
#include "memory/space.h"
#include "program/program.h"

static bool lies_within(uint64_t start, uint64_t size, uint64_t limit)
{
	return start <= limit && size <= limit - start;
}

static Elf64_Phdr segment_of(const struct executable *executable, unsigned int index)
{
	Elf64_Phdr segment;

	contents_read(executable->contents, executable->header.e_phoff + index * sizeof(segment),
		      &segment, sizeof(segment));
	return segment;
}

static const char *segment_flaw(const struct executable *executable, const Elf64_Phdr *segment)
{
	bool movable = executable->header.e_type == ET_DYN;

	if (segment->p_type != PT_LOAD && segment->p_type != PT_INTERP)
		return NULL;
	if (!lies_within(segment->p_offset, segment->p_filesz, executable->contents->size))
		return "is truncated";
	if (segment->p_type == PT_INTERP)
		return segment->p_filesz > PATH_MAX ? "has a damaged program header" : NULL;
	if (segment->p_filesz > segment->p_memsz ||
	    (segment->p_vaddr - segment->p_offset) % FRAME_SIZE)
		return "has a damaged program header";
	if (!lies_within(segment->p_vaddr, segment->p_memsz,
			 movable ? BREAK_START - MOVABLE_IMAGE : BREAK_START) ||
	    (!movable && segment->p_vaddr < SPACE_START))
		return "is not a Linux program: it is linked at addresses that those do not use";
	if (segment->p_flags & PF_W && segment->p_flags & PF_X)
		return "has a segment that is both writable and executable";
	if (segment->p_filesz < segment->p_memsz && !(segment->p_flags & PF_W))
		return "has zero-filled memory that is not writable";
	return NULL;
}

const char *executable_read(struct contents *contents, struct executable *executable)
{
	const Elf64_Ehdr *header = &executable->header;

	*executable = (struct executable){ .contents = contents };
	contents_read(contents, 0, &executable->header, sizeof(*header));
	if (contents->size < sizeof(*header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return "is not an ELF executable";
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != EM_X86_64)
		return "is not built for x86-64";
	if ((header->e_type != ET_EXEC && header->e_type != ET_DYN) || !header->e_entry ||
	    header->e_phentsize != sizeof(Elf64_Phdr))
		return "is not an executable";
	if (!lies_within(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), contents->size))
		return "is truncated";
	for (unsigned int index = 0; index < header->e_phnum; index++) {
		Elf64_Phdr segment = segment_of(executable, index);
		const char *flaw = segment_flaw(executable, &segment);

		if (flaw)
			return flaw;
		if (segment.p_type == PT_INTERP)
			executable->interpreter = segment;
		if (segment.p_type == PT_LOAD)
			executable->size = MAX(executable->size, segment.p_vaddr + segment.p_memsz);
	}
	return NULL;
}

static long add_region(struct region region)
{
	return region.start < region.end ? space_add(&region) : 0;
}

static long map_segment(const struct executable *executable, const Elf64_Phdr *segment)
{
	uintptr_t start = executable->base + segment->p_vaddr, file_end = start + segment->p_filesz;
	struct region region = {
		.start = align_down(start, FRAME_SIZE),
		.end = align_up(file_end, FRAME_SIZE),
		.protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
			      (segment->p_flags & PF_X ? PROT_EXEC : 0),
		.contents = executable->contents,
		.offset = align_down(segment->p_offset, FRAME_SIZE),
		.lodged = executable->lodged,
	};
	long result = add_region(region) ?: space_populate(region.start, region.end);

	if (result || segment->p_filesz == segment->p_memsz)
		return result;
	memset((void *)file_end, 0, region.end - file_end);
	return add_region((struct region){ .start = region.end,
					   .end = align_up(start + segment->p_memsz, FRAME_SIZE),
					   .protection = region.protection,
					   .lodged = region.lodged });
}

long executable_map(struct executable *executable, uintptr_t from)
{
	const Elf64_Ehdr *header = &executable->header;
	long result = 0;

	if (header->e_type == ET_DYN)
		executable->base = regions_find_gap(from, executable->size, LARGE_SIZE);
	executable->entry = executable->base + header->e_entry;
	for (unsigned int index = 0; !result && index < header->e_phnum; index++) {
		Elf64_Phdr segment = segment_of(executable, index);

		if (segment.p_type != PT_LOAD)
			continue;
		result = map_segment(executable, &segment);
		if (header->e_phoff - segment.p_offset < segment.p_filesz)
			executable->headers = executable->base + segment.p_vaddr +
					      (header->e_phoff - segment.p_offset);
	}
	return result;
}
