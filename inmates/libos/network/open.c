// SPDX-License-Identifier: BSD-2-Clause
/* The network's start and end, and its addresses, which the first core finds for all. */
#include <libfdt.h>

#include "network/internal.h"
#include "threads/thread.h"

#define DEFAULT_POLL_TIME MILLISECOND
#define LOOK_INTERVAL	  (5 * MILLISECOND)
#define DRAIN_PATIENCE	  (5 * NANOSECONDS)
#define DECIMAL		  10

SHARED struct network network;

static SHARED enum {
	UNTRIED,
	OPENING,
	TRIED
} state;

/* Signals wait until the call is over. */
void network_nap(void)
{
	if (thread_sleep(deadline_after(LOOK_INTERVAL)) == -EINTR) {
		thread_yield();
		network_poll();
	}
}

void addresses_share(void)
{
	static uint32_t changes_seen;
	struct addressing present;

	if (!has_the_nic()) {
		uint32_t changes = __atomic_load_n(&network.address_changes, __ATOMIC_ACQUIRE);

		if (changes != changes_seen)
			addresses_set(&network.addresses);
		changes_seen = changes;
		return;
	}
	if (!addresses_changed())
		return;
	addresses_get(&present);
	network.addresses = present;
	__atomic_fetch_add(&network.address_changes, 1, __ATOMIC_RELEASE);
}

static void await_lease(void)
{
	uint64_t deadline = deadline_after(DHCP_PATIENCE_S * NANOSECONDS);
	const uint8_t *ip = (const uint8_t *)&network.addresses.ipv4;

	while (!network.addresses.ipv4 && time_until(deadline))
		network_nap();
	if (network.addresses.ipv4)
		report("DHCP gave the address %u.%u.%u.%u", ip[0], ip[1], ip[2], ip[3]);
	else
		report("no DHCP server answered in %d seconds; give the nic an address",
		       DHCP_PATIENCE_S);
}

static void finish_on(struct core *core, uint64_t deadline)
{
	thread_visit(core);
	net_shutdown_all();
	network_flush();
	while (!net_all_delivered() && time_until(deadline))
		network_nap();
}

/* Gives the peers some seconds to take what was sent. */
static void finish(void)
{
	uint64_t deadline = deadline_after(DRAIN_PATIENCE);

	/* The first core comes last, since it sends for the others. */
	for (unsigned int number = core_count; number--;)
		if (mailbox_is_open(&cores[number]))
			finish_on(&cores[number], deadline);
}

static int find_nic(const void *config)
{
	int node = fdt_subnode_offset(config, 0, "nic");

	return node < 0 ? fdt_subnode_offset(config, 0, "nic0") : node;
}

static void take_nic(const void *config, int nic)
{
	const char *poll_time = fdt_getprop(config, nic, "poll-time", NULL);
	struct addressing wanted;

	core_poll_time =
		poll_time ? strtoul(poll_time, NULL, DECIMAL) * MICROSECOND : DEFAULT_POLL_TIME;
	steering_init(fdt_getprop(config, nic, "port-cores", NULL));
	if (!driver_start(&network.traits, &wanted) || !rounds_start()) {
		report("sockets cannot use the nic, so they reach only the cell itself");
		return;
	}
	addresses_set(&wanted);
	addresses_seek(wanted.dhcp);
	addresses_share();
	__atomic_store_n(&network.has_nic, true, __ATOMIC_RELEASE);
	before_cell_stops = finish;
	if (wanted.dhcp)
		await_lease();
}

void network_open(void)
{
	struct core *core = this_core;

	if (__atomic_load_n(&state, __ATOMIC_ACQUIRE) == TRIED)
		return;
	thread_visit(HOME_CORE);
	if (state == UNTRIED) {
		state = OPENING;
		if (find_nic(node_config()) >= 0)
			take_nic(node_config(), find_nic(node_config()));
		__atomic_store_n(&state, TRIED, __ATOMIC_RELEASE);
	}
	while (state != TRIED)
		network_nap();
	thread_visit(core);
}
