// SPDX-License-Identifier: GPL-2.0-only
/*
 * The properties of a cell file. Each is one row of a table, with a function that reads it and
 * one that writes it back. Whatever is not in the table is an error, never ignored.
 */
#include <ctype.h>
#include <libfdt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config.h"
#include "property.h"
#include "text.h"
#include "units.h"

#define ROOT_NODE 0
#define DIGITS	  "0123456789"
/* Every text at its longest, a CPU list with a number for each CPU, and the names and tags. */
#define MAX_TREE_SIZE                                                         \
	(sizeof(struct config) + MAX_CPUS * sizeof("8191") + NODE_TAGS_SIZE + \
	 (3 * MAX_NICS + MAX_STORAGES + MAX_SHARES + MAX_USER_LINKS + 1) * KIB)

static const char *const kinds[] = { [KIND_BARE] = "bare",
				     [KIND_LINUX] = "linux",
				     [KIND_CORE] = "core",
				     [KIND_DATAPLANE] = "dataplane" };

/* What other tools call the same things. */
static const struct {
	const char *word, *property;
} synonyms[] = {
	{ "name", "label" },	     { "type", "kind" },	 { "cpus", "cpu-count" },
	{ "cpu", "cpu-count" },	     { "vcpus", "cpu-count" },	 { "cores", "cpu-count" },
	{ "ram", "memory" },	     { "mem", "memory" },	 { "args", "arguments" },
	{ "bootargs", "arguments" }, { "cmdline", "arguments" }, { "append", "arguments" },
	{ "initramfs", "initrd" },   { "ramdisk", "initrd" },
};

const char *kind_name(enum cell_kind kind)
{
	return kind == KIND_UNKNOWN ? "unknown" : kinds[kind];
}

bool config_set_text(char *field, size_t size, const char *text, struct error *error)
{
	if (strlen(text) >= size)
		return fail(error, "this is longer than the limit of %zu bytes", size - 1);
	memcpy(field, text, strlen(text) + 1);
	return true;
}

bool is_name(const char *text, size_t size)
{
	bool valid = isalnum((unsigned char)text[0]) && strlen(text) < size;

	for (const char *at = text; *at; at++)
		valid &= isalnum((unsigned char)*at) || strchr(NAME_PUNCTUATION, *at);
	return valid;
}

bool config_set_name(struct config *config, const char *name, struct error *error)
{
	if (!is_name(name, sizeof(config->name)))
		return fail(
			error,
			"\"%s\" cannot name a cell; set a label of up to %zu letters, digits and \"%s\" that starts with a letter or digit",
			name, sizeof(config->name) - 1, NAME_PUNCTUATION);
	if (!strcmp(name, ROOT_NAME))
		return fail(error, "\"%s\" is the root cell's name; set another label", name);
	return config_set_text(config->name, sizeof(config->name), name, error);
}

static bool read_label(struct config *config, struct value value, struct error *error)
{
	const char *text;

	return value_to_text(value, "web", &text, error) && config_set_name(config, text, error);
}

bool is_word(const char *text, const char *word)
{
	text += strspn(text, " ");
	if (strncasecmp(text, word, strlen(word)) != 0)
		return false;
	text += strlen(word);
	return !text[strspn(text, " ")];
}

static bool read_kind(struct config *config, struct value value, struct error *error)
{
	const char *text;

	if (!value_to_text(value, "linux", &text, error))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (is_word(text, kinds[i])) {
			config->kind = i;
			return true;
		}
	}
	return fail(
		error,
		"\"%s\" is not a kind of cell; use \"bare\", \"linux\", \"core\" or \"dataplane\"",
		text);
}

static bool read_cpu_count(struct config *config, struct value value, struct error *error)
{
	if (!value_to_count(value, MAX_CPUS, &config->cpu_count, error))
		return false;
	return config->cpu_count || fail(error, "a cell needs at least one CPU");
}

