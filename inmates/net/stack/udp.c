// SPDX-License-Identifier: BSD-2-Clause
/* UDP. lwIP holds the ports, and carries what cannot take the short way. */
#include <stdlib.h>

#include <lwip/udp.h>

#include "stack.h"

#define MAX_UNFRAGMENTED (DEVICE_MTU - IP_HLEN - UDP_HLEN)
#define MAX_DATAGRAM	 (UINT16_MAX - PBUF_TRANSPORT)

struct net_udp {
	struct udp_pcb *pcb;
	net_udp_handler *received;
	void *context;
	uint16_t ipv4_port; /* in network order; 0 if it takes no IPv4 */
	struct net_udp *next;
};

static struct net_udp *endpoints;

/* The datagram that is being handled. */
static struct {
	struct net_address sender, destination;
	struct packet *reusable; /* our reference, if a reply can take it the short way */
} current;

bool udp_deliver(struct packet *packet, struct ipv4_frame *frame, size_t length)
{
	struct udp_hdr *header = (struct udp_hdr *)frame->payload;
	struct net_udp *udp = endpoints;

	if (length < UDP_HLEN || lwip_ntohs(header->len) != length || !header->dest)
		return false;
	while (udp && udp->ipv4_port != header->dest)
		udp = udp->next;
	if (!udp)
		return false;

	current.sender.ip = net_ipv4_mapped(frame->ip.src.addr);
	current.sender.port = lwip_ntohs(header->src);
	current.destination.ip = net_ipv4_mapped(frame->ip.dest.addr);
	current.reusable = packet;
	packet->buffer.public = (struct net_buffer){ (uint8_t *)(header + 1), length - UDP_HLEN };
	udp->received(udp, &packet->buffer.public, &current.sender, udp->context);
	if (current.reusable) {
		device_release(packet);
		current.reusable = NULL;
	}
	return true;
}

static void receive_from_lwip(void *argument, UNUSED struct udp_pcb *pcb, struct pbuf *pbuf,
			      const ip_addr_t *ip, uint16_t port)
{
	struct net_udp *udp = argument;
	struct buffer reassembled = {}, *buffer = &reassembled;

	pbuf = pbuf_coalesce(pbuf, PBUF_RAW);
	if (packet_of(pbuf))
		buffer = &packet_of(pbuf)->buffer;
	buffer->public = (struct net_buffer){ pbuf->payload, pbuf->len };
	address_from_lwip(ip, port, &current.sender);
	address_from_lwip(ip_current_dest_addr(), 0, &current.destination);
	if (!pbuf->next)
		udp->received(udp, &buffer->public, &current.sender, udp->context);
	pbuf_free(pbuf);
}

const struct in6_addr *net_udp_destination(void)
{
	return &current.destination.ip;
}

struct net_udp *net_udp_open(const struct net_address *local, net_udp_handler *received,
			     void *context)
{
	struct net_udp *udp = calloc(1, sizeof(*udp));
	struct udp_pcb *pcb = udp_new_ip_type(IPADDR_TYPE_ANY);
	ip_addr_t ip;
	int error = ENOMEM;

	address_to_lwip(local, &ip);
	if (udp && pcb)
		error = address_check_local(&ip)
				?: errno_from_lwip(udp_bind(pcb, &ip, local->port));
	if (!udp || !pcb || error) {
		if (pcb)
			udp_remove(pcb);
		free(udp);
		return null_with_errno(error);
	}
	*udp = (struct net_udp){ pcb, received, context,
				 IP_IS_V6_VAL(ip) ? 0 : lwip_htons(pcb->local_port), endpoints };
	udp_recv(pcb, receive_from_lwip, udp);
	endpoints = udp;
	return udp;
}

void net_udp_close(struct net_udp *udp)
{
	struct net_udp **place = &endpoints;

	while (*place != udp)
		place = &(*place)->next;
	*place = udp->next;
	udp_remove(udp->pcb);
	free(udp);
}

/* Sends @length bytes at @data, in @packet, and takes a reference; or returns false. */
static inline bool send_short_way(struct net_udp *udp, const struct net_address *to,
				  struct packet *packet, uint8_t *data, size_t length)
{
	struct udp_hdr *header = (struct udp_hdr *)data - 1;
	struct ipv4_frame *frame = (struct ipv4_frame *)header - 1;

	if (!output_address(frame, net_ipv4(to)))
		return false;
	header->src = udp->ipv4_port;
	header->dest = lwip_htons(to->port);
	header->len = lwip_htons(UDP_HLEN + length);
	output_ipv4(packet, frame, net_ipv4(to), IP_PROTO_UDP, UDP_HLEN + length);
	return true;
}

static int send_through_lwip(struct net_udp *udp, const struct net_address *to, const void *data,
			     size_t length)
{
	struct pbuf *pbuf;
	ip_addr_t ip;
	err_t error;

	if (length > MAX_DATAGRAM)
		return -EMSGSIZE;
	address_to_lwip(to, &ip);
	if (ip_addr_isany_val(ip) || !IP_ADDR_PCB_VERSION_MATCH(udp->pcb, &ip))
		return -ENETUNREACH;
	pbuf = pbuf_alloc(PBUF_TRANSPORT, length, PBUF_RAM);
	if (!pbuf)
		return -EAGAIN;
	memcpy(pbuf->payload, data, length);
	error = udp_sendto(udp->pcb, pbuf, &ip, to->port);
	pbuf_free(pbuf);
	return error == ERR_MEM ? -EAGAIN : -errno_from_lwip(error);
}

APART int net_udp_send(struct net_udp *udp, const struct net_address *to, const void *data,
		       size_t length)
{
	if (net_is_ipv4(to) && udp->ipv4_port && length <= MAX_UNFRAGMENTED) {
		struct packet *packet = device_allocate();

		if (!packet)
			return -EAGAIN;
		if (send_short_way(udp, to, packet, memcpy(packet_data(packet), data, length),
				   length))
			return 0;
		device_release(packet);
	}
	return send_through_lwip(udp, to, data, length);
}

HOT int net_udp_reply(struct net_udp *udp, struct net_buffer *datagram)
{
	struct packet *packet = current.reusable;

	if (!packet ||
	    !send_short_way(udp, &current.sender, packet, datagram->data, datagram->length))
		return net_udp_send(udp, &current.sender, datagram->data, datagram->length);
	current.reusable = NULL;
	return 0;
}
