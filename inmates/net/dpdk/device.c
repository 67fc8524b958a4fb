// SPDX-License-Identifier: BSD-2-Clause
/*
 * The stack's NIC: one queue each way on a DPDK port, or else a link. A packet is an mbuf's private
 * area.
 */
#include <stdatomic.h>

#include <rte_cycles.h>
#include <rte_errno.h>
#include <rte_ip.h>
#include <rte_mbuf.h>

#include "dpdk.h"

#define RECEIVE_RING 1024
#define SEND_RING    512
#define POOL_CACHE   256
/* A cache holds up to one and a half times its size. */
#define POOL_SIZE (PACKET_BUDGET + RECEIVE_RING + SEND_RING + 2 * POOL_CACHE + 4 * DEVICE_BATCH)

/* How long a full ring may fail to drain before the frames that wait for it are dropped. */
#define SEND_PATIENCE_US 2000
/* Between polls of a device with no doorbell. */
#define NAP_MS	    1
#define CLOCK_SHIFT 64

#define RECEIVE_OFFLOADS RTE_ETH_RX_OFFLOAD_CHECKSUM
#define SEND_OFFLOADS                                                   \
	(RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_CKSUM | \
	 RTE_ETH_TX_OFFLOAD_UDP_CKSUM)

_Static_assert(PACKET_HEADROOM == RTE_PKTMBUF_HEADROOM, "packet_data() is where frames arrive");

static uint16_t port;
static struct rte_mempool *pool;
static bool on_link, has_doorbell;
static atomic_bool was_reset;
static uint64_t clock_start, us_per_cycle; /* a fraction, of CLOCK_SHIFT bits */

static struct rte_mbuf *received[DEVICE_BATCH], *unsent[DEVICE_BATCH];
/* A request's packet serves for its reply without a trip to the pool. */
static struct rte_mbuf *spare[DEVICE_BATCH];
static unsigned int received_early, unsent_count, spare_count;

/*
 * No packet lies across two of a cell's pages, since QEMU's igb drops a frame that is in two pieces
 * in the machine's memory.
 */
static bool populate_pool(void)
{
	size_t stride = pool->header_size + pool->elt_size + pool->trailer_size;
	size_t size =
		(POOL_SIZE + POOL_SIZE * stride / RTE_PGSIZE_2M + 2) * stride; /* one lost a page */
	const struct rte_memzone *zone = rte_memzone_reserve("frames", size, SOCKET_ID_ANY, 0);

	for (size_t done = 0, part; zone && done < size; done += part) {
		part = RTE_MIN(size - done, RTE_PGSIZE_2M - (zone->iova + done) % RTE_PGSIZE_2M);
		if (part >= stride && pool->populated_size < POOL_SIZE)
			rte_mempool_populate_iova(pool, (char *)zone->addr + done,
						  zone->iova + done, part, NULL, NULL);
	}
	return pool->populated_size == POOL_SIZE;
}

/* rte_pktmbuf_pool_create() would give each packet a whole 4 KiB page. */
static bool create_pool(void)
{
	struct rte_pktmbuf_pool_private sizes = { PACKET_HEADROOM + PACKET_ROOM,
						  sizeof(struct packet), 0 };
	size_t size = sizeof(struct rte_mbuf) + sizes.mbuf_priv_size + sizes.mbuf_data_room_size;

	pool = rte_mempool_create_empty(
		"packets", POOL_SIZE, size, POOL_CACHE, sizeof(sizes), SOCKET_ID_ANY,
		RTE_MEMPOOL_F_NO_IOVA_CONTIG | RTE_MEMPOOL_F_SP_PUT | RTE_MEMPOOL_F_SC_GET);
	if (!pool || !populate_pool())
		return false;
	rte_pktmbuf_pool_init(pool, &sizes);
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	return true;
}

static int start_port(const struct rte_eth_dev_info *info, bool interrupt)
{
	struct rte_eth_conf configuration = {
		.rxmode = { .mtu = DEVICE_MTU,
			    .offloads = info->rx_offload_capa & RECEIVE_OFFLOADS },
		.txmode.offloads = info->tx_offload_capa & SEND_OFFLOADS,
		.intr_conf.rxq = interrupt,
	};
	uint16_t receive_ring = RECEIVE_RING, send_ring = SEND_RING;
	int result = rte_eth_dev_configure(port, 1, 1, &configuration);

	result = result ?: rte_eth_dev_adjust_nb_rx_tx_desc(port, &receive_ring, &send_ring);
	result = result
			 ?: rte_eth_rx_queue_setup(port, QUEUE, receive_ring, SOCKET_ID_ANY, NULL,
						   pool);
	result = result ?: rte_eth_tx_queue_setup(port, QUEUE, send_ring, SOCKET_ID_ANY, NULL);
	return result ?: rte_eth_dev_start(port);
}

