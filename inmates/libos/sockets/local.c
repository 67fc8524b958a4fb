// SPDX-License-Identifier: BSD-2-Clause
/*
 * AF_UNIX sockets, between the cell's threads and processes. DPDK opens two whatever it is asked to
 * do. What is sent waits at the receiver. A path leads to a socket by the number of its
 * inode, and a datagram does not carry its sender's name.
 */
#include <sys/un.h>

#include "files/queue.h"
#include "files/tree.h"
#include "sockets/socket.h"
#include "threads/cores.h"

struct local {
	struct socket socket;
	struct list link; /* among the bound ones, or else in a backlog */
	struct address name;
	uint64_t inode;		  /* 0 for an abstract name */
	struct local *peer;	  /* of a connection, until that closes */
	struct address recipient; /* of a connected datagram socket's messages */
	uint64_t recipient_inode;
	struct list refused, refused_link; /* strangers that wait for room in the queue */
	bool connected, cannot_receive, cannot_send;
	struct list backlog;
	struct queue queue;
};

static const struct socket_family local_family;
static const struct address unnamed = { { .ss_family = AF_UNIX }, sizeof(sa_family_t) };
static struct list bound = EMPTY_LIST(bound);

static struct local *local_of(struct socket *socket)
{
	return OWNER_OF(socket, struct local, socket);
}

static void notify(struct local *local, unsigned int events)
{
	if (local)
		file_notify(&local->socket.file, events);
}

/* All are on the first core, where the names and the file tree are. */
long local_create(const struct socket *model, struct socket **socket)
{
	int kind = model->kind, protocol = model->protocol;
	struct local *local;

	if (kind != SOCK_STREAM && kind != SOCK_DGRAM && kind != SOCK_SEQPACKET)
		return -ESOCKTNOSUPPORT;
	if (protocol && protocol != PF_UNIX)
		return -EPROTONOSUPPORT;
	thread_visit(HOME_CORE);
	local = socket_create(&local_family, sizeof(*local), model);
	if (!local)
		return -ENOMEM;
	local->socket.protocol = 0;
	local->name = unnamed;
	list_init(&local->backlog);
	list_init(&local->refused);
	queue_init(&local->queue);
	*socket = &local->socket;
	return 0;
}

static void join(struct socket *one, struct socket *other)
{
	local_of(one)->peer = local_of(other);
	local_of(other)->peer = local_of(one);
	local_of(one)->connected = local_of(other)->connected = true;
}

/* It is empty for an abstract name. The storage is larger than any path, and ends in zeroes. */
static const char *path_of(const struct address *address)
{
	return (const char *)&address->bytes + offsetof(struct sockaddr_un, sun_path);
}

/* Cuts a path off after its terminator, so that equal names have equal bytes. */
static long normalise(const struct address *given, struct address *name)
{
	if (given->size <= sizeof(sa_family_t) || given->size > sizeof(struct sockaddr_un) ||
	    given->bytes.ss_family != AF_UNIX)
		return -EINVAL;
	*name = (struct address){ .size = given->size };
	memcpy(&name->bytes, &given->bytes, given->size);
	if (*path_of(name))
		name->size = sizeof(sa_family_t) + strlen(path_of(name)) + 1;
	return 0;
}

static struct local *owner_of(const struct address *name, uint64_t inode)
{
	for_each_item(local, &bound, struct local, link)
		if (inode ? local->inode == inode
			  : local->name.size == name->size &&
				    !memcmp(&local->name.bytes, &name->bytes, name->size))
			return local;
	return NULL;
}

static long create_file(const char *path, uint64_t *number)
{
	mode_t mode = S_IFSOCK | (ACCESSPERMS & ~current_process->inherited.creation_mask);
	const struct inode *inode;
	struct place place;
	long result = tree_find(AT_FDCWD, path, false, &place);

	if (!result || !place.folder)
		return result ?: -EADDRINUSE;
	if (place.folder->mount)
		return -EPERM;
	inode = tree_create(&place, mode);
	if (!inode)
		return -ENOSPC;
	*number = inode->number;
	return 0;
}

