// SPDX-License-Identifier: BSD-2-Clause
/* Usage: libos-conformance FOLDER [WORD...]. It makes the folder, and works there. */
#include <setjmp.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "conformance.h"

static sigjmp_buf recovery;
static siginfo_t fault;

void show(const char *expression, long value)
{
	if (value == -1)
		printf("%s: %s\n", expression, strerrorname_np(errno));
	else
		printf("%s = %ld\n", expression, value);
}

long made(const char *expression, long value)
{
	show(expression, value == -1 ? -1 : 0);
	return value;
}

static void recover(int number, siginfo_t *info, void *context)
{
	(void)number, (void)context;
	fault = *info;
	siglongjmp(recovery, 1);
}

void show_fault(const char *what, void (*action)(volatile char *), void *address)
{
	static const int numbers[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP };
	struct sigaction catching = { .sa_sigaction = recover,
				      .sa_flags = SA_SIGINFO | SA_ONSTACK };

	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		sigaction(numbers[i], &catching, NULL);
	if (sigsetjmp(recovery, true)) {
		printf("%s: SIG%s, code %d, there: %d\n", what, sigabbrev_np(fault.si_signo),
		       fault.si_code, fault.si_addr == address);
	} else {
		action(address);
		printf("%s: no signal\n", what);
	}
	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		signal(numbers[i], SIG_DFL);
}

void load_byte(volatile char *address)
{
	(void)*address;
}

void store_byte(volatile char *address)
{
	*address = 1;
}

static long nanoseconds(struct timespec time)
{
	return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

static void try_clocks(void)
{
	struct timespec before, within, after;
	struct timeval day;

	SHOW(getauxval(AT_SYSINFO_EHDR) != 0);
	SHOW(clock_gettime(CLOCK_MONOTONIC, &before));
	SHOW(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &within));
	SHOW(nanosleep(&(struct timespec){ .tv_nsec = 5 * MILLISECOND }, NULL));
	clock_gettime(CLOCK_MONOTONIC, &after);
	SHOW(nanoseconds(before) <= nanoseconds(within));
	SHOW(nanoseconds(after) - nanoseconds(within) >= 5 * MILLISECOND);
	SHOW(nanosleep(&(struct timespec){ .tv_nsec = -1 }, NULL));
	SHOW(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &before, NULL));
	SHOW(clock_gettime(99, &after));
	SHOW(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &after));
	SHOW(gettimeofday(&day, NULL));
	SHOW(clock_gettime(CLOCK_REALTIME, &after));
	SHOW(day.tv_sec <= after.tv_sec);
}

static void try_process(void)
{
	uint64_t random[2] = { 0 };
	struct rlimit limit;

	SHOW(getauxval(AT_PAGESZ));
	SHOW(getpid() == gettid());
	SHOW(getrandom(random, sizeof(random), 0));
	SHOW(random[0] != random[1]);
	SHOW(getrandom(random, 1, 0x100));
	SHOW(getrlimit(RLIMIT_NOFILE, &limit));
	SHOW(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, limit.rlim_max }));
	SHOW(dup(STDOUT_FILENO));
	SHOW(setrlimit(RLIMIT_NOFILE, &limit));
	SHOW(syscall(9999));
}

int main(int count, char **arguments)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (count > 1 && !strcmp(arguments[1], AGAIN))
		return run_again(arguments);
	if (count < 2 || mkdir(arguments[1], S_IRWXU) || chdir(arguments[1])) {
		perror("cannot work in the folder");
		return EXIT_FAILURE;
	}
	for (int i = 2; i < count; i++)
		printf("argument <%s>\n", arguments[i]);
	if (getenv("ONLY_FILES")) { /* and this many in a listing, for a mounted folder */
		try_files();
		return puts("done") == EOF;
	}
	try_process();
	try_clocks();
	try_memory();
	try_files();
	try_watches();
	try_events();
	try_sockets();
	try_threads();
	try_signals();
	try_queued_signals();
	try_processes();
	try_cores();
	puts("done");
	return EXIT_SUCCESS;
}
