// SPDX-License-Identifier: BSD-2-Clause
/*
 * As much of rtnetlink(7) as lists the interfaces and their addresses, which is how getifaddrs()
 * and getaddrinfo() learn of them. Nothing can be changed, and no change is announced.
 */
#include <linux/rtnetlink.h>
#include <net/if.h>

#include "files/queue.h"
#include "sockets/interfaces.h"
#include "sockets/socket.h"

#define REPLY_ROOM 1024 /* all links, or all addresses, take less */
#define IPV6_BITS  128

struct netlink {
	struct socket socket;
	uint32_t id;
	struct queue replies;
};

struct reply {
	struct nlmsghdr request;
	struct nlmsghdr *message; /* the one being written */
	size_t size;
	_Alignas(struct nlmsghdr) uint8_t bytes[REPLY_ROOM];
};

static struct netlink *netlink_of(struct socket *socket)
{
	return OWNER_OF(socket, struct netlink, socket);
}

static void append(struct reply *reply, const void *bytes, size_t size)
{
	memcpy(reply->bytes + reply->size, bytes, size);
	reply->size += NLMSG_ALIGN(size);
	reply->message->nlmsg_len += NLMSG_ALIGN(size);
}

static void start_message(struct reply *reply, uint16_t type, const void *body, size_t size)
{
	struct nlmsghdr header = { 0, type, type == NLMSG_ERROR ? 0 : NLM_F_MULTI,
				   reply->request.nlmsg_seq, reply->request.nlmsg_pid };

	reply->message = (struct nlmsghdr *)(reply->bytes + reply->size);
	append(reply, &header, sizeof(header));
	append(reply, body, size);
}

static void add_attribute(struct reply *reply, uint16_t type, const void *value, size_t size)
{
	append(reply, &(struct rtattr){ RTA_LENGTH(size), type }, sizeof(struct rtattr));
	append(reply, value, size);
}

static void add_link(struct reply *reply, const struct interface *interface)
{
	struct ifinfomsg link = { .ifi_type = interface->hardware,
				  .ifi_index = interface->index,
				  .ifi_flags = interface->flags };

	start_message(reply, RTM_NEWLINK, &link, sizeof(link));
	add_attribute(reply, IFLA_IFNAME, interface->name, strlen(interface->name) + 1);
	add_attribute(reply, IFLA_MTU, &interface->mtu, sizeof(interface->mtu));
	add_attribute(reply, IFLA_ADDRESS, interface->mac, sizeof(interface->mac));
}

static void start_address(struct reply *reply, const struct interface *interface, int family,
			  int prefix, int scope)
{
	struct ifaddrmsg address = { family, prefix, IFA_F_PERMANENT,
				     interface->flags & IFF_LOOPBACK ? RT_SCOPE_HOST : scope,
				     interface->index };

	start_message(reply, RTM_NEWADDR, &address, sizeof(address));
}

static void add_ipv4(struct reply *reply, const struct interface *interface)
{
	const struct addressing *own = &interface->addresses;
	in_addr_t broadcast = own->ipv4 | ~own->netmask;
	int prefix = 0;

	for (uint32_t mask = ntohl(own->netmask); mask; mask <<= 1)
		prefix++;
	start_address(reply, interface, AF_INET, prefix, RT_SCOPE_UNIVERSE);
	add_attribute(reply, IFA_ADDRESS, &own->ipv4, sizeof(own->ipv4));
	add_attribute(reply, IFA_LOCAL, &own->ipv4, sizeof(own->ipv4));
	if (interface->flags & IFF_BROADCAST)
		add_attribute(reply, IFA_BROADCAST, &broadcast, sizeof(broadcast));
	add_attribute(reply, IFA_LABEL, interface->name, strlen(interface->name) + 1);
}

static void add_addresses(struct reply *reply, const struct interface *interface, int family)
{
	const struct in6_addr *ip = interface->addresses.ipv6;

	if (family != AF_INET6 && interface->addresses.ipv4)
		add_ipv4(reply, interface);
	for (; family != AF_INET && ip < interface->addresses.ipv6 + IPV6_ADDRESSES; ip++) {
		if (IN6_IS_ADDR_UNSPECIFIED(ip))
			continue;
		start_address(reply, interface, AF_INET6,
			      IN6_IS_ADDR_LOOPBACK(ip) ? IPV6_BITS : IPV6_PREFIX_BITS,
			      IN6_IS_ADDR_LINKLOCAL(ip) ? RT_SCOPE_LINK : RT_SCOPE_UNIVERSE);
		add_attribute(reply, IFA_ADDRESS, ip, sizeof(*ip));
	}
}