static long bind_local(struct socket *socket, const struct address *address)
{
	struct local *local = local_of(socket);
	struct address name;
	long result = local->name.size > sizeof(sa_family_t) ? -EINVAL : normalise(address, &name);

	if (result)
		return result;
	if (*path_of(&name))
		result = create_file(path_of(&name), &local->inode);
	else if (owner_of(&name, 0))
		result = -EADDRINUSE;
	if (result)
		return result;
	local->name = name;
	list_add_before(&bound, &local->link);
	return 0;
}

static long find_target(const struct socket *socket, const struct address *address,
			struct local **target)
{
	struct address name;
	struct place place = { 0 };
	long result = normalise(address, &name);

	if (!result && *path_of(&name))
		result = tree_find(AT_FDCWD, path_of(&name), true, &place);
	if (result)
		return result;
	if (place.inode && (!S_ISSOCK(place.inode->mode) || place.inode->mount))
		return -ECONNREFUSED;
	*target = owner_of(&name, place.inode ? place.inode->number : 0);
	if (!*target)
		return -ECONNREFUSED;
	return (*target)->socket.kind == socket->kind ? 0 : -EPROTOTYPE;
}

/* Only the program's memory limits a backlog. */
static long listen_local(struct socket *socket, int backlog)
{
	struct local *local = local_of(socket);

	(void)backlog;
	if (socket->kind == SOCK_DGRAM)
		return -EOPNOTSUPP;
	if (local->connected || !list_holds(&local->link))
		return -EINVAL;
	local->socket.listening = true;
	return 0;
}

static long connect_local(struct socket *socket, const struct address *address)
{
	struct local *local = local_of(socket), *target;
	struct socket *accepted;
	long result = find_target(socket, address, &target);

	if (result || local->connected || local->socket.listening)
		return result ?: -EISCONN;
	if (socket->kind == SOCK_DGRAM) {
		local->recipient = target->name;
		local->recipient_inode = target->inode;
		list_remove(&local->refused_link);
		return 0;
	}
	result =
		target->socket.listening ? local_create(&target->socket, &accepted) : -ECONNREFUSED;
	if (result)
		return result;
	local_of(accepted)->name = target->name;
	join(socket, accepted);
	list_add_before(&target->backlog, &local_of(accepted)->link);
	notify(target, READABLE);
	return 0;
}

static long accept_local(struct socket *socket, struct socket **accepted, struct address *peer)
{
	struct local *local = local_of(socket);

	if (!local->socket.listening || local->cannot_receive)
		return -EINVAL;
	if (list_is_empty(&local->backlog))
		return -EAGAIN;
	*accepted = &OWNER_OF(local->backlog.next, struct local, link)->socket;
	list_remove(local->backlog.next);
	*peer = local_of(*accepted)->peer ? local_of(*accepted)->peer->name : unnamed;
	return 0;
}

static long name_local(struct socket *socket, bool of_peer, struct address *address)
{
	const struct local *local = local_of(socket);

	if (!of_peer)
		*address = local->name;
	else
		*address = local->peer ? local->peer->name : local->recipient;
	return address->size ? 0 : -ENOTCONN;
}

static long find_receiver(struct local *local, const struct address *to, struct local **receiver)
{
	*receiver = local->peer;
	if (local->cannot_send)
		return -EPIPE;
	if (local->socket.kind == SOCK_DGRAM && to)
		return find_target(&local->socket, to, receiver);
	if (local->recipient.size) {
		*receiver = owner_of(&local->recipient, local->recipient_inode);
		return *receiver && (*receiver)->socket.kind == SOCK_DGRAM ? 0 : -ECONNREFUSED;
	}
	if (*receiver)
		return 0;
	return local->connected ? -ECONNREFUSED : -ENOTCONN;
}

static void release_refused(struct local *local)
{
	for_each_item(sender, &local->refused, struct local, refused_link) {
		list_remove(&sender->refused_link);
		notify(sender, WRITABLE);
	}
}

/* It is in one list at most, so those who wait on it for another receiver have to ask again. */
static void await_room(struct local *sender, struct local *receiver)
{
	for_each_item(other, &receiver->refused, struct local, refused_link)
		if (other == sender)
			return;
	if (list_holds(&sender->refused_link))
		notify(sender, WRITABLE);
	list_remove(&sender->refused_link);
	list_add_before(&receiver->refused, &sender->refused_link);
}

