// SPDX-License-Identifier: GPL-2.0-only
/*
 * Root routes for a cell, since a bridge would mean moving root's own addresses. If the cell's
 * address lies in the network of one of root's interfaces, root answers for it there, answers for
 * that network on the link, and forwards between the two. Otherwise the network is theirs alone,
 * and root takes the gateway's address, or else the first.
 *
 * The command is static and Debian's libmnl is not, so the few messages are made here.
 */
#include <errno.h>
#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "routes.h"
#include "uplinks.h"

#define MESSAGE_SIZE 1024
#define NEW	     (NLM_F_CREATE | NLM_F_EXCL)

struct message {
	struct nlmsghdr header;
	char body[MESSAGE_SIZE];
};

static size_t size_of(const struct ip_address *address)
{
	return address->family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

/* Returns the part that is the type's own. */
static void *begin(struct message *message, uint16_t type, uint16_t flags, size_t size)
{
	*message =
		(struct message){ .header = { .nlmsg_len = NLMSG_SPACE(size),
					      .nlmsg_type = type,
					      .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags } };
	return message->body;
}

static void put(struct message *message, uint16_t type, const void *bytes, size_t size)
{
	struct rtattr *attribute = (struct rtattr *)((char *)message + message->header.nlmsg_len);

	*attribute = (struct rtattr){ .rta_len = RTA_LENGTH(size), .rta_type = type };
	memcpy(RTA_DATA(attribute), bytes, size);
	message->header.nlmsg_len += RTA_SPACE(size);
}

/* Like the functions below, it leaves the cause of a failure in errno. */
static bool submit(struct message *message)
{
	int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), cause;
	const struct nlmsgerr *answer = (const struct nlmsgerr *)message->body;

	if (netlink < 0)
		return false;
	if (send(netlink, message, message->header.nlmsg_len, 0) < 0 ||
	    recv(netlink, message, sizeof(*message), 0) < 0)
		cause = errno;
	else
		cause = -answer->error;
	close(netlink);
	errno = cause;
	return !cause;
}

static bool bring_up(const struct interface *link, const char *alias)
{
	struct message message;
	struct ifinfomsg *info = begin(&message, RTM_SETLINK, 0, sizeof(*info));

	info->ifi_index = (int)link->index;
	info->ifi_flags = info->ifi_change = IFF_UP;
	put(&message, IFLA_IFALIAS, alias, strlen(alias));
	return submit(&message);
}

static bool add_route(const struct interface *link, const struct ip_address *address)
{
	struct message message;
	struct rtmsg *route = begin(&message, RTM_NEWROUTE, NEW, sizeof(*route));

	*route = (struct rtmsg){ .rtm_family = address->family,
				 .rtm_dst_len = size_of(address) * CHAR_BIT,
				 .rtm_table = RT_TABLE_MAIN,
				 .rtm_protocol = RTPROT_STATIC,
				 .rtm_scope = RT_SCOPE_LINK,
				 .rtm_type = RTN_UNICAST };
	put(&message, RTA_DST, address->bytes, size_of(address));
	put(&message, RTA_OIF, &link->index, sizeof(link->index));
	return submit(&message);
}

/* Without the network's route, since other cells may be in it. */
static bool add_address(const struct interface *link, const struct ip_address *address)
{
	struct message message;
	struct ifaddrmsg *info =
		begin(&message, RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE, sizeof(*info));

	*info = (struct ifaddrmsg){ .ifa_family = address->family,
				    .ifa_prefixlen = size_of(address) * CHAR_BIT,
				    .ifa_flags = address->family == AF_INET6 ? IFA_F_NODAD : 0,
				    .ifa_index = link->index };
	put(&message, IFA_LOCAL, address->bytes, size_of(address));
	return submit(&message);
}

static bool change_proxy(uint16_t type, const struct interface *uplink,
			 const struct ip_address *address)
{
	struct message message;
	struct ndmsg *neighbour =
		begin(&message, type, type == RTM_NEWNEIGH ? NLM_F_CREATE | NLM_F_REPLACE : 0,
		      sizeof(*neighbour));

	*neighbour = (struct ndmsg){ .ndm_family = address->family,
				     .ndm_ifindex = (int)uplink->index,
				     .ndm_state = NUD_PERMANENT,
				     .ndm_flags = NTF_PROXY };
	put(&message, NDA_DST, address->bytes, size_of(address));
	return submit(&message);
}

/* By default Linux takes a router's word for addresses and routes. Root may have no IPv6. */
static bool ignore_routers(const struct interface *link)
{
	return interface_set("ipv6/conf", link, "accept_ra", 0) || errno == ENOENT;
}

static in_addr_t ipv4_of(const struct sockaddr *address)
{
	return ((const struct sockaddr_in *)address)->sin_addr.s_addr;
}

/*
 * Finds root's interface in whose network an IPv4 address lies. Fails if it is root's own. IPv6 has
 * no forwarding by the interface, so that is left to whoever runs the machine.
 */