static bool read_cpu_list(struct config *config, struct value value, struct error *error)
{
	if (value_is_numbers(value))
		return fail(
			error,
			"this takes text in quotes, such as \"2-3,6\"; for a number of CPUs, use cpu-count");
	if (!value_is_strings(value))
		return fail(error, "this takes a list of CPUs, such as \"2-3,6\"");
	for (size_t at = 0; at < value.size; at += strlen(value.bytes + at) + 1)
		if (!cpu_set_parse(&config->cpu_list, value.bytes + at, error))
			return false;
	return true;
}

static bool read_share_cores(struct config *config, struct value value, struct error *error)
{
	return value_to_flag(value, &config->share_cores, error);
}

static bool read_memory(struct config *config, struct value value, struct error *error)
{
	return value_to_memory(value, &config->memory, error);
}

static bool read_path(char path[PATH_MAX], struct value value, const char *example,
		      struct error *error)
{
	const char *text;

	if (!value_to_text(value, example, &text, error))
		return false;
	if (!*text)
		return fail(error, "this is empty; name a file, or leave the property out");
	return config_set_text(path, PATH_MAX, text, error);
}

static bool read_image(struct config *config, struct value value, struct error *error)
{
	return read_path(config->image, value, "hello", error);
}

static bool read_other_image(struct config *config, struct value value, struct error *error)
{
	return read_path(config->other_image, value, "hello", error);
}

static bool read_cell_file(struct config *config, struct value value, struct error *error)
{
	return read_path(config->cell_file, value, "/etc/cloister/web.dts", error);
}

static bool read_initrd(struct config *config, struct value value, struct error *error)
{
	return read_path(config->initrd, value, "initrd", error);
}

static bool read_kernel(struct config *config, struct value value, struct error *error)
{
	return read_path(config->kernel, value, "core-kernel-rt", error);
}

static bool read_arguments(struct config *config, struct value value, struct error *error)
{
	const char *text;

	return value_to_text(value, "quiet rdinit=/bin/sh", &text, error) &&
	       config_set_text(config->arguments, sizeof(config->arguments), text, error);
}

static bool read_environment(struct config *config, struct value value, struct error *error)
{
	if (!value_is_strings(value))
		return fail(error, "this takes a list of texts, such as \"TZ=UTC\", \"LANG=C\"");
	if (value.size > sizeof(config->environment))
		return fail(error, "this is longer than the limit of %zu bytes",
			    sizeof(config->environment));
	for (const char *at = value.bytes; at < value.bytes + value.size; at += strlen(at) + 1)
		if (*at == '=' || at[strcspn(at, "= ")] != '=')
			return fail(error, "\"%s\" is not of the form NAME=VALUE", at);
	memcpy(config->environment, value.bytes, value.size);
	config->environment_size = value.size;
	return true;
}

static bool read_all_cpus(struct config *config, struct value value, struct error *error)
{
	return value_to_flag(value, &config->all_cpus, error);
}

static bool read_sealed(struct config *config, struct value value, struct error *error)
{
	return value_to_flag(value, &config->sealed, error);
}

/* A writer leaves `value` without data to have its property left out. */

static void put_text(struct buffer *value, const char *text)
{
	if (*text)
		buffer_append(value, text, strlen(text) + 1);
}

static void put_flag(struct buffer *value, bool flag)
{
	if (flag)
		buffer_append(value, "", 0);
}

static void write_label(const struct config *config, struct buffer *value)
{
	put_text(value, config->name);
}

static void write_kind(const struct config *config, struct buffer *value)
{
	put_text(value, kind_name(config->kind));
}

static void write_cpu_count(const struct config *config, struct buffer *value)
{
	fdt32_t count = cpu_to_fdt32(config->cpu_count);

	buffer_append(value, &count, sizeof(count));
}

static void write_cpu_list(const struct config *config, struct buffer *value)
{
	cpu_set_format(&config->cpu_list, value);
	if (value->size)
		buffer_append(value, "", 1);
}

static void write_share_cores(const struct config *config, struct buffer *value)
{
	put_flag(value, config->share_cores);
}

static void write_memory(const struct config *config, struct buffer *value)
{
	put_text(value, size_format(config->memory).text);
}

static void write_image(const struct config *config, struct buffer *value)
{
	put_text(value, config->image);
}