static int start(const struct rte_eth_dev_info *info)
{
	has_doorbell = false;
	if (start_port(info, true))
		return start_port(info, false);
	has_doorbell = doorbell_open(port, info);
	return 0;
}

/* Runs on DPDK's interrupt thread. */
static int note_reset(UNUSED uint16_t port_id, UNUSED enum rte_eth_event_type event,
		      UNUSED void *argument, UNUSED void *result)
{
	was_reset = true;
	return 0;
}

bool device_recover(void)
{
	struct rte_eth_dev_info info = {};

	if (on_link)
		return link_port_recover();
	if (!atomic_exchange(&was_reset, false) && !(has_doorbell && doorbell_was_wiped()))
		return false;
	if (has_doorbell)
		doorbell_close();
	has_doorbell = false;
	rte_eth_dev_stop(port);
	/* Not every driver has this; the others reset the function as they start. */
	rte_eth_dev_reset(port);
	if (!rte_eth_dev_info_get(port, &info) && !start(&info))
		return true;
	was_reset = true;
	return false;
}

static unsigned int checksums_in(uint64_t offloads)
{
	return (offloads & RTE_ETH_TX_OFFLOAD_IPV4_CKSUM ? CHECKSUM_IPV4 : 0) |
	       (offloads & RTE_ETH_TX_OFFLOAD_TCP_CKSUM ? CHECKSUM_TCP : 0) |
	       (offloads & RTE_ETH_TX_OFFLOAD_UDP_CKSUM ? CHECKSUM_UDP : 0);
}

static int open_port(struct device *device)
{
	struct rte_eth_dev_info info = {};
	int result;

	rte_eth_dev_callback_register(port, RTE_ETH_EVENT_INTR_RESET, note_reset, NULL);
	result = rte_eth_dev_info_get(port, &info) ?: start(&info);
	result = result ?: rte_eth_macaddr_get(port, (struct rte_ether_addr *)device->mac);
	if (result)
		return net_complain(-result, "the NIC did not start: %s", rte_strerror(-result));
	device->checksums = checksums_in(info.tx_offload_capa);
	return 0;
}

int device_open(struct device *device)
{
	int result;

	on_link = !eal_has_device() && link_port_open(device->mac);
	result = rules_open() ?: eal_start(on_link ? NULL : &port);
	if (result)
		return result;
	if (!create_pool())
		return net_complain(ENOMEM, "cannot make %d packet buffers: %s", POOL_SIZE,
				    rte_strerror(rte_errno));
	if (on_link)
		device->checksums = CHECKSUM_TCP | CHECKSUM_UDP;
	us_per_cycle = ((__uint128_t)US_PER_S << CLOCK_SHIFT) / rte_get_tsc_hz();
	clock_start = rte_rdtsc();
	return on_link ? 0 : open_port(device);
}

void device_set_multicast(const uint8_t (*macs)[NET_MAC_SIZE], unsigned int count)
{
	if (!on_link && rte_eth_dev_set_mc_addr_list(port, (struct rte_ether_addr *)macs, count))
		rte_eth_allmulticast_enable(port);
}

uint64_t device_clock_us(void)
{
	return (__uint128_t)(rte_rdtsc() - clock_start) * us_per_cycle >> CLOCK_SHIFT;
}

bool device_arm(void)
{
	if (on_link)
		return link_port_arm();
	if (received_early || !has_doorbell)
		return false;
	doorbell_arm(port);
	/* What came before the arming rings no bell. */
	received_early = rte_eth_rx_burst(port, QUEUE, received, DEVICE_BATCH);
	if (received_early)
		device_disarm();
	return !received_early;
}

void device_disarm(void)
{
	if (!on_link)
		doorbell_disarm(port);
}

void device_sleep(int timeout_ms)
{
	struct epoll_event event;

	if (device_arm()) {
		epoll_wait(net_epoll, &event, 1, timeout_ms);
		device_disarm();
	} else if (!received_early && !on_link) {
		epoll_wait(net_epoll, &event, 1, timeout_ms ? NAP_MS : 0);
	}
}

static __rte_noinline struct rte_mbuf *take_from_pool(void)
{
	return rte_mbuf_raw_alloc(pool);
}

static __rte_noinline void return_to_pool(struct rte_mbuf *mbuf)
{
	rte_mempool_put(pool, mbuf);
}

