// SPDX-License-Identifier: BSD-2-Clause
/* Making Internet sockets, binding them, and finding the one that a packet is for. */
#include "program/program.h"
#include "sockets/internet.h"
#include "threads/cores.h"

#define PATIENT_TRIES 16
#define PORT_BUCKETS  256
#define GOLDEN_RATIO  0x9e3779b1U /* Fibonacci hashing */

static struct list buckets[PORT_BUCKETS];

void *inet_create(const struct socket_family *family, size_t size, const struct socket *model)
{
	struct inet *inet = socket_create(family, size, model);

	if (inet && model->domain == AF_INET)
		inet->local.ip = inet->bound_ip = net_ipv4_mapped(INADDR_ANY);
	return inet;
}

long internet_create(const struct socket *model, struct socket **socket)
{
	int protocol = model->kind == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP;

	if (model->kind == SOCK_RAW)
		return unsupported(EPERM, "a raw socket");
	if (model->kind != SOCK_STREAM && model->kind != SOCK_DGRAM)
		return -ESOCKTNOSUPPORT;
	if (model->protocol && model->protocol != protocol)
		return unsupported(EPROTONOSUPPORT, "the protocol %d on a socket of type %d",
				   model->protocol, model->kind);
	network_open();
	*socket = model->kind == SOCK_STREAM ? stream_create(model) : datagram_create(model);
	if (!*socket)
		return -ENOMEM;
	(*socket)->protocol = protocol;
	return 0;
}

void inet_move(struct inet *inet, struct core *core)
{
	inet->socket.file.core = core;
	thread_visit(core);
}

static struct list *bucket_of(uint16_t number)
{
	struct list *bucket = &buckets[number % PORT_BUCKETS];

	if (!bucket->next)
		list_init(bucket);
	return bucket;
}

struct port *port_find(int protocol, uint16_t number)
{
	struct list *bucket = bucket_of(number);

	for_each_item(port, bucket, struct port, link)
		if (port->number == number && port->protocol == protocol)
			return port;
	return NULL;
}

static bool covers(const struct inet *inet, const struct in6_addr *ip)
{
	const struct in6_addr *own = &inet->local.ip;

	if (!ip_is_any(own))
		return ip_is_same(own, ip);
	if (IN6_IS_ADDR_V4MAPPED(own))
		return IN6_IS_ADDR_V4MAPPED(ip);
	return !IN6_IS_ADDR_V4MAPPED(ip) || !inet->socket.options.ipv6_only;
}

static bool may_share(const struct socket *one, const struct socket *other)
{
	return (one->options.reuse_port && other->options.reuse_port) ||
	       (one->options.reuse_address && other->options.reuse_address && !other->listening);
}

bool inet_conflicts(const struct inet *inet, const struct port *port)
{
	for_each_item(other, &port->sockets, struct inet, binding)
		if (other != inet && !may_share(&inet->socket, &other->socket) &&
		    (covers(inet, &other->local.ip) || covers(other, &inet->local.ip)))
			return true;
	return false;
}

/* A connected socket comes first, then one with an address of its own, then one of IPv4. */
static int fitness(const struct inet *inet, const struct in6_addr *to,
		   const struct net_address *from)
{
	if (inet->socket.kind == SOCK_STREAM && !inet->socket.listening)
		return 0;
	if (!covers(inet, to) || (inet->peer.port && !address_is_same(&inet->peer, from)))
		return 0;
	return 1 + (inet->peer.port ? 4 : 0) + (ip_is_any(&inet->local.ip) ? 0 : 2) +
	       (inet->socket.domain == AF_INET);
}

/* Among equals that have SO_REUSEPORT it is always the same for one peer; else the latest. */
struct inet *port_choose(const struct port *port, const struct in6_addr *to,
			 const struct net_address *from)
{
	uint32_t hash = from->ip.s6_addr32[3] + from->port, equals = 0;
	struct inet *chosen = NULL;
	int best = 1;

	if (port->sockets.next == port->sockets.previous && !list_is_empty(&port->sockets)) {
		chosen = OWNER_OF(port->sockets.next, struct inet, binding);
		return fitness(chosen, to, from) ? chosen : NULL;
	}
	for_each_item(inet, &port->sockets, struct inet, binding) {
		int fit = fitness(inet, to, from);

		if (fit < best)
			continue;
		equals = fit == best && inet->socket.options.reuse_port ? equals + 1 : 1;
		best = fit;
		hash = (hash ^ hash >> 16) * GOLDEN_RATIO;
		if (!((uint64_t)hash * equals >> 32))
			chosen = inet;
	}
	return chosen;
}

/* From a random start: RFC 6056, 3.3.1. When ports are scarce, TIME_WAIT is cut short. */
static uint16_t find_free(int protocol, const struct net_address *peer)
{
	unsigned int tries = 0;
	uint16_t start;

	random_fill(&start, sizeof(start));
	for (uint32_t step = 0; step < EPHEMERAL_PORTS; step++) {
		uint16_t number = FIRST_EPHEMERAL_PORT + (start + step) % EPHEMERAL_PORTS;

		if (port_core(number) != this_core || port_find(protocol, number))
			continue;
		if (!peer || !connection_exists(number, peer) ||
		    (++tries > PATIENT_TRIES && net_recycle(number, peer)))
			return number;
	}
	return 0;
}

uint16_t port_towards(const struct net_address *peer)
{
	return find_free(IPPROTO_TCP, peer);
}

static long join_port(struct inet *inet, uint16_t number)
{
	struct port *port = port_find(inet->socket.protocol, number);

	if (!number || (port && inet_conflicts(inet, port)))
		return -EADDRINUSE;
	if (!port) {
		port = heap_take(sizeof(*port));
		if (!port)
			return -ENOMEM;
		*port = (struct port){ .number = number, .protocol = inet->socket.protocol };
		list_init(&port->sockets);
		list_add_before(bucket_of(number), &port->link);
	}
	list_add_before(&port->sockets, &inet->binding);
	inet->port = port;
	inet->local.port = number;
	return 0;
}

long inet_bind_anywhere(struct inet *inet)
{
	return inet->port ? 0 : join_port(inet, find_free(inet->socket.protocol, NULL));
}

static bool may_bind_to(const struct inet *inet, const struct in6_addr *ip)
{
	return ip_is_any(ip) || ip_is_own(ip) || ip_is_broadcast(ip) || ip_is_multicast(ip) ||
	       inet->socket.options.free_bind;
}

long inet_bind(struct inet *inet, const struct address *given)
{
	struct net_address wanted;
	long result = inet_read_address(inet, given, &wanted);

	if (result)
		return result;
	if (inet->local.port || (net_is_ipv4(&wanted) && inet->socket.options.ipv6_only))
		return -EINVAL;
	if (!may_bind_to(inet, &wanted.ip))
		return -EADDRNOTAVAIL;
	if (wanted.port)
		inet_move(inet, port_core(wanted.port));
	inet->local.ip = wanted.ip;
	result = wanted.port ? join_port(inet, wanted.port) : inet_bind_anywhere(inet);
	if (result)
		inet->local.ip = inet->bound_ip;
	else
		inet->bound_ip = wanted.ip;
	return result;
}

/* It keeps its name. */
void inet_unbind(struct inet *inet)
{
	struct port *port = inet->port;

	inet->port = NULL;
	list_remove(&inet->binding);
	if (!port || !list_is_empty(&port->sockets))
		return;
	if (port->udp)
		net_udp_close(port->udp);
	list_remove(&port->link);
	heap_give(port);
}
