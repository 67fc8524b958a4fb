// SPDX-License-Identifier: BSD-2-Clause
/* Signals that carry a value: queued ones, those of timers, and signalfd. */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "conformance.h"

#define TIMERS 3

static const struct itimerspec soon = { .it_value.tv_nsec = MILLISECOND };
static volatile sig_atomic_t handled;
static sem_t called;
static int sum;

static sigset_t set_of(int one, int other)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, one);
	sigaddset(&set, other);
	return set;
}

static int queue(int number, int value)
{
	return sigqueue(getpid(), number, (union sigval){ .sival_int = value });
}

static void show_waiting(sigset_t set)
{
	siginfo_t info;

	while (sigtimedwait(&set, &info, &(struct timespec){ 0 }) > 0)
		printf("signal %d, code %d, value %d\n", info.si_signo, info.si_code, info.si_int);
}

static void append_digit(int number, siginfo_t *info, void *context)
{
	(void)number, (void)context;
	handled = handled * 10 + info->si_int;
}

static void try_queue(void)
{
	sigset_t set = set_of(SIGUSR2, SIGRTMIN);
	struct sigaction appending = { .sa_sigaction = append_digit, .sa_flags = SA_SIGINFO };

	for (int value = 1; value <= 3; value++)
		SHOW(queue(SIGRTMIN, value) + queue(SIGUSR2, value));
	show_waiting(set);
	SHOW(pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){ .sival_int = 4 }));
	show_waiting(set);
	SHOW(queue(99, 0));
	SHOW(sigqueue(INT32_MAX, SIGRTMIN, (union sigval){ 0 }));

	SHOW(queue(SIGRTMIN, 1) + queue(SIGRTMIN, 2));
	signal(SIGRTMIN, SIG_IGN);
	sigaction(SIGRTMIN, &appending, NULL);
	SHOW(queue(SIGRTMIN, 7) + queue(SIGRTMIN, 8) + queue(SIGRTMIN, 9));
	SHOW(sigprocmask(SIG_UNBLOCK, &set, NULL) ?: handled);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

static void *send_later(void *unused)
{
	usleep(2000);
	queue(SIGRTMIN, 5);
	return unused;
}

static void try_signalfd(void)
{
	sigset_t set = set_of(SIGUSR2, SIGRTMIN), children = set_of(SIGCHLD, SIGKILL);
	int file = MAKE(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC)), epoll = epoll_create1(0);
	struct epoll_event event = { .events = EPOLLIN };
	struct signalfd_siginfo records[3];
	pthread_t sender;
	pid_t child;

	SHOW(signalfd(-1, &set, 1));
	SHOW(signalfd(epoll, &set, 0));
	SHOW(fcntl(file, F_GETFD));
	SHOW(read(file, records, sizeof(records)));
	SHOW(write(file, records, sizeof(*records)));
	SHOW(poll(&(struct pollfd){ file, POLLIN, 0 }, 1, 0));
	SHOW(queue(SIGRTMIN, 6) + raise(SIGUSR2));
	SHOW(poll(&(struct pollfd){ file, POLLIN, 0 }, 1, 0));
	SHOW(read(file, records, sizeof(*records) - 1));
	SHOW(read(file, records, sizeof(records)));
	SHOW(records[0].ssi_signo * 100 + records[0].ssi_code);
	SHOW(records[0].ssi_pid == (uint32_t)getpid());
	SHOW(records[1].ssi_int);

	SHOW(epoll_ctl(epoll, EPOLL_CTL_ADD, file, &event));
	pthread_create(&sender, NULL, send_later, NULL);
	SHOW(epoll_wait(epoll, &event, 1, -1));
	SHOW(read(file, records, sizeof(records)) > 0 ? records->ssi_int : -1);
	SHOW(epoll_wait(epoll, &event, 1, 0));
	pthread_join(sender, NULL);

	SHOW(signalfd(file, &children, 0) == file);
	fcntl(file, F_SETFL, 0);
	child = fork();
	if (!child)
		_exit(usleep(2000) + 9);
	SHOW(read(file, records, sizeof(records)));
	SHOW(records->ssi_pid == (uint32_t)child);
	SHOW(records->ssi_code * 100 + records->ssi_status);
	SHOW(waitpid(child, NULL, 0) == child);
	SHOW(close(file) + close(epoll));
}

static void try_timer(void)
{
	struct sigevent event = { .sigev_signo = SIGUSR2, .sigev_value.sival_int = 42 };
	struct itimerspec setting = { { 0, MILLISECOND }, { 0, MILLISECOND } };
	sigset_t set = set_of(SIGUSR2, SIGALRM);
	siginfo_t info;
	timer_t timer;
	int status;

	SHOW(timer_create(99, &event, &timer));
	SHOW(timer_create(CLOCK_MONOTONIC, &(struct sigevent){ .sigev_signo = 99 }, &timer));
	SHOW(timer_create(CLOCK_MONOTONIC, &event, &timer));
	SHOW(timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = -1 }, NULL));
	SHOW(timer_settime(timer, 0, &setting, NULL));
	usleep(20000);
	SHOW(sigwaitinfo(&set, &info));
	SHOW(info.si_code * 100 - info.si_int);
	SHOW(info.si_overrun >= 10);
	SHOW(timer_getoverrun(timer) == info.si_overrun);
	SHOW(timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_sec = 1000 }, &setting));
	SHOW(setting.it_interval.tv_nsec);
	SHOW(timer_gettime(timer, &setting) ?: setting.it_value.tv_sec > 900);
	if (!fork())
		_exit(timer_gettime(timer, &setting) ? errno : 0);
	SHOW(wait(&status) < 0 ? -1 : WEXITSTATUS(status));
	SHOW(timer_delete(timer));
	SHOW(timer_delete(timer));
	sigtimedwait(&set, &info, &(struct timespec){ 0 }); /* one may be left, or not */

	SHOW(timer_create(CLOCK_REALTIME, NULL, &timer));
	SHOW(timer_settime(timer, TIMER_ABSTIME, &soon, NULL));
	SHOW(sigwaitinfo(&set, &info));
	SHOW(timer_gettime(timer, &setting) ?: setting.it_value.tv_nsec);
	SHOW(timer_delete(timer));
}

static void add_up(union sigval value)
{
	__atomic_fetch_add(&sum, value.sival_int, __ATOMIC_SEQ_CST);
	sem_post(&called);
}

/* The C library sends all of these to one thread of its own, as one signal number. */
static void try_timer_threads(void)
{
	timer_t timers[TIMERS];

	sem_init(&called, false, 0);
	for (int i = 0; i < TIMERS; i++) {
		struct sigevent event = { .sigev_notify = SIGEV_THREAD,
					  .sigev_notify_function = add_up,
					  .sigev_value.sival_int = 1 << i };

		SHOW(timer_create(CLOCK_REALTIME, &event, &timers[i]));
	}
	for (int i = 0; i < TIMERS; i++)
		timer_settime(timers[i], TIMER_ABSTIME, &soon, NULL);
	for (int i = 0; i < TIMERS; i++)
		sem_wait(&called);
	SHOW(sum);
}

/* In a child, since the C library's thread never ends. */
void try_queued_signals(void)
{
	sigset_t all;
	int status;

	if (fork()) {
		SHOW(wait(&status) < 0 ? -1 : status);
		return;
	}
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	try_queue();
	try_signalfd();
	try_timer();
	try_timer_threads();
	_exit(0);
}
