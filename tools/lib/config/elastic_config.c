// SPDX-License-Identifier: GPL-2.0-only
/* The properties that let a cell shrink below, and grow beyond, what it starts with. */
#include <libfdt.h>

#include "config.h"
#include "resize.h"
#include "units.h"

bool read_boot_memory(struct config *config, struct value value, struct error *error)
{
	return value_to_memory(value, &config->elastic.boot_memory, error);
}

void write_boot_memory(const struct config *config, struct buffer *value)
{
	struct size_text size = size_format(config->elastic.boot_memory);

	if (config->elastic.boot_memory)
		buffer_append(value, size.text, strlen(size.text) + 1);
}

bool read_node_count(struct config *config, struct value value, struct error *error)
{
	if (!value_to_count(value, CLOISTER_MAX_NODES, &config->elastic.node_count, error))
		return false;
	return config->elastic.node_count || fail(error, "a core cell needs at least one node");
}

void write_node_count(const struct config *config, struct buffer *value)
{
	fdt32_t count = cpu_to_fdt32(config->elastic.node_count);

	if (count)
		buffer_append(value, &count, sizeof(count));
}

static bool check_boot_memory(const struct config *config, struct error *error)
{
	uint64_t boot_memory = config->elastic.boot_memory;

	if (config->kind == KIND_BARE)
		return fail(error,
			    "a bare cell cannot take in memory once it runs; leave this out");
	if (boot_memory > config->memory)
		return fail(error, "this is a part of the cell's memory, so it can be %s at most",
			    size_format(config->memory).text);
	if (config->kind == KIND_LINUX && boot_memory < config->memory &&
	    (boot_memory % LINUX_BLOCK_SIZE || config->memory % LINUX_BLOCK_SIZE))
		return fail(
			error,
			"Linux adds memory in blocks of %s; make both this and \"memory\" multiples of that",
			size_format(LINUX_BLOCK_SIZE).text);
	return true;
}

bool elastic_config_check(const struct config *config, struct error *error)
{
	if (config->elastic.node_count && !kind_has_nodes(config->kind))
		return fail(error, "node-count: only a core cell has nodes; set kind = \"core\"");
	return !config->elastic.boot_memory || check_boot_memory(config, error) ||
	       fail_in(error, "boot-memory");
}
