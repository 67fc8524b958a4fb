// SPDX-License-Identifier: BSD-2-Clause
/* Internet addresses as programs write them, which of them are the cell's, and the way to others.
 */
#include "sockets/internet.h"

#define OLDEST_IPV6_SIZE offsetof(struct sockaddr_in6, sin6_scope_id) /* RFC 2133 */

static const struct in6_addr ipv6_loopback = IN6ADDR_LOOPBACK_INIT;

static bool is_ipv4(const struct in6_addr *ip)
{
	uint64_t front;

	__builtin_memcpy(&front, ip, sizeof(front));
	return !front && ip->s6_addr32[2] == htonl(UINT16_MAX);
}

static in_addr_t ipv4_of(const struct in6_addr *ip)
{
	return ip->s6_addr32[3];
}

bool ip_is_any(const struct in6_addr *ip)
{
	return !ipv4_of(ip) && (is_ipv4(ip) || IN6_IS_ADDR_UNSPECIFIED(ip));
}

bool ip_is_loopback(const struct in6_addr *ip)
{
	return is_ipv4(ip) ? ntohl(ipv4_of(ip)) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
			   : IN6_IS_ADDR_LOOPBACK(ip);
}

bool ip_is_own(const struct in6_addr *ip)
{
	if (ip_is_loopback(ip))
		return true;
	if (is_ipv4(ip))
		return ipv4_of(ip) && ipv4_of(ip) == network.addresses.ipv4;
	for (int index = 0; index < IPV6_ADDRESSES; index++)
		if (ip_is_same(ip, &network.addresses.ipv6[index]))
			return !ip_is_any(ip);
	return false;
}

bool ip_is_broadcast(const struct in6_addr *ip)
{
	const struct addressing *own = &network.addresses;

	/* A network of two addresses has none: RFC 3021. */
	return is_ipv4(ip) &&
	       (ipv4_of(ip) == INADDR_BROADCAST ||
		(ipv4_of(ip) == (own->ipv4 | ~own->netmask) && ntohl(~own->netmask) > 1));
}

bool ip_is_multicast(const struct in6_addr *ip)
{
	return is_ipv4(ip) ? IN_MULTICAST(ntohl(ipv4_of(ip))) : IN6_IS_ADDR_MULTICAST(ip);
}

long inet_read_address(const struct inet *inet, const struct address *given,
		       struct net_address *address)
{
	const struct sockaddr_in *ipv4 = (const void *)&given->bytes;
	const struct sockaddr_in6 *ipv6 = (const void *)&given->bytes;
	bool narrow = inet->socket.domain == AF_INET ||
		      (inet->socket.kind == SOCK_DGRAM && given->size >= sizeof(*ipv4) &&
		       ipv4->sin_family == AF_INET);

	if (given->size < (narrow ? sizeof(*ipv4) : OLDEST_IPV6_SIZE))
		return -EINVAL;
	if (given->bytes.ss_family != (narrow ? AF_INET : AF_INET6))
		return -EAFNOSUPPORT;
	address->ip = narrow ? net_ipv4_mapped(ipv4->sin_addr.s_addr) : ipv6->sin6_addr;
	address->port = ntohs(ipv4->sin_port);
	return 0;
}

void inet_write_address(const struct inet *inet, const struct net_address *address,
			struct address *to)
{
	if (inet->socket.domain == AF_INET) {
		*(struct sockaddr_in *)&to->bytes =
			(struct sockaddr_in){ .sin_family = AF_INET,
					      .sin_port = htons(address->port),
					      .sin_addr = { net_ipv4(address) } };
		to->size = sizeof(struct sockaddr_in);
		return;
	}
	*(struct sockaddr_in6 *)&to->bytes = (struct sockaddr_in6){
		.sin6_family = AF_INET6,
		.sin6_port = htons(address->port),
		.sin6_addr = address->ip,
		.sin6_scope_id = IN6_IS_ADDR_LINKLOCAL(&address->ip) ? NIC_INDEX : 0
	};
	to->size = sizeof(struct sockaddr_in6);
}

static struct in6_addr loopback_like(const struct in6_addr *ip)
{
	return is_ipv4(ip) ? net_ipv4_mapped(htonl(INADDR_LOOPBACK)) : ipv6_loopback;
}

static bool find_ipv4_source(const struct in6_addr *to, struct in6_addr *source)
{
	const struct addressing *own = &network.addresses;

	*source = net_ipv4_mapped(own->ipv4);
	return own->ipv4 && (own->ipv4_gateway || !((ipv4_of(to) ^ own->ipv4) & own->netmask) ||
			     ip_is_broadcast(to) || ip_is_multicast(to));
}

static APART bool find_ipv6_source(const struct in6_addr *to, struct in6_addr *source)
{
	const struct in6_addr *own = network.addresses.ipv6;
	bool on_link = IN6_IS_ADDR_LINKLOCAL(to) || IN6_IS_ADDR_MC_LINKLOCAL(to);

	*source = own[on_link ? 0 : 1];
	for (int index = 2; !on_link && index < IPV6_ADDRESSES; index++)
		if (ip_is_any(source) || !memcmp(&own[index], to, IPV6_PREFIX_BITS / CHAR_BIT))
			*source = own[index];
	return !ip_is_any(source);
}

static long find_source(const struct in6_addr *to, struct in6_addr *source)
{
	if (ip_is_own(to)) {
		*source = ip_is_loopback(to) ? loopback_like(to) : *to;
		return 0;
	}
	return (is_ipv4(to) ? find_ipv4_source : find_ipv6_source)(to, source) ? 0 : -ENETUNREACH;
}

long inet_route(const struct inet *inet, const struct address *given, struct net_address *to,
		struct in6_addr *source)
{
	const struct in6_addr *bound = &inet->bound_ip;
	long result = inet_read_address(inet, given, to);

	if (result)
		return result;
	if (ip_is_any(&to->ip))
		to->ip = loopback_like(&to->ip);
	if (is_ipv4(&to->ip) && inet->socket.options.ipv6_only)
		return -ENETUNREACH;
	result = find_source(&to->ip, source);
	if (result || ip_is_any(bound) || !ip_is_own(bound))
		return result;
	if (is_ipv4(bound) != is_ipv4(&to->ip))
		return -ENETUNREACH;
	*source = *bound;
	return ip_is_loopback(bound) && !ip_is_own(&to->ip) ? -EINVAL : 0;
}
