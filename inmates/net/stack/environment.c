// SPDX-License-Identifier: BSD-2-Clause
/* The addresses that the environment asks for. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "../loop/backend.h"
#include "addressing.h"

#define SEPARATORS ", \t\r\n"
#define IPV4_BITS  32
#define DECIMAL	   10

static bool is_one_host(const struct net_address *address)
{
	if (net_is_ipv4(address))
		return net_ipv4(address) && !IN_MULTICAST(ntohl(net_ipv4(address)));
	return !IN6_IS_ADDR_UNSPECIFIED(&address->ip) && !IN6_IS_ADDR_MULTICAST(&address->ip);
}

/* This and the next three give NULL, or what is wrong. */
static const char *parse_ip(const char *text, struct net_address *address)
{
	*address = (struct net_address){};
	if (net_address_parse(address, text) || address->port)
		return "is not an IP address";
	return is_one_host(address) ? NULL : "is not the address of one host";
}

static const char *add_ipv6(struct addressing *wanted, const struct in6_addr *ip)
{
	for (int i = 1; i < IPV6_ADDRESSES; i++) {
		if (IN6_IS_ADDR_UNSPECIFIED(&wanted->ipv6[i])) {
			wanted->ipv6[i] = *ip;
			return NULL;
		}
	}
	return "is one IPv6 address too many";
}

static const char *parse_address(struct addressing *wanted, char *text)
{
	char *slash = strchr(text, '/'), *end;
	struct net_address address;
	const char *problem;
	unsigned long bits;

	if (!strcasecmp(text, "dhcp")) {
		wanted->dhcp = true;
		return wanted->ipv4 ? "asks for a second IPv4 address" : NULL;
	}
	if (!slash)
		return "has no prefix length, as in 10.0.2.20/24";
	bits = strtoul(slash + 1, &end, DECIMAL);
	*slash = '\0';
	problem = parse_ip(text, &address);
	*slash = '/';
	if (problem)
		return problem;

	if (!net_is_ipv4(&address))
		return *end || bits != IPV6_PREFIX_BITS ? "needs the prefix length 64"
							: add_ipv6(wanted, &address.ip);
	if (*end || !bits || bits > IPV4_BITS)
		return "needs a prefix length from 1 to 32";
	if (wanted->ipv4 || wanted->dhcp)
		return "is a second IPv4 address";
	wanted->ipv4 = net_ipv4(&address);
	wanted->netmask = htonl(UINT32_MAX << (IPV4_BITS - bits));
	return NULL;
}

static const char *parse_gateway(struct addressing *wanted, char *text)
{
	struct net_address address;
	const char *problem = parse_ip(text, &address);

	if (problem)
		return problem;
	if (net_is_ipv4(&address) ? wanted->ipv4_gateway
				  : !IN6_IS_ADDR_UNSPECIFIED(&wanted->ipv6_gateway))
		return "is a second gateway of its kind";
	if (net_is_ipv4(&address))
		wanted->ipv4_gateway = net_ipv4(&address);
	else
		wanted->ipv6_gateway = address.ip;
	return NULL;
}

static int parse_list(struct addressing *wanted, const char *variable,
		      const char *(*parse)(struct addressing *wanted, char *text))
{
	char *list = strdup(getenv(variable) ?: ""), *rest = list, *item;
	int result = 0;

	if (!list)
		return net_complain(ENOMEM, "no memory to read %s", variable);
	while (!result && (item = strtok_r(rest, SEPARATORS, &rest))) {
		const char *problem = parse(wanted, item);

		if (problem)
			result = net_complain(EINVAL, "%s: \"%s\" %s", variable, item, problem);
	}
	free(list);
	return result;
}

int addressing_parse(struct addressing *wanted)
{
	int result;

	*wanted = (struct addressing){};
	result = parse_list(wanted, "CLOISTER_NIC_ADDRESS", parse_address);
	if (!wanted->ipv4 && IN6_IS_ADDR_UNSPECIFIED(&wanted->ipv6[1]))
		wanted->dhcp = true;
	return result ?: parse_list(wanted, "CLOISTER_NIC_GATEWAY", parse_gateway);
}
