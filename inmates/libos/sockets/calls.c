// SPDX-License-Identifier: BSD-2-Clause
/* The socket calls, for every family. */
#include "program/program.h"
#include "sockets/socket.h"
#include "threads/thread.h"

#define CREATION_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

static const struct socket_family *const families[] = { &local_family };

static struct socket *socket_in(struct file *file)
{
	return OWNER_OF(file, struct socket, file);
}

static long send_once(struct socket *socket, struct buffers *buffers, const struct address *to,
		      int flags)
{
	long result = socket->family->send(socket, buffers, to);

	if (result == -EPIPE && socket->kind == SOCK_STREAM && !(flags & MSG_NOSIGNAL))
		signal_thread(current, SIGPIPE, SI_USER);
	return result;
}

static long read_socket(struct file *file, struct buffers *buffers, uint64_t offset)
{
	struct socket *socket = socket_in(file);
	long room = buffers->left, result = socket->family->receive(socket, buffers, false, NULL);

	(void)offset;
	return MIN(result, room);
}

static long write_socket(struct file *file, struct buffers *buffers, uint64_t offset)
{
	(void)offset;
	return send_once(socket_in(file), buffers, NULL, 0);
}

static unsigned int socket_events(struct file *file)
{
	return socket_in(file)->family->events(socket_in(file));
}

static long control_socket(struct file *file, unsigned int request, void *argument)
{
	return socket_in(file)->family->control(socket_in(file), request, argument);
}

static void close_socket(struct file *file)
{
	socket_in(file)->family->close(socket_in(file));
}

static const struct file_type socket_type = { .mode = S_IFSOCK,
					      .read = read_socket,
					      .write = write_socket,
					      .events = socket_events,
					      .control = control_socket,
					      .close = close_socket };

void *socket_create(const struct socket_family *family, size_t size, int kind, int flags)
{
	struct socket *socket = file_create(&socket_type, size, O_RDWR | flags);

	if (socket) {
		socket->family = family;
		socket->kind = kind;
	}
	return socket;
}

static long find(int descriptor, struct socket **socket)
{
	*socket = file_of_type(descriptor, &socket_type);
	if (*socket)
		return 0;
	return file_of(descriptor) ? -ENOTSOCK : -EBADF;
}

static long copy_address_in(struct address *address, const void *bytes, socklen_t size)
{
	if (size > sizeof(address->bytes))
		return -EINVAL;
	*address = (struct address){ .size = size };
	memcpy(&address->bytes, bytes, size);
	return 0;
}

static long copy_address_out(const struct address *address, void *bytes, socklen_t *size)
{
	if (bytes) {
		memcpy(bytes, &address->bytes, MIN(*size, address->size));
		*size = address->size;
	}
	return 0;
}

static long create(int family, int type, int protocol, struct socket **socket)
{
	for (size_t index = 0; index < COUNT_OF(families); index++)
		if (families[index]->number == family)
			return families[index]->create(type & ~CREATION_FLAGS, protocol,
						       type & CREATION_FLAGS, socket);
	if (family == AF_INET || family == AF_INET6)
		call_is_missing("socket (for the Internet families)");
	return -EAFNOSUPPORT;
}

long sys_socket(int family, int type, int protocol)
{
	struct socket *socket;

	return create(family, type, protocol, &socket) ?: descriptor_add(socket, type);
}

long sys_socketpair(int family, int type, int protocol, int *descriptors)
{
	struct socket *one, *other;
	long result;

	check_writable(descriptors, 2 * sizeof(*descriptors));
	result = create(family, type, protocol, &one);
	if (result)
		return result;
	result = one->family->join ? create(family, type, protocol, &other) : -EOPNOTSUPP;
	if (result) {
		file_release(&one->file);
		return result;
	}
	one->family->join(one, other);
	return descriptor_add_pair(one, other, type, descriptors);
}

long sys_bind(int descriptor, const void *bytes, socklen_t size)
{
	struct socket *socket;
	struct address address;
	long result = find(descriptor, &socket) ?: copy_address_in(&address, bytes, size);

	return result ?: socket->family->bind(socket, &address);
}

long sys_connect(int descriptor, const void *bytes, socklen_t size)
{
	struct socket *socket;
	struct address address;
	long result = find(descriptor, &socket) ?: copy_address_in(&address, bytes, size);

	return result ?: socket->family->connect(socket, &address);
}

long sys_listen(int descriptor, int backlog)
{
	struct socket *socket;

	return find(descriptor, &socket) ?: socket->family->listen(socket, backlog);
}

long sys_shutdown(int descriptor, int how)
{
	struct socket *socket;

	if (how != SHUT_RD && how != SHUT_WR && how != SHUT_RDWR)
		return -EINVAL;
	return find(descriptor, &socket) ?: socket->family->shut_down(socket, how);
}

