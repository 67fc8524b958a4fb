// SPDX-License-Identifier: BSD-2-Clause
/* The calls by which processes name and wait for one another. */
#include <sys/wait.h>

#include "threads/thread.h"

#define INIT_ID	     1
#define WAIT_OPTIONS (WNOHANG | WUNTRACED | WCONTINUED | __WALL | __WCLONE | __WNOTHREAD)

long sys_getpid(void)
{
	return current_process->id;
}

long sys_getppid(void)
{
	return current_process->parent ? current_process->parent->id : INIT_ID;
}

struct process *process_find(int id)
{
	for_each_process(process) if (id > 0 && process_matches(process, id)) return process;
	return id ? NULL : current_process;
}

long sys_getpgid(int id)
{
	return process_find(id) ? process_find(id)->inherited.group : -ESRCH;
}

long sys_getpgrp(void)
{
	return sys_getpgid(0);
}

long sys_getsid(int id)
{
	return process_find(id) ? process_find(id)->inherited.session : -ESRCH;
}

long sys_setpgid(int id, int group)
{
	struct process *process = process_find(id);

	if (group < 0)
		return -EINVAL;
	if (!process || (process != current_process && process->parent != current_process))
		return -ESRCH;
	process->inherited.group = group ?: process->id;
	return 0;
}

/* The first process leads a group only in name, as if a shell had started it in its own. */
long sys_setsid(void)
{
	struct inheritance *inherited = &current_process->inherited;

	if (inherited->group == current_process->id && current_process->id != FIRST_PROCESS_ID)
		return -EPERM;
	inherited->group = inherited->session = current_process->id;
	return inherited->session;
}

struct signal_cause process_end_of(const struct process *zombie)
{
	int status = zombie->status;

	if (WIFSIGNALED(status))
		return (struct signal_cause){ CLD_KILLED, zombie->id, .value = WTERMSIG(status) };
	return (struct signal_cause){ CLD_EXITED, zombie->id, .value = WEXITSTATUS(status) };
}

/* Returns 0 with NULL if there are such children and none has ended. */
static long find_zombie(int target, struct process **zombie)
{
	long result = -ECHILD;

	*zombie = NULL;
	for_each_process(child)
	{
		if (child->parent != current_process || !process_matches(child, target))
			continue;
		result = 0;
		if (!*zombie && list_is_empty(&child->threads))
			*zombie = child;
	}
	return result;
}

static long await_zombie(int target, int options, struct process **zombie, struct rusage *usage)
{
	long result;

	current->awaits_process = true;
	while (!(result = find_zombie(target, zombie)) && !*zombie && !(options & WNOHANG)) {
		if (thread_sleep(NEVER)) {
			result = -ERESTARTABLE;
			break;
		}
	}
	current->awaits_process = false;
	if (*zombie && usage)
		*usage = (struct rusage){ .ru_utime = to_timeval((*zombie)->busy_time) };
	return result;
}

static void collect(struct process *zombie)
{
	current_process->children_time += zombie->busy_time + zombie->children_time;
	process_reap(zombie);
}

long sys_wait4(int target, int *status, int options, struct rusage *usage)
{
	struct process *zombie = NULL;
	long result =
		options & ~WAIT_OPTIONS ? -EINVAL : await_zombie(target, options, &zombie, usage);

	if (!zombie)
		return result;
	if (status)
		*status = zombie->status;
	result = zombie->id;
	collect(zombie);
	return result;
}

/* No process is ever stopped, so only WEXITED can find one. */
long sys_waitid(idtype_t type, int id, siginfo_t *info, int options, struct rusage *usage)
{
	struct signal_cause end = { 0 };
	struct process *zombie;
	long result;

	if (options & ~(WAIT_OPTIONS | WEXITED | WNOWAIT) || !(options & WEXITED) ||
	    type > P_PGID || (type != P_ALL && id < (type == P_PID)))
		return -EINVAL;
	result = await_zombie(type == P_ALL   ? -1
			      : type == P_PID ? id
					      : -id,
			      options, &zombie, usage);
	if (zombie)
		end = process_end_of(zombie);
	if (!result && info) {
		*info = (siginfo_t){ .si_signo = zombie ? SIGCHLD : 0, .si_code = end.code };
		info->si_pid = end.sender;
		info->si_status = end.value;
	}
	if (zombie && !(options & WNOWAIT))
		collect(zombie);
	return result;
}
