// SPDX-License-Identifier: GPL-2.0-only
/* A cell file's `storage` nodes. */
#include <ctype.h>
#include <libfdt.h>
#include <stdio.h>
#include <string.h>

#include "config.h"
#include "pci.h"
#include "units.h"

#define DEVICE_FOLDER "/dev/"
#define LEAST_RATE    (4 * KIB)
#define MOST_IOPS     100000000
#define MAX_NAMESPACE 0xfffffffeU /* the next one means all */

static bool read_parent(void *node, struct value value, struct error *error)
{
	struct storage_config *storage = node;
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

static bool read_namespaces(void *storage, struct value value, struct error *error)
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

static bool read_slot(void *node, struct value value, struct error *error)
{
	struct storage_config *storage = node;

	return value_to_count(value, CLOISTER_MAX_FUNCTIONS, &storage->slot, error);
}

static bool read_file(void *node, struct value value, struct error *error)
{
	struct storage_config *storage = node;

	return value_to_served_path(value, "disk.img", storage->file, error);
}

static bool read_read_only(void *node, struct value value, struct error *error)
{
	struct storage_config *storage = node;

	return value_to_flag(value, &storage->read_only, error);
}

static bool read_rate(void *node, struct value value, struct error *error)
{
	struct storage_config *storage = node;
	const char *text;

	if (value_is_numbers(value))
		return fail(
			error,
			"a bare number has no unit; write the rate in quotes, such as \"50M/s\"");
	return value_to_text(value, "50M/s", &text, error) &&
	       byte_rate_parse(text, &storage->limits.rate, error) &&
	       (storage->limits.rate >= LEAST_RATE ||
		fail(error, "the least is %s/s", size_format(LEAST_RATE).text));
}

static bool read_iops(void *node, struct value value, struct error *error)
{
	struct storage_config *storage = node;

	return value_to_count(value, MOST_IOPS, &storage->limits.iops, error) &&
	       (storage->limits.iops || fail(error, "the least is 1; for no limit, leave it out"));
}

static bool read_self_enforced(void *node, struct value value, struct error *error)
{
	return value_to_flag(value, &((struct storage_config *)node)->self_enforced, error);
}

static bool read_export(void *node, struct value value, struct error *error)
{
	struct storage_config *storage = node;
	const char *text = "yes";

	if (value.size && !value_to_text(value, "no", &text, error))
		return false;
	storage->export = strcasecmp(text, "yes") ? EXPORT_NO : EXPORT_YES;
	return storage->export == EXPORT_YES || !strcasecmp(text, "no") ||
	       fail(error, "this takes \"yes\" or \"no\"");
}

static const struct node_property properties[] = {
	{ "parent", read_parent },
	{ "namespace", read_namespaces },
	{ "file", read_file },
	{ "read-only", read_read_only },
	{ "slot", read_slot },
	{ "export", read_export },
	{ "rate", read_rate },
	{ "iops", read_iops },
	{ "self-enforced", read_self_enforced },
	{ 0 },
};

static const struct node_type type = {
	"a storage node",
	"parent and namespace, or file, and read-only, export, rate, iops and self-enforced",
	properties
};

static bool check_whole(const struct storage_config *storage, struct error *error)
{
	if (*storage->file)
		return (!*storage->parent && !storage->namespace_count) ||
		       fail(error,
			    "file: a disk is either a file or a parent's namespace; keep one");
	if (!*storage->parent)
		return fail(
			error,
			"this needs a line such as parent = \"nvme0\"; or file = \"disk.img\";");
	return storage->namespace_count ||
	       fail(error, "this needs a line such as namespace = <1>;");
}

bool storage_read(struct device_config *devices, const void *tree, int node, struct error *error)
{
	struct storage_config *storage = &devices->storages[devices->storage_count];

	if (devices->storage_count == MAX_STORAGES)
		return fail(error, "a cell can have at most %d storage nodes", MAX_STORAGES);
	devices->storage_count++;
	return node_read(&type, tree, node, storage, error) && check_whole(storage, error);
}

/* Linux's own driver would need the admin queue, which root keeps. */
bool storage_finish(struct storage_config *storage, bool for_linux, struct error *error)
{
	storage->served = for_linux || *storage->file;
	if (storage->served && storage->namespace_count > 1)
		return fail(error, "namespace: a Linux cell needs a storage node for each");
	return storage->served || !storage->read_only ||
	       fail(error, "read-only: a cell that drives the queues itself can always write");
}

bool storage_is_limited(const struct storage_config *storage)
{
	return storage->limits.rate || storage->limits.iops;
}

bool storage_enforces_itself(const struct storage_config *storage)
{
	return storage->self_enforced && !storage->served;
}

/* NVMe has no standard way to limit a function. */
bool storage_check_enforcer(const struct storage_config *storage, struct error *error)
{
	return !storage_is_limited(storage) || storage->served || storage->self_enforced ||
	       fail(error,
		    "%s: nothing outside the cell could enforce this; make the cell with a file, which root serves, or with \"self-enforced;\" to trust its own Caladan",
		    storage->limits.rate ? "rate" : "iops");
}

bool config_exports(const struct config *config)
{
	enum export_choice choice = config->devices.storages[0].export;

	return config->kind == KIND_DATAPLANE && config->devices.storage_count &&
	       node_is_first(config->devices.storages[0].name, "storage") &&
	       (choice == EXPORT_YES || (choice == EXPORT_UNSAID && !config->sealed));
}

bool storages_check(const struct config *config, struct error *error)
{
	for (size_t i = 0; i < config->devices.storage_count; i++) {
		const struct storage_config *storage = &config->devices.storages[i];
		bool is_first = !i && config->kind == KIND_DATAPLANE &&
				node_is_first(storage->name, "storage");

		if (!storage_check_enforcer(storage, error))
			return fail_in(error, storage->name);
		if (storage_enforces_itself(storage) && (!is_first || storage->namespace_count > 1))
			return fail(
				error,
				"%s: self-enforced: only a dataplane cell does this, for storage or storage0 with one namespace",
				storage->name);
		if (storage->export == EXPORT_YES && !is_first)
			return fail(
				error,
				"%s: export: only a dataplane cell's storage or storage0 can be exported",
				storage->name);
	}
	return true;
}

void storage_write(const struct storage_config *storage, void *tree)
{
	fdt32_t namespaces[CLOISTER_STORAGE_NAMESPACES];

	for (size_t i = 0; i < storage->namespace_count; i++)
		namespaces[i] = cpu_to_fdt32(storage->namespaces[i]);
	fdt_begin_node(tree, storage->name);
	tree_put_text(tree, "parent", storage->parent);
	if (storage->slot)
		fdt_property_u32(tree, "slot", storage->slot);
	if (storage->namespace_count)
		fdt_property(tree, "namespace", namespaces,
			     (int)(storage->namespace_count * sizeof(*namespaces)));
	tree_put_text(tree, "file", storage->file);
	tree_put_flag(tree, "read-only", storage->read_only);
	tree_put_text(tree, "rate",
		      storage->limits.rate ? size_format(storage->limits.rate).text : "");
	if (storage->limits.iops)
		fdt_property_u32(tree, "iops", storage->limits.iops);
	tree_put_flag(tree, "self-enforced", storage->self_enforced);
	if (storage->export)
		tree_put_text(tree, "export", storage->export == EXPORT_YES ? "yes" : "no");
	fdt_end_node(tree);
}
