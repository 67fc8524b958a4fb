// SPDX-License-Identifier: BSD-2-Clause
/* The back end that drives a NIC: start-up, the steps of a round, and lwIP's slow timers. */
#include <lwip/dhcp.h>
#include <lwip/etharp.h>
#include <lwip/ethip6.h>
#include <lwip/init.h>
#include <lwip/ip4_frag.h>
#include <lwip/ip6_frag.h>
#include <lwip/mld6.h>
#include <lwip/nd6.h>
#include <lwip/sys.h>
#include <netif/ethernet.h>

#include "stack.h"

#define IPV6_MULTICAST_MAC_PREFIX 0x33 /* twice, then the group's last 4 bytes: RFC 2464, 7 */

struct netif interface;
struct device device;

static const struct {
	void (*run)(void);
	unsigned int interval_ms;
} lwip_timers[] = {
	{ etharp_tmr, ARP_TMR_INTERVAL },
	{ ip_reass_tmr, IP_TMR_INTERVAL },
	{ dhcp_fine_tmr, DHCP_FINE_TIMER_MSECS },
	{ dhcp_coarse_tmr, DHCP_COARSE_TIMER_MSECS },
	{ nd6_tmr, ND6_TMR_INTERVAL },
	{ ip6_reass_tmr, IP6_REASS_TMR_INTERVAL },
	{ mld6_tmr, MLD6_TMR_INTERVAL },
};

static bool groups_changed = true;

static void group_mac(const ip6_addr_t *group, uint8_t mac[NET_MAC_SIZE])
{
	mac[0] = mac[1] = IPV6_MULTICAST_MAC_PREFIX;
	memcpy(&mac[2], &group->addr[3], sizeof(group->addr[3]));
}

static void update_multicast_filter(void)
{
	uint8_t macs[1 + LWIP_IPV6_NUM_ADDRESSES][NET_MAC_SIZE];
	unsigned int count = 0;
	ip6_addr_t all_nodes;

	if (!groups_changed)
		return;
	groups_changed = false;
	ip6_addr_set_allnodes_linklocal(&all_nodes);
	group_mac(&all_nodes, macs[count++]);
	for (struct mld_group *group = netif_mld6_data(&interface);
	     group && count < ARRAY_SIZE(macs); group = group->next)
		group_mac(&group->group_address, macs[count++]);
	device_set_multicast(macs, count);
}

static err_t note_group_change(UNUSED struct netif *netif, UNUSED const ip6_addr_t *group,
			       UNUSED enum netif_mac_filter_action action)
{
	groups_changed = true;
	return ERR_OK;
}

static void keep_house(struct net_timer *timer)
{
	static unsigned int waited_ms[ARRAY_SIZE(lwip_timers)];

	for (size_t i = 0; i < ARRAY_SIZE(lwip_timers); i++)
		for (waited_ms[i] += HOUSEKEEPING_MS; waited_ms[i] >= lwip_timers[i].interval_ms;
		     waited_ms[i] -= lwip_timers[i].interval_ms)
			lwip_timers[i].run();
	groups_changed |= device_recover();
	update_multicast_filter();
	/* So lwIP sees which of its ARP entries are in use, and refreshes them in time. */
	output_forget_next_hops();
	connections_housekeeping();
	net_timer_start(timer, HOUSEKEEPING_MS * US_PER_MS);
}

static err_t describe_interface(struct netif *netif)
{
	netif->mtu = netif->mtu6 = DEVICE_MTU;
	netif->flags = NETIF_FLAG_BROADCAST | NETIF_FLAG_ETHARP | NETIF_FLAG_ETHERNET |
		       NETIF_FLAG_MLD6 | NETIF_FLAG_LINK_UP;
	netif->hwaddr_len = NET_MAC_SIZE;
	memcpy(netif->hwaddr, device.mac, NET_MAC_SIZE);
	netif->output = etharp_output;
	netif->output_ip6 = ethip6_output;
	netif->linkoutput = output_frame;
	netif->mld_mac_filter = note_group_change;
	return ERR_OK;
}

int stack_start(unsigned int max_connections)
{
	static struct net_timer housekeeping = { .expired = keep_house };
	int result = random_init() ?: connections_init(max_connections);

	if (result)
		return result;
	lwip_init();
	netif_add_noaddr(&interface, NULL, describe_interface, ethernet_input);
	netif_set_default(&interface);
	net_timer_start(&housekeeping, 0);
	return 0;
}

u32_t sys_now(void)
{
	return net_now_us() / US_PER_MS;
}

static HOT APART void input_batch(unsigned int count)
{
	connections_read_clock();
	for (unsigned int i = 0; i < count; i++)
		input_frame(device_received(i));
}

bool net_backend_receive(void)
{
	unsigned int count = device_receive();

	if (!count && !connections_have_news())
		return false;
	input_batch(count);
	if (connections_have_news())
		connections_tell_news();
	return true;
}

void net_backend_flush(void)
{
	if (connections_unflushed())
		connections_flush();
	device_flush();
}
