/* SPDX-License-Identifier: BSD-2-Clause */
/* The addresses that an interface is to have, or has. What is all zeroes is absent. */
#ifndef NET_ADDRESSING_H
#define NET_ADDRESSING_H

#include <cloister/net.h>

#define IPV6_ADDRESSES	 4  /* the first is the link-local one */
#define IPV6_PREFIX_BITS 64 /* the only length that lwIP knows */
#define DHCP_PATIENCE_S	 30

struct addressing {
	in_addr_t ipv4, netmask, ipv4_gateway;
	uint32_t dhcp; /* as wide as the rest, so that no padding lies between */
	struct in6_addr ipv6[IPV6_ADDRESSES], ipv6_gateway;
};

/* From the environment. Complains on failure. */
int addressing_parse(struct addressing *wanted);

#endif
