// SPDX-License-Identifier: BSD-2-Clause
/* The calls that send and receive, for every family. */
#include "files/queue.h"
#include "network/network.h"
#include "program/program.h"
#include "sockets/internet.h"
#include "threads/thread.h"

#define SENDFILE_PIECE (8 * KIB)

long socket_send(struct socket *socket, struct buffers *buffers, struct envelope *envelope)
{
	long result = socket->family->send(socket, buffers, envelope);

	if (result == -EPIPE && socket->kind == SOCK_STREAM && !(envelope->flags & MSG_NOSIGNAL))
		signal_thread(current, SIGPIPE, SI_USER);
	return result;
}

static long wait_for(struct socket *socket, unsigned int events, int flags)
{
	return flags & MSG_DONTWAIT ? -EAGAIN : file_wait(&socket->file, events);
}

/* An Internet socket's control messages choose among routes and addresses, and there is one. */
static long send_message(struct socket *socket, const struct msghdr *message, int flags)
{
	struct buffers buffers;
	struct address to;
	struct envelope envelope;
	long done = 0, result = buffers_init(&buffers, message->msg_iov, message->msg_iovlen);

	envelope.flags = flags | WITH_PARCEL;
	envelope.parcel = NULL;
	envelope.address = message->msg_name && message->msg_namelen ? &to : NULL;
	if (!result && envelope.address)
		result = address_copy_in(&to, message->msg_name, message->msg_namelen);
	if (result || flags & MSG_OOB)
		return result ?: unsupported(EOPNOTSUPP, "MSG_OOB");
	if (message->msg_controllen && !is_internet(socket))
		result = rights_pack(message, &envelope.parcel);
	while (result >= 0) {
		result = socket_send(socket, &buffers, &envelope);
		if (result == -EAGAIN)
			result = wait_for(socket, WRITABLE, flags);
		else if (result > 0)
			done += result;
		if (!buffers.left)
			break;
	}
	if (envelope.parcel)
		parcel_release(envelope.parcel);
	return done ?: result;
}

HOT long sys_sendmsg(int descriptor, const struct msghdr *message, int flags)
{
	struct socket *socket;

	return socket_find(descriptor, &socket) ?: send_message(socket, message, flags);
}

HOT long sys_sendto(int descriptor, void *bytes, size_t size, int flags, void *to,
		    socklen_t to_size)
{
	struct iovec vector = { bytes, size };
	struct msghdr message = { to, to_size, &vector, .msg_iovlen = 1 };

	return sys_sendmsg(descriptor, &message, flags);
}

HOT long sys_sendmmsg(int descriptor, struct mmsghdr *messages, unsigned int count, int flags)
{
	struct socket *socket;
	long sent = 0, result = socket_find(descriptor, &socket);

	while (result >= 0 && sent < MIN(count, UIO_MAXIOV)) {
		result = send_message(socket, &messages[sent].msg_hdr, flags | SEND_LATER);
		if (result >= 0)
			messages[sent++].msg_len = result;
	}
	network_flush();
	return sent ?: result;
}

static void put_control(struct msghdr *message, const struct envelope *envelope)
{
	struct cmsghdr *header = message->msg_control;
	size_t room = header ? message->msg_controllen : 0, size = envelope->control.size;

	message->msg_controllen = 0;
	if (envelope->parcel)
		rights_unpack(envelope->parcel, message, room, envelope->flags);
	if (!size)
		return;
	if (room < CMSG_LEN(size))
		message->msg_flags |= MSG_CTRUNC;
	if (room < sizeof(*header))
		return;
	header->cmsg_len = MIN(room, CMSG_LEN(size));
	header->cmsg_level = envelope->control.level;
	header->cmsg_type = envelope->control.type;
	memcpy(header + 1, envelope->control.bytes, header->cmsg_len - sizeof(*header));
	message->msg_controllen = MIN(room, CMSG_SPACE(size));
}

static long receive_message(struct socket *socket, struct msghdr *message, int flags)
{
	struct buffers buffers;
	struct address from;
	struct envelope envelope;
	long room, done = 0, result = buffers_init(&buffers, message->msg_iov, message->msg_iovlen);
	bool wants_all =
		(flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && socket->kind == SOCK_STREAM;

	if (result || flags & MSG_ERRQUEUE)
		return result ?: -EAGAIN;
	if (flags & MSG_OOB && socket->kind == SOCK_STREAM)
		return -EINVAL; /* none is waiting */
	room = buffers.left;
	from.size = envelope.control.size = 0;
	envelope.flags = flags | WITH_PARCEL;
	envelope.parcel = NULL;
	envelope.address = message->msg_name ? &from : NULL;
	do {
		result = socket->family->receive(socket, &buffers, &envelope);
		done += MAX(result, 0);
	} while (result == -EAGAIN ? !(result = wait_for(socket, READABLE, flags))
				   : result > 0 && wants_all && done < room && !socket->error &&
					     !envelope.parcel);
	if (!done && result)
		return result;
	address_copy_out(&from, message->msg_name, &message->msg_namelen);
	message->msg_flags = done > room ? MSG_TRUNC : 0;
	put_control(message, &envelope);
	return flags & MSG_TRUNC ? done : MIN(done, room);
}

HOT long sys_recvmsg(int descriptor, struct msghdr *message, int flags)
{
	struct socket *socket;

	return socket_find(descriptor, &socket) ?: receive_message(socket, message, flags);
}

HOT long sys_recvfrom(int descriptor, void *buffer, size_t size, int flags, void *from,
		      socklen_t *from_size)
{
	struct iovec vector = { buffer, size };
	struct msghdr message = { from, from ? *from_size : 0, &vector, .msg_iovlen = 1 };
	long result = sys_recvmsg(descriptor, &message, flags);

	if (result >= 0 && from)
		*from_size = message.msg_namelen;
	return result;
}

/* As on Linux, the time-out is looked at only after a message. */
HOT long sys_recvmmsg(int descriptor, struct mmsghdr *messages, unsigned int count, int flags,
		      struct timespec *timeout)
{
	struct socket *socket;
	uint64_t deadline;
	long received = 0,
	     result = deadline_from_timeout(timeout, &deadline) ?: socket_find(descriptor, &socket);

	if (result)
		return result;
	while (received < MIN(count, UIO_MAXIOV)) {
		result = receive_message(socket, &messages[received].msg_hdr, flags);
		if (result < 0)
			break;
		messages[received++].msg_len = result;
		flags |= flags & MSG_WAITFORONE ? MSG_DONTWAIT : 0;
		if (timeout && !time_until(deadline))
			break;
	}
	if (received && timeout)
		*timeout = to_timespec(time_until(deadline));
	if (received && result == -ECONNREFUSED)
		socket->error = ECONNREFUSED; /* for the next call */
	return received ?: result;
}

long sys_sendfile(int to, int from, long *offset, size_t count)
{
	uint8_t piece[SENDFILE_PIECE];
	long start = offset ? *offset : sys_lseek(from, 0, SEEK_CUR), done = 0, result, size;

	if (start < 0)
		return !offset && start == -EBADF ? -EBADF : -EINVAL;
	count = MIN(count, MAX_TRANSFER);
	do {
		size = sys_pread64(from, piece, MIN(sizeof(piece), count - done), start + done);
		result = size < 0 ? size : sys_write(to, piece, size);
		done += MAX(result, 0);
	} while (result > 0 && result == size);
	if (offset)
		*offset = start + done;
	else
		sys_lseek(from, start + done, SEEK_SET);
	return done ?: result;
}
