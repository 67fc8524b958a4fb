// SPDX-License-Identifier: GPL-2.0-only
/* Programs are known by name and stamp, and kernels by their build id. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "boot.h"
#include "cpio.h"
#include "daemon.h"
#include "gather.h"
#include "symbol_files.h"

#define KERNEL_LINKS DAEMON_FOLDER "/kernel-"

static const char *const libos_files[] = { IMAGE_FOLDER "/" LIBOS_IMAGE,
					   IMAGE_FOLDER "/" NIC_IMAGE };

static uint32_t add_to_stamp(uint32_t stamp, const char *path)
{
	struct stat status;

	return *path != '/' || stat(path, &status) ? stamp : file_stamp(stamp, &status);
}

uint32_t images_stamp(const struct config *config)
{
	uint32_t stamp = add_to_stamp(add_to_stamp(0, config->image), config->initrd);

	for (uint32_t node = 0; node < CLOISTER_MAX_NODES; node++)
		if (config->nodes.listed[node])
			stamp = add_to_stamp(stamp, node_setting(config, node, NODE_IMAGE));
	for (size_t i = 0; config->kind == KIND_DATAPLANE && i < ARRAY_SIZE(libos_files); i++)
		stamp = add_to_stamp(stamp, libos_files[i]);
	return stamp;
}

static const char *path_among_images(const struct config *config, const char *name)
{
	for (uint32_t node = 0; node < config_node_count(config); node++)
		if (!strcmp(name, node_setting(config, node, NODE_IMAGE)))
			return name;
	for (size_t i = 0; config->kind == KIND_DATAPLANE && i < ARRAY_SIZE(libos_files); i++)
		if (!strcmp(basename(name), basename(libos_files[i])))
			return libos_files[i];
	return NULL;
}

static bool symbol_at_path(const char *path, uint64_t place, bool is_offset, struct symbol *symbol)
{
	struct image file = { 0 };
	struct error ignored;
	bool found =
		image_open(path, &file, &ignored) && symbol_find(&file, place, is_offset, symbol);

	image_close(&file);
	return found;
}

static bool library_symbol(struct gathering *gathering, uint64_t stamp, const char *name,
			   uint64_t offset, struct symbol *symbol)
{
	struct error ignored;
	struct image file;

	if (!gather_program(gathering, node_setting(gathering->config, 0, NODE_IMAGE), &ignored) ||
	    !gather_files(gathering, &ignored) || gathering->stamp != stamp >> LIBRARY_STAMP_SHIFT)
		return false;
	file = cpio_find(
		&(struct image){ (uint8_t *)gathering->archive.data, gathering->archive.size },
		name);
	return symbol_find(&file, offset, true, symbol);
}

bool program_symbol(const struct config *config, uint64_t stamp, const char *name, uint64_t place,
		    bool is_offset, struct symbol *symbol)
{
	const char *path = path_among_images(config, name);
	struct image initrd = { 0 }, member = { 0 };
	struct gathering gathering = { .config = config, .initrd = &initrd };
	struct error ignored;
	bool found;

	if ((uint32_t)stamp != images_stamp(config))
		return false;
	if (kind_has_nodes(config->kind) && *config->initrd &&
	    image_open(config->initrd, &initrd, &ignored) && cpio_check(&initrd, &ignored))
		member = cpio_find(&initrd, name);
	if (member.bytes)
		found = symbol_find(&member, place, is_offset, symbol);
	else if (path)
		found = symbol_at_path(path, place, is_offset, symbol);
	else
		found = config->kind == KIND_DATAPLANE && is_offset &&
			library_symbol(&gathering, stamp, name, place, symbol);
	gathering_free(&gathering);
	image_close(&initrd);
	return found;
}

struct kernel_link {
	char path[sizeof(KERNEL_LINKS) + sizeof(struct build_id_text)];
};

static struct kernel_link link_for(const uint8_t build_id[CLOISTER_BUILD_ID_SIZE])
{
	struct kernel_link link;

	snprintf(link.path, sizeof(link.path), KERNEL_LINKS "%s", build_id_format(build_id).text);
	return link;
}

static const uint8_t *build_id_of(const struct kernel *kernel)
{
	return (const uint8_t *)kernel->header + kernel->header->build_id;
}

void kernel_remember(const char *path, const struct kernel *kernel)
{
	const struct kernel_link link = link_for(build_id_of(kernel));

	mkdir(DAEMON_FOLDER, S_IRWXU);
	unlink(link.path);
	(void)!symlink(path, link.path);
}

static bool has_build_id(const char *path, const uint8_t build_id[CLOISTER_BUILD_ID_SIZE])
{
	struct kernel kernel = { 0 };
	struct error ignored;
	bool same = kernel_open(path, &kernel, &ignored) &&
		    !memcmp(build_id_of(&kernel), build_id, CLOISTER_BUILD_ID_SIZE);

	kernel_close(&kernel);
	return same;
}

bool kernel_symbol(const struct config *config, const uint8_t build_id[CLOISTER_BUILD_ID_SIZE],
		   uint64_t place, struct symbol *symbol)
{
	const struct kernel_link link = link_for(build_id);
	const char *path = link.path;

	for (uint32_t node = 0; !has_build_id(path, build_id); node++) {
		if (node == config_node_count(config))
			return false;
		path = node_setting(config, node, NODE_KERNEL);
	}
	return symbol_at_path(path, place % CLOISTER_PAGE_SIZE, false, symbol);
}
