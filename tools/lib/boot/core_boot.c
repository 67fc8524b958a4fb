// SPDX-License-Identifier: GPL-2.0-only
/*
 * Lays out a core cell. After the slots come its modules, each in whole frames so that it can be
 * mapped into a program; the nodes share out what is left.
 */
#include <stdio.h>
#include <string.h>

#include "boot.h"
#include "cpio.h"
#include "gather.h"
#include "units.h"

#define SHARED_MEMORY	       (2 * MIB) /* for the channels between nodes */
#define MEMORY_PER_NODE	       (4 * MIB)
#define POOLED_MEMORY_PER_NODE (14 * MIB) /* half of it goes to the pool */

/* The first node that has the same kernel or program as this one. */
static uint32_t first_with(const struct config *config, uint32_t node, enum node_setting setting)
{
	const char *wanted = node_setting(config, node, setting);
	uint32_t first = 0;

	while (strcmp(node_setting(config, first, setting), wanted) != 0)
		first++;
	return first;
}

static bool load_kernel(struct boot *boot, uint32_t node, struct error *error)
{
	const char *path = node_setting(boot->config, node, NODE_KERNEL);
	struct kernel *kernel = &boot->core.kernels[first_with(boot->config, node, NODE_KERNEL)];

	if (!kernel->header && !kernel_open(path, kernel, error))
		return false;
	if (!cloister_kernel_takes(&kernel->header->identity, CLOISTER_BOOT_KCB_VERSION))
		return fail(error,
			    "%s: a node boots with KCB version %d, which this kernel does not take",
			    path, CLOISTER_BOOT_KCB_VERSION);
	boot->core.by_node[node] = kernel_bytes(kernel);
	return true;
}

/* Makes a module of what has been appended to the contents since `start`. */
static void end_module(struct boot *boot, size_t start, const char *command_line)
{
	static const char padding[CLOISTER_FRAME_SIZE];
	struct buffer *contents = &boot->core.contents;

	boot_add_module(boot, boot->core.start + start, contents->size - start, command_line);
	buffer_append(contents, padding, -contents->size % CLOISTER_FRAME_SIZE);
}

static void add_module(struct boot *boot, const void *bytes, size_t size, const char *command_line)
{
	size_t start = boot->core.contents.size;

	buffer_append(&boot->core.contents, bytes, size);
	end_module(boot, start, command_line);
}

static void add_node_module(struct boot *boot, uint32_t node)
{
	struct buffer *contents = &boot->core.contents;
	size_t start = contents->size;

	for (enum node_setting setting = NODE_IMAGE; setting <= NODE_ARGUMENTS; setting++) {
		const char *text = node_setting(boot->config, node, setting);

		buffer_append(contents, text, strlen(text) + 1);
	}
	end_module(boot, start, CLOISTER_NODE_MODULE);
}

static bool check_program(const struct boot *boot, const struct image *file, struct error *error)
{
	GElf_Ehdr header;
	bool sound;
	Elf *elf;

	if (!pvh_protocol.recognises(file))
		return fail(error, "this is not a program, which is a 64-bit x86 ELF file");
	if (boot->core.contents.size + file->size > boot->layout.memory)
		return fail(error, "it is larger than the cell's memory; raise \"memory\"");
	elf = elf_memory((char *)file->bytes, file->size);
	sound = boot_check_elf(file, elf, &header, error);
	elf_end(elf);
	return sound && (header.e_ident[EI_CLASS] == ELFCLASS64 ||
			 fail(error, "this is a 32-bit program; build it for x86-64"));
}

static bool add_program(struct boot *boot, const struct image *file, const char *path,
			const char *command_line, struct error *error)
{
	if (!check_program(boot, file, error))
		return fail_in(error, path);
	add_module(boot, file->bytes, file->size, command_line);
	return true;
}

static size_t end_of_segments(const struct image *file)
{
	Elf *elf = elf_memory((char *)file->bytes, file->size);
	GElf_Phdr segment;
	size_t end = 0;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		end = MAX(end, segment.p_offset + segment.p_filesz);
	elf_end(elf);
	return MIN(end, file->size);
}

/* Most of the library OS's file is debugging data, which only root reads. */
static bool add_installed(struct boot *boot, const char *path, const char *command_line,
			  struct error *error)
{
	struct image file = { 0 };
	bool done = image_open(path, &file, error) &&
		    (check_program(boot, &file, error) || fail_in(error, path));

	if (done)
		add_module(boot, file.bytes, end_of_segments(&file), command_line);
	image_close(&file);
	return done;
}

static bool has_needs(const struct boot *boot, const struct image *file)
{
	return boot->config->kind == KIND_DATAPLANE && program_has_needs(file);
}

static bool add_program_file(struct boot *boot, struct gathering *gathering, const char *name,
			     struct error *error)
{
	char path[PATH_MAX], command_line[sizeof(CLOISTER_FILE_MODULE) + PATH_MAX];
	struct image file = { 0 };
	bool done;

	snprintf(path, sizeof(path), "%s", name);
	snprintf(command_line, sizeof(command_line), CLOISTER_FILE_MODULE "%s", name);
	done = image_resolve(path, ".", error) && image_open(path, &file, error) &&
	       (has_needs(boot, &file) ? gather_program(gathering, name, error)
				       : add_program(boot, &file, path, command_line, error));
	image_close(&file);
	return done;
}

