// SPDX-License-Identifier: BSD-2-Clause
/*
 * The way in. A plain IPv4 packet for our address, whose checksums the NIC has verified, goes
 * straight to TCP or UDP. All else, and so all that is doubtful, goes through lwIP from the bottom.
 */
#include <netif/ethernet.h>

#include "stack.h"

#define TRANSPORT_CHECKS (NETIF_CHECKSUM_CHECK_TCP | NETIF_CHECKSUM_CHECK_UDP)

static net_raw_handler *interceptor;

void net_raw_intercept(net_raw_handler *handler)
{
	interceptor = handler;
}

static bool is_from_one_host(in_addr_t source)
{
	ip4_addr_t address = { source };

	return source && source != IPADDR_BROADCAST && !ip4_addr_ismulticast(&address) &&
	       source != (own_ipv4() | ~netif_ip4_netmask(&interface)->addr);
}

/* Gives the length of the IP payload, or 0 if the frame may not take the short way. */
static size_t plain_ipv4_payload(struct packet *packet, const struct ipv4_frame *frame)
{
	size_t length;

	if (packet->buffer.public.length < sizeof(*frame) ||
	    frame->ethernet.type != PP_HTONS(ETHTYPE_IP) || frame->ip._v_hl != IPV4_NO_OPTIONS ||
	    frame->ip._offset & PP_HTONS(IP_MF | IP_OFFMASK) || frame->ip.dest.addr != own_ipv4() ||
	    !own_ipv4() || !is_from_one_host(frame->ip.src.addr) || !device_verified(packet, true))
		return 0;
	length = (size_t)lwip_ntohs(frame->ip._len) - IP_HLEN;
	return length <= packet->buffer.public.length - sizeof(*frame) ? length : 0;
}

/* Does what is left of ip4_input()'s work. */
static APART void input_tcp(struct packet *packet, struct ipv4_frame *frame, size_t length)
{
	ip_data.current_netif = ip_data.current_input_netif = &interface;
	ip_data.current_ip6_header = NULL;
	ip_data.current_iphdr_src.type = ip_data.current_iphdr_dest.type = IPADDR_TYPE_V4;
	ip4_current_src_addr()->addr = frame->ip.src.addr;
	ip4_current_dest_addr()->addr = frame->ip.dest.addr;
	interface.chksum_flags = NETIF_CHECKSUM_ENABLE_ALL & ~TRANSPORT_CHECKS;
	connections_input(packet_to_pbuf(packet, frame->payload, length, PBUF_REF), &interface);
}

static bool is_verified_ipv6(struct packet *packet, const struct eth_hdr *ethernet)
{
	const struct ip6_hdr *ip = (const void *)(ethernet + 1);

	return packet->buffer.public.length >= sizeof(*ethernet) + sizeof(*ip) &&
	       ethernet->type == PP_HTONS(ETHTYPE_IPV6) &&
	       (IP6H_NEXTH(ip) == IP_PROTO_TCP || IP6H_NEXTH(ip) == IP_PROTO_UDP) &&
	       device_verified(packet, false);
}

static APART void input_through_lwip(struct packet *packet)
{
	struct net_buffer *frame = &packet->buffer.public;
	const struct eth_hdr *ethernet = (void *)frame->data;

	if (frame->length >= sizeof(*ethernet) && ethernet->type == PP_HTONS(ETHTYPE_ARP))
		output_forget_next_hops();
	interface.chksum_flags = NETIF_CHECKSUM_ENABLE_ALL;
	if (is_verified_ipv6(packet, ethernet))
		interface.chksum_flags &= ~TRANSPORT_CHECKS;
	ethernet_input(packet_to_pbuf(packet, frame->data, frame->length, PBUF_REF), &interface);
}

void input_frame(struct packet *packet)
{
	struct ipv4_frame *frame = (void *)packet->buffer.public.data;
	size_t length;

	packet->buffer.packet = packet;
	if (unlikely(interceptor) && interceptor(&packet->buffer.public)) {
		device_release(packet);
		return;
	}
	length = plain_ipv4_payload(packet, frame);
	if (length && frame->ip._proto == IP_PROTO_TCP) {
		if (!connections_deliver(packet, frame, length))
			input_tcp(packet, frame, length);
	} else if (!length || frame->ip._proto != IP_PROTO_UDP ||
		   !udp_deliver(packet, frame, length)) {
		input_through_lwip(packet);
	}
}
