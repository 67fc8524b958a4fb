/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Checks a core kernel's image and prepares it for a slot. The command, the boot driver and the
 * conformance test all do that with these functions, so they agree on what a kernel is.
 */
#pragma once

#include <cloister/core-boot.h>

#define CLOISTER_RELOCATION_RELATIVE 8 /* R_X86_64_RELATIVE */

#define CLOISTER_PTE_PRESENT	(1ULL << 0)
#define CLOISTER_PTE_WRITE	(1ULL << 1)
#define CLOISTER_PTE_GLOBAL	(1ULL << 8)
#define CLOISTER_PTE_NO_EXECUTE (1ULL << 63)

struct cloister_relocation { /* Elf64_Rela */
	uint64_t offset, type, addend;
};

enum cloister_kernel_flaw {
	CLOISTER_KERNEL_SOUND,
	CLOISTER_KERNEL_NO_KERNEL,
	CLOISTER_KERNEL_OTHER_PROTOCOL,
	CLOISTER_KERNEL_TRUNCATED,
	CLOISTER_KERNEL_TOO_LARGE,
	CLOISTER_KERNEL_BAD_HEADER,
	CLOISTER_KERNEL_BAD_RELOCATION,
};

static inline bool cloister_kernel_takes(const struct cloister_kernel_identity *kernel,
					 uint64_t version)
{
	return version && version <= CLOISTER_MAX_KCB_VERSION &&
	       (kernel->kcb_versions >> version & 1);
}

/* The KCB version in which `running` hands over to `next`, or 0 if they have none in common. */
static inline uint64_t cloister_handover_version(const struct cloister_kernel_identity *running,
						 const struct cloister_kernel_identity *next)
{
	uint64_t version = CLOISTER_MAX_KCB_VERSION;

	if (cloister_kernel_takes(next, running->kcb_version))
		return running->kcb_version;
	while (version &&
	       !(cloister_kernel_takes(running, version) && cloister_kernel_takes(next, version)))
		version--;
	return version;
}

static inline bool cloister_kernel_header_sound(const struct cloister_kernel_header *header)
{
	uint32_t relocation_bytes = header->relocations_end - header->relocations;

	return cloister_kernel_takes(&header->identity, header->identity.kcb_version) &&
	       !header->identity.name[CLOISTER_KERNEL_NAME_SIZE - 1] &&
	       header->entry >= sizeof(*header) && header->entry < header->text_end &&
	       header->text_end <= header->rodata_end && header->rodata_end <= header->image_end &&
	       header->image_end <= header->memory_end &&
	       (header->text_end | header->rodata_end) % CLOISTER_FRAME_SIZE == 0 &&
	       header->relocations <= header->relocations_end &&
	       header->relocations_end <= header->image_end &&
	       header->relocations % sizeof(uint64_t) == 0 &&
	       relocation_bytes % sizeof(struct cloister_relocation) == 0 &&
	       header->build_id <= header->image_end - CLOISTER_BUILD_ID_SIZE;
}

static inline const struct cloister_relocation *
cloister_relocation_at(const struct cloister_kernel_header *header, uint32_t offset)
{
	return (const struct cloister_relocation *)((const char *)header + offset);
}

/* `image` is aligned to 8 bytes. */
static inline enum cloister_kernel_flaw cloister_kernel_check(const void *image, uint64_t size)
{
	const struct cloister_kernel_header *header = image;

	if (size < sizeof(*header) || header->identity.magic != CLOISTER_KERNEL_MAGIC)
		return CLOISTER_KERNEL_NO_KERNEL;
	if (header->identity.protocol != CLOISTER_KERNEL_PROTOCOL)
		return CLOISTER_KERNEL_OTHER_PROTOCOL;
	if (header->memory_end > CLOISTER_MAX_KERNEL_SIZE)
		return CLOISTER_KERNEL_TOO_LARGE;
	if (!cloister_kernel_header_sound(header))
		return CLOISTER_KERNEL_BAD_HEADER;
	if (size < header->image_end)
		return CLOISTER_KERNEL_TRUNCATED;

	for (uint32_t at = header->relocations; at < header->relocations_end;
	     at += sizeof(struct cloister_relocation)) {
		const struct cloister_relocation *relocation = cloister_relocation_at(header, at);

		if (relocation->type != CLOISTER_RELOCATION_RELATIVE ||
		    relocation->offset < sizeof(*header) ||
		    relocation->offset > header->image_end - sizeof(uint64_t))
			return CLOISTER_KERNEL_BAD_RELOCATION;
	}
	return CLOISTER_KERNEL_SOUND;
}

static inline uint64_t cloister_kernel_rights(const struct cloister_kernel_header *header,
					      uint64_t offset)
{
	uint64_t rights = CLOISTER_PTE_PRESENT | CLOISTER_PTE_GLOBAL;

	if (offset >= header->text_end)
		rights |= CLOISTER_PTE_NO_EXECUTE;
	if (offset >= header->rodata_end)
		rights |= CLOISTER_PTE_WRITE;
	return rights;
}

/* Fills `contents`, of CLOISTER_SLOT_SIZE bytes, with what runs a sound image in that slot. */
static inline void cloister_kernel_prepare(void *contents, const void *image, uint32_t slot)
{
	const struct cloister_kernel_header *header = image;
	char *bytes = contents;
	uint64_t *page_table = (uint64_t *)(bytes + CLOISTER_MAX_KERNEL_SIZE);

	__builtin_memcpy(bytes, image, header->image_end);
	__builtin_memset(bytes + header->image_end, 0, CLOISTER_SLOT_SIZE - header->image_end);

	for (uint32_t at = header->relocations; at < header->relocations_end;
	     at += sizeof(struct cloister_relocation)) {
		const struct cloister_relocation *relocation = cloister_relocation_at(header, at);
		uint64_t value = cloister_slot_virtual(slot) + relocation->addend;

		__builtin_memcpy(bytes + relocation->offset, &value, sizeof(value));
	}
	for (uint64_t offset = 0; offset < header->memory_end; offset += CLOISTER_FRAME_SIZE)
		*page_table++ = (cloister_slot_address(slot) + offset) |
				cloister_kernel_rights(header, offset);
}
