/* SPDX-License-Identifier: GPL-2.0-only */
/* The resident image as the UEFI loader sees it: it starts with this header. */
#pragma once

#include "iommu/iommu.h"
#include "x86/guest.h"
#include "x86/layout.h"

/* The loader calls these with its own memory still mapped, and the image at IMAGE_BASE. */
struct core_header {
	uint64_t size,
		kept; /* in memory, where zeroes follow from `kept` on; before that is the log */
	/* Builds every table, and changes nothing outside the reserved memory. Says what is
	 * missing. */
	const char *(*prepare)(const struct machine *found);
	/* Takes over every CPU. The caller goes on as root, in that state. */
	void (*launch)(const struct guest_state *root);
	/* Where the other CPUs arrive, in 64-bit mode and with no stack. */
	void (*enter_other)(void);
};

#define FRAMES_PER_CPU 11 /* four tables, the stack and the struct */
#define FRAMES_PER_GIB 5  /* root's two tables, the hypervisor's, and the ownership table */
#define FRAMES_FIXED   64

static inline uint64_t memory_to_reserve(const struct machine *found, uint64_t image_size)
{
	uint64_t top = machine_ram_top(found);
	uint64_t frames = FRAMES_FIXED + (uint64_t)found->cpu_count * FRAMES_PER_CPU +
			  top / GIB * FRAMES_PER_GIB +
			  (BIT(found->address_bits) + 2 * top) / level_size(LEVEL_TOP) +
			  iommu_frames_needed(found);

	return ROUND_UP(image_size + found->microcode_size + frames * FRAME_SIZE, PAGE_SIZE);
}
