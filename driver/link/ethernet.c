// SPDX-License-Identifier: GPL-2.0-only
/*
 * An Ethernet interface on a link. Frames are copied, since the peer can change what lies in the
 * link, and what it says of their offloads gets the checks that a virtual machine's frames get.
 */
#include "protocols.h"
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/if_vlan.h>
#include <linux/module.h>
#include <linux/netdevice.h>
#include <linux/sizes.h>
#include <linux/virtio_net.h>
#include <cloister/link-ethernet.h>

#define SEGMENTS (CLOISTER_FRAME_TCP4 | CLOISTER_FRAME_TCP6)
#define OFFLOADS (NETIF_F_SG | NETIF_F_HW_CSUM | NETIF_F_TSO | NETIF_F_TSO6)

#define MAX_FRAME_SIZE	(SZ_64K + VLAN_ETH_HLEN)
#define MAX_RECORD_SIZE (sizeof(struct cloister_frame_header) + MAX_FRAME_SIZE)
#define SMALL_FRAME	SZ_2K /* of a larger one only the headers are linear */
#define HEADERS_SIZE	128
#define BUFFER_ORDER	3
#define BUFFERS		64

/* After this long with a full ring, frames are dropped: queued ones hold their sockets up. */
#define STALL_TIME (HZ / 2)
/* A peer that rings for nothing this often in a row is heard only once in a while. */
#define IDLE_BELLS 16
#define REST_TIME  DIV_ROUND_UP(HZ, 100)

struct interface {
	struct link_end *end;
	struct net_device *device;
	struct napi_struct napi;
	struct timer_list timer; /* runs poll() when the bell may not */
	u16 peer_takes;
	struct police police;

	/* Under the transmit queue's lock. */
	unsigned long stalls_at;
	bool stalled;

	/* poll()'s. */
	unsigned int idle_bells, next_buffer;
	struct page *buffers[BUFFERS];
};

static struct netdev_queue *queue_of(const struct interface *own)
{
	return netdev_get_tx_queue(own->device, 0);
}

static bool copy_out(void *to, struct sk_buff *skb)
{
	unsigned int copied = 0, size;
	struct skb_seq_state reader;
	const u8 *piece;

	skb_prepare_seq_read(skb, 0, skb->len, &reader);
	while ((size = skb_seq_read(copied, &piece, &reader))) {
		memcpy(to + copied, piece, size);
		copied += size;
	}
	return copied == skb->len;
}

static struct cloister_frame_header header_for(const struct sk_buff *skb)
{
	struct cloister_frame_header header = { .takes = CLOISTER_FRAME_PARTIAL | SEGMENTS };

	if (skb && skb->ip_summed == CHECKSUM_PARTIAL) {
		header.flags = CLOISTER_FRAME_PARTIAL;
		header.checksum_start = skb_checksum_start_offset(skb);
		header.checksum_offset = skb->csum_offset;
	}
	if (skb && skb_is_gso(skb)) {
		header.flags |= skb_is_gso_v6(skb) ? CLOISTER_FRAME_TCP6 : CLOISTER_FRAME_TCP4;
		header.segment_size = skb_shinfo(skb)->gso_size;
	}
	return header;
}

/* With no frame, it only tells the peer what this end takes. */
static bool send(struct interface *own, struct sk_buff *skb)
{
	struct cloister_frame_header header = header_for(skb);
	size_t size = sizeof(header) + (skb ? skb->len : 0);
	void *place;

	if (size > MAX_RECORD_SIZE || cloister_record_reserve(&own->end->ring, size, &place) <= 0)
		return false;
	memcpy(place, &header, sizeof(header));
	if (skb && !copy_out(place + sizeof(header), skb))
		return false;
	cloister_record_send(&own->end->ring, size);
	return true;
}

/* For any frame, with what it may have to skip. Otherwise the peer is asked to ring. */
static bool has_room(struct interface *own)
{
	const s64 wanted = 2 * (s64)cloister_record_extent(MAX_RECORD_SIZE);

	if (cloister_ring_room(&own->end->ring, wanted) >= wanted)
		return true;
	cloister_ring_await_room(&own->end->ring); /* poll() sees to the bell */
	return cloister_ring_room(&own->end->ring, wanted) >= wanted;
}

