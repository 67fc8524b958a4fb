// SPDX-License-Identifier: GPL-2.0-only
/* The properties of a `nic` that tune the sockets of a dataplane cell. */
#include <stdio.h>
#include <string.h>

#include "config.h"
#include "units.h"

#define EXAMPLE	  "80:1"
#define LAST_CORE 63

struct port_cores {
	uint32_t ports[MAX_PORT_CORES];
	size_t count;
	char *end; /* of the text so far */
};

static bool take_rule(void *context, const char *item, struct error *error)
{
	struct port_cores *rules = context;
	int length = (int)strcspn(item, ":");
	char port_text[sizeof("0000065535")];
	uint32_t port, core;

	snprintf(port_text, sizeof(port_text), "%.*s", length, item);
	if (!item[length] || length >= (int)sizeof(port_text) ||
	    !count_parse(port_text, UINT16_MAX, &port, error) || !port ||
	    !count_parse(item + length + 1, LAST_CORE, &core, error))
		return fail(error, "\"%s\" is not a port and one of the cell's cores, as in \"%s\"",
			    item, EXAMPLE);
	for (size_t i = 0; i < rules->count; i++)
		if (rules->ports[i] == port)
			return fail(error, "port %u is named twice", port);
	if (rules->count == MAX_PORT_CORES)
		return fail(error, "this can name at most %d ports", MAX_PORT_CORES);
	rules->end += sprintf(rules->end, "%s%u:%u", rules->count ? "," : "", port, core);
	rules->ports[rules->count++] = port;
	return true;
}

bool read_port_cores(void *node, struct value value, struct error *error)
{
	struct nic_config *nic = node;
	struct port_cores rules = { .end = nic->port_cores };

	return value_for_each_item(value, EXAMPLE, take_rule, &rules, error);
}

bool read_poll_time(void *node, struct value value, struct error *error)
{
	struct nic_config *nic = node;
	uint64_t nanoseconds;
	const char *text;

	if (!value_to_text(value, "1ms", &text, error) || !time_parse(text, &nanoseconds, error))
		return false;
	snprintf(nic->poll_time, sizeof(nic->poll_time), "%lluus", nanoseconds / NS_PER_US);
	return true;
}
