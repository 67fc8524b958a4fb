// SPDX-License-Identifier: BSD-2-Clause
/* TCP and UDP, between sockets of this program that meet through the address `host`. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "conformance.h"

#define ALL_EVENTS  (POLLIN | POLLOUT | POLLRDHUP)
#define PATIENCE_MS 60000
#define BULK	    (3 << 20)

struct pair {
	int client, server;
};

static in_addr_t host;
static char bytes[1 << 16];

static int set(int socket, int level, int name, int value)
{
	return setsockopt(socket, level, name, &value, sizeof(value));
}

static int get(int socket, int level, int name)
{
	int value = 0;

	return getsockopt(socket, level, name, &value, &(socklen_t){ sizeof(value) }) ?: value;
}

static int waiting(int socket)
{
	int count = 0;

	return ioctl(socket, FIONREAD, &count) ?: count;
}

/* All its events, once one of `awaited` is among them. */
static int events(int socket, int awaited)
{
	struct pollfd entry = { socket, awaited, 0 };

	poll(&entry, 1, awaited ? PATIENCE_MS : 0);
	entry.events = ALL_EVENTS;
	poll(&entry, 1, 0);
	return entry.revents;
}

static int port_of(int socket, int (*name)(int, struct sockaddr *, socklen_t *))
{
	struct sockaddr_in6 address = { 0 };

	return name(socket, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) })
		       ?: ntohs(address.sin6_port);
}

static int own_name(int socket, struct sockaddr *address, socklen_t *size)
{
	return getsockname(socket, address, size);
}

static int peer_name(int socket, struct sockaddr *address, socklen_t *size)
{
	return getpeername(socket, address, size);
}

static struct sockaddr_in address_of(in_addr_t ip, int port)
{
	return (struct sockaddr_in){ AF_INET, htons(port), { ip }, { 0 } };
}

static int bind_to(int socket, in_addr_t ip, int port)
{
	struct sockaddr_in address = address_of(ip, port);

	return bind(socket, (struct sockaddr *)&address, sizeof(address));
}

static int bind_to_ipv6(int socket, int port)
{
	struct sockaddr_in6 address = { .sin6_family = AF_INET6, .sin6_port = htons(port) };

	return bind(socket, (struct sockaddr *)&address, sizeof(address));
}

static int connect_to(int socket, int port)
{
	struct sockaddr_in address = address_of(host, port);

	return connect(socket, (struct sockaddr *)&address, sizeof(address));
}

static long send_to(int socket, int port, size_t size)
{
	struct sockaddr_in address = address_of(host, port);

	return sendto(socket, bytes, size, 0, (struct sockaddr *)&address, sizeof(address));
}

static int bound(int kind)
{
	int made = socket(AF_INET, kind, 0);

	bind_to(made, INADDR_ANY, 0);
	return made;
}

static struct pair connected_pair(void)
{
	int listener = bound(SOCK_STREAM);
	struct pair pair = { socket(AF_INET, SOCK_STREAM, 0), -1 };

	listen(listener, 1);
	connect_to(pair.client, port_of(listener, own_name));
	pair.server = accept(listener, NULL, NULL);
	close(listener);
	return pair;
}

static void try_a_fresh_socket(void)
{
	int fresh = MAKE(socket(AF_INET, SOCK_STREAM, 0));
	struct sockaddr_in odd = { .sin_family = AF_INET6 };

	SHOW(socket(AF_INET, SOCK_STREAM, IPPROTO_UDP));
	SHOW(socket(AF_INET, SOCK_RDM, 0));
	SHOW(socket(AF_INET, SOCK_STREAM | 0x100, 0));
	SHOW(socketpair(AF_INET, SOCK_STREAM, 0, (int[2]){ 0 }));
	SHOW(events(fresh, 0));
	SHOW(recv(fresh, bytes, 1, 0));
	SHOW(send(fresh, bytes, 1, MSG_NOSIGNAL));
	SHOW(shutdown(fresh, SHUT_WR));
	SHOW(accept(fresh, NULL, NULL));
	SHOW(port_of(fresh, own_name));
	SHOW(port_of(fresh, peer_name));
	SHOW(bind(fresh, (struct sockaddr *)&odd, sizeof(odd)));
	SHOW(bind(fresh, (struct sockaddr *)&odd, 4));
	SHOW(bind_to(fresh, inet_addr("203.0.113.77"), 0));
	SHOW(bind_to(fresh, INADDR_ANY, 0));
	SHOW(bind_to(fresh, INADDR_ANY, 0));
	SHOW(close(fresh));
}

