// SPDX-License-Identifier: GPL-2.0-only
/* Preloaded into DPDK's testpmd, so that the exit meter can tell its empty polls from its work. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>

#include <rte_ethdev.h>

#define UNUSED __attribute__((unused))

/* Since the last call, testpmd has handled that call's packets and received these. */
static uint16_t mark_poll(UNUSED uint16_t port, UNUSED uint16_t queue,
			  UNUSED struct rte_mbuf **packets, uint16_t count, UNUSED uint16_t room,
			  UNUSED void *context)
{
	static uint16_t count_before;

	if (count || count_before)
		__asm__ volatile("nopl 0x4b524f57(%rax)");
	else /* the second counts the empty polls */
		__asm__ volatile("nopl 0x454c4449(%rax); nopl 0x424f5250(%rax)");
	count_before = count;
	return count;
}

int rte_eth_dev_start(uint16_t port_id)
{
	typeof(rte_eth_dev_start) *start = dlsym(RTLD_NEXT, "rte_eth_dev_start");

	return rte_eth_add_rx_callback(port_id, 0, mark_poll, NULL) ? start(port_id) : -rte_errno;
}
