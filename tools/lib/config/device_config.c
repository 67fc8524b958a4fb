// SPDX-License-Identifier: GPL-2.0-only
/* The properties `devices` and `io-ports`, and the slots of a cell's functions. */
#include <ctype.h>
#include <libfdt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config.h"
#include "pci.h"

#define SEPARATORS    ", \t"
#define FIRST_SLOT    1
#define EXAMPLE_PORTS "0x2f8-0x2ff"
#define EXAMPLE_PCI   "0000:03:00.0"

/* "0x2f8 - 0x2ff" is one item. */
static void close_up_dashes(char *text)
{
	char *to = text;

	for (const char *at = text; *at; at++)
		if (*at != ' ' || (at[strspn(at, " ")] != '-' && (to == text || to[-1] != '-')))
			*to++ = *at;
	*to = '\0';
}

bool value_for_each_item(struct value value, const char *example,
			 bool (*take)(void *context, const char *item, struct error *error),
			 void *context, struct error *error)
{
	struct buffer list = { 0 };
	char *rest, *item;
	bool done;

	if (!value_is_strings(value))
		return fail(error, "this takes text in quotes, such as \"%s\"", example);
	buffer_append(&list, value.bytes, value.size);
	for (size_t at = 0; at < list.size; at++)
		if (!list.data[at])
			list.data[at] = ',';
	close_up_dashes(list.data);
	item = strtok_r(list.data, SEPARATORS, &rest);
	done = item || fail(error, "this is empty; write it like \"%s\", or leave it out", example);
	for (; done && item; item = strtok_r(NULL, SEPARATORS, &rest))
		done = take(context, item, error);
	buffer_free(&list);
	return done;
}

static bool take_function(void *context, const char *item, struct error *error)
{
	struct device_config *devices = context;
	uint32_t id;

	if (!pci_parse(item, &id))
		return fail(error,
			    "\"%s\" is not a PCI address such as \"" EXAMPLE_PCI
			    "\"; \"cloister device list\" shows them",
			    item);
	for (size_t i = 0; i < devices->function_count; i++)
		if (devices->functions[i] == id)
			return fail(error, "%s is listed twice", pci_name(id).text);
	if (devices->function_count == CLOISTER_MAX_FUNCTIONS)
		return fail(error, "a cell can have at most %d", CLOISTER_MAX_FUNCTIONS);
	devices->functions[devices->function_count++] = id;
	return true;
}

bool read_devices(struct config *config, struct value value, struct error *error)
{
	return value_for_each_item(value, EXAMPLE_PCI, take_function, &config->devices, error);
}

void write_devices(const struct config *config, struct buffer *value)
{
	for (size_t i = 0; i < config->devices.function_count; i++)
		buffer_append(value, pci_name(config->devices.functions[i]).text,
			      sizeof(struct pci_name));
}

size_t device_queue_count(const struct device_config *devices)
{
	size_t count = 0;

	for (size_t i = 0; i < devices->storage_count; i++)
		count += !devices->storages[i].served;
	return count;
}

size_t device_count(const struct device_config *devices)
{
	size_t count = device_queue_count(devices) + devices->function_count;

	for (size_t i = 0; i < devices->nic_count; i++)
		count += !*devices->nics[i].peer;
	return count;
}

uint32_t device_slot(const struct device_config *devices, size_t function)
{
	return FIRST_SLOT + device_count(devices) - devices->function_count + function;
}

/* Only a config that has been resolved before has these, and they are worked out afresh. */
bool read_device_slots(struct config *config, struct value value, struct error *error)
{
	return (value_is_numbers(value) &&
		value.size == config->devices.function_count * sizeof(fdt32_t)) ||
	       fail(error, "Cloister chooses the slots; leave this out");
}

void write_device_slots(const struct config *config, struct buffer *value)
{
	for (size_t i = 0; i < config->devices.function_count; i++) {
		fdt32_t slot = cpu_to_fdt32(device_slot(&config->devices, i));

		buffer_append(value, &slot, sizeof(slot));
	}
}

/* Without its 0x, "378" could mean either base. */
static bool parse_port(const char **text, uint16_t *port)
{
	unsigned long number;
	char *end;

	if (strncasecmp(*text, "0x", strlen("0x")) != 0 ||
	    !isxdigit((unsigned char)(*text)[strlen("0x")]))
		return false;
	number = strtoul(*text, &end, HEXADECIMAL);
	*text = end;
	*port = number;
	return number <= UINT16_MAX;
}

static bool parse_port_range(const char *text, struct cloister_port_range *range)
{
	if (!parse_port(&text, &range->first))
		return false;
	range->last = range->first;
	if (*text == '-') {
		text++;
		if (!parse_port(&text, &range->last))
			return false;
	}
	return !*text && range->first <= range->last;
}

static bool take_ports(void *context, const char *item, struct error *error)
{
	struct device_config *devices = context;
	struct cloister_port_range range;

	if (!parse_port_range(item, &range))
		return fail(
			error,
			"\"%s\" is not a rising range of ports up to 0xffff, such as \"" EXAMPLE_PORTS
			"\"",
			item);
	for (size_t i = 0; i < devices->port_count; i++)
		if (range.first <= devices->ports[i].last && devices->ports[i].first <= range.last)
			return fail(error, "%s overlaps %s", item,
				    port_range_text(devices->ports[i]).text);
	if (devices->port_count == CLOISTER_MAX_PORT_RANGES)
		return fail(error, "a cell can have at most %d ranges", CLOISTER_MAX_PORT_RANGES);
	devices->ports[devices->port_count++] = range;
	return true;
}

bool read_io_ports(struct config *config, struct value value, struct error *error)
{
	return value_for_each_item(value, EXAMPLE_PORTS, take_ports, &config->devices, error);
}

struct device_text port_range_text(struct cloister_port_range range)
{
	struct device_text text;

	snprintf(text.text, sizeof(text.text), "0x%x-0x%x", range.first, range.last);
	return text;
}

void write_io_ports(const struct config *config, struct buffer *value)
{
	for (size_t i = 0; i < config->devices.port_count; i++) {
		struct device_text range = port_range_text(config->devices.ports[i]);

		buffer_append(value, range.text, strlen(range.text) + 1);
	}
}

/* A node's config starts with its name. */
static int compare_names(const void *one, const void *other)
{
	return strverscmp(one, other);
}

static bool give_slot(const char *name, bool is_link, uint32_t *slot, uint32_t *next,
		      struct error *error)
{
	uint32_t chosen = is_link ? 0 : (*next)++;

	if (*slot && *slot != chosen)
		return fail(error, "%s: slot: Cloister chooses the slots; leave this out", name);
	*slot = chosen;
	return true;
}

bool device_config_finish(struct device_config *devices, struct error *error)
{
	uint32_t slot = FIRST_SLOT;

	if (device_count(devices) > CLOISTER_MAX_FUNCTIONS)
		return fail(error, "devices: with its nics and storage, a cell can have at most %d",
			    CLOISTER_MAX_FUNCTIONS);
	qsort(devices->nics, devices->nic_count, sizeof(*devices->nics), compare_names);
	qsort(devices->storages, devices->storage_count, sizeof(*devices->storages), compare_names);
	for (size_t i = 0; i < devices->nic_count; i++)
		if (!give_slot(devices->nics[i].name, *devices->nics[i].peer,
			       &devices->nics[i].slot, &slot, error))
			return false;
	for (size_t i = 0; i < devices->storage_count; i++)
		if (!give_slot(devices->storages[i].name, devices->storages[i].served,
			       &devices->storages[i].slot, &slot, error))
			return false;
	return true;
}