static void try_options(void)
{
	int tcp = socket(AF_INET, SOCK_STREAM, 0), udp = socket(AF_INET, SOCK_DGRAM, 0);
	struct timeval patience = { 0, 20000 };

	SHOW(get(tcp, SOL_SOCKET, SO_TYPE));
	SHOW(get(tcp, SOL_SOCKET, SO_DOMAIN));
	SHOW(get(udp, SOL_SOCKET, SO_PROTOCOL));
	SHOW(set(tcp, SOL_TCP, TCP_NODELAY, 7));
	SHOW(get(tcp, SOL_TCP, TCP_NODELAY));
	SHOW(set(udp, SOL_TCP, TCP_NODELAY, 1));
	SHOW(get(udp, SOL_TCP, TCP_NODELAY));
	SHOW(set(tcp, SOL_IPV6, IPV6_V6ONLY, 1));
	SHOW(set(tcp, SOL_TCP, TCP_KEEPIDLE, 0));
	SHOW(set(tcp, SOL_SOCKET, 999, 1));
	SHOW(set(tcp, SOL_SOCKET, SO_TYPE, 1));
	SHOW(setsockopt(tcp, SOL_SOCKET, SO_KEEPALIVE, "", 1));
	SHOW(set(udp, SOL_SOCKET, SO_RCVBUF, 10000));
	SHOW(get(udp, SOL_SOCKET, SO_RCVBUF));
	SHOW(setsockopt(udp, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)));
	SHOW(recv(udp, bytes, 1, 0));
	SHOW(read(udp, bytes, 1));
	SHOW(close(tcp) + close(udp));
}

/* Returns what a second socket gets for the port of a first, when both have the option. */
static int bind_twice(int kind, int option, bool listening)
{
	int first = socket(AF_INET, kind, 0), second = socket(AF_INET, kind, 0), result;

	set(first, SOL_SOCKET, option, true);
	set(second, SOL_SOCKET, option, true);
	bind_to(first, INADDR_ANY, 0);
	if (listening)
		listen(first, 1);
	result = bind_to(second, htonl(INADDR_LOOPBACK), port_of(first, own_name)) ? errno : 0;
	close(first);
	close(second);
	return result;
}

static void try_sharing_ports(void)
{
	int one = socket(AF_INET, SOCK_STREAM, 0), other = socket(AF_INET, SOCK_STREAM, 0);
	int clients[24], port, taken[2] = { 0 };

	SHOW(bind_twice(SOCK_STREAM, SO_KEEPALIVE, false));
	SHOW(bind_twice(SOCK_STREAM, SO_REUSEADDR, false));
	SHOW(bind_twice(SOCK_STREAM, SO_REUSEADDR, true));
	SHOW(bind_twice(SOCK_STREAM, SO_REUSEPORT, true));
	SHOW(bind_twice(SOCK_DGRAM, SO_KEEPALIVE, false));
	SHOW(bind_twice(SOCK_DGRAM, SO_REUSEADDR, false));

	set(one, SOL_SOCKET, SO_REUSEPORT, true);
	set(other, SOL_SOCKET, SO_REUSEPORT, true);
	bind_to(one, INADDR_ANY, 0);
	port = port_of(one, own_name);
	SHOW(bind_to(other, INADDR_ANY, port) + listen(one, 99) + listen(other, 99));
	for (size_t i = 0; i < sizeof(clients) / sizeof(*clients); i++) {
		struct pollfd ready[2] = { { one, POLLIN, 0 }, { other, POLLIN, 0 } };

		connect_to(clients[i] = socket(AF_INET, SOCK_STREAM, 0), port);
		poll(ready, 2, PATIENCE_MS);
		taken[!ready[0].revents]++;
		close(accept(ready[!ready[0].revents].fd, NULL, NULL));
		close(clients[i]);
	}
	SHOW(taken[0] && taken[1]);
	SHOW(close(one) + close(other));
}

static void try_both_kinds_of_address(void)
{
	int dual = MAKE(socket(AF_INET6, SOCK_STREAM, 0)), only = socket(AF_INET6, SOCK_STREAM, 0);
	int narrow = bound(SOCK_STREAM), client = socket(AF_INET, SOCK_STREAM, 0);
	struct sockaddr_in6 peer = { 0 };
	socklen_t size = sizeof(peer);

	SHOW(bind_to_ipv6(dual, port_of(narrow, own_name)));
	SHOW(set(only, SOL_IPV6, IPV6_V6ONLY, true));
	SHOW(bind_to_ipv6(only, port_of(narrow, own_name)) + listen(only, 1));
	SHOW(set(only, SOL_IPV6, IPV6_V6ONLY, false));
	SHOW(connect_to(client, port_of(only, own_name)));
	SHOW(bind_to_ipv6(dual, 0) + listen(dual, 1));
	SHOW(connect_to(client, port_of(dual, own_name)));
	SHOW(close(accept(dual, (struct sockaddr *)&peer, &size)));
	SHOW(size);
	SHOW(IN6_IS_ADDR_V4MAPPED(&peer.sin6_addr) && peer.sin6_addr.s6_addr32[3] == host);
	SHOW(close(dual) + close(only) + close(narrow) + close(client));
}

