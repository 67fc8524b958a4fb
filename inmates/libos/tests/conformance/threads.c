// SPDX-License-Identifier: BSD-2-Clause
/* Threads, and what is built on futexes. */
#include <pthread.h>
#include <semaphore.h>

#include "conformance.h"

#define THREADS 4
#define ROUNDS	500

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static long turn;
static __thread long own;
static int ends[2];

static pthread_t start(void *(*entry)(void *), long argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, entry, (void *)argument))
		abort();
	return thread;
}

static long finish(pthread_t thread)
{
	void *result = NULL;

	pthread_join(thread, &result);
	return result == PTHREAD_CANCELED ? -2 : (long)result;
}

static void *take_turns(void *number)
{
	pthread_mutex_lock(&lock);
	for (int round = 0; round < ROUNDS; round++) {
		while (turn % THREADS != (long)number)
			pthread_cond_wait(&changed, &lock);
		own += turn++;
		pthread_cond_broadcast(&changed);
	}
	pthread_mutex_unlock(&lock);
	return (void *)own;
}

/* It makes no call, so on one CPU only preemption gets it on, with its sum in a vector register. */
static void *spin_for_turns(void *number)
{
	double sum = (long)number;

	for (long mine = (long)number; mine < 8; mine += 2) {
		while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != mine)
			__asm__ volatile("" : "+x"(sum));
		sum = sum * 3 + mine;
		__atomic_store_n(&turn, mine + 1, __ATOMIC_RELEASE);
	}
	return (void *)(long)sum;
}

static void *drain(void *unused)
{
	long total = 0, count;
	char bytes[1000];

	(void)unused;
	while ((count = read(ends[0], bytes, sizeof(bytes))) > 0)
		total += count;
	return (void *)total;
}

static void *die_holding(void *mutex)
{
	return (void *)(long)pthread_mutex_lock(mutex);
}

static void try_taking_turns(void)
{
	pthread_t threads[THREADS];

	for (long i = 0; i < THREADS; i++)
		threads[i] = start(take_turns, i);
	for (long i = 0; i < THREADS; i++)
		SHOW(finish(threads[i]));
	SHOW(own);
	turn = 0;
	threads[0] = start(spin_for_turns, 1);
	SHOW(spin_for_turns(0));
	SHOW(finish(threads[0]));
}

static void try_blocking(void)
{
	static char bytes[100 * PAGE];
	struct timespec soon;
	pthread_t thread;
	sem_t never;

	SHOW(pipe(ends));
	thread = start(drain, 0);
	usleep(1000);
	SHOW(pthread_cancel(thread));
	SHOW(finish(thread));
	thread = start(drain, 0);
	SHOW(write(ends[1], bytes, sizeof(bytes)));
	SHOW(close(ends[1]));
	SHOW(finish(thread));
	SHOW(close(ends[0]));
	sem_init(&never, false, 0);
	clock_gettime(CLOCK_REALTIME, &soon);
	soon.tv_nsec = soon.tv_nsec < 990 * MILLISECOND ? soon.tv_nsec + MILLISECOND : soon.tv_nsec;
	SHOW(sem_timedwait(&never, &soon));
}

static void try_attributes(void)
{
	pthread_mutexattr_t robust;
	pthread_mutex_t mutex;
	pthread_attr_t attributes;
	char name[16];

	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&mutex, &robust);
	SHOW(finish(start(die_holding, (long)&mutex)));
	SHOW(pthread_mutex_lock(&mutex) == EOWNERDEAD);
	SHOW(pthread_mutex_consistent(&mutex) + pthread_mutex_unlock(&mutex));
	SHOW(pthread_setname_np(pthread_self(), "renamed"));
	SHOW(pthread_getname_np(pthread_self(), name, sizeof(name)));
	puts(name);
	SHOW(pthread_getattr_np(pthread_self(), &attributes));
}

void try_threads(void)
{
	try_taking_turns();
	try_blocking();
	try_attributes();
}
