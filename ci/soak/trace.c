// SPDX-License-Identifier: GPL-2.0-only
/* Stops a process just before one of its system calls. */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "soak.h"

#define AT_A_CALL (SIGTRAP | 0x80)

static bool is_moment(enum moments moments, const struct user_regs_struct *call)
{
	switch (call->orig_rax) {
	case SYS_write:
		return call->rdi > STDERR_FILENO;
	case SYS_flock:
		return moments == MOMENTS_CHANGING || call->rsi != LOCK_UN;
	case SYS_openat:
		return moments == MOMENTS_FALLIBLE || call->rdx & O_CREAT;
	case SYS_ioctl:
	case SYS_clone:
	case SYS_sendto:
	case SYS_symlink:
	case SYS_unlink:
	case SYS_unlinkat:
	case SYS_mkdir:
	case SYS_rename:
		return true;
	case SYS_read:
	case SYS_pread64:
	case SYS_mmap:
	case SYS_socket:
	case SYS_connect:
	case SYS_readlink:
	case SYS_pidfd_open:
		return moments == MOMENTS_FALLIBLE;
	case SYS_exit_group:
		return moments == MOMENTS_CHANGING;
	default:
		return false;
	}
}

void trace_attach(pid_t process)
{
	if (ptrace(PTRACE_SEIZE, process, NULL, NULL) ||
	    ptrace(PTRACE_INTERRUPT, process, NULL, NULL))
		give_up("cannot trace process %d: %m", process);
}

/* Returns the signal that has stopped it, or 0. The command's status is left to be collected. */
static int await_stop(pid_t process, const struct command *command)
{
	siginfo_t event;

	do {
		if (waitid(P_ALL, 0, &event, WEXITED | WSTOPPED | WNOWAIT))
			give_up("cannot wait: %m");
		if (event.si_pid == command->process && event.si_code != CLD_TRAPPED)
			return 0;
		waitpid(event.si_pid, NULL, 0);
	} while (event.si_pid != process);
	if (event.si_code != CLD_TRAPPED)
		give_up("process %d has ended by itself during \"%s\"", process, command->line);
	return event.si_status & UINT8_MAX;
}

bool trace_until(pid_t process, const struct command *command, enum moments moments,
		 unsigned int nth)
{
	for (int stop; (stop = await_stop(process, command));) {
		struct user_regs_struct call;

		if (stop == SIGTRAP)
			ptrace(PTRACE_SETOPTIONS, process, NULL, PTRACE_O_TRACESYSGOOD);
		/* On the way in, x86 has this result. */
		if (stop == AT_A_CALL && !ptrace(PTRACE_GETREGS, process, NULL, &call) &&
		    (long)call.rax == -ENOSYS && is_moment(moments, &call) && !--nth)
			return true;
		ptrace(PTRACE_SYSCALL, process, NULL,
		       stop == SIGTRAP || stop == AT_A_CALL ? 0L : stop);
	}
	return false;
}

void trace_fail_call(pid_t process)
{
	struct user_regs_struct call;

	ptrace(PTRACE_GETREGS, process, NULL, &call);
	call.orig_rax = -1;
	call.rax = -ENOMEM;
	ptrace(PTRACE_SETREGS, process, NULL, &call);
}

void trace_release(pid_t process)
{
	if (ptrace(PTRACE_DETACH, process, NULL, NULL))
		give_up("cannot release process %d: %m", process);
}
