/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What may cross an Ethernet link between a cell and root. Root's interface enforces it, and takes
 * these two requests with `ifr_data` pointing to a struct cloister_rules. Setting needs
 * CAP_NET_ADMIN. All zeroes lets everything pass.
 */
#ifndef CLOISTER_LINK_RULES_H
#define CLOISTER_LINK_RULES_H

#include <linux/sockios.h>
#include <cloister/types.h>

#define CLOISTER_RULES_GET SIOCDEVPRIVATE
#define CLOISTER_RULES_SET (SIOCDEVPRIVATE + 1)

#define CLOISTER_MAX_RULES	   32
#define CLOISTER_MAX_OWN_ADDRESSES 4

struct cloister_network {
	uint8_t bytes[16];
	uint8_t size; /* 4 or 16; 0 stands for every network of either kind */
	uint8_t prefix;
};

/* Lets a conversation pass both ways, if the right side starts it. */
struct cloister_rule {
	struct cloister_network others;
	uint8_t protocol; /* IP's number for it, with 1 for ICMPv6 too; 0 for any */
	uint8_t outgoing; /* the cell starts it, and the ports are the other side's */
	uint16_t first_port, last_port;
};

struct cloister_rules {
	uint32_t send_rate, receive_rate; /* the cell's, in Mbit/s; 0 for no limit */
	uint32_t rule_count;		  /* if not 0, only what a rule names passes */
	struct cloister_rule rules[CLOISTER_MAX_RULES];
	/* If either count is not 0, the cell sends only IP and ARP, and only as itself. */
	uint32_t address_count;
	struct cloister_network addresses[CLOISTER_MAX_OWN_ADDRESSES];
	uint8_t mac[6];
	uint16_t dhcp; /* so any IPv4 address may be its own */
};

#endif