static void try_connecting(void)
{
	int listener = bound(SOCK_STREAM | SOCK_NONBLOCK), port = port_of(listener, own_name);
	int client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), server;

	SHOW(connect_to(client, port));
	SHOW(events(client, POLLOUT));
	SHOW(get(client, SOL_SOCKET, SO_ERROR));
	SHOW(get(client, SOL_SOCKET, SO_ERROR));
	SHOW(connect_to(client, port));
	SHOW(set(listener, SOL_SOCKET, SO_KEEPALIVE, true) + listen(listener, 4));
	SHOW(get(listener, SOL_SOCKET, SO_ACCEPTCONN));
	SHOW(events(listener, 0));
	SHOW(accept(listener, NULL, NULL));
	SHOW(recv(listener, bytes, 1, 0));
	SHOW(connect_to(client, port));
	SHOW(events(client, POLLOUT));
	SHOW(connect_to(client, port));
	SHOW(connect_to(client, port));
	SHOW(listen(client, 1));
	SHOW(events(listener, POLLIN));
	server = MAKE(accept4(listener, NULL, NULL, SOCK_NONBLOCK));
	SHOW(read(server, bytes, 1));
	SHOW(get(server, SOL_SOCKET, SO_KEEPALIVE));
	SHOW(port_of(server, peer_name) == port_of(client, own_name));
	SHOW(port_of(server, own_name) == port);
	SHOW(close(client) + close(server));

	SHOW(connect_to(client = socket(AF_INET, SOCK_STREAM, 0), port));
	SHOW(events(listener, POLLIN));
	SHOW(shutdown(listener, SHUT_RD));
	SHOW(accept(listener, NULL, NULL));
	SHOW(read(client, bytes, 1));
	SHOW(close(client) + close(listener));
}

static void try_a_stream(void)
{
	struct pair pair = connected_pair();

	SHOW(send(pair.client, "abc", 3, MSG_MORE) + write(pair.client, "defgh", 5));
	SHOW(events(pair.server, POLLIN));
	SHOW(waiting(pair.server));
	SHOW(recv(pair.server, bytes, 4, MSG_PEEK));
	SHOW(recv(pair.server, bytes, 2, MSG_TRUNC));
	SHOW(recv(pair.server, bytes, 1, MSG_OOB));
	SHOW(shutdown(pair.client, SHUT_WR));
	SHOW(send(pair.client, "x", 1, MSG_NOSIGNAL));
	SHOW(recv(pair.server, bytes, 100, MSG_WAITALL));
	SHOW(bytes[0]);
	SHOW(events(pair.server, POLLRDHUP));
	SHOW(read(pair.server, bytes, 1));
	SHOW(recv(pair.client, bytes, 1, MSG_DONTWAIT));
	SHOW(write(pair.server, "last", 4) + close(pair.server));
	SHOW(events(pair.client, POLLRDHUP));
	SHOW(read(pair.client, bytes, 100));
	SHOW(read(pair.client, bytes, 100));
	SHOW(close(pair.client));
}

static void try_resets(void)
{
	struct pair pair = connected_pair();

	SHOW(write(pair.client, "unread", 6));
	SHOW(events(pair.server, POLLIN) + close(pair.server));
	SHOW(events(pair.client, POLLRDHUP));
	SHOW(port_of(pair.client, peer_name));
	SHOW(read(pair.client, bytes, 1));
	SHOW(read(pair.client, bytes, 1));
	SHOW(send(pair.client, "x", 1, MSG_NOSIGNAL) + close(pair.client));

	pair = connected_pair();
	SHOW(close(pair.server) + events(pair.client, POLLRDHUP));
	SHOW(write(pair.client, "x", 1));
	SHOW(events(pair.client, POLLHUP));
	SHOW(read(pair.client, bytes, 1));
	SHOW(send(pair.client, "x", 1, MSG_NOSIGNAL) + close(pair.client));

	pair = connected_pair();
	SHOW(setsockopt(pair.server, SOL_SOCKET, SO_LINGER, &(struct linger){ true, 0 },
			sizeof(struct linger)));
	SHOW(close(pair.server) + events(pair.client, POLLHUP));
	SHOW(send(pair.client, "x", 1, MSG_NOSIGNAL) + close(pair.client));
}