struct packet *device_allocate(void)
{
	struct rte_mbuf *mbuf = spare_count ? spare[--spare_count] : take_from_pool();

	return mbuf ? packet_in(mbuf) : NULL;
}

/* Only one thread counts references, so the counts need no atomic instruction. */
void device_share(struct packet *packet)
{
	mbuf_of(packet)->refcnt++;
}

void device_release(struct packet *packet)
{
	struct rte_mbuf *mbuf = mbuf_of(packet);

	if (mbuf->refcnt > 1)
		mbuf->refcnt--;
	else if (spare_count < DEVICE_BATCH)
		spare[spare_count++] = mbuf;
	else
		return_to_pool(mbuf);
}

static unsigned int receive_batch(void)
{
	unsigned int count = received_early;

	if (on_link)
		return link_port_receive(received);
	if (likely(!count))
		return rte_eth_rx_burst(port, QUEUE, received, DEVICE_BATCH);
	received_early = 0;
	return count;
}

unsigned int device_receive(void)
{
	unsigned int count = receive_batch();

	return count && unlikely(rules_apply) ? rules_sift(received, count, false) : count;
}

struct packet *device_received(unsigned int index)
{
	struct rte_mbuf *mbuf = received[index];
	struct packet *packet = packet_in(mbuf);

	packet->buffer.public =
		(struct net_buffer){ rte_pktmbuf_mtod(mbuf, uint8_t *), mbuf->data_len };
	return packet;
}

bool device_verified(struct packet *packet, bool ipv4)
{
	uint64_t mask = RTE_MBUF_F_RX_L4_CKSUM_MASK | (ipv4 ? RTE_MBUF_F_RX_IP_CKSUM_MASK : 0);

	return (mbuf_of(packet)->ol_flags & mask) ==
	       ((RTE_MBUF_F_RX_L4_CKSUM_GOOD | RTE_MBUF_F_RX_IP_CKSUM_GOOD) & mask);
}

static uint64_t offload_flags(unsigned int checksums, bool ipv4)
{
	static const uint64_t flags[] = {
		[CHECKSUM_IPV4] = RTE_MBUF_F_TX_IP_CKSUM,
		[CHECKSUM_TCP] = RTE_MBUF_F_TX_TCP_CKSUM,
		[CHECKSUM_UDP] = RTE_MBUF_F_TX_UDP_CKSUM,
		[CHECKSUM_IPV4 | CHECKSUM_TCP] = RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_TCP_CKSUM,
		[CHECKSUM_IPV4 | CHECKSUM_UDP] = RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_UDP_CKSUM,
	};

	return checksums ? flags[checksums] | (ipv4 ? RTE_MBUF_F_TX_IPV4 : RTE_MBUF_F_TX_IPV6) : 0;
}

static __rte_noinline void flush_full_batch(void)
{
	device_flush();
}

void device_send(struct packet *packet, const void *frame, size_t length, unsigned int checksums,
		 bool ipv4)
{
	struct rte_mbuf *mbuf = mbuf_of(packet);

	mbuf->data_off = (const uint8_t *)frame - (uint8_t *)(packet + 1);
	mbuf->pkt_len = mbuf->data_len = length;
	mbuf->ol_flags = offload_flags(checksums, ipv4);
	mbuf->tx_offload = rte_mbuf_tx_offload(
		RTE_ETHER_HDR_LEN, ipv4 ? sizeof(struct rte_ipv4_hdr) : sizeof(struct rte_ipv6_hdr),
		0, 0, 0, 0, 0);
	unsent[unsent_count++] = mbuf;
	if (unsent_count == DEVICE_BATCH)
		flush_full_batch();
}

static unsigned int send_from(unsigned int first)
{
	if (on_link)
		return link_port_send(unsent + first, unsent_count - first);
	return rte_eth_tx_burst(port, QUEUE, unsent + first, unsent_count - first);
}

static __rte_noinline void send_rest(unsigned int sent)
{
	uint64_t deadline_us = device_clock_us() + SEND_PATIENCE_US;

	while (sent < unsent_count && device_clock_us() < deadline_us)
		sent += send_from(sent);
	while (sent < unsent_count)
		device_release(packet_in(unsent[sent++]));
}

void device_flush(void)
{
	unsigned int sent;

	if (!unsent_count)
		return;
	if (unlikely(rules_apply))
		unsent_count = rules_sift(unsent, unsent_count, true);
	sent = send_from(0);
	if (unlikely(sent < unsent_count))
		send_rest(sent);
	unsent_count = 0;
}
