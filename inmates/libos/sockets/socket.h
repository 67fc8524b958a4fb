/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sockets. The calls unpack the program's arguments and do the waiting; a family does the rest, and
 * like any type of file never blocks.
 */
#ifndef LIBOS_SOCKET_H
#define LIBOS_SOCKET_H

#include <sys/socket.h>

#include "files/file.h"

struct address {
	struct sockaddr_storage bytes;
	socklen_t size; /* 0 if there is none */
};

struct socket;

struct socket_family {
	int number;
	/* These make their sockets with socket_create(). */
	long (*create)(int kind, int protocol, int flags, struct socket **socket);
	void (*join)(struct socket *one, struct socket *other);
	long (*bind)(struct socket *socket, const struct address *address);
	long (*listen)(struct socket *socket, int backlog);
	long (*connect)(struct socket *socket, const struct address *address);
	long (*accept)(struct socket *socket, struct socket **accepted);
	long (*name)(struct socket *socket, bool of_peer, struct address *address);
	long (*send)(struct socket *socket, struct buffers *buffers, const struct address *to);
	/* For a message it returns the whole size, however much had room. */
	long (*receive)(struct socket *socket, struct buffers *buffers, bool peek,
			struct address *from);
	long (*shut_down)(struct socket *socket, int how);
	unsigned int (*events)(struct socket *socket);
	long (*control)(struct socket *socket, unsigned int request, void *argument);
	void (*close)(struct socket *socket);
};

/* A family's own structure starts with this. */
struct socket {
	struct file file;
	const struct socket_family *family;
	int kind; /* SOCK_STREAM and the like */
};

extern const struct socket_family local_family;

void *socket_create(const struct socket_family *family, size_t size, int kind, int flags);

#endif
