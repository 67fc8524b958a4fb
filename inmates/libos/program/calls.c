// SPDX-License-Identifier: BSD-2-Clause
/*
 * A function named sys_NAME, in any file, serves Linux's call of that name. It takes the call's
 * arguments, or the first few, and returns what the program gets. The build lists the names in
 * call_names.h, from Linux's own header. It runs on the home core, unless it is listed here.
 */
#include <sys/syscall.h>

#include "program/program.h"
#include "threads/thread.h"

#define CALL_LIMIT 512 /* as in entry.S */

typedef long call_handler(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

#define CALL(name, number) extern call_handler sys_##name __attribute__((weak));
#include "call_names.h"
#undef CALL

static const struct {
	call_handler *serve;
	const char *name;
} calls[] = {
#define CALL(name, number) [number] = { sys_##name, #name },
#include "call_names.h"
#undef CALL
};

/* These begin on the caller's own core. They touch only the thread, or what file_of() leads to. */
static const uint16_t local_calls[] = {
	SYS_read,
	SYS_write,
	SYS_readv,
	SYS_writev,
	SYS_pread64,
	SYS_pwrite64,
	SYS_preadv,
	SYS_pwritev,
	SYS_preadv2,
	SYS_pwritev2,
	SYS_sendfile,
	SYS_splice,
	SYS_lseek,
	SYS_fstat,
	SYS_fcntl,
	SYS_ioctl,
	SYS_close,
	SYS_dup,
	SYS_dup2,
	SYS_dup3,
	SYS_pipe,
	SYS_pipe2,
	SYS_eventfd,
	SYS_eventfd2,
	SYS_timerfd_create,
	SYS_timerfd_settime,
	SYS_timerfd_gettime,
	SYS_socket,
	SYS_bind,
	SYS_listen,
	SYS_connect,
	SYS_accept,
	SYS_accept4,
	SYS_shutdown,
	SYS_getsockname,
	SYS_getpeername,
	SYS_getsockopt,
	SYS_setsockopt,
	SYS_sendto,
	SYS_sendmsg,
	SYS_sendmmsg,
	SYS_recvfrom,
	SYS_recvmsg,
	SYS_recvmmsg,
	SYS_poll,
	SYS_ppoll,
	SYS_select,
	SYS_pselect6,
	SYS_epoll_ctl,
	SYS_epoll_wait,
	SYS_epoll_pwait,
	SYS_epoll_pwait2,
	SYS_futex,
	SYS_sched_yield,
	SYS_nanosleep,
	SYS_clock_nanosleep,
	SYS_clock_gettime,
	SYS_gettimeofday,
	SYS_time,
	SYS_getrusage,
	SYS_getpid,
	SYS_gettid,
	SYS_getcpu,
	SYS_getrandom,
	SYS_getuid,
	SYS_geteuid,
	SYS_getgid,
	SYS_getegid,
	SYS_arch_prctl,
	SYS_set_robust_list,
	SYS_rseq,
	SYS_rt_sigprocmask,
	SYS_rt_sigreturn,
	SYS_sigaltstack,
};

call_handler *call_table[CALL_LIMIT]; /* for entry.S */

long call_refuse(void)
{
	uint32_t number = current->registers.error_code;

	if (number < COUNT_OF(calls) && calls[number].name)
		return unsupported(ENOSYS, "the system call %s", calls[number].name);
	return unsupported(ENOSYS, "system call number %u", number);
}

static long serve_at_home(uint64_t first, uint64_t second, uint64_t third, uint64_t fourth,
			  uint64_t fifth, uint64_t sixth)
{
	thread_visit(HOME_CORE);
	return calls[current->registers.error_code].serve(first, second, third, fourth, fifth,
							  sixth);
}

static bool is_local(unsigned int number)
{
	for (size_t index = 0; index < COUNT_OF(local_calls); index++)
		if (local_calls[index] == number)
			return true;
	return this_core == HOME_CORE;
}

void calls_init(void)
{
	for (unsigned int number = 0; number < CALL_LIMIT; number++) {
		if (number >= COUNT_OF(calls) || !calls[number].serve)
			call_table[number] = (call_handler *)(void (*)(void))call_refuse;
		else
			call_table[number] = is_local(number) ? calls[number].serve : serve_at_home;
	}
}
