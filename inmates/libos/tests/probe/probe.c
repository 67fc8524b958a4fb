// SPDX-License-Identifier: BSD-2-Clause
/* Usage: libos-probe ACTION [WORD...]. Does what can be seen only in a cell. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include <cloister/core/environment.h>

#define MIB	  (1L << 20)
#define READINGS  200000
#define LINE_SIZE 100
#define WORKERS	  2
#define ROUNDS	  20

#define FAILS(call, error) ((call) == -1 && errno == (error))

static int leave(char **words)
{
	return atoi(words[0]);
}

static int crash(char **words)
{
	return *(volatile char *)strtoul(words[0], NULL, 0);
}

static int describe(char **words)
{
	char line[LINE_SIZE];

	printf("time %ld\n", time(NULL));
	for (char **variable = environ; *variable; variable++)
		puts(*variable);
	for (; *words; words++) {
		FILE *file = fopen(*words, "r");

		printf("%s: %s", *words, file && fgets(line, sizeof(line), file) ? line : "?\n");
	}
	return 0;
}

static int miss_calls(char **words)
{
	(void)words;
	for (int round = 0; round < 3; round++)
		if (!FAILS(syscall(SYS_io_uring_setup, 0, NULL), ENOSYS) ||
		    !FAILS(getxattr("/", "user.name", NULL, 0), EOPNOTSUPP) ||
		    !FAILS(splice(0, NULL, 1, NULL, 1, 0), EINVAL) ||
		    !FAILS(socket(AF_PACKET, SOCK_RAW, 0), EAFNOSUPPORT) ||
		    !FAILS(setsockopt(socket(AF_UNIX, SOCK_STREAM, 0), SOL_SOCKET, SO_PEEK_OFF,
				      &round, sizeof(round)),
			   ENOPROTOOPT))
			return 1;
	return 0;
}

static long free_memory(void)
{
	struct sysinfo info;

	sysinfo(&info);
	return info.freeram;
}

/* Returns a list of blocks of one MiB. */
static void **take_all(long *taken)
{
	void **blocks = NULL;

	*taken = 0;
	for (void **block; (block = malloc(MIB)); blocks = block, ++*taken)
		*(void **)memset(block, 1, MIB) = blocks;
	return blocks;
}

static void free_all(void **blocks)
{
	for (void **next; blocks; blocks = next) {
		next = *blocks;
		free(blocks);
	}
}

static int fill_memory(char **words)
{
	long before = free_memory(), taken;

	(void)words;
	free_all(take_all(&taken));
	printf("free %ld, taken %ld, free again %ld\n", before / MIB, taken, free_memory() / MIB);
	return 0;
}

/* Each line that is typed makes it fill the memory, or free it again. */
static int hold_memory(char **words)
{
	char line[LINE_SIZE];
	void **blocks = NULL;

	(void)words;
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		long taken = 0;

		free_all(blocks);
		blocks = blocks ? NULL : take_all(&taken);
		printf("%ld MiB held after %s", taken, line);
	}
	free_all(blocks);
	return 0;
}

static int overcommit(char **words)
{
	long size = 2 * free_memory();

	(void)words;
	memset(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
		    -1, 0),
	       1, size);
	return 0;
}

static void *wait_for_ever(void *unused)
{
	pause();
	return unused;
}

static uint64_t entries_while_reading_clock(void)
{
	const volatile struct core_view *view = (const void *)CORE_VIEW_ADDRESS;
	uint64_t before = view->entries;
	struct timespec now;

	for (int reading = 0; reading < READINGS; reading++)
		clock_gettime(reading % 2 ? CLOCK_MONOTONIC : CLOCK_REALTIME, &now);
	return view->entries - before;
}

/* It polls beside a blocked thread, as DPDK does, once for each line typed. */
static int poll_clock(char **words)
{
	char line[LINE_SIZE];
	pthread_t thread;

	(void)words;
	pthread_create(&thread, NULL, wait_for_ever, NULL);
	usleep(100000); /* the alarm for the thread's first turn goes by */
	entries_while_reading_clock();
	puts("ready");
	while (fgets(line, sizeof(line), stdin))
		printf("%lu kernel entries after %s", entries_while_reading_clock(), line);
	return 0;
}

