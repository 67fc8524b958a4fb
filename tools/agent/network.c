// SPDX-License-Identifier: GPL-2.0-only
/*
 * ip=ADDRESS:SERVER:GATEWAY:NETMASK:HOSTNAME:DEVICE:METHOD, as in Linux's nfsroot.rst, with IPv6
 * addresses in brackets. Distributions' kernels do not know the argument. DHCP is the system's own
 * business.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"

#define LOOPBACK "lo"

enum field {
	ADDRESS,
	SERVER,
	GATEWAY,
	NETMASK,
	HOSTNAME,
	DEVICE,
	FIELD_COUNT
};

struct address_attribute {
	struct rtattr header;
	uint8_t bytes[sizeof(struct in6_addr)];
};

static char *next_field(char **rest)
{
	char *field;

	if (!*rest)
		return "";
	if (**rest != '[')
		return strsep(rest, ":");
	field = strsep(rest, "]") + 1;
	strsep(rest, ":");
	return field;
}

/* With no name, the first one that is not the loopback. 0 for none. */
static unsigned int find_interface(const char *name)
{
	struct if_nameindex *all;
	unsigned int index = 0;

	if (*name)
		return if_nametoindex(name);
	all = if_nameindex();
	for (struct if_nameindex *one = all; one && one->if_index && !index; one++)
		if (strcmp(one->if_name, LOOPBACK) != 0)
			index = one->if_index;
	if (all)
		if_freenameindex(all);
	return index;
}

static bool tell_kernel(uint16_t type, void *body, size_t size)
{
	struct nlmsghdr header = { .nlmsg_len = NLMSG_LENGTH(size),
				   .nlmsg_type = type,
				   .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE };
	const struct iovec parts[] = { { &header, sizeof(header) }, { body, size } };
	int file = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	struct {
		struct nlmsghdr header;
		struct nlmsgerr verdict;
	} reply;
	bool answered = writev(file, parts, ARRAY_SIZE(parts)) > 0 &&
			read(file, &reply, sizeof(reply)) == sizeof(reply);

	close(file);
	if (answered)
		errno = -reply.verdict.error;
	return answered && (!errno || errno == EEXIST);
}

/* Returns how many of the attribute's bytes are not used. */
static size_t set_attribute(struct address_attribute *attribute, uint16_t type, int family,
			    const char *text)
{
	size_t size = family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);

	attribute->header = (struct rtattr){ RTA_LENGTH(size), type };
	inet_pton(family, text, attribute->bytes);
	return sizeof(attribute->bytes) - size;
}

static bool bring_up(unsigned int interface)
{
	struct ifinfomsg link = { .ifi_index = (int)interface,
				  .ifi_flags = IFF_UP,
				  .ifi_change = IFF_UP };

	return tell_kernel(RTM_SETLINK, &link, sizeof(link));
}

static bool add_address(unsigned int interface, int family, const char *address, const char *mask)
{
	struct {
		struct ifaddrmsg head;
		struct address_attribute local;
	} body = { .head = { .ifa_family = family, .ifa_index = interface } };
	size_t unused = set_attribute(&body.local, IFA_LOCAL, family, address);

	body.head.ifa_prefixlen = family == AF_INET ? __builtin_popcount(inet_addr(mask))
						    : strtol(mask, NULL, DECIMAL);
	return tell_kernel(RTM_NEWADDR, &body, sizeof(body) - unused);
}

static bool add_gateway(unsigned int interface, int family, const char *gateway)
{
	struct {
		struct rtmsg head;
		struct rtattr interface_header;
		uint32_t interface;
		struct address_attribute gateway;
	} body = {
		.head = { .rtm_family = family,
			  .rtm_table = RT_TABLE_MAIN,
			  .rtm_protocol = RTPROT_BOOT,
			  .rtm_type = RTN_UNICAST },
		.interface_header = { RTA_LENGTH(sizeof(interface)), RTA_OIF },
		.interface = interface,
	};
	size_t unused = set_attribute(&body.gateway, RTA_GATEWAY, family, gateway);

	return tell_kernel(RTM_NEWROUTE, &body, sizeof(body) - unused);
}

void configure_network(char *argument)
{
	int64_t deadline = now_ms() + PATIENCE_MS;
	const char *fields[FIELD_COUNT];
	unsigned int interface;
	int family;

	for (size_t i = 0; i < FIELD_COUNT; i++)
		fields[i] = next_field(&argument);
	if (!*fields[ADDRESS] || !*fields[NETMASK])
		return;
	family = strchr(fields[ADDRESS], ':') ? AF_INET6 : AF_INET;
	/* A VF's driver may come much later. */
	while (!(interface = find_interface(fields[DEVICE])) && now_ms() < deadline)
		poll(NULL, 0, RETRY_MS);
	errno = ENODEV;
	if (!interface || !bring_up(interface) ||
	    !add_address(interface, family, fields[ADDRESS], fields[NETMASK]) ||
	    (*fields[GATEWAY] && !add_gateway(interface, family, fields[GATEWAY])))
		complain("cannot set up the address %s: %m", fields[ADDRESS]);
}
