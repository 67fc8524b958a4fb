/* SPDX-License-Identifier: BSD-2-Clause */
/* The functions of ours that lwIP calls. build.mk redirects three more of its calls, by name. */
#ifndef NET_HOOKS_H
#define NET_HOOKS_H

#include <stdbool.h>

#include <lwip/ip_addr.h>

#define LWIP_HOOK_TCP_ISN initial_sequence_number
uint32_t initial_sequence_number(const ip_addr_t *local, uint16_t local_port,
				 const ip_addr_t *remote, uint16_t remote_port);

#define LWIP_HOOK_ND6_GET_GW(netif, destination) ipv6_gateway()
const ip6_addr_t *ipv6_gateway(void);

bool packets_are_short(void);

#endif