static int become_daemon(char **words)
{
	if (daemon(false, true))
		return EXIT_FAILURE;
	while (getppid() != 1)
		usleep(1000);
	return leave(words);
}

/* Its child says how much is free once the process that made the first socket has gone. */
static int outlive_first_socket(char **words)
{
	long size = atol(words[0]) * MIB, before;

	if (socket(AF_INET, SOCK_DGRAM, 0) < 0)
		return EXIT_FAILURE;
	before = free_memory();
	if (fork())
		return mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
		       MAP_FAILED;
	while (getppid() != 1)
		usleep(1000);
	printf("lost %ld MiB\n", (before - free_memory()) / MIB);
	pause();
	return 0;
}

static int tell_sizes(char **words)
{
	int file = open(words[0], O_RDONLY);
	char line[LINE_SIZE];

	do
		printf("size %ld.\n", lseek(file, 0, SEEK_END));
	while (fgets(line, sizeof(line), stdin));
	return 0;
}

static void *spin(void *unused)
{
	for (;;)
		continue;
	return unused;
}

static int sync_beside_spinner(char **words)
{
	int file = creat(words[0], S_IRWXU);
	pthread_t thread;

	pthread_create(&thread, NULL, spin, NULL);
	for (int round = 0; round < ROUNDS; round++)
		if (write(file, "x", 1) != 1 || fsync(file))
			return EXIT_FAILURE;
	return 0;
}

static int make_calls(char **words)
{
	char line[LINE_SIZE];

	(void)words;
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		for (long left = atol(line); left > 0; left--)
			syscall(SYS_gettid);
		printf("made %s", line);
	}
	return 0;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long total, rounds[WORKERS];
static uint32_t nodes[WORKERS];

/* Each round takes a lock, a fault and a mapping from under the other worker. */
static void *work(void *number)
{
	const volatile struct core_view *view = (const void *)CORE_VIEW_ADDRESS;
	cpu_set_t own;

	CPU_ZERO(&own);
	CPU_SET((long)number, &own);
	sched_setaffinity(0, sizeof(own), &own);
	for (;; usleep(1000)) {
		long *page = mmap(NULL, sizeof(*page), PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		pthread_mutex_lock(&lock);
		*page += total;
		sched_yield();
		total = *page + 1;
		rounds[(long)number]++;
		nodes[(long)number] = view->node;
		pthread_mutex_unlock(&lock);
		munmap(page, sizeof(*page));
	}
	return NULL;
}

/* For each line typed it waits for more work from both, and has a child check a snapshot. */
static int share_work(char **words)
{
	char line[LINE_SIZE];
	pthread_t thread;
	int status;

	(void)words;
	for (long number = 0; number < WORKERS; number++)
		pthread_create(&thread, NULL, work, (void *)number);
	while (fgets(line, sizeof(line), stdin)) {
		for (volatile long *count = rounds; count < rounds + WORKERS; count++)
			for (long goal = *count + ROUNDS; *count < goal;)
				usleep(1000);
		pthread_mutex_lock(&lock);
		if (!fork())
			_exit(usleep(5000) || total != rounds[0] + rounds[1]);
		pthread_mutex_unlock(&lock);
		wait(&status);
		printf("status %d from nodes %u and %u of %d after %s", status, nodes[0], nodes[1],
		       get_nprocs(), line);
	}
	return 0;
}

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		int (*run)(char **words);
	} actions[] = {
		{ "exit", leave },	  { "crash", crash },
		{ "describe", describe }, { "miss", miss_calls },
		{ "fill", fill_memory },  { "overcommit", overcommit },
		{ "poll", poll_clock },	  { "daemon", become_daemon },
		{ "calls", make_calls },  { "share", share_work },
		{ "hold", hold_memory },  { "outlive", outlive_first_socket },
		{ "sizes", tell_sizes },  { "sync", sync_beside_spinner },
	};

	for (size_t i = 0; count > 1 && i < sizeof(actions) / sizeof(*actions); i++)
		if (!strcmp(arguments[1], actions[i].name))
			return actions[i].run(&arguments[2]);
	return EXIT_FAILURE;
}