static bool find_uplink(const struct ip_address *address, struct interface *uplink)
{
	struct ifaddrs *all;
	bool is_roots = false;
	in_addr_t wanted;

	*uplink = (struct interface){ 0 };
	if (address->family != AF_INET)
		return true;
	if (getifaddrs(&all))
		return false;
	memcpy(&wanted, address->bytes, sizeof(wanted));
	for (const struct ifaddrs *at = all; at; at = at->ifa_next) {
		if (!at->ifa_addr || at->ifa_addr->sa_family != AF_INET ||
		    (ipv4_of(at->ifa_addr) ^ wanted) & ipv4_of(at->ifa_netmask))
			continue;
		is_roots |= ipv4_of(at->ifa_addr) == wanted;
		snprintf(uplink->name, sizeof(uplink->name), "%.*s",
			 (int)strcspn(at->ifa_name, ":"), at->ifa_name);
		uplink->index = if_nametoindex(uplink->name);
	}
	freeifaddrs(all);
	errno = EEXIST;
	return !is_roots;
}

static struct ip_address roots_address(const struct nic_config *nic, const struct ip_address *cells)
{
	const struct ip_address *gateway = ip_find_family(&nic->gateways, cells->family);
	struct ip_address first = *cells;
	size_t size = size_of(cells);

	if (gateway)
		return *gateway;
	for (size_t bit = cells->prefix; bit < size * CHAR_BIT; bit++)
		first.bytes[bit / CHAR_BIT] &= ~BIT(CHAR_BIT - 1 - bit % CHAR_BIT);
	first.bytes[size - 1]++;
	if (!memcmp(first.bytes, cells->bytes, size))
		first.bytes[size - 1]++;
	return first;
}

static bool lead_to(const struct interface *link, const struct nic_config *nic,
		    const struct ip_address *address)
{
	struct ip_address own = roots_address(nic, address);
	struct interface uplink;

	if (!find_uplink(address, &uplink) || !add_route(link, address))
		return false;
	if (!uplink.index)
		return add_address(link, &own);
	return interface_set("ipv4/conf", link, "proxy_arp", 1) &&
	       interface_set("ipv4/neigh", link, "proxy_delay", 0) &&
	       interface_set("ipv4/conf", link, "forwarding", 1) &&
	       interface_set("ipv4/conf", link, "rp_filter", 1) && uplink_take(&uplink) &&
	       change_proxy(RTM_NEWNEIGH, &uplink, address);
}

static bool set_up(const char *cell, const struct nic_config *nic, const char *interface,
		   struct error *error)
{
	struct interface link = { .index = if_nametoindex(interface) };
	char alias[CLOISTER_NAME_SIZE + NODE_NAME_SIZE];

	snprintf(link.name, sizeof(link.name), "%s", interface);
	snprintf(alias, sizeof(alias), "%s/%s", cell, nic->name);
	if (!link.index || !ignore_routers(&link) || !bring_up(&link, alias))
		return fail(error, "cannot bring up root's interface %s: %s", interface,
			    strerror(errno));
	for (size_t i = 0; i < nic->addresses.count; i++) {
		const struct ip_address *address = &nic->addresses.items[i];

		if (!lead_to(&link, nic, address))
			return errno == EEXIST
				       ? fail(error, "address: root or another cell has %s already",
					      ip_text(address).text)
				       : fail(error, "address: cannot route %s: %s",
					      ip_text(address).text, strerror(errno));
	}
	return true;
}

bool routes_add(struct control *control, const struct config *config, struct error *error)
{
	struct cloister_link_status *links = NULL;
	size_t count = 0;
	bool done = true;

	for (size_t i = 0; done && i < config->devices.nic_count; i++) {
		const struct nic_config *nic = &config->devices.nics[i];

		if (nic_goes_to_root(nic) && !links)
			done = control_links(control, config->name, &links, &count, error);
		for (size_t j = 0; done && nic_goes_to_root(nic) && j < count; j++)
			if (!strcmp(links[j].end.name, nic->name))
				done = set_up(config->name, nic, links[j].interface, error) ||
				       fail_in(error, nic->name);
	}
	free(links);
	return done;
}

/* One that stays is harmless: Linux answers only for an address that it would send elsewhere. */
void routes_remove(const struct config *config)
{
	for (size_t i = 0; i < config->devices.nic_count; i++) {
		const struct nic_config *nic = &config->devices.nics[i];
		struct interface uplink;

		for (size_t j = 0; nic_goes_to_root(nic) && j < nic->addresses.count; j++)
			if (find_uplink(&nic->addresses.items[j], &uplink) && uplink.index)
				change_proxy(RTM_DELNEIGH, &uplink, &nic->addresses.items[j]);
	}
}

static bool leaves_uplink_alone(const void *context, const struct config *config,
				struct error *error)
{
	const struct interface *wanted = context;
	struct interface uplink;

	(void)error;
	for (size_t i = 0; i < config->devices.nic_count; i++) {
		const struct nic_config *nic = &config->devices.nics[i];

		for (size_t j = 0; nic_goes_to_root(nic) && j < nic->addresses.count; j++)
			if (!find_uplink(&nic->addresses.items[j], &uplink) ||
			    uplink.index == wanted->index)
				return false;
	}
	return true;
}

static bool is_needed(void *control, const struct interface *uplink)
{
	struct error ignored;

	return !control_check_configs(control, ALL_CELLS, leaves_uplink_alone, uplink, &ignored);
}

void routes_sweep(struct control *control)
{
	uplinks_release(is_needed, control);
}
