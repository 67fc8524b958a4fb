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

/* Of a `storage`. 0 is no limit. */
struct cloister_disk_limits {
	uint64_t rate; /* bytes read and written in a second */
	uint32_t iops; /* requests, flushes among them */
	uint32_t reserved;
};

static inline bool cloister_rules_are_valid(const struct cloister_rules *rules)
{
	if (rules->rule_count > CLOISTER_MAX_RULES ||
	    rules->address_count > CLOISTER_MAX_OWN_ADDRESSES)
		return false;
	for (unsigned int i = 0; i < rules->rule_count; i++) {
		const struct cloister_network *others = &rules->rules[i].others;

		if (others->size > sizeof(others->bytes) || others->prefix > 8 * others->size)
			return false;
	}
	return true;
}

#define CLOISTER_METER_BURST_NS 20000000ULL /* may be saved up: a few of the timer's ticks */
#define CLOISTER_METER_SECOND	1000000000ULL

/* `paid_until` is when more may pass. All three are nanoseconds. */
static inline void cloister_meter_charge(uint64_t *paid_until, uint64_t now, uint64_t cost)
{
	if (*paid_until + CLOISTER_METER_BURST_NS < now)
		*paid_until = now - CLOISTER_METER_BURST_NS;
	*paid_until += cost;
}

/* Of one request, by the limit that it comes nearer to. */
static inline uint64_t cloister_disk_cost(const struct cloister_disk_limits *limits, uint64_t bytes)
{
	uint64_t each = limits->iops ? CLOISTER_METER_SECOND / limits->iops : 0, transfer = 0;

	if (limits->rate)
		transfer = bytes <= ~0ULL / CLOISTER_METER_SECOND
				   ? bytes * CLOISTER_METER_SECOND / limits->rate
				   : bytes / limits->rate * CLOISTER_METER_SECOND;
	return each > transfer ? each : transfer;
}

#endif
