// SPDX-License-Identifier: GPL-2.0-only
/* libos-timing: makes timed calls on a connection to port 7 of an address, and prints their times.
 */
#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "../../../net/include/cloister/socket-timing.h"

#define PORT	 7
#define PAUSE_US 300000
#define LARGE	 (8 << 20) /* more than any window */

static char bytes[LARGE];
static int stream;

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void call(const char *name, unsigned long request, size_t size, int flags)
{
	struct msghdr message = { .msg_iov = &(struct iovec){ bytes, size }, .msg_iovlen = 1 };
	struct cloister_socket_timing timing;
	uint64_t start = now();
	ssize_t result = request == CLOISTER_TIMED_SEND
				 ? cloister_sendmsg_timed(stream, &message, flags, &timing)
				 : cloister_recvmsg_timed(stream, &message, flags, &timing);

	printf("%s %zd %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", name,
	       result < 0 ? -errno : result, timing.queued_ns, timing.device_ns, timing.flush_ns,
	       now() - start);
}

/* The peer answers each of two lines after a pause, and after another it reads all the rest. */
int main(int count, char **words)
{
	struct sockaddr_in peer = { .sin_family = AF_INET, .sin_port = htons(PORT) };

	stream = socket(AF_INET, SOCK_STREAM, 0);
	if (count != 2 || inet_pton(AF_INET, words[1], &peer.sin_addr) != 1 ||
	    connect(stream, (struct sockaddr *)&peer, sizeof(peer)))
		err(EXIT_FAILURE, "cannot connect");
	bytes[0] = '\n';
	call("empty", CLOISTER_TIMED_RECEIVE, 1, MSG_DONTWAIT);
	call("small", CLOISTER_TIMED_SEND, 1, 0);
	call("awaited", CLOISTER_TIMED_RECEIVE, 1, 0);
	if (write(stream, bytes, 1) != 1 || poll(&(struct pollfd){ stream, POLLIN, 0 }, 1, -1) != 1)
		err(EXIT_FAILURE, "no answer");
	usleep(PAUSE_US);
	call("neglected", CLOISTER_TIMED_RECEIVE, 1, 0);
	call("large", CLOISTER_TIMED_SEND, LARGE, 0);
	return close(stream);
}
