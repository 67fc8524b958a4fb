// SPDX-License-Identifier: BSD-2-Clause
/* UDP on Linux's sockets, a batch to each system call. */
#define _GNU_SOURCE
#include "sockets.h"

#define DATAGRAM_BATCH 32

struct net_udp {
	struct endpoint endpoint;
	int family;
	net_udp_handler *received;
	void *context;
};

static struct socket_buffer *buffers[DATAGRAM_BATCH];
/* Each stays ready for recvmmsg(), so that a small batch costs little. */
static struct mmsghdr requests[DATAGRAM_BATCH], replies[DATAGRAM_BATCH];
static struct iovec request_bytes[DATAGRAM_BATCH], reply_bytes[DATAGRAM_BATCH];
static unsigned int ready_requests, reply_count;
static struct net_udp *replying;

static void describe(struct mmsghdr *message, struct iovec *bytes, struct socket_buffer *buffer)
{
	*bytes = (struct iovec){ buffer->public.data, buffer->public.length };
	message->msg_hdr.msg_name = &buffer->sender;
	message->msg_hdr.msg_namelen = buffer->sender_size;
	message->msg_hdr.msg_iov = bytes;
	message->msg_hdr.msg_iovlen = 1;
}

static bool prepare_request(unsigned int i)
{
	struct socket_buffer *buffer = socket_buffer_at(&buffers[i]);

	if (!buffer)
		return false;
	buffer->public.length = sizeof(buffer->bytes);
	buffer->sender_size = sizeof(buffer->sender);
	describe(&requests[i], &request_bytes[i], buffer);
	return true;
}

static void send_replies(struct net_udp *udp)
{
	/* Like the network, this drops what cannot be sent. */
	for (unsigned int done = 0; done < reply_count;) {
		int sent = sendmmsg(udp->endpoint.fd, replies + done, reply_count - done, 0);

		done += sent > 0 ? sent : 1;
	}
	reply_count = 0;
}

static void udp_ready(struct endpoint *endpoint, UNUSED uint32_t events)
{
	struct net_udp *udp = container_of(endpoint, struct net_udp, endpoint);
	struct socket_buffer *batch[DATAGRAM_BATCH];
	int count, handled;

	while (ready_requests < DATAGRAM_BATCH && prepare_request(ready_requests))
		ready_requests++;
	count = recvmmsg(endpoint->fd, requests, ready_requests, 0, NULL);
	for (handled = 0; handled < count && endpoint->fd >= 0; handled++) {
		struct socket_buffer *buffer = batch[handled] = buffers[handled];
		struct net_address sender;

		buffer->public.length = requests[handled].msg_len;
		buffer->sender_size = requests[handled].msg_hdr.msg_namelen;
		socket_address_to(&buffer->sender, &sender);
		udp->received(udp, &buffer->public, &sender, udp->context);
	}
	send_replies(udp);
	for (int i = 0; i < count; i++) {
		if (i < handled)
			socket_buffer_done(batch[i]);
		if (!prepare_request(i))
			ready_requests = 0;
	}
}

struct net_udp *net_udp_open(const struct net_address *local, net_udp_handler *received,
			     void *context)
{
	int family;
	struct net_udp *udp = endpoint_create(sizeof(*udp), socket_bind(local, SOCK_DGRAM, &family),
					      EPOLLIN, udp_ready);

	if (!udp)
		return NULL;
	udp->family = family;
	udp->received = received;
	udp->context = context;
	return udp;
}

void net_udp_close(struct net_udp *udp)
{
	if (reply_count && udp == replying)
		send_replies(udp);
	endpoint_close(&udp->endpoint);
}

int net_udp_send(struct net_udp *udp, const struct net_address *to, const void *data, size_t length)
{
	union socket_address address;
	socklen_t size = socket_address_from(&address, to, udp->family);

	if (udp->family == AF_INET && !net_is_ipv4(to))
		return -ENETUNREACH;
	return sendto(udp->endpoint.fd, data, length, 0, &address.any, size) < 0 ? -errno : 0;
}

int net_udp_reply(struct net_udp *udp, struct net_buffer *datagram)
{
	if (reply_count == DATAGRAM_BATCH)
		return -EAGAIN;
	describe(&replies[reply_count], &reply_bytes[reply_count],
		 container_of(datagram, struct socket_buffer, public));
	reply_count++;
	replying = udp;
	return 0;
}