static netdev_tx_t transmit(struct sk_buff *skb, struct net_device *device)
{
	struct interface *own = netdev_priv(device);
	bool more = netdev_xmit_more();

	skb_tx_timestamp(skb);
	if (police_passes(&own->police, skb, false) && send(own, skb)) {
		dev_sw_netstats_tx_add(device, 1, skb->len);
		dev_consume_skb_any(skb);
	} else {
		dev_core_stats_tx_dropped_inc(device);
		dev_kfree_skb_any(skb);
	}
	if (has_room(own)) {
		own->stalled = false;
	} else if (!own->stalled) {
		netif_stop_queue(device);
		own->stalls_at = jiffies + STALL_TIME;
		timer_reduce(&own->timer, own->stalls_at);
		more = false;
	}
	if (!more)
		link_produced(own->end);
	return NETDEV_TX_OK;
}

/* The stack does in software what the peer does not take. */
static netdev_features_t check_features(struct sk_buff *skb, struct net_device *device,
					netdev_features_t features)
{
	const struct interface *own = netdev_priv(device);
	u16 takes = READ_ONCE(own->peer_takes);

	if (!(takes & CLOISTER_FRAME_PARTIAL))
		features &= ~(NETIF_F_CSUM_MASK | NETIF_F_GSO_MASK);
	if (!(takes & CLOISTER_FRAME_TCP4))
		features &= ~NETIF_F_TSO;
	if (!(takes & CLOISTER_FRAME_TCP6))
		features &= ~NETIF_F_TSO6;
	return vlan_features_check(skb, features);
}

/* Returns a reference. A buffer that the stack has let go of serves again, and is not zeroed. */
static struct page *take_buffer(struct interface *own)
{
	struct page **buffer = &own->buffers[own->next_buffer++ % BUFFERS];

	if (*buffer && (page_ref_count(*buffer) > 1 || page_is_pfmemalloc(*buffer))) {
		put_page(*buffer);
		*buffer = NULL;
	}
	if (!*buffer)
		*buffer = dev_alloc_pages(BUFFER_ORDER) ?: dev_alloc_page();
	if (*buffer)
		get_page(*buffer);
	return *buffer;
}

static struct sk_buff *copy_frame(struct interface *own, const u8 *frame, size_t size)
{
	size_t copied = size <= SMALL_FRAME ? size : HEADERS_SIZE;
	struct sk_buff *skb = napi_alloc_skb(&own->napi, copied);

	if (!skb)
		return NULL;
	skb_put_data(skb, frame, copied);
	for (int fragment = 0; copied < size; fragment++) {
		struct page *buffer = fragment < MAX_SKB_FRAGS ? take_buffer(own) : NULL;
		size_t piece;

		if (!buffer) {
			kfree_skb(skb);
			return NULL;
		}
		piece = min(size - copied, page_size(buffer));
		memcpy(page_address(buffer), frame + copied, piece);
		skb_add_rx_frag(skb, fragment, buffer, 0, (int)piece, page_size(buffer));
		copied += piece;
	}
	return skb;
}

static bool apply_offloads(struct sk_buff *skb, const struct cloister_frame_header *header)
{
	struct virtio_net_hdr offloads = {
		.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
		.csum_start = __cpu_to_virtio16(true, header->checksum_start),
		.csum_offset = __cpu_to_virtio16(true, header->checksum_offset),
		.gso_size = __cpu_to_virtio16(true, header->segment_size),
	};

	if (!(header->flags & CLOISTER_FRAME_PARTIAL))
		return !header->flags;
	if (header->flags & SEGMENTS)
		offloads.gso_type = header->flags & CLOISTER_FRAME_TCP6 ? VIRTIO_NET_HDR_GSO_TCPV6
									: VIRTIO_NET_HDR_GSO_TCPV4;
	return !virtio_net_hdr_to_skb(skb, &offloads, true);
}