static void write_other_image(const struct config *config, struct buffer *value)
{
	put_text(value, config->other_image);
}

static void write_cell_file(const struct config *config, struct buffer *value)
{
	put_text(value, config->cell_file);
}

static void write_initrd(const struct config *config, struct buffer *value)
{
	put_text(value, config->initrd);
}

static void write_kernel(const struct config *config, struct buffer *value)
{
	put_text(value, config->kernel);
}

static void write_arguments(const struct config *config, struct buffer *value)
{
	put_text(value, config->arguments);
}

static void write_environment(const struct config *config, struct buffer *value)
{
	if (config->environment_size)
		buffer_append(value, config->environment, config->environment_size);
}

static void write_all_cpus(const struct config *config, struct buffer *value)
{
	put_flag(value, config->all_cpus);
}

static void write_sealed(const struct config *config, struct buffer *value)
{
	put_flag(value, config->sealed);
}

static const struct property {
	const char *name;
	bool (*read)(struct config *config, struct value value, struct error *error);
	void (*write)(const struct config *config, struct buffer *value);
} properties[] = {
	{ "label", read_label, write_label },
	{ "kind", read_kind, write_kind },
	{ "cpu-count", read_cpu_count, write_cpu_count },
	{ "cpu-list", read_cpu_list, write_cpu_list },
	{ "share-cores", read_share_cores, write_share_cores },
	{ "memory", read_memory, write_memory },
	{ "boot-memory", read_boot_memory, write_boot_memory },
	{ "node-count", read_node_count, write_node_count },
	{ "image", read_image, write_image },
	{ OTHER_IMAGE, read_other_image, write_other_image },
	{ "initrd", read_initrd, write_initrd },
	{ "arguments", read_arguments, write_arguments },
	{ "environment", read_environment, write_environment },
	{ "files", read_files, write_files },
	{ "all-cpus", read_all_cpus, write_all_cpus },
	{ "sealed", read_sealed, write_sealed },
	{ "children", read_children, write_children },
	{ ORIGIN, read_origin, write_origin },
	{ CELL_FILE, read_cell_file, write_cell_file },
	{ "kernel", read_kernel, write_kernel },
	{ "devices", read_devices, write_devices },
	{ "device-slots", read_device_slots, write_device_slots },
	{ "io-ports", read_io_ports, write_io_ports },
	{ "numa-node", read_numa_node, write_numa_node },
	{ "cache", read_cache, write_cache },
	{ "memory-bandwidth", read_bandwidth, write_bandwidth },
	{ "on-failure", read_on_failure, write_on_failure },
	{ "watchdog", read_watchdog, write_watchdog },
	{ "watchdog-start", read_watchdog_start, write_watchdog_start },
};

static const struct property *find_property(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(properties); i++)
		if (!strcmp(name, properties[i].name))
			return &properties[i];
	return NULL;
}

static bool refuse_unknown_property(const char *name, struct error *error)
{
	struct suggestion suggestion = { .word = name };

	for (size_t i = 0; i < ARRAY_SIZE(properties); i++)
		suggestion_offer(&suggestion, properties[i].name);
	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++)
		if (is_word(name, synonyms[i].word))
			suggestion.best = synonyms[i].property;
	if (suggestion.best)
		return fail(error, "unknown property; did you mean \"%s\"?", suggestion.best);
	return fail(error, "unknown property; \"cloister cell check --help\" lists them");
}

struct reader {
	struct config *config;
	bool seen[ARRAY_SIZE(properties)];
};

static bool read_property(void *context, const char *name, struct value value, struct error *error)
{
	struct reader *reader = context;
	const struct property *property = find_property(name);

	if (!property)
		return refuse_unknown_property(name, error);
	if (reader->seen[property - properties])
		return fail(error, "this is set twice");
	reader->seen[property - properties] = true;
	return property->read(reader->config, value, error);
}

/* Is it the type's name, with or without a number? */
static bool node_is(const char *name, const char *type)
{
	size_t length = strlen(type);

	return !strncmp(name, type, length) && !name[length + strspn(name + length, DIGITS)];
}

