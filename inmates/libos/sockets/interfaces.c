// SPDX-License-Identifier: BSD-2-Clause
/* The interfaces, and the requests of netdevice(7) that read them. */
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

#include "sockets/interfaces.h"
#include "sockets/socket.h"

#define LOOPBACK_MTU 65536
#define WORKING	     (IFF_UP | IFF_RUNNING)

bool interface_describe(int index, struct interface *interface)
{
	if (index == LOOPBACK_INDEX) {
		*interface =
			(struct interface){ "lo",
					    index,
					    LOOPBACK_MTU,
					    WORKING | IFF_LOOPBACK,
					    ARPHRD_LOOPBACK,
					    .addresses = { .ipv4 = htonl(INADDR_LOOPBACK),
							   .netmask = htonl(IN_CLASSA_NET),
							   .ipv6 = { IN6ADDR_LOOPBACK_INIT } } };
		return true;
	}
	*interface = (struct interface){ "eth0",       index,
					 FRAME_MTU,    WORKING | IFF_BROADCAST | IFF_MULTICAST,
					 ARPHRD_ETHER, .addresses = network.addresses };
	memcpy(interface->mac, network.traits.mac, NET_MAC_SIZE);
	return index == NIC_INDEX && network.has_nic;
}

static long put_ipv4(struct ifreq *request, const struct interface *interface, in_addr_t ip)
{
	const struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { ip } };

	memcpy(&request->ifr_addr, &address, sizeof(address));
	return interface->addresses.ipv4 ? 0 : -EADDRNOTAVAIL;
}

static long put_name(struct ifreq *request, const struct interface *interface)
{
	format_string(request->ifr_name, sizeof(request->ifr_name), "%s", interface->name);
	return 0;
}

static long list_all(struct ifconf *list)
{
	struct interface interface;
	size_t count = 0;

	for (int index = LOOPBACK_INDEX; interface_describe(index, &interface); index++) {
		struct ifreq entry = { 0 };

		put_name(&entry, &interface);
		if (put_ipv4(&entry, &interface, interface.addresses.ipv4))
			continue;
		if (list->ifc_req && (int)((count + 1) * sizeof(entry)) > list->ifc_len)
			break;
		if (list->ifc_req)
			list->ifc_req[count] = entry;
		count++;
	}
	list->ifc_len = count * sizeof(struct ifreq);
	return 0;
}

static long answer(unsigned int question, struct ifreq *request, const struct interface *interface)
{
	const struct addressing *own = &interface->addresses;

	switch (question) {
	case SIOCGIFINDEX:
		request->ifr_ifindex = interface->index;
		return 0;
	case SIOCGIFFLAGS:
		request->ifr_flags = interface->flags;
		return 0;
	case SIOCGIFMTU:
		request->ifr_mtu = interface->mtu;
		return 0;
	case SIOCGIFHWADDR:
		request->ifr_hwaddr.sa_family = interface->hardware;
		memcpy(request->ifr_hwaddr.sa_data, interface->mac, NET_MAC_SIZE);
		return 0;
	case SIOCGIFADDR:
		return put_ipv4(request, interface, own->ipv4);
	case SIOCGIFNETMASK:
		return put_ipv4(request, interface, own->netmask);
	case SIOCGIFBRDADDR:
		return put_ipv4(request, interface,
				interface->flags & IFF_BROADCAST ? own->ipv4 | ~own->netmask : 0);
	default:
		return -ENOTTY;
	}
}

long interfaces_control(unsigned int request, void *argument)
{
	struct ifreq *named = argument;
	struct interface interface;

	if (request < SIOCGIFNAME || request > SIOCGIFINDEX)
		return -ENOTTY;
	if (request == SIOCGIFCONF)
		return list_all(argument);
	if (request == SIOCGIFNAME)
		return interface_describe(named->ifr_ifindex, &interface)
			       ? put_name(named, &interface)
			       : -ENODEV;
	for (int index = LOOPBACK_INDEX; interface_describe(index, &interface); index++)
		if (!strncmp(named->ifr_name, interface.name, sizeof(named->ifr_name)))
			return answer(request, named, &interface);
	return -ENODEV;
}