static void deliver(struct interface *own, struct sk_buff *skb,
		    const struct cloister_frame_header *header)
{
	if (!skb || !apply_offloads(skb, header) || !police_passes(&own->police, skb, true)) {
		dev_core_stats_rx_dropped_inc(own->device);
		kfree_skb(skb);
		return;
	}
	dev_sw_netstats_rx_add(own->device, skb->len);
	skb->protocol = eth_type_trans(skb, own->device);
	napi_gro_receive(&own->napi, skb);
}

/* Takes one record, and returns 1, 0 if there is none, or CLOISTER_RING_BROKEN. */
static int receive(struct interface *own)
{
	struct cloister_frame_header header = {};
	struct sk_buff *skb = NULL;
	const void *record;
	s64 size = cloister_record_peek(&own->end->ring, &record);

	if (size <= 0)
		return (int)size;
	if (size >= sizeof(header))
		memcpy(&header, record, sizeof(header));
	if (size >= sizeof(header) + ETH_HLEN && size <= MAX_RECORD_SIZE)
		skb = copy_frame(own, record + sizeof(header), size - sizeof(header));
	if (!cloister_record_finish(&own->end->ring, size)) {
		kfree_skb(skb);
		return CLOISTER_RING_BROKEN;
	}
	WRITE_ONCE(own->peer_takes, header.takes);
	if (size != sizeof(header))
		deliver(own, skb, &header);
	return 1;
}

static void start_session(struct interface *own)
{
	__netif_tx_lock_bh(queue_of(own));
	WRITE_ONCE(own->peer_takes, 0);
	cloister_ring_open(&own->end->ring);
	send(own, NULL);
	__netif_tx_unlock_bh(queue_of(own));
	link_ring(own->end);
}

/* Returns whether the peer has made room. */
static bool restart_queue(struct interface *own)
{
	bool room;

	if (!netif_queue_stopped(own->device))
		return false;
	__netif_tx_lock(queue_of(own), smp_processor_id());
	room = has_room(own);
	own->stalled = !room && time_after_eq(jiffies, own->stalls_at);
	if (room || own->stalled)
		netif_wake_queue(own->device);
	else
		timer_reduce(&own->timer, own->stalls_at);
	__netif_tx_unlock(queue_of(own));
	return room;
}

/* Asks for the bell, and returns whether there is work already. */
static bool listen(struct interface *own)
{
	link_await_data(own->end);
	if (restart_queue(own))
		own->idle_bells = 0;
	return cloister_ring_data(&own->end->ring, 1);
}

static int poll(struct napi_struct *napi, int budget)
{
	struct interface *own = container_of(napi, struct interface, napi);
	int done = 0, result = 0;
	unsigned long delay = 0;
	bool more = false;

	if (!budget) /* netpoll, which may hold the queue's lock */
		return 0;
	while (done < budget && !(delay = police_delay(&own->police)) &&
	       (result = receive(own)) > 0) {
		link_consumed(own->end);
		done++;
	}
	if (result < 0)
		start_session(own);
	if (restart_queue(own) || done)
		own->idle_bells = 0;
	if (done == budget)
		return budget;

	if (delay) {
		timer_reduce(&own->timer, jiffies + delay);
	} else if (own->idle_bells++ < IDLE_BELLS) {
		more = listen(own);
	} else {
		own->idle_bells = 0;
		timer_reduce(&own->timer, jiffies + REST_TIME);
	}
	if (more)
		return budget;
	napi_complete_done(napi, done);
	return done;
}

static void time_out(struct timer_list *timer)
{
	napi_schedule(&container_of(timer, struct interface, timer)->napi);
}

static void wake(struct link_end *end)
{
	struct interface *own = end->state;
	bool running = READ_ONCE(end->link.peer_state) == CLOISTER_PEER_RUNNING;

	if (running != netif_carrier_ok(own->device))
		(running ? netif_carrier_on : netif_carrier_off)(own->device);
	napi_schedule(&own->napi);
}

