// SPDX-License-Identifier: BSD-2-Clause
/* Signals: blocked, waited for, interrupting calls and code, and raised by faults. */
#include <poll.h>
#include <sys/time.h>

#include "conformance.h"

static volatile sig_atomic_t taken, code;
static int ends[2];

static void note(int number, siginfo_t *info, void *context)
{
	(void)context;
	__asm__ volatile("pxor %%xmm7, %%xmm7" : : : "xmm7");
	code = info->si_code;
	taken = number;
}

static void feed_pipe(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info, (void)context;
	taken = write(ends[1], "x", 1);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
	taken = 0;
	sigaction(number,
		  &(struct sigaction){ .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags },
		  NULL);
}

/* It repeats, since the first may come before the call that it is meant for. */
static void set_alarm(long microseconds)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, microseconds }, { 0, microseconds } },
		  NULL);
}

static void try_masks(void)
{
	sigset_t user, none, pending;
	siginfo_t info;

	sigemptyset(&none);
	user = none;
	sigaddset(&user, SIGUSR1);
	handle(SIGUSR1, note, 0);
	SHOW(raise(SIGUSR1) ?: taken);
	SHOW(code);
	taken = 0;
	SHOW(sigprocmask(SIG_BLOCK, &user, NULL));
	SHOW(kill(getpid(), SIGUSR1) ?: taken);
	SHOW(sigpending(&pending) ?: sigismember(&pending, SIGUSR1));
	SHOW(sigsuspend(&none));
	SHOW(taken * 100 + code);
	taken = 0;
	SHOW(raise(SIGUSR1) ?: taken);
	SHOW(ppoll(NULL, 0, NULL, &none));
	SHOW(kill(getpid(), SIGUSR1));
	SHOW(sigwaitinfo(&user, &info));
	SHOW(info.si_pid == getpid());
	SHOW(sigtimedwait(&user, &info, &(struct timespec){ 0, MILLISECOND }));
	handle(SIGUSR1, note, SA_RESETHAND);
	SHOW(raise(SIGUSR1));
	SHOW(sigprocmask(SIG_UNBLOCK, &user, NULL) ?: taken);
	SHOW(signal(SIGUSR1, SIG_IGN) == SIG_DFL);
	SHOW(raise(SIGUSR1) + raise(SIGCHLD));
	SHOW(signal(SIGKILL, SIG_IGN));
}

static long spin_until_taken(void)
{
	long kept;

	__asm__ volatile("movq %2, %%xmm7; 1: cmpl $0, %1; je 1b; movq %%xmm7, %0"
			 : "=r"(kept)
			 : "m"(taken), "r"(1234L)
			 : "xmm7", "cc");
	return kept;
}

static void try_interruptions(void)
{
	struct timespec left;
	char byte;

	SHOW(pipe(ends));
	handle(SIGALRM, note, 0);
	set_alarm(5000);
	SHOW(spin_until_taken());
	SHOW(read(ends[0], &byte, 1));
	SHOW(nanosleep(&(struct timespec){ 1000, 0 }, &left));
	SHOW(left.tv_sec > 900);
	SHOW(pause());
	handle(SIGALRM, feed_pipe, SA_RESTART);
	SHOW(read(ends[0], &byte, 1));
	SHOW(poll(NULL, 0, -1));
	set_alarm(0);
	SHOW(alarm(100));
	SHOW(alarm(0) > 50);
	handle(SIGPIPE, note, 0);
	SHOW(close(ends[0]));
	SHOW(write(ends[1], "x", 1));
	SHOW(taken);
}

static void divide_by_zero(volatile char *unused)
{
	(void)unused;
	__asm__ volatile("xor %%ecx, %%ecx; div %%ecx" : : : "rax", "rcx", "rdx");
}

static void run_nonsense(volatile char *unused)
{
	(void)unused;
	__asm__ volatile("ud2");
}

static void run_data(volatile char *address)
{
	((void (*)(void))address)();
}

static void lose_stack(volatile char *address)
{
	__asm__ volatile("lea 8(%0), %%rsp; push %%rax" : : "r"(address) : "memory");
}

static void raise_with_bad_handler(volatile char *unused)
{
	(void)unused;
	signal(SIGUSR2, (sighandler_t)(1UL << 62));
	raise(SIGUSR2);
}

static void try_faults(void)
{
	static char stack[16 * PAGE];

	show_fault("null pointer", store_byte, BAD_POINTER);
	show_fault("division", divide_by_zero, NULL);
	show_fault("bad instruction", run_nonsense, NULL);
	show_fault("running data", run_data, stack);
	show_fault("no such handler", raise_with_bad_handler, stack);
	SHOW(sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = 1 }, NULL));
	SHOW(sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL));
	show_fault("no stack", lose_stack, (void *)PAGE);
}

void try_signals(void)
{
	try_masks();
	try_interruptions();
	try_faults();
}
