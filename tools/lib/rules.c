// SPDX-License-Identifier: GPL-2.0-only
/* Root's end of a link keeps the rules that it enforces, so those are the ones in force. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "rules.h"

struct ends {
	struct cloister_link_status *links;
	size_t count;
};

/* Leaves the cause of a failure in errno. */
static bool ask_end(const struct ends *ends, const char *nic, unsigned long request,
		    struct cloister_rules *rules)
{
	int handle = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), cause;
	struct ifreq interface = { .ifr_data = (void *)rules };

	for (size_t i = 0; i < ends->count; i++)
		if (!strcmp(ends->links[i].end.name, nic))
			memcpy(interface.ifr_name, ends->links[i].interface,
			       sizeof(interface.ifr_name));
	cause = ioctl(handle, request, &interface) ? errno : 0;
	close(handle);
	errno = cause;
	return !cause;
}

static bool has_link_to_root(const struct config *cell)
{
	for (size_t i = 0; i < cell->devices.nic_count; i++)
		if (nic_goes_to_root(&cell->devices.nics[i]))
			return true;
	return false;
}

static const struct nic_config *find_nic(const struct config *config, const char *name)
{
	for (size_t i = 0; i < config->devices.nic_count; i++)
		if (!strcmp(config->devices.nics[i].name, name))
			return &config->devices.nics[i];
	return NULL;
}

static bool check_can_change(const struct config *cell, const struct nic_config *wanted,
			     struct error *error)
{
	const struct nic_config *nic = find_nic(cell, wanted->name);

	if (!nic)
		return fail(error, "cell \"%s\" has no nic of this name", cell->name);
	if (nic_goes_to_root(nic) ||
	    (nic->rate == wanted->rate && !wanted->rules.rule_count && !wanted->rules.receive_rate))
		return true;
	return fail(
		error,
		"only a nic that is a link to root can change its rules; create the cell again");
}

/* Who the cell is stays as it was made. */
static struct cloister_rules rules_for(const struct nic_config *nic,
				       const struct nic_config *wanted)
{
	struct cloister_rules rules = wanted->rules;

	rules.send_rate = wanted->rate;
	rules.dhcp = nic->dhcp || !nic->addresses.count;
	rules.address_count = nic->addresses.count;
	memcpy(rules.mac, nic->mac, sizeof(rules.mac));
	for (size_t i = 0; i < nic->addresses.count; i++) {
		const struct ip_address *address = &nic->addresses.items[i];

		memcpy(rules.addresses[i].bytes, address->bytes, sizeof(address->bytes));
		rules.addresses[i].size = address->family == AF_INET ? sizeof(struct in_addr)
								     : sizeof(struct in6_addr);
	}
	return rules;
}

bool rules_apply(struct control *control, const struct config *cell, const struct config *wanted,
		 struct error *error)
{
	struct ends ends = { 0 };
	bool done;

	for (const struct nic_config *nic = wanted->devices.nics;
	     nic < wanted->devices.nics + wanted->devices.nic_count; nic++)
		if (!check_can_change(cell, nic, error))
			return fail_in(error, nic->name);
	done = !has_link_to_root(cell) ||
	       control_links(control, cell->name, &ends.links, &ends.count, error);
	for (size_t i = 0; done && i < cell->devices.nic_count; i++) {
		const struct nic_config *nic = &cell->devices.nics[i],
					*new = find_nic(wanted, nic->name);
		struct cloister_rules rules;

		if (!new || !nic_goes_to_root(nic))
			continue;
		rules = rules_for(nic, new);
		done = ask_end(&ends, nic->name, CLOISTER_RULES_SET, &rules) ||
		       fail(error, "%s: cannot set its rules: %s", nic->name, strerror(errno));
	}
	free(ends.links);
	return done;
}

void rules_refresh(struct control *control, struct config *cell)
{
	struct ends ends = { 0 };
	struct error ignored; /* the cell has gone, which the caller learns soon enough */

	if (has_link_to_root(cell))
		control_links(control, cell->name, &ends.links, &ends.count, &ignored);
	for (struct nic_config *nic = cell->devices.nics;
	     ends.count && nic < cell->devices.nics + cell->devices.nic_count; nic++)
		if (nic_goes_to_root(nic) &&
		    ask_end(&ends, nic->name, CLOISTER_RULES_GET, &nic->rules))
			nic->rate = nic->rules.send_rate;
	free(ends.links);
}