/* A new session, since what the peer sent while the interface was down is stale. */
static int open(struct net_device *device)
{
	struct interface *own = netdev_priv(device);

	start_session(own);
	napi_enable(&own->napi);
	netif_start_queue(device);
	local_bh_disable();
	napi_schedule(&own->napi);
	local_bh_enable();
	return 0;
}

static int stop(struct net_device *device)
{
	struct interface *own = netdev_priv(device);

	napi_disable(&own->napi);
	netif_tx_disable(device);
	timer_delete_sync(&own->timer);
	for (unsigned int i = 0; i < BUFFERS; i++) {
		if (own->buffers[i])
			put_page(own->buffers[i]);
		own->buffers[i] = NULL;
	}
	return 0;
}

static int serve_request(struct net_device *device, struct ifreq *request, void __user *data,
			 int command)
{
	struct interface *own = netdev_priv(device);

	return police_request(&own->police, data, command);
}

static const struct net_device_ops operations = {
	.ndo_siocdevprivate = serve_request,
	.ndo_open = open,
	.ndo_stop = stop,
	.ndo_start_xmit = transmit,
	.ndo_features_check = check_features,
	.ndo_get_stats64 = dev_get_tstats64,
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_validate_addr = eth_validate_addr,
};

static void describe(struct net_device *device, struct ethtool_drvinfo *info)
{
	const struct interface *own = netdev_priv(device);

	strscpy(info->driver, KBUILD_MODNAME, sizeof(info->driver));
	strscpy(info->bus_info, own->end->link.name, sizeof(info->bus_info));
}

static const struct ethtool_ops ethtool_operations = {
	.get_drvinfo = describe,
	.get_link = ethtool_op_get_link,
	.get_ts_info = ethtool_op_get_ts_info,
};

static void set_up(struct net_device *device)
{
	ether_setup(device);
	device->netdev_ops = &operations;
	device->ethtool_ops = &ethtool_operations;
	device->hw_features = device->vlan_features = OFFLOADS;
	device->features = OFFLOADS | NETIF_F_HIGHDMA;
	device->priv_flags |= IFF_LIVE_ADDR_CHANGE;
	device->mtu = CLOISTER_ETHERNET_MTU;
	device->max_mtu = ETH_MAX_MTU;
}

static void free_interface(struct net_device *device)
{
	free_percpu(device->tstats);
	free_netdev(device);
}

/* Links come in any order, so only a cell's one nic can count on being eth0. */
static const char *name_for(const struct cloister_link *link)
{
	if (link_in_root())
		return "cloister%d";
	return link->flags & CLOISTER_LINK_ONLY_NIC || !dev_valid_name(link->name) ? "eth%d"
										   : link->name;
}

static int attach(struct link_end *end)
{
	struct net_device *device;
	struct interface *own;
	int error;

	if (end->link.ring_size < CLOISTER_MIN_ETHERNET_RING)
		return -EINVAL;
	device = alloc_netdev(sizeof(*own), name_for(&end->link), NET_NAME_ENUM, set_up);
	if (!device)
		return -ENOMEM;
	own = end->state = netdev_priv(device);
	own->end = end;
	own->device = device;
	timer_setup(&own->timer, time_out, 0);
	netif_napi_add(device, &own->napi, poll);
	eth_hw_addr_set(device, end->link.mac);
	netif_carrier_off(device);
	device->tstats = netdev_alloc_pcpu_stats(struct pcpu_sw_netstats);
	error = device->tstats ? register_netdev(device) : -ENOMEM;
	if (error)
		free_interface(device);
	return error;
}

static void detach(struct link_end *end)
{
	struct interface *own = end->state;

	unregister_netdev(own->device);
	police_dismiss(&own->police);
	free_interface(own->device);
}

const struct link_protocol ethernet_protocol = { attach, wake, detach };

const char *link_interface_name(const struct link_end *end)
{
	const struct interface *own = end->state;

	return end->protocol == &ethernet_protocol ? own->device->name : "";
}
EXPORT_SYMBOL_GPL(link_interface_name);
