// SPDX-License-Identifier: BSD-2-Clause
/*
 * A link in the place of a DPDK port, for a nic with no parent. Each frame is copied once, so the
 * peer can change nothing that the stack has checked.
 */
#include <cloister/link-end.h>
#include <cloister/link-ethernet.h>
#include <rte_ip.h>
#include <rte_mbuf.h>

#include "dpdk.h"

#define LARGEST_FRAME (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN + CLOISTER_ETHERNET_MTU)
#define GOOD	      (RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD)

static struct link_end end;
static bool is_open, has_greeted;
static uint16_t peer_takes;

static int64_t note_restart(int64_t result)
{
	if (result == LINK_RESTARTED) {
		has_greeted = false;
		peer_takes = 0;
	}
	return result;
}

bool link_port_open(uint8_t mac[NET_MAC_SIZE])
{
	struct epoll_event event = { .events = EPOLLIN };

	is_open = link_open(&end, (struct link_query){ .name = "nic" }, 0) ||
		  link_open(&end, (struct link_query){ .name = "nic0" }, 0);
	if (!is_open)
		return false;
	note_restart(LINK_RESTARTED);
	memcpy(mac, end.about.mac, NET_MAC_SIZE);
	epoll_ctl(net_epoll, EPOLL_CTL_ADD, end.handle, &event);
	return true;
}

bool link_port_recover(void)
{
	uint8_t mac[NET_MAC_SIZE];

	return !is_open && link_port_open(mac);
}

bool link_port_arm(void)
{
	int result = is_open ? note_restart(link_wait(&end, LINK_DATA, 0)) : 0;

	if (result == LINK_GONE) {
		epoll_ctl(net_epoll, EPOLL_CTL_DEL, end.handle, NULL);
		link_close(&end);
		is_open = false;
	}
	return !result;
}

static bool finish_checksum(uint8_t *frame, size_t length, struct cloister_frame_header header)
{
	size_t field = (size_t)header.checksum_start + header.checksum_offset;
	uint16_t sum;

	if (field + sizeof(sum) > length)
		return false;
	sum = ~rte_raw_cksum(frame + header.checksum_start, length - header.checksum_start);
	sum = sum ?: UINT16_MAX; /* zero would mean none: RFC 768 */
	memcpy(frame + field, &sum, sizeof(sum));
	return true;
}

/* Only plain IPv4 is checked here, for the stack's short way. lwIP checks all else. */
static bool is_good(const uint8_t *frame, size_t length, bool just_summed)
{
	const struct rte_ether_hdr *ethernet = (const void *)frame;
	const struct rte_ipv4_hdr *ip = (const void *)(ethernet + 1);
	size_t payload;

	if (length < sizeof(*ethernet) + sizeof(*ip) ||
	    ethernet->ether_type != RTE_BE16(RTE_ETHER_TYPE_IPV4) ||
	    ip->version_ihl != RTE_IPV4_VHL_DEF || rte_ipv4_cksum(ip))
		return false;
	payload = rte_be_to_cpu_16(ip->total_length) - sizeof(*ip);
	if (payload > length - sizeof(*ethernet) - sizeof(*ip))
		return false;
	return just_summed ||
	       (rte_raw_cksum(ip + 1, payload) + rte_ipv4_phdr_cksum(ip, 0)) % UINT16_MAX == 0;
}

/* False if the record holds no frame that the stack can take. */
static bool copy_in(struct rte_mbuf *mbuf, const uint8_t *record, size_t size)
{
	struct cloister_frame_header header;
	size_t length = size - sizeof(header);
	uint8_t *frame;

	if (size < sizeof(header))
		return false;
	memcpy(&header, record, sizeof(header));
	rte_compiler_barrier(); /* the peer's copy is not read again */
	peer_takes = header.takes;
	if (length < RTE_ETHER_HDR_LEN || length > LARGEST_FRAME ||
	    header.flags & ~CLOISTER_FRAME_PARTIAL)
		return false;
	mbuf->data_off = RTE_PKTMBUF_HEADROOM;
	mbuf->data_len = length;
	frame = memcpy(rte_pktmbuf_mtod(mbuf, uint8_t *), record + sizeof(header), length);
	if (header.flags && !finish_checksum(frame, length, header))
		return false;
	mbuf->ol_flags = is_good(frame, length, header.flags) ? GOOD : 0;
	return true;
}

/* With no frame, it only says what this end takes. */
static bool put_frame(const uint8_t *frame, size_t length, struct cloister_frame_header header)
{
	void *place;
	int result = cloister_record_reserve(&end.ring, sizeof(header) + length, &place);

	if (result <= 0) {
		note_restart(link_sent(&end, result));
		return false;
	}
	header.takes = CLOISTER_FRAME_PARTIAL;
	memcpy((uint8_t *)place + sizeof(header), frame, length);
	if (header.flags && !(peer_takes & CLOISTER_FRAME_PARTIAL)) {
		finish_checksum((uint8_t *)place + sizeof(header), length, header);
		header.flags = 0;
	}
	memcpy(place, &header, sizeof(header));
	cloister_record_send(&end.ring, sizeof(header) + length);
	return true;
}

static void greet(void)
{
	has_greeted = put_frame((const uint8_t *)"", 0, (struct cloister_frame_header){ 0 });
	link_sent(&end, has_greeted);
}

__rte_noinline unsigned int link_port_receive(struct rte_mbuf **mbufs)
{
	unsigned int count = 0, records = 0;
	int64_t size = 0;

	if (!is_open)
		return 0;
	if (unlikely(!has_greeted))
		greet();
	for (const void *record;
	     records < DEVICE_BATCH && (size = cloister_record_peek(&end.ring, &record)) > 0;
	     records++) {
		struct packet *packet = device_allocate();
		bool is_frame = packet && copy_in(mbuf_of(packet), record, size);

		if (cloister_record_finish(&end.ring, size) && is_frame)
			mbufs[count++] = mbuf_of(packet);
		else if (packet)
			device_release(packet);
	}
	note_restart(link_received(&end, size < 0 ? size : records));
	return count;
}

static struct cloister_frame_header header_for(const struct rte_mbuf *mbuf)
{
	uint64_t kind = mbuf->ol_flags & RTE_MBUF_F_TX_L4_MASK;

	return (struct cloister_frame_header){
		.flags = kind ? CLOISTER_FRAME_PARTIAL : 0,
		.checksum_start = mbuf->l2_len + mbuf->l3_len,
		.checksum_offset = kind == RTE_MBUF_F_TX_TCP_CKSUM
					   ? offsetof(struct rte_tcp_hdr, cksum)
					   : offsetof(struct rte_udp_hdr, dgram_cksum),
	};
}

__rte_noinline unsigned int link_port_send(struct rte_mbuf **mbufs, unsigned int count)
{
	unsigned int sent = 0;

	for (; is_open && sent < count; sent++) {
		struct rte_mbuf *mbuf = mbufs[sent];

		if (!put_frame(rte_pktmbuf_mtod(mbuf, uint8_t *), mbuf->data_len, header_for(mbuf)))
			break;
		device_release(packet_in(mbuf));
	}
	link_sent(&end, sent);
	return sent;
}
