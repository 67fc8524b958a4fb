// SPDX-License-Identifier: BSD-2-Clause
/* The rules of a `self-enforced` nic, with root's own filter, between the stack and its device. */
#include <stdlib.h>

#include <cloister/link-end.h>
#include <cloister/own-rules.h>
#include <rte_mbuf.h>

#include "dpdk.h"
/* After the C library's netinet/in.h, to which Linux's headers give way. */
#include "../../../driver/link/filter.h"

#define NS_PER_US 1000

bool rules_apply;

static struct link_end end;
static const struct cloister_own_rules *shown;
static struct cloister_own_rules own;
static uint64_t sent_until, received_until;

int rules_open(void)
{
	uint64_t size;

	if (!getenv("CLOISTER_NIC_SELF_ENFORCED"))
		return 0;
	if (!link_open(&end, (struct link_query){ .name = CLOISTER_NIC_RULES_LINK }, 0))
		return net_complain(EIO, "cannot get the nic's rules from root");
	shown = link_buffers(&end, &size);
	rules_apply = true;
	return 0;
}

static uint64_t now_ns(void)
{
	return device_clock_us() * NS_PER_US;
}

static bool is_allowed(struct rte_mbuf *mbuf, bool from_cell)
{
	uint8_t bytes[FILTER_SIGHT] = {};

	if (!filter_applies(&own.nic, from_cell))
		return true;
	memcpy(bytes, rte_pktmbuf_mtod(mbuf, uint8_t *), RTE_MIN(mbuf->data_len, FILTER_SIGHT));
	return filter_passes(&own.nic, &(struct sighting){ bytes, from_cell, 0 });
}

/* As on a link to root, what is sent too fast waits, and what comes too fast is dropped. */
static bool passes(struct rte_mbuf *mbuf, bool from_cell)
{
	uint32_t rate = from_cell ? own.nic.send_rate : own.nic.receive_rate;
	uint64_t *paid_until = from_cell ? &sent_until : &received_until;
	uint64_t now;

	if (!is_allowed(mbuf, from_cell))
		return false;
	if (!rate)
		return true;
	while (*paid_until > (now = now_ns()))
		if (!from_cell)
			return false;
	meter_charge(paid_until, now, RTE_MAX(mbuf->data_len, ETH_ZLEN), rate);
	return true;
}

__rte_noinline unsigned int rules_sift(struct rte_mbuf **mbufs, unsigned int count, bool from_cell)
{
	unsigned int kept = 0;

	cloister_own_rules_refresh(&own, shown);
	for (unsigned int index = 0; index < count; index++) {
		if (passes(mbufs[index], from_cell))
			mbufs[kept++] = mbufs[index];
		else
			device_release(packet_in(mbufs[index]));
	}
	return kept;
}