static void answer(struct reply *reply, int family)
{
	int type = reply->request.nlmsg_type;
	struct interface interface;

	if ((type != RTM_GETLINK && type != RTM_GETADDR) ||
	    !(reply->request.nlmsg_flags & NLM_F_DUMP)) {
		start_message(reply, NLMSG_ERROR, &(struct nlmsgerr){ -EOPNOTSUPP, reply->request },
			      sizeof(struct nlmsgerr));
		return;
	}
	for (int index = LOOPBACK_INDEX; interface_describe(index, &interface); index++) {
		if (type == RTM_GETLINK)
			add_link(reply, &interface);
		else
			add_addresses(reply, &interface, family);
	}
	start_message(reply, NLMSG_DONE, &(int){ 0 }, sizeof(int));
}

static long send_request(struct socket *socket, struct buffers *buffers, struct envelope *envelope)
{
	struct reply reply = { 0 };
	struct iovec whole = { reply.bytes, 0 };
	long size = buffers->left, result;
	struct buffers answers;
	uint8_t family = AF_UNSPEC;

	(void)envelope;
	if (buffers_get(buffers, &reply.request, sizeof(reply.request)) < sizeof(reply.request))
		return size;
	buffers_get(buffers, &family, sizeof(family));
	buffers->left = 0;
	reply.request.nlmsg_pid = netlink_of(socket)->id;
	answer(&reply, family);
	whole.iov_len = reply.size;
	buffers_init(&answers, &whole, 1);
	result = queue_add_message(&netlink_of(socket)->replies, &answers);
	socket_notify(socket, READABLE);
	return result < 0 ? -ENOBUFS : size;
}

static long name_netlink(struct socket *socket, bool of_peer, struct address *address)
{
	*(struct sockaddr_nl *)&address->bytes =
		(struct sockaddr_nl){ .nl_family = AF_NETLINK,
				      .nl_pid = of_peer ? 0 : netlink_of(socket)->id };
	address->size = sizeof(struct sockaddr_nl);
	return 0;
}

static long receive_reply(struct socket *socket, struct buffers *buffers, struct envelope *envelope)
{
	struct queue *replies = &netlink_of(socket)->replies;

	if (queue_is_empty(replies))
		return -EAGAIN;
	if (envelope->address)
		name_netlink(socket, true, envelope->address);
	return queue_take_message(replies, buffers, envelope->flags & MSG_PEEK);
}

static long check_address(struct socket *socket, const struct address *address)
{
	(void)socket;
	return address->size >= sizeof(struct sockaddr_nl) && address->bytes.ss_family == AF_NETLINK
		       ? 0
		       : -EINVAL;
}

static long bind_netlink(struct socket *socket, const struct address *address)
{
	uint32_t id = ((const struct sockaddr_nl *)&address->bytes)->nl_pid;
	long result = check_address(socket, address);

	if (!result && id)
		netlink_of(socket)->id = id;
	return result;
}

static unsigned int netlink_events(struct socket *socket)
{
	return WRITABLE | (queue_is_empty(&netlink_of(socket)->replies) ? 0 : READABLE);
}

static long queued_netlink(struct socket *socket, bool incoming)
{
	return incoming ? netlink_of(socket)->replies.bytes : 0;
}

static void close_netlink(struct socket *socket)
{
	queue_clear(&netlink_of(socket)->replies);
}

long netlink_create(const struct socket *model, struct socket **socket)
{
	static const struct socket_family family = { .bind = bind_netlink,
						     .connect = check_address,
						     .name = name_netlink,
						     .send = send_request,
						     .receive = receive_reply,
						     .events = netlink_events,
						     .queued = queued_netlink,
						     .close = close_netlink };
	struct netlink *netlink;

	if (model->kind != SOCK_RAW && model->kind != SOCK_DGRAM)
		return -ESOCKTNOSUPPORT;
	if (model->protocol != NETLINK_ROUTE)
		return unsupported(EPROTONOSUPPORT, "the netlink protocol %d", model->protocol);
	network_open();
	netlink = socket_create(&family, sizeof(*netlink), model);
	if (!netlink)
		return -ENOMEM;
	netlink->id = sys_getpid();
	queue_init(&netlink->replies);
	*socket = &netlink->socket;
	return 0;
}
