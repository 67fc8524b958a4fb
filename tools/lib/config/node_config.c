// SPDX-License-Identifier: GPL-2.0-only
/* Reads and writes `node0 { kernel, image, arguments }` and its like. */
#include <libfdt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "cpio.h"
#include "kernel.h"
#include "property.h"
#include "text.h"
#include "units.h"

#define PREFIX "node"

const char *const node_setting_names[NODE_SETTINGS] = {
	[NODE_KERNEL] = "kernel",
	[NODE_IMAGE] = "image",
	[NODE_ARGUMENTS] = "arguments",
	[NODE_OTHER_IMAGE] = OTHER_IMAGE,
};

struct node_name node_name(uint32_t node)
{
	struct node_name name;

	snprintf(name.text, sizeof(name.text), PREFIX "%u", node);
	return name;
}

static const char *own_setting(const struct config *config, uint32_t node,
			       enum node_setting setting)
{
	uint16_t offset = config->nodes.offsets[node][setting];

	return offset ? &config->nodes.texts[offset] : NULL;
}

const char *node_setting(const struct config *config, uint32_t node, enum node_setting setting)
{
	const char *const shared[NODE_SETTINGS] = { [NODE_KERNEL] = config->kernel,
						    [NODE_IMAGE] = config->image,
						    [NODE_ARGUMENTS] = config->arguments,
						    [NODE_OTHER_IMAGE] = config->other_image };

	return own_setting(config, node, setting) ?: shared[setting];
}

static bool store(struct node_config *nodes, uint16_t *offset, const char *text,
		  struct error *error)
{
	size_t start = nodes->last + 1;

	if (start + strlen(text) >= sizeof(nodes->texts))
		return fail(error, "the nodes' settings together exceed the limit of %llu KiB",
			    NODE_TEXTS_SIZE / KIB);
	memcpy(&nodes->texts[start], text, strlen(text) + 1);
	nodes->last = start + strlen(text);
	*offset = start;
	return true;
}

bool node_config_claims(const char *name)
{
	const char *number = name + strlen(PREFIX);

	return !strncmp(name, PREFIX, strlen(PREFIX)) && !number[strspn(number, "0123456789")];
}

static bool find_setting(const char *name, enum node_setting *setting, struct error *error)
{
	struct suggestion suggestion = { .word = name };

	for (*setting = 0; *setting < NODE_SETTINGS; ++*setting) {
		if (!strcmp(name, node_setting_names[*setting]))
			return true;
		suggestion_offer(&suggestion, node_setting_names[*setting]);
	}
	if (suggestion.best)
		return fail(error, "unknown property; did you mean \"%s\"?", suggestion.best);
	return fail(error,
		    "unknown property; a node takes \"kernel\", \"image\" and \"arguments\"");
}

static bool read_setting(struct node_config *nodes, uint32_t node, const char *name,
			 struct value value, struct error *error)
{
	static const char *const examples[NODE_SETTINGS] = { [NODE_KERNEL] = "core-kernel-rt",
							     [NODE_IMAGE] = "counter",
							     [NODE_ARGUMENTS] = "--port 6379",
							     [NODE_OTHER_IMAGE] = "counter" };
	enum node_setting setting;
	const char *text;
	size_t room;

	if (!find_setting(name, &setting, error) ||
	    !value_to_text(value, examples[setting], &text, error))
		return false;
	room = setting == NODE_ARGUMENTS ? ARGUMENTS_SIZE : PATH_MAX;
	if (nodes->offsets[node][setting])
		return fail(error, "this is set twice");
	if (!*text && setting != NODE_ARGUMENTS)
		return fail(error, "this is empty; name a file, or leave the property out");
	if (strlen(text) >= room)
		return fail(error, "this is longer than the limit of %zu bytes", room - 1);
	return store(nodes, &nodes->offsets[node][setting], text, error);
}

static bool read_node(struct node_config *nodes, const char *number, const void *fdt, int offset,
		      struct error *error)
{
	uint32_t node = 0;
	int property;

	if (*number && !count_parse(number, CLOISTER_MAX_NODES - 1, &node, error))
		return false;
	if (nodes->listed[node])
		return fail(error, "node %u is described twice", node);
	if (fdt_first_subnode(fdt, offset) >= 0)
		return fail(error, "a node has no nodes inside it");
	nodes->listed[node] = true;
	fdt_for_each_property_offset(property, fdt, offset) {
		const char *name;
		int size;
		const char *bytes = fdt_getprop_by_offset(fdt, property, &name, &size);

		if (!bytes || size < 0)
			return fail(error, "the compiled device tree is damaged; compile it again");
		if (!read_setting(nodes, node, name, (struct value){ bytes, size }, error))
			return fail_in(error, name);
	}
	return true;
}

bool node_config_read(struct config *config, const void *fdt, int offset, struct error *error)
{
	const char *name = fdt_get_name(fdt, offset, NULL);

	return read_node(&config->nodes, name + strlen(PREFIX), fdt, offset, error) ||
	       fail_in(error, name);
}

