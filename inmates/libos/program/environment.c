// SPDX-License-Identifier: BSD-2-Clause
/*
 * The program's environment: the cell file's `environment`, and CLOISTER_<NODE>_<PROPERTY> for each
 * property of its nic and storage nodes.
 */
#include <libfdt.h>

#include <cloister/inmate/watchdog.h>

#include "devices/devices.h"
#include "program/program.h"

#define OWN_VARIABLES "environment"

static const char *const defaults[] = { "HOME=/", "PATH=/usr/bin:/bin", "TERM=dumb" };

static void put(void *context, char byte)
{
	struct strings *strings = context;

	if (strings->text)
		strings->text[strings->size] = byte;
	strings->size++;
	strings->count += !byte;
}

static PRINTF_LIKE(2, 3) void put_text(struct strings *strings, const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	vformat(put, strings, pattern, arguments);
	va_end(arguments);
}

static void put_variable(struct strings *strings, const char *variable)
{
	put_text(strings, "%s", variable);
	put(strings, 0);
}

static void put_in_capitals(struct strings *strings, const char *name)
{
	for (; *name; name++)
		put(strings, *name >= 'a' && *name <= 'z' ? *name - 'a' + 'A'
			     : *name == '-'		  ? '_'
							  : *name);
}

static void put_name(struct strings *strings, const char *node, const char *property)
{
	put_text(strings, "CLOISTER_");
	put_in_capitals(strings, node);
	put(strings, '_');
	put_in_capitals(strings, property);
	put(strings, '=');
}

static bool is_text(const char *value, int size)
{
	return size > 1 && value[0] && !value[size - 1];
}

/* Several strings are joined by commas. A property with no value is 1. */
static void put_value(struct strings *strings, const char *value, int size)
{
	if (is_text(value, size))
		for (int at = 0; at < size - 1; at++)
			put(strings, value[at] ?: ',');
	else if (size == sizeof(fdt32_t))
		put_text(strings, "%u", fdt32_ld((const fdt32_t *)value));
	else if (size == sizeof(fdt64_t))
		put_text(strings, "%lu", fdt64_ld((const fdt64_t *)value));
	else if (!size)
		put(strings, '1');
}

static void put_node(struct strings *strings, const void *config, int node, const char *node_name)
{
	int property;

	fdt_for_each_property_offset(property, config, node) {
		const char *name;
		int size;
		const char *value = fdt_getprop_by_offset(config, property, &name, &size);

		put_name(strings, node_name, name);
		put_value(strings, value, size);
		put(strings, 0);
		if (!strcmp(name, "slot")) {
			put_name(strings, node_name, "device");
			put_text(strings, FUNCTION_ADDRESS, fdt32_ld((const fdt32_t *)value));
			put(strings, 0);
		}
	}
}

static void put_devices(struct strings *strings, const void *config, const char *type)
{
	int node;

	fdt_for_each_subnode(node, config, 0) {
		const char *name = fdt_get_name(config, node, NULL);

		if (strncmp(name, type, strlen(type)) == 0)
			put_node(strings, config, node,
				 strcmp(name + strlen(type), "0") == 0 ? type : name);
	}
}

static bool is_overridden(const void *config, const char *variable)
{
	size_t name_size = strchr(variable, '=') + 1 - variable;
	const char *own;

	for (int index = 0; (own = fdt_stringlist_get(config, 0, OWN_VARIABLES, index, NULL));
	     index++)
		if (!strncmp(own, variable, name_size))
			return true;
	return false;
}

static void put_all(struct strings *strings, const void *config)
{
	for (int index = 0; index < fdt_stringlist_count(config, 0, OWN_VARIABLES); index++)
		put_variable(strings, fdt_stringlist_get(config, 0, OWN_VARIABLES, index, NULL));
	for (size_t index = 0; index < COUNT_OF(defaults); index++)
		if (!is_overridden(config, defaults[index]))
			put_variable(strings, defaults[index]);
	put_text(strings, "CLOISTER_CELL=");
	put_variable(strings, cell_name);
	if (watchdog_timeout_ms()) {
		put_text(strings, "CLOISTER_WATCHDOG_MS=%u", watchdog_timeout_ms());
		put(strings, 0);
	}
	put_devices(strings, config, "nic");
	put_devices(strings, config, "storage");
}

struct strings environment_build(const void *config)
{
	struct strings measured = { 0 }, strings = { 0 };

	put_all(&measured, config);
	strings.text = needed(heap_take(measured.size));
	put_all(&strings, config);
	return strings;
}