static bool read_subnode(struct config *config, const void *fdt, int node, struct error *error)
{
	const char *name = fdt_get_name(fdt, node, NULL);

	if (node_config_claims(name))
		return node_config_read(config, fdt, node, error);
	if (!strcmp(name, BALANCE_NODE))
		return balance_read(config, fdt, node, error) || fail_in(error, name);
	if (node_is(name, "nic"))
		return nic_read(&config->devices, fdt, node, error) || fail_in(error, name);
	if (node_is(name, "storage"))
		return storage_read(&config->devices, fdt, node, error) || fail_in(error, name);
	if (node_is(name, "link"))
		return link_read(&config->links, fdt, node, error) || fail_in(error, name);
	if (node_is(name, "share"))
		return share_read(&config->links, fdt, node, error) || fail_in(error, name);
	return fail(error,
		    "%s: unknown node; a cell's properties go directly inside \"/ { ... };\"",
		    name);
}

static bool check_whole(struct config *config, struct error *error)
{
	uint32_t listed = cpu_set_count(&config->cpu_list);

	if (!config->memory)
		return fail(error, "memory: this is missing; add a line such as memory = \"64M\";");
	if (listed && config->cpu_count && listed != config->cpu_count)
		return fail(error, "cpu-count: this says %u but cpu-list has %u; keep one of them",
			    config->cpu_count, listed);
	for (size_t i = 0; i < config->devices.storage_count; i++)
		if (!storage_finish(&config->devices.storages[i], config->kind == KIND_LINUX,
				    error))
			return fail_in(error, config->devices.storages[i].name);
	if (config->environment_size && config->kind != KIND_DATAPLANE)
		return fail(error, "environment: only a dataplane cell's program has one");
	if ((config->files_size || config->all_cpus) && config->kind != KIND_DATAPLANE)
		return fail(error, "%s: this is only for a dataplane cell's program",
			    config->all_cpus ? "all-cpus" : "files");
	if (!config->cpu_count)
		config->cpu_count = listed ? listed : 1;
	return elastic_config_check(config, error) && node_config_check(config, error) &&
	       care_config_finish(config, error);
}

bool config_from_tree(const struct buffer *tree, struct config *config, struct error *error)
{
	struct reader reader = { .config = config };
	const void *fdt = tree->data;
	int offset;

	if (tree->size < sizeof(struct fdt_header) ||
	    fdt_version(fdt) < FDT_LAST_SUPPORTED_VERSION || fdt_check_full(fdt, tree->size) ||
	    !fdt_get_name(fdt, ROOT_NODE, NULL))
		return fail(error,
			    "the compiled device tree is truncated or damaged; compile it again");

	memset(config, 0, sizeof(*config));
	if (!node_for_each_property(fdt, ROOT_NODE, read_property, &reader, error))
		return false;
	fdt_for_each_subnode(offset, fdt, ROOT_NODE) {
		if (!read_subnode(config, fdt, offset, error))
			return false;
	}
	return check_whole(config, error) && device_config_finish(&config->devices, error) &&
	       nics_check(config, error) && storages_check(config, error);
}

void config_to_tree(const struct config *config, struct buffer *tree)
{
	void *fdt = allocate(MAX_TREE_SIZE);

	fdt_create(fdt, MAX_TREE_SIZE);
	fdt_finish_reservemap(fdt);
	fdt_begin_node(fdt, "");
	for (size_t i = 0; i < ARRAY_SIZE(properties); i++) {
		struct buffer value = { 0 };

		properties[i].write(config, &value);
		if (value.data)
			fdt_property(fdt, properties[i].name, value.data, (int)value.size);
		buffer_free(&value);
	}
	node_config_write(config, fdt);
	balance_write(&config->elastic.balance, fdt);
	for (size_t i = 0; i < config->devices.nic_count; i++)
		nic_write(&config->devices.nics[i], fdt);
	for (size_t i = 0; i < config->devices.storage_count; i++)
		storage_write(&config->devices.storages[i], fdt);
	link_config_write(&config->links, fdt);
	fdt_end_node(fdt);
	fdt_finish(fdt);
	buffer_append(tree, fdt, fdt_totalsize(fdt));
	free(fdt);
}
