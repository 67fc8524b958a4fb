// SPDX-License-Identifier: BSD-2-Clause
/* A socket as a file, and the calls that make, name and connect sockets of every family. */
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "network/network.h"
#include "program/program.h"
#include "sockets/socket.h"

#define CREATION_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)
#define KIND_MASK      0xf

static struct socket *socket_in(struct file *file)
{
	return OWNER_OF(file, struct socket, file);
}

static long read_socket(struct file *file, struct buffers *buffers, uint64_t offset)
{
	struct socket *socket = socket_in(file);
	struct envelope envelope;
	long room = buffers->left, result;

	(void)offset;
	envelope.flags = 0;
	envelope.address = NULL;
	result = socket->family->receive(socket, buffers, &envelope);
	return MIN(result, room);
}

static long write_socket(struct file *file, struct buffers *buffers, uint64_t offset)
{
	struct envelope envelope;

	(void)offset;
	envelope.flags = 0;
	envelope.address = NULL;
	return socket_send(socket_in(file), buffers, &envelope);
}

static unsigned int socket_events(struct file *file)
{
	struct socket *socket = socket_in(file);

	return socket->family->events(socket) | (socket->error ? POLLERR : 0);
}

static long control_socket(struct file *file, unsigned int request, void *argument)
{
	struct socket *socket = socket_in(file);
	long count;

	if (request != SIOCINQ && request != SIOCOUTQ)
		return timing_control(socket, request, argument);
	count = socket->listening ? -EINVAL : socket->family->queued(socket, request == SIOCINQ);
	if (count >= 0)
		*(int *)argument = count;
	return MIN(count, 0);
}

static uint64_t socket_patience(struct file *file, unsigned int events)
{
	const struct options *options = &socket_in(file)->options;

	return events & POLLIN ? options->receive_patience : options->send_patience;
}

static bool leave_socket(struct file *file, struct core *to)
{
	struct socket *socket = socket_in(file);

	return socket->family->leave && socket->family->leave(socket, to);
}

static void arrive_socket(struct file *file)
{
	(void)file;
	network_settle();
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
					      .patience = socket_patience,
					      .leave = leave_socket,
					      .arrive = arrive_socket,
					      .close = close_socket };

void *socket_create(const struct socket_family *family, size_t size, const struct socket *model)
{
	struct socket *socket =
		file_create(&socket_type, size, O_RDWR | (model->file.flags & O_NONBLOCK));

	if (socket) {
		socket->family = family;
		socket->domain = model->domain;
		socket->kind = model->kind;
		socket->protocol = model->protocol;
		socket->options = model->options;
	}
	return socket;
}

long socket_find(int descriptor, struct socket **socket)
{
	struct file *file = file_of(descriptor);

	if (!file)
		return -EBADF;
	*socket = socket_in(file);
	return file->type == &socket_type ? 0 : -ENOTSOCK;
}

long address_copy_in(struct address *address, const void *bytes, socklen_t size)
{
	if (size > sizeof(address->bytes))
		return -EINVAL;
	address->size = size;
	memcpy(&address->bytes, bytes, size);
	return 0;
}

long address_copy_out(const struct address *address, void *bytes, socklen_t *size)
{
	if (!bytes)
		return 0;
	if ((int)*size < 0)
		return -EINVAL;
	memcpy(bytes, &address->bytes, MIN(*size, address->size));
	*size = address->size;
	return 0;
}

static long create(int domain, int type, int protocol, struct socket **socket)
{
	struct socket model = { .file.flags = type & SOCK_NONBLOCK,
				.domain = domain,
				.kind = type & KIND_MASK,
				.protocol = protocol };

	if (type & ~(KIND_MASK | CREATION_FLAGS) || model.kind > SOCK_PACKET)
		return -EINVAL;
	options_init(&model.options);
	switch (domain) {
	case AF_UNIX:
		return local_create(&model, socket);
	case AF_INET:
	case AF_INET6:
		return internet_create(&model, socket);
	case AF_NETLINK:
		return netlink_create(&model, socket);
	default:
		unsupported(EAFNOSUPPORT, "the address family %d", domain);
		return -EAFNOSUPPORT;
	}
}

