// SPDX-License-Identifier: GPL-2.0-only
/* Reads and writes the properties of placement.h. */
#include <libfdt.h>
#include <stdio.h>
#include <stdlib.h>

#include "config.h"

#define MOST_PERCENT 90 /* root and the other cells need some too */

bool read_numa_node(struct config *config, struct value value, struct error *error)
{
	config->placement.has_node = true;
	return value_to_count(value, CLOISTER_MAX_NUMA_NODES - 1, &config->placement.node, error);
}

void write_numa_node(const struct config *config, struct buffer *value)
{
	fdt32_t node = cpu_to_fdt32(config->placement.node);

	if (config->placement.has_node)
		buffer_append(value, &node, sizeof(node));
}

static bool read_share(uint32_t *percent, struct value value, struct error *error)
{
	const char *text;
	long number;
	char *end;

	if (value_is_numbers(value))
		return fail(error,
			    "a bare number has no unit; write a share in quotes, such as \"25%%\"");
	if (!value_to_text(value, "25%", &text, error))
		return false;
	number = strtol(text, &end, 10);
	end += strspn(end, " ");
	if (*end != '%' || end[1 + strspn(end + 1, " ")] || number < 1 || number > MOST_PERCENT)
		return fail(error, "\"%s\" is not a whole share from \"1%%\" to \"%d%%\"", text,
			    MOST_PERCENT);
	*percent = number;
	return true;
}

static void write_share(uint32_t percent, struct buffer *value)
{
	char text[sizeof("4294967295%")];

	if (percent)
		buffer_append(value, text, snprintf(text, sizeof(text), "%u%%", percent) + 1);
}

bool read_cache(struct config *config, struct value value, struct error *error)
{
	return read_share(&config->placement.cache, value, error);
}

void write_cache(const struct config *config, struct buffer *value)
{
	write_share(config->placement.cache, value);
}

bool read_bandwidth(struct config *config, struct value value, struct error *error)
{
	return read_share(&config->placement.bandwidth, value, error);
}

void write_bandwidth(const struct config *config, struct buffer *value)
{
	write_share(config->placement.bandwidth, value);
}
