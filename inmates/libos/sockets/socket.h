/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sockets. The calls unpack the program's arguments and do the waiting; a family does the rest, and
 * like any type of file never blocks.
 */
#ifndef LIBOS_SOCKET_H
#define LIBOS_SOCKET_H

#include <sys/socket.h>

#include "files/file.h"
#include "sockets/options.h"

#define LARGEST_CONTROL 64
/* Among an envelope's flags, in place of one that means nothing here: its `parcel` counts. */
#define WITH_PARCEL MSG_PROXY

struct address {
	struct sockaddr_storage bytes;
	socklen_t size; /* 0 if there is none */
};

/* What goes with the bytes of one send or receive. */
struct envelope {
	int flags;		 /* MSG_* */
	struct address *address; /* NULL if none is given or wanted */
	struct parcel *parcel;	 /* a local socket takes it on sending, and sets it on receiving */
	/* On receiving, a family may leave one control message here. */
	struct {
		int level, type;
		size_t size;
		uint8_t bytes[LARGEST_CONTROL];
	} control;
};

struct socket;

/* One kind of socket of one family. Any operation from `listen` on may be NULL. */
struct socket_family {
	long (*bind)(struct socket *socket, const struct address *address);
	/* After -EINPROGRESS it is asked again, once the socket is writable. */
	long (*connect)(struct socket *socket, const struct address *address);
	long (*name)(struct socket *socket, bool of_peer, struct address *address);
	long (*send)(struct socket *socket, struct buffers *buffers, struct envelope *envelope);
	/* For a message it returns the whole size, however much had room. */
	long (*receive)(struct socket *socket, struct buffers *buffers, struct envelope *envelope);
	unsigned int (*events)(struct socket *socket);
	/* The bytes that wait to be read, or else to be delivered. */
	long (*queued)(struct socket *socket, bool incoming);
	void (*close)(struct socket *socket);
	long (*listen)(struct socket *socket, int backlog);
	long (*accept)(struct socket *socket, struct socket **accepted, struct address *peer);
	long (*shut_down)(struct socket *socket, int how);
	void (*join)(struct socket *one, struct socket *other);
	/* Readies it for another core, or returns false. */
	bool (*leave)(struct socket *socket, struct core *to);
};

/* A family's own structure starts with this. */
struct socket {
	struct file file;
	const struct socket_family *family;
	int domain, kind, protocol; /* AF_INET, SOCK_STREAM, IPPROTO_TCP and the like */
	int error;		    /* for the next call to report, as a positive errno */
	bool listening;
	struct options options;
};

/* It is like `model` in the three numbers and, for O_NONBLOCK, in its file's flags. */
void *socket_create(const struct socket_family *family, size_t size, const struct socket *model);
long socket_find(int descriptor, struct socket **socket);
/* Sends, and raises SIGPIPE where that is due. */
long socket_send(struct socket *socket, struct buffers *buffers, struct envelope *envelope);
long address_copy_in(struct address *address, const void *bytes, socklen_t size);
long address_copy_out(const struct address *address, void *bytes, socklen_t *size);

static inline long socket_take_error(struct socket *socket)
{
	int error = socket->error;

	socket->error = 0;
	return -error;
}

static inline void socket_notify(struct socket *socket, unsigned int events)
{
	file_notify(&socket->file, events);
}

/* The caller releases the parcel, also after a failure. */
long rights_pack(const struct msghdr *message, struct parcel **parcel);
/* Into a control buffer of `room` bytes. It releases the parcel. */
void rights_unpack(struct parcel *parcel, struct msghdr *message, size_t room, int flags);

/* Calls of other parts, which sockets are built on. */
long sys_getpid(void);
long sys_geteuid(void);
long sys_getegid(void);
long sys_close(unsigned int descriptor);
long sys_lseek(int descriptor, uint64_t offset, int whence);
long sys_pread64(int descriptor, void *buffer, size_t size, long offset);
long sys_write(int descriptor, void *bytes, size_t size);

/* Each makes a socket like `model`, or says why not. */
long local_create(const struct socket *model, struct socket **socket);
long internet_create(const struct socket *model, struct socket **socket);
long netlink_create(const struct socket *model, struct socket **socket);

/* The SIOCGIF* requests, which any socket takes. */
long interfaces_control(unsigned int request, void *argument);
/* Those of <cloister/socket-timing.h>. It passes others on to the above. */
long timing_control(struct socket *socket, unsigned int request, void *argument);

#endif
