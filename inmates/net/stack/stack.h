/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the files of the stack share. lwIP keeps every protocol's state. Around it, plain IPv4
 * packets take a short way in and out, and connections are found by a hash.
 */
#ifndef NET_STACK_H
#define NET_STACK_H

#include <string.h>

#include <lwip/ip.h>
#include <lwip/netif.h>
#include <lwip/prot/ethernet.h>
#include <lwip/prot/udp.h>

#include "device.h"
#include "extras.h"
#include "hooks.h"

#define likely(condition)   __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
/* Kept out of its callers, so that their common case stays short. */
#define APART __attribute__((noinline))

/* All that it calls is inlined, but for what is marked as above. */
#define HOT __attribute__((flatten))

#define HOUSEKEEPING_MS 500
#define IPV4_NO_OPTIONS 0x45 /* version and header length */

/* The start of a frame that may take the short way. */
struct ipv4_frame {
	struct eth_hdr ethernet;
	struct ip_hdr ip;
	uint8_t payload[];
} __attribute__((packed));

extern struct netif interface;
extern struct device device;

static inline in_addr_t own_ipv4(void)
{
	return netif_ip4_addr(&interface)->addr;
}

/* stack.c. Once `device` is filled in; the interface has no address yet. */
int stack_start(unsigned int max_connections);

/* addresses.c */
void address_to_lwip(const struct net_address *from, ip_addr_t *to);
void address_from_lwip(const ip_addr_t *ip, uint16_t port, struct net_address *to);
/* Gives 0, or EADDRNOTAVAIL. */
int address_check_local(const ip_addr_t *ip);
int errno_from_lwip(err_t error);

/* memory.c */
/* Gives lwIP the caller's reference to @packet. */
struct pbuf *packet_to_pbuf(struct packet *packet, void *payload, size_t length, pbuf_type type);
/* NULL if @pbuf is not one of those. */
struct packet *packet_of(struct pbuf *pbuf);

/* random.c */
int random_init(void);
uint64_t siphash_2_4(const uint64_t key[2], const uint64_t *words, size_t count);

/* input.c */
void input_frame(struct packet *packet);

/* output.c */
err_t output_frame(struct netif *netif, struct pbuf *pbuf);
/* Fills in the Ethernet header, if the next hop to @destination is at hand. */
bool output_address(struct ipv4_frame *frame, in_addr_t destination);
/* Fills in the IP header and checksums before @length bytes of TCP or UDP; takes a reference. */
void output_ipv4(struct packet *packet, struct ipv4_frame *frame, in_addr_t destination,
		 uint8_t protocol, size_t length);
void output_forget_next_hops(void);
err_t output_tcp_ipv4(struct pbuf *pbuf, const ip4_addr_t *source, const ip4_addr_t *destination,
		      uint8_t ttl, uint8_t tos, uint8_t protocol, struct netif *netif);
err_t output_tcp_ipv6(struct pbuf *pbuf, const ip6_addr_t *source, const ip6_addr_t *destination,
		      uint8_t hops, uint8_t class, uint8_t protocol, struct netif *netif);

/* udp.c */
/* Takes a verified frame for our address. Returns false to leave it to lwIP. */
bool udp_deliver(struct packet *packet, struct ipv4_frame *frame, size_t length);

/* connections.c and tcp.c */
int connections_init(unsigned int limit);
struct tcp_pcb *connection_allocate(void);
void connection_lost_pcb(struct tcp_pcb *pcb);
void connections_read_clock(void);
void connections_housekeeping(void);
/* Takes a verified frame for our address. Returns false to leave it to connections_input(). */
bool connections_deliver(struct packet *packet, struct ipv4_frame *frame, size_t length);
/* Stands in for tcp_input(). */
void connections_input(struct pbuf *segment, struct netif *netif);
bool connections_have_news(void);
void connections_tell_news(void);
bool connections_unflushed(void);
void connections_flush(void);

#endif