long sys_socket(int domain, int type, int protocol)
{
	struct socket *socket;

	return create(domain, type, protocol, &socket) ?: descriptor_add(socket, type);
}

long sys_socketpair(int domain, int type, int protocol, int *descriptors)
{
	struct socket *one, *other;
	long result;

	check_writable(descriptors, 2 * sizeof(*descriptors));
	result = create(domain, type, protocol, &one);
	if (result)
		return result;
	result = one->family->join ? create(domain, type, protocol, &other) : -EOPNOTSUPP;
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
	struct address address = { 0 };
	long result = socket_find(descriptor, &socket) ?: address_copy_in(&address, bytes, size);

	return result ?: socket->family->bind(socket, &address);
}

long sys_connect(int descriptor, const void *bytes, socklen_t size)
{
	struct socket *socket;
	struct address address = { 0 };
	long result = socket_find(descriptor, &socket) ?: address_copy_in(&address, bytes, size);

	if (result)
		return result;
	for (;;) {
		long progress = socket->family->connect(socket, &address);

		if (progress != -EINPROGRESS && progress != -EALREADY)
			return progress;
		result = result ?: progress;
		if (socket->file.flags & O_NONBLOCK)
			return result;
		progress = file_events(&socket->file) ? 0 : file_wait(&socket->file, WRITABLE);
		if (progress)
			return progress == -EAGAIN ? result : progress;
	}
}

long sys_listen(int descriptor, int backlog)
{
	struct socket *socket;
	long result = socket_find(descriptor, &socket);

	if (result)
		return result;
	return socket->family->listen ? socket->family->listen(socket, backlog) : -EOPNOTSUPP;
}

long sys_shutdown(int descriptor, int how)
{
	struct socket *socket;
	long result = socket_find(descriptor, &socket);

	if (result || (how != SHUT_RD && how != SHUT_WR && how != SHUT_RDWR))
		return result ?: -EINVAL;
	return socket->family->shut_down ? socket->family->shut_down(socket, how) : -EOPNOTSUPP;
}

static long tell_name(int descriptor, bool of_peer, void *bytes, socklen_t *size)
{
	struct socket *socket;
	struct address address;
	long result =
		socket_find(descriptor, &socket) ?: socket->family->name(socket, of_peer, &address);

	return result ?: address_copy_out(&address, bytes, size);
}

long sys_getsockname(int descriptor, void *bytes, socklen_t *size)
{
	return tell_name(descriptor, false, bytes, size);
}

long sys_getpeername(int descriptor, void *bytes, socklen_t *size)
{
	return tell_name(descriptor, true, bytes, size);
}

/* A connection stays in the queue while there is no descriptor for it. */
long sys_accept4(int descriptor, void *bytes, socklen_t *size, int flags)
{
	struct socket *socket, *accepted;
	struct address peer;
	long result = flags & ~CREATION_FLAGS ? -EINVAL : descriptor_check_room();

	result = result ?: socket_find(descriptor, &socket);
	if (result || !socket->family->accept)
		return result ?: -EOPNOTSUPP;
	do
		result = socket->family->accept(socket, &accepted, &peer);
	while (result == -EAGAIN && !(result = file_wait(&socket->file, READABLE)));
	if (result)
		return result;
	accepted->file.flags = O_RDWR | (flags & SOCK_NONBLOCK);
	result = descriptor_add(accepted, flags);
	if (result >= 0)
		address_copy_out(&peer, bytes, size);
	return result;
}

long sys_accept(int descriptor, void *bytes, socklen_t *size)
{
	return sys_accept4(descriptor, bytes, size, 0);
}
