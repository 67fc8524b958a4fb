/* SPDX-License-Identifier: GPL-2.0-only */
/* What a core cell boots with, besides the PVH image `core-boot`: kernels, programs and modules. */
#ifndef TOOLS_CORE_BOOT_H
#define TOOLS_CORE_BOOT_H

#include "buffer.h"
#include "kernel.h"

#define LIBOS_IMAGE	"libos"
#define NIC_IMAGE	"libos-nic"
#define CORE_BOOT_IMAGE IMAGE_FOLDER "/core-boot"

struct boot;

/* All zeroes for a cell of another kind. */
struct core_boot {
	uint64_t least_memory;
	uint32_t node_count;
	bool pooled;					   /* one program runs on all of them */
	struct kernel kernels[CLOISTER_MAX_NODES];	   /* but for repeats */
	struct cloister_array by_node[CLOISTER_MAX_NODES]; /* for the driver */
	gpa_t start;					   /* of `contents` */
	struct buffer contents;				   /* of the modules, but for the initrd */
};

/* Once that image is laid out, and the firmware block has been begun. */
bool core_boot_load(struct boot *boot, struct error *error);
void core_boot_free(struct core_boot *core);

#endif
