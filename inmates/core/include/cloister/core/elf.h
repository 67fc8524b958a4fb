/* SPDX-License-Identifier: BSD-2-Clause */
/* Where an ELF segment goes in a program's address space, and how the program starts. */
#ifndef CLOISTER_CORE_ELF_H
#define CLOISTER_CORE_ELF_H

#include <elf.h>
#include <cloister/core/environment.h>

static inline uint64_t whole_frames(uint64_t size)
{
	return (size + CLOISTER_FRAME_SIZE - 1) & ~(CLOISTER_FRAME_SIZE - 1);
}

struct segment_pages {
	uint64_t address, size, rights;
	uint64_t skip; /* from `address` to the segment's first byte */
};

static inline struct segment_pages segment_pages(const Elf64_Phdr *segment)
{
	uint64_t skip = segment->p_vaddr % CLOISTER_FRAME_SIZE;

	return (struct segment_pages){
		.address = segment->p_vaddr - skip,
		.size = whole_frames(skip + segment->p_memsz),
		.rights = CORE_READ | (segment->p_flags & PF_W ? CORE_WRITE : 0) |
			  (segment->p_flags & PF_X ? CORE_EXECUTE : 0),
		.skip = skip,
	};
}

/* As if `entry` had just been called. */
static inline struct core_context initial_context(uint64_t entry, uint64_t stack_top)
{
	return (struct core_context){ .registers = { .rip = entry,
						     .rsp = stack_top - sizeof(uint64_t) } };
}

#endif
