// SPDX-License-Identifier: BSD-2-Clause
/* The interface's addresses, from the environment, and conversions to and from lwIP's types. */
#include <stdlib.h>
#include <strings.h>

#include <lwip/dhcp.h>

#include "stack.h"

#define SEPARATORS	 ", \t\r\n"
#define IPV4_BITS	 32
#define IPV6_PREFIX_BITS 64 /* the only length that lwIP knows */
#define DECIMAL		 10

static struct {
	bool dhcp;
	ip4_addr_t ipv4, netmask, ipv4_gateway;
	ip6_addr_t ipv6[LWIP_IPV6_NUM_ADDRESSES - 1], ipv6_gateway;
	unsigned int ipv6_count;
} wanted;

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

/* This and the next two give NULL, or what is wrong. */
static const char *parse_ip(const char *text, ip_addr_t *ip)
{
	struct net_address address = {};

	if (net_address_parse(&address, text) || address.port)
		return "is not an IP address";
	address_to_lwip(&address, ip);
	if (ip_addr_isany_val(*ip) || ip_addr_ismulticast(ip))
		return "is not the address of one host";
	return NULL;
}

static const char *parse_address(char *text)
{
	char *slash = strchr(text, '/'), *end;
	const char *problem;
	unsigned long bits;
	ip_addr_t ip;

	if (!strcasecmp(text, "dhcp")) {
		wanted.dhcp = true;
		return wanted.ipv4.addr ? "asks for a second IPv4 address" : NULL;
	}
	if (!slash)
		return "has no prefix length, as in 10.0.2.20/24";
	bits = strtoul(slash + 1, &end, DECIMAL);
	*slash = '\0';
	problem = parse_ip(text, &ip);
	*slash = '/';
	if (problem)
		return problem;

	if (IP_IS_V6_VAL(ip)) {
		if (*end || bits != IPV6_PREFIX_BITS)
			return "needs the prefix length 64";
		if (wanted.ipv6_count == ARRAY_SIZE(wanted.ipv6))
			return "is one IPv6 address too many";
		wanted.ipv6[wanted.ipv6_count++] = *ip_2_ip6(&ip);
		return NULL;
	}
	if (*end || !bits || bits > IPV4_BITS)
		return "needs a prefix length from 1 to 32";
	if (wanted.ipv4.addr || wanted.dhcp)
		return "is a second IPv4 address";
	wanted.ipv4 = *ip_2_ip4(&ip);
	wanted.netmask.addr = htonl(UINT32_MAX << (IPV4_BITS - bits));
	return NULL;
}

static const char *parse_gateway(char *text)
{
	ip_addr_t ip;
	const char *problem = parse_ip(text, &ip);

	if (problem)
		return problem;
	if (IP_IS_V4_VAL(ip) ? wanted.ipv4_gateway.addr : !!ipv6_gateway())
		return "is a second gateway of its kind";
	if (IP_IS_V4_VAL(ip))
		wanted.ipv4_gateway = *ip_2_ip4(&ip);
	else
		wanted.ipv6_gateway = *ip_2_ip6(&ip);
	return NULL;
}

static int parse_list(const char *variable, const char *(*parse)(char *text))
{
	char *list = strdup(getenv(variable) ?: ""), *rest = list, *item;
	int result = 0;

	if (!list)
		return net_complain(ENOMEM, "no memory to read %s", variable);
	while (!result && (item = strtok_r(rest, SEPARATORS, &rest))) {
		const char *problem = parse(item);

		if (problem)
			result = net_complain(EINVAL, "%s: \"%s\" %s", variable, item, problem);
	}
	free(list);
	return result;
}

int addresses_parse(void)
{
	int result = parse_list("CLOISTER_NIC_ADDRESS", parse_address);

	if (!wanted.ipv4.addr && !wanted.ipv6_count)
		wanted.dhcp = true;
	return result ?: parse_list("CLOISTER_NIC_GATEWAY", parse_gateway);
}

bool addresses_apply(void)
{
	netif_set_addr(&interface, &wanted.ipv4, &wanted.netmask, &wanted.ipv4_gateway);
	netif_create_ip6_linklocal_address(&interface, true);
	interface.ip6_autoconfig_enabled = true;
	netif_set_up(&interface);
	/* The operator's word stands in for duplicate address detection, as it does for IPv4. */
	for (unsigned int i = 0; i < wanted.ipv6_count; i++) {
		netif_ip6_addr_set(&interface, i + 1, &wanted.ipv6[i]);
		netif_ip6_addr_set_state(&interface, i + 1, IP6_ADDR_PREFERRED);
	}
	if (wanted.dhcp)
		dhcp_start(&interface);
	return wanted.dhcp;
}

const ip6_addr_t *ipv6_gateway(void)
{
	return ip6_addr_isany_val(wanted.ipv6_gateway) ? NULL : &wanted.ipv6_gateway;
}