static bool load_program(struct boot *boot, struct gathering *gathering, uint32_t node,
			 struct error *error)
{
	const char *name = node_setting(boot->config, node, NODE_IMAGE);
	struct image packed;

	if (!*name)
		return fail(
			error,
			"node %u has no program; set this property, or name one to \"cloister cell load\"",
			node);
	if (first_with(boot->config, node, NODE_IMAGE) < node)
		return true;
	packed = cpio_find(&boot->initrd, name);
	if (!packed.bytes)
		return add_program_file(boot, gathering, name, error);
	return !has_needs(boot, &packed) || gather_program(gathering, name, error);
}

static bool load_nodes(struct boot *boot, struct gathering *gathering, struct error *error)
{
	for (uint32_t node = 0; node < boot->core.node_count; node++) {
		if (!load_kernel(boot, node, error))
			return fail_in(error, "kernel");
		if (!load_program(boot, gathering, node, error))
			return fail_in(error, "image");
		add_node_module(boot, node);
	}
	return true;
}

/* A static program stays on its node unless it asks, since DPDK's would poll on every CPU. */
static bool spans_nodes(const struct config *config, bool is_static)
{
	for (uint32_t node = 1; node < config_node_count(config); node++)
		if (config->nodes.listed[node])
			return false;
	return config_node_count(config) > 1 && (config->all_cpus || !is_static);
}

static bool load_contents(struct boot *boot, struct gathering *gathering, struct error *error)
{
	if (!load_nodes(boot, gathering, error))
		return false;
	boot->core.pooled = spans_nodes(boot->config, !gathering->examined);
	if (boot->core.pooled)
		add_module(boot, "", 1, CLOISTER_POOL_MODULE);
	if (!gathering->examined && !boot->config->files_size)
		return true;
	if (!gather_files(gathering, error))
		return fail_in(error, "files");
	boot->stamp |= (uint64_t)gathering->stamp << LIBRARY_STAMP_SHIFT;
	add_module(boot, gathering->archive.data, gathering->archive.size,
		   CLOISTER_GATHERED_MODULE);
	return true;
}

static bool load_initrd(struct boot *boot, struct error *error)
{
	const char *path = boot->config->initrd;

	if (!*path)
		return true;
	if (!image_open(path, &boot->initrd, error))
		return false;
	if (!cpio_check(&boot->initrd, error))
		return fail_in(error, path);
	layout_copy(&boot->layout, boot->core.start, boot->initrd.bytes, boot->initrd.size);
	boot_add_module(boot, boot->core.start, boot->initrd.size, CLOISTER_INITRD_MODULE);
	boot->core.start += roundup(boot->initrd.size, CLOISTER_FRAME_SIZE);
	return true;
}

static bool claim_memory(struct boot *boot, struct error *error)
{
	struct core_boot *core = &boot->core;
	gpa_t end = roundup(core->start + core->contents.size, CLOISTER_PAGE_SIZE);
	uint64_t needed =
		end + SHARED_MEMORY +
		core->node_count * (core->pooled ? POOLED_MEMORY_PER_NODE : MEMORY_PER_NODE);

	if (end > CLOISTER_LOW_HOLE_START)
		return fail(
			error, "the programs and the initrd together exceed the limit of %s",
			size_format(CLOISTER_LOW_HOLE_START - cloister_slots_end(core->node_count))
				.text);
	if (needed > boot->layout.memory)
		return fail(error, "%s: %u node%s with these programs take at least %s; raise it",
			    boot->layout.memory < boot->config->memory ? "boot-memory" : "memory",
			    core->node_count, plural(core->node_count), size_format(needed).text);
	if (!layout_claim_if_free(&boot->layout, (struct range){ CLOISTER_MAILBOX_ADDRESS, end }))
		return fail(error, CORE_BOOT_IMAGE " does not end below %#llx; install it again",
			    CLOISTER_MAILBOX_ADDRESS);
	core->least_memory = needed;
	layout_copy(&boot->layout, core->start, core->contents.data, core->contents.size);
	return true;
}

bool core_boot_load(struct boot *boot, struct error *error)
{
	struct gathering gathering = { .config = boot->config, .initrd = &boot->initrd };
	struct core_boot *core = &boot->core;
	bool done;

	core->node_count = config_node_count(boot->config);
	core->start = cloister_slots_end(core->node_count);
	if (!load_initrd(boot, error))
		return fail_in(error, "initrd");
	add_module(boot, boot->config_tree.data, boot->config_tree.size, CLOISTER_CONFIG_MODULE);
	if (boot->config->kind == KIND_DATAPLANE &&
	    !add_installed(boot, IMAGE_FOLDER "/" LIBOS_IMAGE, CLOISTER_LIBOS_MODULE, error))
		return false;
	if (boot->config->kind == KIND_DATAPLANE && boot->config->devices.nic_count &&
	    !add_installed(boot, IMAGE_FOLDER "/" NIC_IMAGE, CLOISTER_NIC_MODULE, error))
		return false;
	done = load_contents(boot, &gathering, error);
	gathering_free(&gathering);
	return done && claim_memory(boot, error);
}

void core_boot_free(struct core_boot *core)
{
	for (uint32_t node = 0; node < core->node_count; node++)
		kernel_close(&core->kernels[node]);
	buffer_free(&core->contents);
}
