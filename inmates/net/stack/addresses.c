// SPDX-License-Identifier: BSD-2-Clause
/* The interface's addresses, and conversions to and from lwIP's types. */
#include <lwip/dhcp.h>

#include "stack.h"

_Static_assert(IPV6_ADDRESSES == LWIP_IPV6_NUM_ADDRESSES, "lwIP has a place for each");

static ip6_addr_t gateway;
static bool changed;

void address_to_lwip(const struct net_address *from, ip_addr_t *to)
{
	*to = *IP_ANY_TYPE;
	if (net_is_ipv4(from)) {
		ip_addr_set_ip4_u32_val(*to, net_ipv4(from));
	} else if (!IN6_IS_ADDR_UNSPECIFIED(&from->ip)) {
		to->type = IPADDR_TYPE_V6;
		memcpy(ip_2_ip6(to)->addr, &from->ip, sizeof(from->ip));
	}
}

void address_from_lwip(const ip_addr_t *ip, uint16_t port, struct net_address *to)
{
	if (IP_IS_V4_VAL(*ip))
		to->ip = net_ipv4_mapped(ip_2_ip4(ip)->addr);
	else
		memcpy(&to->ip, ip_2_ip6(ip)->addr, sizeof(to->ip));
	to->port = port;
}

int address_check_local(const ip_addr_t *ip)
{
	if (ip_addr_isany_val(*ip))
		return 0;
	if (IP_IS_V4_VAL(*ip))
		return ip_2_ip4(ip)->addr == own_ipv4() ? 0 : EADDRNOTAVAIL;
	return netif_get_ip6_addr_match(&interface, ip_2_ip6(ip)) >= 0 ? 0 : EADDRNOTAVAIL;
}

int errno_from_lwip(err_t error)
{
	switch (error) {
	case ERR_OK:
		return 0;
	case ERR_MEM:
	case ERR_BUF:
		return ENOMEM;
	case ERR_RTE:
		return ENETUNREACH;
	case ERR_USE:
		return EADDRINUSE;
	default:
		return EINVAL;
	}
}

/* The operator's word stands in for duplicate address detection, as it does for IPv4. */
static void set_ipv6(int index, const struct in6_addr *ip)
{
	ip6_addr_t address;

	memcpy(address.addr, ip, sizeof(*ip));
	netif_ip6_addr_set(&interface, index, &address);
	netif_ip6_addr_set_state(&interface, index,
				 ip6_addr_isany_val(address) ? IP6_ADDR_INVALID
							     : IP6_ADDR_PREFERRED);
}

static void note_change(UNUSED struct netif *netif)
{
	changed = true;
}

bool addresses_changed(void)
{
	bool was = changed;

	changed = false;
	return was;
}

void addresses_set(const struct addressing *wanted)
{
	netif_set_status_callback(&interface, note_change);
	netif_set_addr(&interface, &(ip4_addr_t){ wanted->ipv4 }, &(ip4_addr_t){ wanted->netmask },
		       &(ip4_addr_t){ wanted->ipv4_gateway });
	netif_set_up(&interface);
	for (int i = 0; i < IPV6_ADDRESSES; i++)
		set_ipv6(i, &wanted->ipv6[i]);
	memcpy(gateway.addr, &wanted->ipv6_gateway, sizeof(gateway.addr));
}

void addresses_seek(bool dhcp)
{
	netif_create_ip6_linklocal_address(&interface, true);
	interface.ip6_autoconfig_enabled = true;
	if (dhcp)
		dhcp_start(&interface);
}

void addresses_get(struct addressing *present)
{
	*present = (struct addressing){ .ipv4 = own_ipv4(),
					.netmask = netif_ip4_netmask(&interface)->addr,
					.ipv4_gateway = netif_ip4_gw(&interface)->addr };
	for (int i = 0; i < IPV6_ADDRESSES; i++)
		if (ip6_addr_isvalid(netif_ip6_addr_state(&interface, i)))
			memcpy(&present->ipv6[i], netif_ip6_addr(&interface, i)->addr,
			       sizeof(present->ipv6[i]));
	memcpy(&present->ipv6_gateway, gateway.addr, sizeof(gateway.addr));
}

const ip6_addr_t *ipv6_gateway(void)
{
	return ip6_addr_isany_val(gateway) ? NULL : &gateway;
}