static long tell_name(int descriptor, bool of_peer, void *bytes, socklen_t *size)
{
	struct socket *socket;
	struct address address;
	long result = find(descriptor, &socket) ?: socket->family->name(socket, of_peer, &address);

	return result ?: copy_address_out(&address, bytes, size);
}

long sys_getsockname(int descriptor, void *bytes, socklen_t *size)
{
	return tell_name(descriptor, false, bytes, size);
}

long sys_getpeername(int descriptor, void *bytes, socklen_t *size)
{
	return tell_name(descriptor, true, bytes, size);
}

long sys_accept4(int descriptor, void *bytes, socklen_t *size, int flags)
{
	struct socket *socket, *accepted;
	long result = flags & ~CREATION_FLAGS ? -EINVAL : find(descriptor, &socket);

	if (result)
		return result;
	do
		result = socket->family->accept(socket, &accepted);
	while (result == -EAGAIN && !(result = file_wait(&socket->file, READABLE)));
	if (result)
		return result;
	accepted->file.flags |= flags & SOCK_NONBLOCK;
	result = descriptor_add(accepted, flags);
	if (result >= 0)
		sys_getpeername(result, bytes, size);
	return result;
}

long sys_accept(int descriptor, void *bytes, socklen_t *size)
{
	return sys_accept4(descriptor, bytes, size, 0);
}

static long wait_for(struct socket *socket, unsigned int events, int flags)
{
	return flags & MSG_DONTWAIT ? -EAGAIN : file_wait(&socket->file, events);
}

long sys_sendmsg(int descriptor, const struct msghdr *message, int flags)
{
	struct socket *socket;
	struct buffers buffers;
	struct address to = { 0 };
	long done = 0, result = find(descriptor, &socket);

	result = result ?: buffers_init(&buffers, message->msg_iov, message->msg_iovlen);
	if (!result && message->msg_name)
		result = copy_address_in(&to, message->msg_name, message->msg_namelen);
	if (result || message->msg_controllen || flags & MSG_OOB)
		return result ?: -EOPNOTSUPP;
	do {
		result = send_once(socket, &buffers, to.size ? &to : NULL, flags);
		if (result == -EAGAIN)
			result = wait_for(socket, WRITABLE, flags);
		else if (result > 0)
			done += result;
	} while (result >= 0 && buffers.left);
	return done ?: result;
}

long sys_sendto(int descriptor, void *bytes, size_t size, int flags, void *to, socklen_t to_size)
{
	struct iovec vector = { bytes, size };
	struct msghdr message = { to, to_size, &vector, .msg_iovlen = 1 };

	return sys_sendmsg(descriptor, &message, flags);
}

long sys_recvmsg(int descriptor, struct msghdr *message, int flags)
{
	struct socket *socket;
	struct buffers buffers;
	struct address from = { 0 };
	long room, done = 0, result = find(descriptor, &socket);
	bool wants_all;

	result = result ?: buffers_init(&buffers, message->msg_iov, message->msg_iovlen);
	if (result)
		return result;
	room = buffers.left;
	wants_all =
		(flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && socket->kind == SOCK_STREAM;
	do {
		result = socket->family->receive(socket, &buffers, flags & MSG_PEEK, &from);
		done += MAX(result, 0);
	} while (result == -EAGAIN ? !(result = wait_for(socket, READABLE, flags))
				   : result > 0 && wants_all && buffers.left);
	if (!done && result)
		return result;
	copy_address_out(&from, message->msg_name, &message->msg_namelen);
	message->msg_controllen = 0;
	message->msg_flags = done > room ? MSG_TRUNC : 0;
	return flags & MSG_TRUNC ? done : MIN(done, room);
}

long sys_recvfrom(int descriptor, void *buffer, size_t size, int flags, void *from,
		  socklen_t *from_size)
{
	struct iovec vector = { buffer, size };
	struct msghdr message = { from, from ? *from_size : 0, &vector, .msg_iovlen = 1 };
	long result = sys_recvmsg(descriptor, &message, flags);

	if (result >= 0 && from)
		*from_size = message.msg_namelen;
	return result;
}

long sys_getsockopt(int descriptor, int level, int option, int *value, socklen_t *size)
{
	struct socket *socket;
	long result = find(descriptor, &socket);

	if (result || *size < sizeof(*value))
		return result ?: -EINVAL;
	if (level != SOL_SOCKET || (option != SO_TYPE && option != SO_ERROR))
		return -ENOPROTOOPT;
	*value = option == SO_TYPE ? socket->kind : 0;
	*size = sizeof(*value);
	return 0;
}
