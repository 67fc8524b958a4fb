// SPDX-License-Identifier: GPL-2.0-only
/*
 *	link-load send|receive WHERE MEBIBYTES CPU
 *
 * Moves bytes through a link's file, or over TCP if WHERE is an IPv4 address, between the meter's
 * marks. The receiver starts the sender with a byte, and prints the nanoseconds from then on.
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

	if (inet_pton(AF_INET, where, &address.sin_addr) != 1)
		return (int)check(open(where, O_RDWR), where);
	return sends ? connect_soon(&address) : accept_one(&address);
}

static long mark(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	__asm__ volatile("nopl 0x4b52414d(%%rax)" : : : "memory");
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* A link has the last run's end of file in it, so a read of 0 bytes is passed over once. */
static long take(int stream, long most)
{
	long size = check(read(stream, block, most), "read");

	if (!size && !(size = check(read(stream, block, most), "read")))
		errx(EXIT_FAILURE, "the stream ended early");
	return size;
}

static void send_all(int stream, long left)
{
	check(write(stream, block, 1), "write");
	take(stream, 1);
	mark();
	while (left)
		left -= check(write(stream, block, left < BLOCK_SIZE ? left : BLOCK_SIZE), "write");
	take(stream, 1);
	mark();
}

static void receive_all(int stream, long left)
{
	long start;

	take(stream, 1);
	start = mark();
	check(write(stream, block, 1), "write");
	while (left)
		left -= take(stream, left < BLOCK_SIZE ? left : BLOCK_SIZE);
	check(write(stream, block, 1), "write");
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
