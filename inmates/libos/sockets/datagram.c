// SPDX-License-Identifier: BSD-2-Clause
/* UDP sockets. In the inbox each datagram follows a record. */
#include <netinet/ip.h>
#include <netinet/udp.h>

#include "sockets/internet.h"
#include "threads/cores.h"

#define LARGEST_DATAGRAM (IP_MAXPACKET - sizeof(struct ip) - sizeof(struct udphdr))

struct datagram_socket {
	struct inet inet;
	struct in6_addr source; /* towards its peer */
	unsigned int waiting;	/* in its inbox */
	bool owes_reply;	/* it has received since it last sent */
	bool cannot_receive, cannot_send;
};

struct record {
	struct net_address sender;
	struct in6_addr destination;
	uint32_t size;
};

/* A datagram for a port of another core. */
struct parcel {
	struct job job;
	uint16_t port;
	struct record record;
	uint8_t bytes[];
};

static struct datagram_socket *datagram_of(struct socket *socket)
{
	return OWNER_OF(socket, struct datagram_socket, inet.socket);
}

struct socket *datagram_create(const struct socket *model)
{
	return inet_create(&datagram_family, sizeof(struct datagram_socket), model);
}

static size_t space_for(const struct record *record)
{
	return align_up(sizeof(*record) + record->size, _Alignof(struct record));
}

/* Returns whether a socket is there, even if it had no room. */
static bool deliver(const struct port *port, const struct record *record, const void *bytes)
{
	struct inet *inet = port ? port_choose(port, &record->destination, &record->sender) : NULL;
	struct record *place;

	if (!inet || inet->inbox.count >= (uint32_t)inet->socket.options.receive_buffer)
		return inet;
	place = (struct record *)inbox_back(&inet->inbox, space_for(record));
	if (place) {
		*place = *record;
		memcpy(place + 1, bytes, record->size);
		inet->inbox.count += space_for(record);
		datagram_of(&inet->socket)->waiting++;
		socket_notify(&inet->socket, READABLE);
	}
	return true;
}

static HOT void received(struct net_udp *udp, struct net_buffer *datagram,
			 const struct net_address *sender, void *port)
{
	(void)udp;
	if (ip_is_own(&sender->ip)) /* forged */
		return;
	deliver(port, &(struct record){ *sender, *net_udp_destination(), datagram->length },
		datagram->data);
}

static long open_port(struct inet *inet)
{
	struct port *port = inet->port;

	if (port->udp || ip_is_loopback(&inet->bound_ip) || !network_enter())
		return 0;
	port->udp = net_udp_open(&(struct net_address){ .port = port->number }, received, port);
	return port->udp ? 0 : -errno;
}

static long bind_datagram(struct socket *socket, const struct address *address)
{
	return inet_bind(inet_of(socket), address) ?: open_port(inet_of(socket));
}

static long route(struct inet *inet, const struct address *given, struct net_address *to,
		  struct in6_addr *source)
{
	long result = inet_route(inet, given, to, source);

	if (!result && ip_is_broadcast(&to->ip) && !inet->socket.options.broadcast)
		return -EACCES;
	return result;
}

static APART long take_port(struct inet *inet)
{
	return inet_bind_anywhere(inet) ? -EAGAIN : open_port(inet);
}

static long ensure_port(struct inet *inet)
{
	return inet->port ? 0 : take_port(inet);
}

static long connect_datagram(struct socket *socket, const struct address *address)
{
	struct inet *inet = inet_of(socket);
	struct net_address peer;
	struct in6_addr source;
	long result;

	if (address->size >= sizeof(sa_family_t) && address->bytes.ss_family == AF_UNSPEC) {
		inet->peer.port = 0;
		inet->local.ip = inet->bound_ip;
		return 0;
	}
	result = route(inet, address, &peer, &source) ?: ensure_port(inet);
	if (result)
		return result;
	inet->peer = peer;
	datagram_of(socket)->source = source;
	if (ip_is_any(&inet->bound_ip))
		inet->local.ip = source;
	return 0;
}

static long name_datagram(struct socket *socket, bool of_peer, struct address *address)
{
	const struct inet *inet = inet_of(socket);

	inet_write_address(inet, of_peer ? &inet->peer : &inet->local, address);
	return of_peer && !inet->peer.port ? -ENOTCONN : 0;
}

/* The bytes in one piece, which can be read without a fault. */
static const void *gather(struct buffers *buffers)
{
	static uint8_t joined[LARGEST_DATAGRAM];
	size_t size = buffers->left;

	if (size && buffers->next->iov_len == size) {
		buffers_check(*buffers, size);
		return buffers_next(buffers, size).iov_base;
	}
	buffers_get(buffers, joined, size);
	return joined;
}

static void open_parcel(struct job *job)
{
	struct parcel *parcel = OWNER_OF(job, struct parcel, job);

	deliver(port_find(IPPROTO_UDP, parcel->port), &parcel->record, parcel->bytes);
	heap_give(parcel);
}

static APART long send_within(struct inet *inet, uint16_t port, const struct record *record,
			      const void *bytes)
{
	struct parcel *parcel;

	if (port_core(port) == this_core) {
		if (!deliver(port_find(IPPROTO_UDP, port), record, bytes) && inet->peer.port) {
			inet->socket.error = ECONNREFUSED;
			socket_notify(&inet->socket, POLLERR);
		}
		return 0;
	}
	parcel = heap_take(sizeof(*parcel) + record->size);
	if (!parcel)
		return -ENOBUFS;
	*parcel = (struct parcel){ .job.run = open_parcel, .port = port, .record = *record };
	memcpy(parcel->bytes, bytes, record->size);
	core_post(port_core(port), &parcel->job);
	return 0;
}