void node_config_write(const struct config *config, void *fdt)
{
	for (uint32_t node = 0; node < CLOISTER_MAX_NODES; node++) {
		if (!config->nodes.listed[node])
			continue;
		fdt_begin_node(fdt, node_name(node).text);
		for (enum node_setting setting = 0; setting < NODE_SETTINGS; setting++) {
			const char *text = own_setting(config, node, setting);

			if (text)
				fdt_property(fdt, node_setting_names[setting], text,
					     (int)strlen(text) + 1);
		}
		fdt_end_node(fdt);
	}
}

bool node_config_check(const struct config *config, struct error *error)
{
	bool has_nodes = kind_has_nodes(config->kind);

	if (!has_nodes && *config->kernel)
		return fail(
			error,
			"kernel: only a core cell has one; set kind = \"core\", or name a Linux kernel with \"image\"");
	if (has_nodes && config->cpu_count > CLOISTER_MAX_NODES)
		return fail(error, "cpu-count: a core cell has at most %d CPUs",
			    CLOISTER_MAX_NODES);
	for (uint32_t node = 0; node < CLOISTER_MAX_NODES; node++) {
		if (config->nodes.listed[node] && !has_nodes)
			return fail(error, "%s: only a core cell has nodes; set kind = \"core\"",
				    node_name(node).text);
		if (config->nodes.listed[node] && node && config->all_cpus)
			return fail(
				error,
				"all-cpus: one program cannot have every CPU while %s runs its own; keep one of them",
				node_name(node).text);
		if (config->nodes.listed[node] && node >= config_node_count(config))
			return fail(
				error,
				"%s: the cell has %u CPU%s, so its last node is %s; raise cpu-count",
				node_name(node).text, config->cpu_count, plural(config->cpu_count),
				node_name(config_node_count(config) - 1).text);
	}
	return true;
}

bool program_resolve(struct config *config, const char *folder, struct error *error)
{
	if (kind_has_nodes(config->kind))
		memcpy(config->other_image, config->image, sizeof(config->other_image));
	return image_resolve(config->image, folder, error);
}

/* The name is the relative one of the two, unless both are the same. */
static bool wants_other(const struct image *initrd, const char *image, const char *other)
{
	return *other && (*image == '/' ? cpio_holds(initrd, other) : !cpio_holds(initrd, image));
}

static void choose_for_cell(struct config *config, const struct image *initrd)
{
	char image[PATH_MAX];

	if (!wants_other(initrd, config->image, config->other_image))
		return;
	memcpy(image, config->image, sizeof(image));
	memcpy(config->image, config->other_image, sizeof(image));
	memcpy(config->other_image, image, sizeof(image));
}

static void choose_for_node(struct node_config *nodes, uint32_t node, const struct image *initrd)
{
	uint16_t *offsets = nodes->offsets[node];
	uint16_t image = offsets[NODE_IMAGE], other = offsets[NODE_OTHER_IMAGE];

	if (!wants_other(initrd, &nodes->texts[image], &nodes->texts[other]))
		return;
	offsets[NODE_IMAGE] = other;
	offsets[NODE_OTHER_IMAGE] = image;
}

void programs_choose(struct config *config)
{
	struct image initrd = { 0 };
	struct error ignored; /* loading reports it */

	if (!kind_has_nodes(config->kind) || !*config->initrd ||
	    !image_open(config->initrd, &initrd, &ignored))
		return;
	choose_for_cell(config, &initrd);
	for (uint32_t node = 0; node < config_node_count(config); node++)
		choose_for_node(&config->nodes, node, &initrd);
	image_close(&initrd);
}

static bool resolve_setting(struct config *config, uint32_t node, enum node_setting setting,
			    const char *folder, struct error *error)
{
	const char *text = own_setting(config, node, setting);
	uint16_t *offsets = config->nodes.offsets[node];
	char path[PATH_MAX];

	if (!text)
		return true;
	if (setting == NODE_IMAGE)
		offsets[NODE_OTHER_IMAGE] = offsets[NODE_IMAGE];
	snprintf(path, sizeof(path), "%s", text);
	return (image_resolve(path, folder, error) &&
		store(&config->nodes, &offsets[setting], path, error)) ||
	       fail_in(error, node_setting_names[setting]);
}

bool node_config_resolve(struct config *config, const char *folder, struct error *error)
{
	if (!kind_has_nodes(config->kind))
		return true;
	if (!*config->kernel)
		snprintf(config->kernel, sizeof(config->kernel), DEFAULT_KERNEL);
	if (!image_resolve(config->kernel, folder, error))
		return fail_in(error, "kernel");
	for (uint32_t node = 0; node < config_node_count(config); node++)
		if (!resolve_setting(config, node, NODE_KERNEL, folder, error) ||
		    !resolve_setting(config, node, NODE_IMAGE, folder, error))
			return fail_in(error, node_name(node).text);
	return true;
}
