/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * sendmsg() and recvmsg() that also tell where their time went, for a program in a dataplane cell.
 * On Linux they make the plain call, and all times are 0.
 */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

struct cloister_socket_timing {
	/* Sending: waiting for room. Receiving: since the newest bytes came, even before the call.
	 */
	uint64_t queued_ns;
	uint64_t device_ns; /* receiving: waiting for the network to bring them */
	uint64_t flush_ns;  /* sending: making packets, and handing them to the NIC */
};

struct cloister_timed_call {
	struct msghdr *message;
	int socket, flags;
	struct cloister_socket_timing timing; /* out */
};

/* Each returns what its call does. */
#define CLOISTER_TIMED_SEND    _IOWR(0xc1, 0xa0, struct cloister_timed_call)
#define CLOISTER_TIMED_RECEIVE _IOWR(0xc1, 0xa1, struct cloister_timed_call)

static inline ssize_t cloister_call_timed(unsigned long request, struct cloister_timed_call call,
					  struct cloister_socket_timing *timing)
{
	ssize_t result = ioctl(call.socket, request, &call);

	*timing = call.timing;
	if (result >= 0 || errno != ENOTTY)
		return result;
	return request == CLOISTER_TIMED_SEND ? sendmsg(call.socket, call.message, call.flags)
					      : recvmsg(call.socket, call.message, call.flags);
}

static inline ssize_t cloister_sendmsg_timed(int socket, const struct msghdr *message, int flags,
					     struct cloister_socket_timing *timing)
{
	struct cloister_timed_call call = { (struct msghdr *)message, socket, flags, { 0, 0, 0 } };

	return cloister_call_timed(CLOISTER_TIMED_SEND, call, timing);
}

static inline ssize_t cloister_recvmsg_timed(int socket, struct msghdr *message, int flags,
					     struct cloister_socket_timing *timing)
{
	struct cloister_timed_call call = { message, socket, flags, { 0, 0, 0 } };

	return cloister_call_timed(CLOISTER_TIMED_RECEIVE, call, timing);
}
