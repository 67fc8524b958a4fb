// SPDX-License-Identifier: BSD-2-Clause
/* Local sockets, and what Internet sockets do together with other kinds of file. */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "conformance.h"

static const struct sockaddr_un name = { AF_UNIX, "socket" };

static int bind_to_name(int socket)
{
	return bind(socket, (const struct sockaddr *)&name, sizeof(name));
}

static int connect_to_name(int socket)
{
	return connect(socket, (const struct sockaddr *)&name, sizeof(name));
}

static void try_connection(int kind)
{
	int listener = MAKE(socket(AF_UNIX, kind | SOCK_NONBLOCK, 0));
	int client = socket(AF_UNIX, kind, 0), server;
	char bytes[8];

	SHOW(connect_to_name(client));
	SHOW(bind_to_name(listener));
	SHOW(bind_to_name(client));
	SHOW(connect_to_name(client));
	SHOW(listen(listener, 1));
	SHOW(accept(listener, NULL, NULL));
	SHOW(connect_to_name(client));
	server = MAKE(accept(listener, NULL, NULL));
	SHOW(recv(server, bytes, 1, MSG_DONTWAIT));
	SHOW(write(client, "abc", 3) + write(client, "defg", 4));
	SHOW(recv(server, bytes, sizeof(bytes), MSG_PEEK));
	SHOW(recv(server, bytes, 2, 0));
	SHOW(read(server, bytes, sizeof(bytes)));
	SHOW(bytes[0]);
	SHOW(shutdown(client, SHUT_WR));
	SHOW(read(server, bytes, 1));
	SHOW(write(server, "h", 1));
	SHOW(close(server));
	SHOW(read(client, bytes, sizeof(bytes)));
	SHOW(send(client, "i", 1, MSG_NOSIGNAL));
	SHOW(close(client) + close(listener) + unlink(name.sun_path));
}

static void try_datagrams(void)
{
	int receiver = socket(AF_UNIX, SOCK_DGRAM, 0), sender = socket(AF_UNIX, SOCK_DGRAM, 0);
	int pair[2];
	char bytes[2];

	SHOW(bind_to_name(receiver));
	SHOW(send(sender, "a", 1, 0));
	SHOW(sendto(sender, "abc", 3, 0, (const struct sockaddr *)&name, sizeof(name)));
	SHOW(recv(receiver, bytes, sizeof(bytes), MSG_TRUNC));
	SHOW(connect_to_name(sender));
	SHOW(send(sender, "", 0, 0));
	SHOW(recv(receiver, bytes, sizeof(bytes), 0));
	SHOW(listen(STDOUT_FILENO, 1));
	SHOW(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	SHOW(write(pair[1], "xyz", 3));
	SHOW(read(pair[0], bytes, sizeof(bytes)));
	SHOW(close(receiver) + close(sender) + close(pair[0]) + close(pair[1]));
}

static int connect_to_path(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int client = socket(AF_UNIX, SOCK_STREAM, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	return connect(client, (struct sockaddr *)&address, sizeof(address)) ?: close(client);
}

static void try_other_paths(void)
{
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);

	SHOW(unlink(name.sun_path));
	SHOW(link(name.sun_path, "linked"));
	SHOW(bind_to_name(listener) + listen(listener, 9));
	SHOW(link(name.sun_path, "linked"));
	SHOW(rename(name.sun_path, "renamed"));
	SHOW(connect_to_path("./renamed"));
	SHOW(connect_to_path("linked"));
	SHOW(close(creat(name.sun_path, 0600)));
	SHOW(connect_to_path(name.sun_path));
	SHOW(close(listener) + unlink(name.sun_path));
	SHOW(connect_to_path("renamed"));
}

static void try_a_full_receiver(void)
{
	int receiver = socket(AF_UNIX, SOCK_DGRAM, 0), sender = socket(AF_UNIX, SOCK_DGRAM, 0);
	static char bytes[PAGE];
	int count = 0, status;

	SHOW(bind_to_name(receiver) + connect_to_name(sender));
	while (send(sender, bytes, sizeof(bytes), MSG_DONTWAIT) > 0)
		count++;
	SHOW(send(sender, bytes, sizeof(bytes), MSG_DONTWAIT));
	SHOW(poll(&(struct pollfd){ sender, POLLOUT, 0 }, 1, 0));
	if (!fork()) {
		usleep(2000);
		while (count-- >= 0)
			recv(receiver, bytes, sizeof(bytes), 0);
		_exit(0);
	}
	SHOW(send(sender, bytes, sizeof(bytes), 0));
	SHOW(wait(&status) < 0 ? -1 : status);
	SHOW(close(receiver) + close(sender));
}

/* Over IPv6, which the rest leaves aside. */
static void connect_pair(int pair[2])
{
	struct sockaddr_in6 address = { AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	int listener = socket(AF_INET6, SOCK_STREAM, 0);

	SHOW(bind(listener, (struct sockaddr *)&address, sizeof(address)) + listen(listener, 1));
	SHOW(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }));
	pair[0] = socket(AF_INET6, SOCK_STREAM, 0);
	SHOW(connect(pair[0], (struct sockaddr *)&address, sizeof(address)));
	pair[1] = MAKE(accept(listener, NULL, NULL));
	close(listener);
}