static char byte_at(long offset)
{
	return (char)(offset ^ offset / 251);
}

static long send_from(int socket, long offset)
{
	long size = 1 + offset % (long)sizeof(bytes);

	for (long i = 0; i < size; i++)
		bytes[i] = byte_at(offset + i);
	return send(socket, bytes, size, MSG_DONTWAIT);
}

/* Fills all that lies between the two, and empties it again, until enough has passed. */
static void try_back_pressure(void)
{
	struct pair pair = connected_pair();
	long sent = 0, received = 0, wrong = 0, part;

	while (received < BULK) {
		while ((part = send_from(pair.client, sent)) > 0)
			sent += part;
		wrong += errno != EAGAIN;
		for (; received < sent && (part = read(pair.server, bytes, sizeof(bytes) / 3)) > 0;)
			for (long i = 0; i < part; i++)
				wrong += bytes[i] != byte_at(received++);
		wrong += !(events(pair.client, POLLOUT) & POLLOUT);
	}
	SHOW(wrong);
	SHOW(close(pair.client) + close(pair.server));
}

static void try_udp(void)
{
	int server = bound(SOCK_DGRAM), port = port_of(server, own_name);
	int client = socket(AF_INET, SOCK_DGRAM, 0), stranger = bound(SOCK_DGRAM);
	struct sockaddr_in from = { 0 }, no_port = address_of(inet_addr("127.0.0.1"), 0);

	SHOW(send(client, bytes, 1, 0));
	SHOW(sendto(client, bytes, 1, 0, (struct sockaddr *)&no_port, sizeof(no_port)));
	SHOW(send_to(client, port, sizeof(bytes)));
	SHOW(send_to(client, port, 10) + send_to(client, port, 0) + send_to(client, port, 9000));
	SHOW(events(server, POLLIN));
	SHOW(waiting(server));
	SHOW(recv(server, bytes, 4, MSG_PEEK | MSG_TRUNC));
	SHOW(recvfrom(server, bytes, 4, 0, (struct sockaddr *)&from, &(socklen_t){ sizeof(from) }));
	SHOW(from.sin_addr.s_addr == host && ntohs(from.sin_port) == port_of(client, own_name));
	SHOW(recv(server, bytes, 4, 0));
	SHOW(recv(server, bytes, sizeof(bytes), 0));
	SHOW(recv(server, bytes, 4, MSG_DONTWAIT));
	SHOW(listen(server, 1));
	SHOW(connect_to(server, port_of(client, own_name)));
	SHOW(send_to(stranger, port, 1) + send_to(client, port, 2));
	SHOW(read(server, bytes, 9));
	SHOW(write(server, "back", 4) + read(client, bytes, 9));
	SHOW(shutdown(client, SHUT_RD));
	SHOW(read(client, bytes, 9));
	SHOW(close(server) + close(client) + close(stranger));
}

static void try_many_messages(void)
{
	int server = bound(SOCK_DGRAM), client = socket(AF_INET, SOCK_DGRAM, 0);
	struct iovec parts[] = { { bytes, 3 }, { bytes + 8, 4 } };
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(struct in_pktinfo))];
	} control = { 0 };
	struct mmsghdr messages[3] = { { .msg_hdr = { .msg_iov = parts, .msg_iovlen = 2 } },
				       { .msg_hdr = { .msg_iov = parts, .msg_iovlen = 2 } } };

	SHOW(set(server, SOL_IP, IP_PKTINFO, true) + connect_to(client, port_of(server, own_name)));
	SHOW(sendmmsg(client, messages, 2, 0));
	SHOW(messages[1].msg_len);
	messages[0].msg_hdr.msg_control = &control;
	messages[0].msg_hdr.msg_controllen = sizeof(control);
	messages[1].msg_hdr.msg_iovlen = 1;
	SHOW(recvmmsg(server, messages, 2, 0, NULL));
	SHOW(messages[0].msg_len + 100 * messages[1].msg_len);
	SHOW(messages[0].msg_hdr.msg_flags + 1000 * messages[1].msg_hdr.msg_flags);
	SHOW(control.header.cmsg_type + 100 * control.header.cmsg_len);
	SHOW(write(client, "x", 1));
	SHOW(recvmmsg(server, messages, 3, MSG_WAITFORONE, NULL));
	SHOW(close(server) + close(client));
}

void try_internet(const char *address)
{
	host = inet_addr(address);
	try_a_fresh_socket();
	try_options();
	try_sharing_ports();
	try_both_kinds_of_address();
	try_connecting();
	try_a_stream();
	try_resets();
	try_back_pressure();
	try_udp();
	try_many_messages();
}
