// SPDX-License-Identifier: BSD-2-Clause
/* Threads that use one another's memory and descriptors, from the first CPU and from the last. */
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "conformance.h"

#define ROUNDS 100

static cpu_set_t allowed;
static int requests[2], replies[2], counter;
static char *volatile page;
static volatile long progress;
static volatile sig_atomic_t interrupted;

/* Returns whether it is there. */
static bool settle_on(bool last)
{
	int cpu = -1;
	cpu_set_t one;

	for (int i = 0; i < CPU_SETSIZE; i++)
		if (CPU_ISSET(i, &allowed) && (last || cpu < 0))
			cpu = i;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	return !sched_setaffinity(0, sizeof(one), &one) && sched_getcpu() == cpu;
}

static long beside(void *(*theirs)(void *), long (*ours)(void))
{
	pthread_t thread;
	void *result;

	pthread_create(&thread, NULL, theirs, NULL);
	SHOW(ours());
	pthread_join(thread, &result);
	return (long)result;
}

/* As a server's worker: it is told of a descriptor that another thread has made, and closes it. */
static void *serve(void *unused)
{
	int epoll = epoll_create1(0), connection;
	struct epoll_event event = { .events = EPOLLIN };
	long served = settle_on(true);
	eventfd_t count;
	char byte;

	(void)unused;
	epoll_ctl(epoll, EPOLL_CTL_ADD, counter, &event);
	while (epoll_wait(epoll, &event, 1, -1) == 1 && !eventfd_read(counter, &count) &&
	       read(requests[0], &connection, sizeof(connection)) > 0) {
		poll(&(struct pollfd){ connection, POLLIN, 0 }, 1, -1);
		served += read(connection, &byte, 1) + write(replies[1], &byte, 1) +
			  close(connection);
	}
	close(epoll);
	return (void *)served;
}

static long hand_over(void)
{
	long sum = 0;

	for (int round = 0, pair[2]; round < ROUNDS; round++) {
		char byte = (char)round;

		if (round % 2 ? pipe(pair) : socketpair(AF_UNIX, SOCK_STREAM, 0, pair))
			return -1;
		sum += write(requests[1], &pair[0], sizeof(*pair)) + eventfd_write(counter, 1);
		sum += write(pair[1], &byte, 1) + read(replies[0], &byte, 1);
		sum += byte + close(pair[1]);
	}
	return sum + close(requests[1]) + eventfd_write(counter, 1);
}

/* It makes no call, so it sees a new page only if the old one is taken from under it. */
static void *watch_page(void *unused)
{
	(void)unused;
	settle_on(true);
	for (long round = 1; round <= ROUNDS / 10; round++) {
		while (((volatile char *)page)[0] != round)
			continue;
		progress = round;
	}
	while (!interrupted)
		continue;
	return (void *)progress;
}

static void note(int number)
{
	interrupted = number;
}

static char *new_page(void)
{
	return mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static long replace_page(void)
{
	sigset_t user;

	for (long round = 1; round <= ROUNDS / 10; round++) {
		char *next = new_page();

		*next = (char)round;
		mremap(next, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page);
		while (progress != round)
			sched_yield();
	}
	signal(SIGUSR2, note);
	sigemptyset(&user);
	sigaddset(&user, SIGUSR2);
	return pthread_sigmask(SIG_BLOCK, &user, NULL) ?: kill(getpid(), SIGUSR2);
}

void try_cores(void)
{
	SHOW(sched_getaffinity(0, sizeof(allowed), &allowed));
	SHOW(CPU_COUNT(&allowed) <= sysconf(_SC_NPROCESSORS_ONLN));
	SHOW(settle_on(false));
	counter = eventfd(0, 0);
	SHOW(pipe(requests) + pipe(replies));
	SHOW(beside(serve, hand_over));
	page = new_page();
	SHOW(beside(watch_page, replace_page));
}
