/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Ethernet frames below the protocols, for middleboxes and field buses. Only the library that
 * drives a NIC has these. cloister/net.h's rules hold here too.
 */
#ifndef CLOISTER_NET_RAW_H
#define CLOISTER_NET_RAW_H

#include <cloister/net.h>

#define NET_MAC_SIZE 6

/*
 * Sees each frame first, from its Ethernet header on, with no checksum verified. Returns true if
 * it has dealt with the frame, and false to leave it, unchanged, to the protocols.
 */
typedef bool net_raw_handler(struct net_buffer *frame);

/* NULL ends it. */
void net_raw_intercept(net_raw_handler *handler);
const uint8_t *net_raw_mac(void);
/* In network order; 0 if there is none. */
in_addr_t net_raw_ipv4(void);

/* Copies and sends a whole frame. -EAGAIN: no room now; -EMSGSIZE. */
int net_raw_send(const void *frame, size_t length);
/*
 * Once, from the handler: sends its @frame on in the same memory. The bytes may have been changed
 * and the length lowered.
 */
void net_raw_forward(struct net_buffer *frame);
/* The same for a frame that holds an IPv4 packet, which goes to the next hop of its destination. */
void net_raw_route(struct net_buffer *frame);

#endif