static int next_edge(int epoll, int timeout)
{
	struct epoll_event event = { 0 };

	epoll_wait(epoll, &event, 1, timeout);
	return event.events;
}

static void try_edges_and_sendfile(void)
{
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET };
	int epoll = epoll_create1(0), file = open("sent", O_RDWR | O_CREAT, S_IRWXU), pair[2];
	static char bytes[5 * PAGE];
	off_t offset = 2;

	connect_pair(pair);
	SHOW(epoll_ctl(epoll, EPOLL_CTL_ADD, pair[1], &wanted));
	SHOW(next_edge(epoll, 0));
	SHOW(next_edge(epoll, 0));
	SHOW(write(file, "sendfile", 8) + ftruncate(file, sizeof(bytes)));
	SHOW(sendfile(pair[0], file, &offset, 3) + 100 * lseek(file, 0, SEEK_CUR));
	SHOW(offset);
	SHOW(next_edge(epoll, -1));
	SHOW(next_edge(epoll, 0));
	SHOW(sendfile(pair[0], file, NULL, 2 * sizeof(bytes)));
	SHOW(lseek(file, 0, SEEK_CUR));
	SHOW(sendfile(pair[0], pair[1], &offset, 1) < 0);
	SHOW(close(pair[0]));
	SHOW(recv(pair[1], bytes, sizeof(bytes), MSG_WAITALL));
	SHOW(strcmp(bytes, "ndf"));
	SHOW(next_edge(epoll, -1));
	SHOW(close(pair[1]) + close(epoll) + close(file) + unlink("sent"));
}

static void try_interfaces(void)
{
	char text[INET6_ADDRSTRLEN];
	struct ifaddrs *list = NULL;

	SHOW(if_nametoindex("lo"));
	SHOW(if_nametoindex("nowhere"));
	SHOW(getifaddrs(&list));
	for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next) {
		const struct sockaddr_in *ipv4 = (void *)entry->ifa_addr;

		if (!(entry->ifa_flags & IFF_LOOPBACK))
			continue;
		printf("%s has family %d\n", entry->ifa_name, ipv4->sin_family);
		if (ipv4->sin_family == AF_INET)
			puts(inet_ntop(AF_INET, &ipv4->sin_addr, text, sizeof(text)));
	}
	freeifaddrs(list);
}

void try_sockets(void)
{
	try_connection(SOCK_STREAM);
	try_connection(SOCK_SEQPACKET);
	try_datagrams();
	try_other_paths();
	try_a_full_receiver();
	try_internet("127.0.0.1");
	try_edges_and_sendfile();
	try_interfaces();
}
