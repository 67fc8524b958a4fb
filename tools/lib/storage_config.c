// SPDX-License-Identifier: GPL-2.0-only
/* A cell file's `storage` nodes. */
#include <ctype.h>
#include <libfdt.h>
#include <stdio.h>
#include <string.h>

#include "config.h"
#include "pci.h"
#include "text.h"

#define DEVICE_FOLDER "/dev/"
#define MAX_NAMESPACE 0xfffffffeU /* the next one means all */

static bool read_parent(struct storage_config *storage, struct value value, struct error *error)
{
	const char *text;
	char number[sizeof("4294967295")], more;
	uint32_t id;

	if (!value_to_text(value, "nvme0", &text, error))
		return false;
	if (pci_parse(text, &id))
		return config_set_text(storage->parent, sizeof(storage->parent), pci_name(id).text,
				       error);
	text += strspn(text, " \t");
	if (!strncmp(text, DEVICE_FOLDER, strlen(DEVICE_FOLDER)))
		text += strlen(DEVICE_FOLDER);
	if (strncasecmp(text, "nvme", strlen("nvme")) != 0 ||
	    sscanf(text + strlen("nvme"), "%10[0-9] %c", number, &more) != 1)
		return fail(
			error,
			"this takes a controller such as \"nvme0\", not one of its disks, or its PCI address");
	snprintf(storage->parent, sizeof(storage->parent), "nvme%s", number);
	return true;
}

static bool add_namespace(struct storage_config *storage, uint32_t id, struct error *error)
{
	if (!id || id > MAX_NAMESPACE)
		return fail(error, "namespaces are numbered from 1 to %u", MAX_NAMESPACE);
	for (size_t i = 0; i < storage->namespace_count; i++)
		if (storage->namespaces[i] == id)
			return fail(error, "%u is listed twice", id);
	if (storage->namespace_count == CLOISTER_STORAGE_NAMESPACES)
		return fail(error, "a storage node can have at most %d",
			    CLOISTER_STORAGE_NAMESPACES);
	storage->namespaces[storage->namespace_count++] = id;
	return true;
}

static bool take_namespace(void *storage, const char *item, struct error *error)
{
	uint32_t id;

	return value_to_count((struct value){ item, strlen(item) + 1 }, MAX_NAMESPACE, &id,
			      error) &&
	       add_namespace(storage, id, error);
}

static bool read_namespaces(struct storage_config *storage, struct value value, struct error *error)
{
	if (value_is_strings(value))
		return value_for_each_item(value, "1", take_namespace, storage, error);
	if (!value_is_numbers(value))
		return fail(error, "this takes one or more numbers, such as <1>");
	for (size_t i = 0; i < value.size / sizeof(fdt32_t); i++)
		if (!add_namespace(storage, value_number(value, i), error))
			return false;
	return true;
}

static bool read_property(struct storage_config *storage, const char *name, struct value value,
			  struct error *error)
{
	struct suggestion suggestion = { .word = name };

	if (!strcmp(name, "parent"))
		return read_parent(storage, value, error);
	if (!strcmp(name, "namespace"))
		return read_namespaces(storage, value, error);
	if (!strcmp(name, "slot"))
		return value_to_count(value, CLOISTER_MAX_FUNCTIONS, &storage->slot, error);
	if (!strcmp(name, "file"))
		return fail(error, "a served disk is not supported by this version of Cloister");
	suggestion_offer(&suggestion, "parent");
	suggestion_offer(&suggestion, "namespace");
	if (suggestion.best)
		return fail(error, "unknown property; did you mean \"%s\"?", suggestion.best);
	return fail(error, "unknown property; a storage node has parent and namespace");
}

bool storage_read(struct device_config *devices, const void *tree, int node, struct error *error)
{
	struct storage_config *storage = &devices->storages[devices->storage_count];
	int offset = fdt_first_subnode(tree, node);

	if (devices->storage_count == MAX_STORAGES)
		return fail(error, "a cell can have at most %d storage nodes", MAX_STORAGES);
	if (offset >= 0)
		return fail(error, "%s: a storage node has no nodes inside it",
			    fdt_get_name(tree, offset, NULL));
	if (!config_set_text(storage->name, sizeof(storage->name), fdt_get_name(tree, node, NULL),
			     error))
		return false;
	fdt_for_each_property_offset(offset, tree, node) {
		const char *name;
		int size;
		const char *bytes = fdt_getprop_by_offset(tree, offset, &name, &size);

		if (!bytes || size < 0)
			return fail(error, "the compiled device tree is damaged; compile it again");
		if (!read_property(storage, name, (struct value){ bytes, size }, error))
			return fail_in(error, name);
	}
	devices->storage_count++;
	if (!*storage->parent)
		return fail(error, "this needs a line such as parent = \"nvme0\";");
	return storage->namespace_count ||
	       fail(error, "this needs a line such as namespace = <1>;");
}

void storage_write(const struct storage_config *storage, void *tree)
{
	fdt32_t namespaces[CLOISTER_STORAGE_NAMESPACES];

	for (size_t i = 0; i < storage->namespace_count; i++)
		namespaces[i] = cpu_to_fdt32(storage->namespaces[i]);
	fdt_begin_node(tree, storage->name);
	fdt_property_string(tree, "parent", storage->parent);
	fdt_property_u32(tree, "slot", storage->slot);
	fdt_property(tree, "namespace", namespaces,
		     (int)(storage->namespace_count * sizeof(*namespaces)));
	fdt_end_node(tree);
}
