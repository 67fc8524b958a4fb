// SPDX-License-Identifier: BSD-2-Clause
/* Local sockets. */
#include <sys/socket.h>
#include <sys/un.h>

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

void try_sockets(void)
{
	try_connection(SOCK_STREAM);
	try_connection(SOCK_SEQPACKET);
	try_datagrams();
}
