/* SPDX-License-Identifier: GPL-2.0-only */
/* Prepares all that a cell starts with, from its config and its image. It takes nothing and needs
 * no driver, so a bad image is refused before anything has changed. */
#ifndef TOOLS_BOOT_H
#define TOOLS_BOOT_H

#include <gelf.h>

#include "acpi.h"
#include "core_boot.h"
#include "image.h"

#define LIBRARY_STAMP_SHIFT 32

struct boot {
	const struct config *config;
	struct image image, initrd;
	struct buffer config_tree, command_line;
	struct layout layout;
	struct firmware firmware;
	gpa_t rsdp, initrd_address;
	gpa_t initrd_limit;    /* the initrd ends at or below this */
	struct buffer modules; /* PVH's list of them */
	struct core_boot core;
	struct cloister_entry entry;
	struct cloister_boot_tables tables;
	uint64_t stamp; /* of its images, and above that of its libraries */
};

struct boot_protocol {
	bool (*recognises)(const struct image *image);
	/* Lays out the image and sets the entry point. */
	bool (*load)(struct boot *boot, struct error *error);
	/* Adds the structure that tells the image where everything is, and points a register at it.
	 */
	void (*describe)(struct boot *boot);
};

extern const struct boot_protocol pvh_protocol, bzimage_protocol;

/* Returns NULL on failure. The config must outlive the result. */
struct boot *boot_prepare(const struct config *config, const struct cell_cpus *cpus,
			  struct error *error);
void boot_free(struct boot *boot);

/* For the protocols: refuses an image that lacks these bytes. */
bool boot_check_in_image(const struct image *image, uint64_t offset, uint64_t size,
			 struct error *error);
/* Refuses an ELF file that is not for x86, or not whole. `elf` may be NULL. */
bool boot_check_elf(const struct image *image, Elf *elf, GElf_Ehdr *header, struct error *error);
/* Lists a PVH module. Its command line may be NULL. */
void boot_add_module(struct boot *boot, gpa_t address, uint64_t size, const char *command_line);

#endif
