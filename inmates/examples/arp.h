/* SPDX-License-Identifier: BSD-2-Clause */
/* An ARP frame for IPv4 on Ethernet (RFC 826). */
#ifndef EXAMPLES_ARP_H
#define EXAMPLES_ARP_H

#include "igbvf.h"

#define IP_SIZE	    4
#define ARP_KIND    0x08, 0x06, 0x00, 0x01, 0x08, 0x00, MAC_SIZE, IP_SIZE, 0x00
#define ARP_REQUEST 1
#define ARP_REPLY   2

struct arp {
	uint8_t to[MAC_SIZE], from[MAC_SIZE];
	uint8_t kind[9], operation;
	uint8_t sender_mac[MAC_SIZE], sender_ip[IP_SIZE];
	uint8_t target_mac[MAC_SIZE], target_ip[IP_SIZE];
	uint8_t padding[18];
};

_Static_assert(sizeof(struct arp) == 60, "Ethernet's shortest frame");

static inline void read_address(const char *property, uint8_t ip[IP_SIZE])
{
	char *text = (char *)config_string("/nic", property);

	if (!text)
		panic("the cell's nic needs `%s`", property);
	for (size_t i = 0; i < IP_SIZE; i++, text++)
		ip[i] = strtoul(text, &text, 10);
}

/* Who has the gateway's address? */
static inline struct arp arp_request(const struct igbvf *nic)
{
	struct arp request = { .kind = { ARP_KIND }, .operation = ARP_REQUEST };

	memset(request.to, UINT8_MAX, MAC_SIZE);
	memcpy(request.from, nic->mac, MAC_SIZE);
	memcpy(request.sender_mac, nic->mac, MAC_SIZE);
	read_address("address", request.sender_ip);
	read_address("gateway", request.target_ip);
	return request;
}

static inline bool arp_answers(const struct arp *frame, const struct arp *request)
{
	return !memcmp(frame->kind, request->kind, sizeof(frame->kind)) &&
	       frame->operation == ARP_REPLY &&
	       !memcmp(frame->sender_ip, request->target_ip, IP_SIZE);
}

#endif
