// SPDX-License-Identifier: GPL-2.0-only
/* The arguments that tell a Linux cell the addresses of its nics. */
#include <stdio.h>
#include <string.h>

#include "boot.h"

/* As in Linux's nfsroot.rst and, for IPv6, dracut.cmdline(7). */
static void append_ip_argument(struct buffer *line, const struct ip_address *address,
			       const struct ip_address *gateway, const char *interface)
{
	bool wide = address->family == AF_INET6;
	const char *open = wide ? "[" : "", *close = wide ? "]" : "";
	char argument[3 * sizeof(struct device_text)], mask[INET_ADDRSTRLEN];

	if (wide) {
		snprintf(mask, sizeof(mask), "%u", address->prefix);
	} else {
		uint32_t bits = htonl(UINT32_MAX << (IPV4_BITS - address->prefix));

		inet_ntop(AF_INET, &bits, mask, sizeof(mask));
	}
	snprintf(argument, sizeof(argument), " ip=%s%s%s::%s%s%s:%s::%s:off", open,
		 ip_text(address).text, close, gateway ? open : "", ip_text(gateway).text,
		 gateway ? close : "", mask, interface);
	buffer_append_string(line, argument);
}

void nic_linux_arguments(const struct device_config *devices, struct buffer *line)
{
	for (size_t i = 0; i < devices->nic_count; i++) {
		const struct nic_config *nic = &devices->nics[i];
		char interface[NODE_NAME_SIZE] = "";

		/* A lone interface is found whatever the cell calls it. */
		if (devices->nic_count > 1 && *nic->peer)
			memcpy(interface, nic->name, sizeof(interface));
		else if (devices->nic_count > 1) /* the nics have the first slots */
			snprintf(interface, sizeof(interface), "eth%u", nic->slot - 1);
		if (nic->dhcp) {
			buffer_append_string(line, " ip=:::::");
			buffer_append_string(line, interface);
			buffer_append_string(line, ":" DHCP);
		}
		for (size_t j = 0; j < nic->addresses.count; j++) {
			const struct ip_address *address = &nic->addresses.items[j];
			bool first = ip_find_family(&nic->addresses, address->family) == address;

			append_ip_argument(line, address,
					   first ? ip_find_family(&nic->gateways, address->family)
						 : NULL,
					   interface);
		}
	}
}
