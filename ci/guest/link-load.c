// SPDX-License-Identifier: GPL-2.0-only
/*
 *	link-load send|receive WHERE MEBIBYTES CPU
 *
 * Moves bytes between the meter's marks: over TCP if WHERE is an IPv4 address, through a link's
 *file if it is a path, or else through the library, on the link of that name. The receiver starts
 *the sender with a byte, and prints the nanoseconds from then on.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <cloister/link-end.h>

#define PORT	      5001
#define BLOCK_SIZE    (128 << 10) /* as iperf3's */
#define MEBIBYTE      (1L << 20)
#define NS_PER_SECOND 1000000000L
#define DECIMAL	      10
#define RETRY_US      50000
#define RETRIES	      2000

enum argument {
	ROLE = 1,
	WHERE,
	MEBIBYTES,
	CPU,
	ARGUMENTS
};

static char block[BLOCK_SIZE] __attribute__((aligned(BLOCK_SIZE)));

static struct link_end end; /* if its `memory` is set */

static long check(long result, const char *what)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", what);
	return result;
}

static int accept_one(const struct sockaddr_in *address)
{
	int listener = (int)check(socket(AF_INET, SOCK_STREAM, 0), "socket");

	check(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)), "reuse");
	check(bind(listener, (const struct sockaddr *)address, sizeof(*address)), "bind");
	check(listen(listener, 1), "listen");
	return (int)check(accept(listener, NULL, NULL), "accept");
}

static int connect_soon(const struct sockaddr_in *address)
{
	for (int tries = 0; tries < RETRIES; tries++) {
		int stream = (int)check(socket(AF_INET, SOCK_STREAM, 0), "socket");

		if (!connect(stream, (const struct sockaddr *)address, sizeof(*address)))
			return stream;
		if (errno != ECONNREFUSED)
			break;
		close(stream);
		usleep(RETRY_US);
	}
	err(EXIT_FAILURE, "connect");
}

static int open_stream(const char *where, bool sends)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };

	if (inet_pton(AF_INET, where, &address.sin_addr) == 1)
		return sends ? connect_soon(&address) : accept_one(&address);
	if (*where == '/')
		return (int)check(open(where, O_RDWR), where);
	link_open(&end, (struct link_query){ .name = where }, LINK_FOREVER);
	return end.handle;
}

static long mark(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	__asm__ volatile("nopl 0x4b52414d(%%rax)" : : : "memory");
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* It sleeps when it cannot go on, as read() and write() do. */
static long move_by_library(unsigned int event, long most)
{
	long size;

	while (!(size = event == LINK_DATA ? link_read(&end, block, most)
					   : link_write(&end, block, most)))
		check(link_wait(&end, event, LINK_FOREVER), "wait");
	return check(size, "link");
}

static long give(int stream, long most)
{
	return end.memory ? move_by_library(LINK_ROOM, most)
			  : check(write(stream, block, most), "write");
}

/* A link has the last run's end of file in it, so a read of 0 bytes is passed over once. */
static long take(int stream, long most)
{
	long size = end.memory ? move_by_library(LINK_DATA, most)
			       : check(read(stream, block, most), "read");

	if (!size && !(size = check(read(stream, block, most), "read")))
		errx(EXIT_FAILURE, "the stream ended early");
	return size;
}

static void send_all(int stream, long left)
{
	give(stream, 1);
	take(stream, 1);
	mark();
	while (left)
		left -= give(stream, left < BLOCK_SIZE ? left : BLOCK_SIZE);
	take(stream, 1);
	mark();
}

static void receive_all(int stream, long left)
{
	long start;

	take(stream, 1);
	start = mark();
	give(stream, 1);
	while (left)
		left -= take(stream, left < BLOCK_SIZE ? left : BLOCK_SIZE);
	give(stream, 1);
	printf("%ld\n", mark() - start);
}

int main(int count, char **arguments)
{
	cpu_set_t cpus;
	bool sends;

	if (count != ARGUMENTS)
		errx(EXIT_FAILURE, "usage: link-load send|receive WHERE MEBIBYTES CPU");
	CPU_ZERO(&cpus);
	CPU_SET(strtol(arguments[CPU], NULL, DECIMAL), &cpus);
	check(sched_setaffinity(0, sizeof(cpus), &cpus), "CPU");
	memset(block, 1, sizeof(block));
	sends = !strcmp(arguments[ROLE], "send");
	(sends ? send_all : receive_all)(open_stream(arguments[WHERE], sends),
					 strtol(arguments[MEBIBYTES], NULL, DECIMAL) * MEBIBYTE);
	return 0;
}
