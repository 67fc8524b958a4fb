// SPDX-License-Identifier: BSD-2-Clause
/* The stack in a program of its own, where the event loop opens it and sleeps on its device. */
#include "stack.h"

static int await_lease(void)
{
	uint64_t deadline_us = device_clock_us() + DHCP_PATIENCE_S * US_PER_S;

	for (net_step(); !own_ipv4(); net_step()) {
		if (net_now_us() > deadline_us)
			return net_complain(
				ETIMEDOUT,
				"no DHCP server answered in %d seconds; give the nic an address",
				DHCP_PATIENCE_S);
		device_sleep(HOUSEKEEPING_MS);
	}
	net_complain(0, "DHCP gave the address %s", ip4addr_ntoa(netif_ip4_addr(&interface)));
	return 0;
}

int net_backend_open(struct net_options *options)
{
	struct addressing wanted;
	int result = addressing_parse(&wanted) ?: device_open(&device);

	result = result ?: stack_start(options->max_connections);
	if (result)
		return result;
	addresses_set(&wanted);
	addresses_seek(wanted.dhcp);
	return wanted.dhcp ? await_lease() : 0;
}

uint64_t net_backend_clock_us(void)
{
	return device_clock_us();
}

void net_backend_sleep(int timeout_ms)
{
	if (!connections_have_news() && !connections_unflushed())
		device_sleep(timeout_ms);
}
