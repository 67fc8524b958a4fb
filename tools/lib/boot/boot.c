// SPDX-License-Identifier: GPL-2.0-only
/* The steps of loading that both boot protocols share. */
#include <stdlib.h>

#include "boot.h"
#include "initramfs.h"
#include "reset_vector.h"
#include "symbol_files.h"

#define LINUX_ARGUMENTS "console=ttyS0 memhp_default_state=online_movable " PANIC_ARGUMENTS

/* Base 0, limit 4 GiB, 32 bits, present and already accessed. */
#define FLAT_CODE_DESCRIPTOR 0x00cf9b000000ffffULL
#define FLAT_DATA_DESCRIPTOR 0x00cf93000000ffffULL

static const struct boot_protocol *const protocols[] = { &pvh_protocol, &bzimage_protocol };

bool boot_check_in_image(const struct image *image, uint64_t offset, uint64_t size,
			 struct error *error)
{
	if (offset <= image->size && size <= image->size - offset)
		return true;
	return fail(
		error,
		"the image is truncated: its headers describe more than its %zu bytes; copy or build it again",
		image->size);
}

static const struct boot_protocol *find_protocol(const struct image *image)
{
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
		if (protocols[i]->recognises(image))
			return protocols[i];
	return NULL;
}

/* The user's arguments come last, where they override ours. */
static void compose_command_line(struct boot *boot)
{
	const struct config *config = boot->config;

	if (config->kind == KIND_LINUX) {
		buffer_append_string(&boot->command_line, LINUX_ARGUMENTS);
		nic_linux_arguments(&config->devices, &boot->command_line);
		if (initramfs_has_agent(config->initrd))
			buffer_append_string(&boot->command_line, " rdinit=" AGENT_IN_INITRAMFS);
		buffer_append_string(&boot->command_line, *config->arguments ? " " : "");
	}
	buffer_append_string(&boot->command_line, config->arguments);
}

static bool load_initrd(struct boot *boot, struct error *error)
{
	const char *path = boot->config->initrd;

	if (!*path)
		return true;
	if (!image_open(path, &boot->initrd, error))
		return false;
	if (!layout_place(&boot->layout, boot->initrd.size, boot->initrd_limit,
			  &boot->initrd_address, error))
		return fail_in(error, path);
	layout_copy(&boot->layout, boot->initrd_address, boot->initrd.bytes, boot->initrd.size);
	return true;
}

static bool load_image(struct boot *boot, const struct boot_protocol **protocol,
		       struct error *error)
{
	const char *path =
		kind_has_nodes(boot->config->kind) ? CORE_BOOT_IMAGE : boot->config->image;

	if (!*path)
		return fail(
			error,
			"none is named; set this property, or name one to \"cloister cell load\"");
	if (!image_open(path, &boot->image, error))
		return false;
	*protocol = find_protocol(&boot->image);
	if (!*protocol)
		return fail(error, "%s: this is neither a PVH ELF file nor a bzImage", path);
	if (!(*protocol)->load(boot, error) ||
	    !firmware_begin(&boot->firmware, &boot->layout, error))
		return fail_in(error, path);
	return true;
}

static void locate_tables(struct boot *boot)
{
	struct cloister_boot_tables *tables = &boot->tables;
	const struct firmware *firmware = &boot->firmware;
	const struct layout *layout = &boot->layout;

	tables->memory = layout->memory;
	tables->least_memory = MAX(layout_extent(layout), boot->core.least_memory);
	tables->memory_is_bounded = boot->config->elastic.boot_memory != 0;
	tables->reserved = (struct cloister_window){ layout->reserved.start, layout->reserved.end };
	tables->madt = (struct cloister_segment){
		firmware->madt.start,
		{ (uintptr_t)firmware->bytes.data + (firmware->madt.start - firmware->start),
		  firmware->madt.end - firmware->madt.start }
	};
}

static bool prepare(struct boot *boot, const struct cell_cpus *cpus, struct error *error)
{
	static const uint64_t gdt[] = { 0, 0, FLAT_CODE_DESCRIPTOR, FLAT_DATA_DESCRIPTOR };
	const struct boot_protocol *protocol;

	config_to_tree(boot->config, &boot->config_tree);
	compose_command_line(boot);
	if (!load_image(boot, &protocol, error))
		return fail_in(error, "image");
	boot->rsdp = acpi_build(&boot->firmware, cpus, &boot->config->devices);
	if (!(kind_has_nodes(boot->config->kind)
		      ? core_boot_load(boot, error)
		      : load_initrd(boot, error) || fail_in(error, "initrd")))
		return false;
	boot->entry.gdt = firmware_add(&boot->firmware, gdt, sizeof(gdt));
	protocol->describe(boot);
	locate_tables(boot);
	return firmware_finish(&boot->firmware, &boot->layout, boot->config->kind, error);
}

struct boot *boot_prepare(const struct config *config, const struct cell_cpus *cpus,
			  struct error *error)
{
	struct boot *boot = allocate(sizeof(*boot));

	boot->config = config;
	boot->stamp = images_stamp(config);
	boot->layout.memory = MIN(config->elastic.boot_memory ?: config->memory, config->memory);
	boot->initrd_limit = CLOISTER_LOW_HOLE_START;
	if (prepare(boot, cpus, error))
		return boot;
	boot_free(boot);
	return NULL;
}

void boot_free(struct boot *boot)
{
	if (!boot)
		return;
	image_close(&boot->image);
	image_close(&boot->initrd);
	buffer_free(&boot->config_tree);
	buffer_free(&boot->command_line);
	buffer_free(&boot->modules);
	core_boot_free(&boot->core);
	buffer_free(&boot->firmware.bytes);
	free(boot);
}