/* A server that is behind has its replies leave together. */
static void flush(struct datagram_socket *datagram)
{
	if (datagram->owes_reply && datagram->waiting >= BACKLOG)
		network_flush_later();
	else
		network_flush();
	datagram->owes_reply = false;
}

static long send_out(struct inet *inet, const struct net_address *to, const void *bytes,
		     size_t size, int flags)
{
	long result =
		inet->port->udp ? net_udp_send(inet->port->udp, to, bytes, size) : -ENETUNREACH;

	if (!(flags & SEND_LATER))
		flush(datagram_of(&inet->socket));
	return result == -EAGAIN ? -ENOBUFS : result;
}

static HOT long send_datagram(struct socket *socket, struct buffers *buffers,
			      struct envelope *envelope)
{
	struct inet *inet = inet_of(socket);
	struct net_address to = inet->peer;
	struct in6_addr source = datagram_of(socket)->source;
	size_t size = buffers->left;
	long result = envelope->address ? route(inet, envelope->address, &to, &source) : 0;

	if (result || !to.port)
		return result ?: envelope->address ? -EINVAL : -EDESTADDRREQ;
	if (size > LARGEST_DATAGRAM)
		return -EMSGSIZE;
	result = ensure_port(inet) ?: socket_take_error(socket);
	if (result || datagram_of(socket)->cannot_send)
		return result ?: -EPIPE;
	if (ip_is_own(&to.ip))
		result = send_within(inet, to.port,
				     &(struct record){ { source, inet->local.port }, to.ip, size },
				     gather(buffers));
	else
		result = send_out(inet, &to, gather(buffers), size, envelope->flags);
	return result ?: (long)size;
}

static void set_control(struct envelope *envelope, int level, int type, const void *bytes,
			size_t size)
{
	envelope->control.level = level;
	envelope->control.type = type;
	envelope->control.size = size;
	memcpy(envelope->control.bytes, bytes, size);
}

static APART void add_packet_info(const struct options *options, const struct in6_addr *destination,
				  struct envelope *envelope)
{
	int interface = ip_is_loopback(destination) ? LOOPBACK_INDEX : NIC_INDEX;
	in_addr_t ipv4 = destination->s6_addr32[3];
	struct in_pktinfo narrow = { interface,
				     { ip_is_own(destination) ? ipv4 : network.addresses.ipv4 },
				     { ipv4 } };
	struct in6_pktinfo wide = { *destination, interface };

	if (options->ipv6_packet_info)
		set_control(envelope, SOL_IPV6, IPV6_PKTINFO, &wide, sizeof(wide));
	else if (IN6_IS_ADDR_V4MAPPED(destination))
		set_control(envelope, SOL_IP, IP_PKTINFO, &narrow, sizeof(narrow));
}

static HOT long receive_datagram(struct socket *socket, struct buffers *buffers,
				 struct envelope *envelope)
{
	struct inet *inet = inet_of(socket);
	const struct record *record;
	long size;

	if (socket->error)
		return socket_take_error(socket);
	if (!inet->inbox.count)
		inet_note_starving(inet);
	if (!inet->inbox.count)
		return datagram_of(socket)->cannot_receive ? 0 : -EAGAIN;
	inet->starved = false;
	record = (const struct record *)inbox_front(&inet->inbox);
	size = record->size;
	buffers_put(buffers, record + 1, size);
	if (envelope->address)
		inet_write_address(inet, &record->sender, envelope->address);
	if (socket->options.ipv4_packet_info || socket->options.ipv6_packet_info)
		add_packet_info(&socket->options, &record->destination, envelope);
	if (!(envelope->flags & MSG_PEEK)) {
		inbox_drop(&inet->inbox, space_for(record));
		datagram_of(socket)->waiting--;
		datagram_of(socket)->owes_reply = true;
	}
	return size;
}

/* Linux does it even when it says that it is not connected. */
static long shut_down_datagram(struct socket *socket, int how)
{
	datagram_of(socket)->cannot_receive |= how != SHUT_WR;
	datagram_of(socket)->cannot_send |= how != SHUT_RD;
	socket_notify(socket, POLLHUP);
	return inet_of(socket)->peer.port ? 0 : -ENOTCONN;
}

static unsigned int datagram_events(struct socket *socket)
{
	const struct datagram_socket *datagram = datagram_of(socket);
	unsigned int events = WRITABLE | POLLWRBAND | (datagram->inet.inbox.count ? READABLE : 0);

	if (datagram->cannot_receive)
		events |= READABLE | POLLRDHUP | (datagram->cannot_send ? POLLHUP : 0);
	return events;
}

static long queued_datagram(struct socket *socket, bool incoming)
{
	const struct inbox *inbox = &inet_of(socket)->inbox;

	return incoming && inbox->count ? ((const struct record *)inbox_front(inbox))->size : 0;
}

static bool leave_datagram(struct socket *socket, struct core *to)
{
	(void)to;
	return !inet_of(socket)->port;
}

static void close_datagram(struct socket *socket)
{
	inet_unbind(inet_of(socket));
	inbox_clear(&inet_of(socket)->inbox);
}

const struct socket_family datagram_family = {
	.bind = bind_datagram,
	.connect = connect_datagram,
	.name = name_datagram,
	.send = send_datagram,
	.receive = receive_datagram,
	.events = datagram_events,
	.queued = queued_datagram,
	.close = close_datagram,
	.shut_down = shut_down_datagram,
	.leave = leave_datagram,
};
