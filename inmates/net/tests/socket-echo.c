// SPDX-License-Identifier: BSD-2-Clause
/* An ordinary Linux program that echoes UDP on port 7, with two calls for each batch. */
#define _GNU_SOURCE
#include <err.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>

#define ECHO_PORT 7
#define BATCH	  32
#define ROOM	  2048

static struct mmsghdr messages[BATCH];
static struct iovec vectors[BATCH];

static void make_room(int count)
{
	static struct sockaddr_in senders[BATCH];
	static char bytes[BATCH][ROOM];

	for (int i = 0; i < count; i++) {
		vectors[i] = (struct iovec){ bytes[i], ROOM };
		messages[i].msg_hdr = (struct msghdr){ &senders[i], sizeof(senders[i]), &vectors[i],
						       .msg_iovlen = 1 };
	}
}

int main(void)
{
	struct sockaddr_in local = { .sin_family = AF_INET, .sin_port = htons(ECHO_PORT) };
	int server = socket(AF_INET, SOCK_DGRAM, 0);

	if (bind(server, (struct sockaddr *)&local, sizeof(local)))
		err(EXIT_FAILURE, "cannot open the port");
	puts("echoing");
	fflush(stdout);
	for (int count = BATCH;;) {
		make_room(count);
		count = recvmmsg(server, messages, BATCH, MSG_WAITFORONE, NULL);
		for (int i = 0; i < count; i++)
			vectors[i].iov_len = messages[i].msg_len;
		if (count > 0)
			sendmmsg(server, messages, count, 0);
	}
}