static long send_local(struct socket *socket, struct buffers *buffers, struct envelope *envelope)
{
	struct local *receiver;
	long result = find_receiver(local_of(socket), envelope->address, &receiver);

	if (result)
		return result;
	result = socket->kind == SOCK_STREAM ? queue_add_stream(&receiver->queue, buffers)
					     : queue_add_message(&receiver->queue, buffers);
	if (result >= (socket->kind == SOCK_STREAM) && envelope->flags & WITH_PARCEL) {
		queue_attach(&receiver->queue, envelope->parcel);
		envelope->parcel = NULL;
	}
	if (result >= 0)
		notify(receiver, READABLE);
	if (result == -EAGAIN && receiver != local_of(socket)->peer)
		await_room(local_of(socket), receiver);
	return result;
}

static long receive_local(struct socket *socket, struct buffers *buffers, struct envelope *envelope)
{
	struct local *local = local_of(socket);
	bool peek = envelope->flags & MSG_PEEK;
	struct parcel *parcel;
	long result;

	if (!local->connected && socket->kind != SOCK_DGRAM)
		return socket->kind == SOCK_STREAM ? -EINVAL : -ENOTCONN;
	if (queue_is_empty(&local->queue))
		return local->cannot_receive ? 0 : -EAGAIN;
	result = socket->kind == SOCK_STREAM ? queue_take_stream(&local->queue, buffers, peek)
					     : queue_take_message(&local->queue, buffers, peek);
	notify(local->peer, WRITABLE);
	release_refused(local);
	parcel = local->queue.arrived;
	local->queue.arrived = NULL;
	if (envelope->flags & WITH_PARCEL)
		envelope->parcel = parcel;
	else
		parcel_release(parcel);
	return result;
}

static void forbid(struct local *local, bool receiving, bool sending)
{
	local->cannot_receive |= receiving;
	local->cannot_send |= sending;
	notify(local, POLLHUP);
}

static long shut_down_local(struct socket *socket, int how)
{
	struct local *local = local_of(socket);

	forbid(local, how != SHUT_WR, how != SHUT_RD);
	if (local->peer && socket->kind != SOCK_DGRAM)
		forbid(local->peer, how != SHUT_RD, how != SHUT_WR);
	return 0;
}

static unsigned int local_events(struct socket *socket)
{
	const struct local *local = local_of(socket);
	const struct local *peer = __atomic_load_n(&local->peer, __ATOMIC_ACQUIRE);
	unsigned int events = local->cannot_receive ? READABLE | POLLRDHUP : 0;

	if (!queue_is_empty(&local->queue) || !list_is_empty(&local->backlog))
		events |= READABLE;
	if (!local->socket.listening && (!peer || queue_has_room(&peer->queue)) &&
	    !(local->recipient.size && list_holds(&local->refused_link)))
		events |= WRITABLE;
	return local->cannot_receive && local->cannot_send ? events | POLLHUP : events;
}

static long queued_local(struct socket *socket, bool incoming)
{
	const struct local *holder = incoming ? local_of(socket) : local_of(socket)->peer;

	return holder ? holder->queue.bytes : 0;
}

static void close_local(struct socket *socket)
{
	struct local *local = local_of(socket);

	shut_down_local(socket, SHUT_RDWR);
	if (local->peer)
		local->peer->peer = NULL;
	notify(local->peer, WRITABLE);
	for_each_item(waiting, &local->backlog, struct local, link)
		file_release(&waiting->socket.file);
	release_refused(local);
	list_remove(&local->refused_link);
	list_remove(&local->link);
	queue_clear(&local->queue);
}

static const struct socket_family local_family = {
	.join = join,
	.bind = bind_local,
	.listen = listen_local,
	.connect = connect_local,
	.accept = accept_local,
	.name = name_local,
	.send = send_local,
	.receive = receive_local,
	.shut_down = shut_down_local,
	.events = local_events,
	.queued = queued_local,
	.close = close_local,
};
