// SPDX-License-Identifier: BSD-2-Clause
/* The calls that make and end threads, and that ask about them. */
#include <asm/prctl.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <linux/prctl.h>
#include <linux/sched.h>
#include <sys/wait.h>

#include "program/program.h"
#include "threads/thread.h"

#define THREAD_FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)
#define FORK_FLAGS                                                               \
	(CSIGNAL | CLONE_VM | CLONE_VFORK | CLONE_SETTLS | CLONE_PARENT_SETTID | \
	 CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID)
#define MAX_REAL_PRIORITY 99
#define MAX_ROBUST_LOCKS  ROBUST_LIST_LIMIT
#define BARRIERS                                                    \
	(MEMBARRIER_CMD_GLOBAL | MEMBARRIER_CMD_PRIVATE_EXPEDITED | \
	 MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)

struct cloning {
	uint64_t flags;
	uintptr_t stack, tls;
	int *parent_id;
	uint32_t *child_id;
};

static void start_copy(struct thread *thread, const struct cloning *cloning)
{
	thread_save_cpu(thread);
	thread->registers = current->registers;
	thread->registers.rax = 0;
	thread->registers.rsp = cloning->stack ?: current->registers.rsp;
	thread->signals.blocked = current->signals.blocked;
	thread->affinity = current->affinity;
	thread->identity = current->identity;
	memcpy(thread->name, current->name, sizeof(thread->name));
	if (cloning->flags & CLONE_SETTLS)
		thread->fs_base = cloning->tls;
	if (cloning->flags & CLONE_CHILD_CLEARTID)
		thread->id_to_clear = cloning->child_id;
	if (cloning->flags & CLONE_CHILD_SETTID)
		thread->id_to_set = cloning->child_id;
	if (cloning->flags & CLONE_PARENT_SETTID)
		*cloning->parent_id = thread->id;
	thread_place(thread);
	thread->core = thread->own_core;
	thread_wake(thread);
}

static long make_thread(const struct cloning *cloning)
{
	struct thread *thread = signal_is_fatal() ? NULL : thread_create(current_process);

	if (!thread)
		return -EAGAIN;
	start_copy(thread, cloning);
	return thread->id; /* it can end only on this core */
}

static long make_process(const struct cloning *cloning)
{
	struct thread *thread;
	int id;

	if (cloning->flags & ~FORK_FLAGS)
		return unsupported(ENOSYS, "clone with the flags %#lx", cloning->flags);
	if ((cloning->flags & CSIGNAL) > SIGNAL_COUNT)
		return -EINVAL;
	thread = process_fork(cloning->flags & CLONE_VM);
	if (!thread)
		return -EAGAIN;
	id = thread->id;
	thread->process->exit_signal = cloning->flags & CSIGNAL;
	if (!(cloning->flags & CLONE_VM))
		thread->signals.alternate_stack = current->signals.alternate_stack;
	start_copy(thread, cloning);
	if (cloning->flags & CLONE_VFORK)
		process_await_vfork(thread->process);
	return id;
}

long sys_clone(uint64_t flags, uintptr_t stack, int *parent_id, uint32_t *child_id, uintptr_t tls)
{
	const struct cloning cloning = { flags, stack, tls, parent_id, child_id };

	if (flags & CLONE_SETTLS && tls >= CORE_USER_END)
		return -EPERM;
	if (flags & CLONE_PARENT_SETTID)
		check_writable(parent_id, sizeof(*parent_id));
	if (flags & CLONE_CHILD_SETTID)
		check_writable(child_id, sizeof(*child_id));
	return (flags & THREAD_FLAGS) == THREAD_FLAGS ? make_thread(&cloning)
						      : make_process(&cloning);
}

long sys_clone3(const struct clone_args *arguments, size_t size)
{
	if (size < CLONE_ARGS_SIZE_VER0 || arguments->exit_signal > SIGNAL_COUNT)
		return -EINVAL;
	return sys_clone(arguments->flags | arguments->exit_signal,
			 arguments->stack + arguments->stack_size, (int *)arguments->parent_tid,
			 (uint32_t *)arguments->child_tid, arguments->tls);
}

long sys_fork(void)
{
	return sys_clone(SIGCHLD, 0, NULL, NULL, 0);
}

long sys_vfork(void)
{
	return sys_clone(CLONE_VM | CLONE_VFORK | SIGCHLD, 0, NULL, NULL, 0);
}

static void abandon_lock(const struct robust_list_head *head, const struct robust_list *entry)
{
	uint32_t *word = (uint32_t *)((uintptr_t)entry + head->futex_offset);

	if ((*word & FUTEX_TID_MASK) != (uint32_t)current->id)
		return;
	*word = (*word & FUTEX_WAITERS) | FUTEX_OWNER_DIED;
	futex_wake(word, 1);
}

static void abandon_robust_locks(const struct robust_list_head *head)
{
	const struct robust_list *entry = head->list.next;

	for (int count = 0; entry != &head->list && count < MAX_ROBUST_LOCKS; count++) {
		abandon_lock(head, entry);
		entry = entry->next;
	}
	if (head->list_op_pending)
		abandon_lock(head, head->list_op_pending);
}

/* A bad pointer abandons this. It is begun again for the signal, and leaves that pointer out. */
void thread_exit(void)
{
	const struct robust_list_head *locks = __atomic_exchange_n(&current->robust_list, NULL, 0);
	uint32_t *id;

	current->exiting = true;
	signal_thread(current, SIGKILL, SI_USER);
	if (locks)
		abandon_robust_locks(locks);
	id = __atomic_exchange_n(&current->id_to_clear, NULL, __ATOMIC_SEQ_CST);
	if (id) {
		*id = 0;
		futex_wake(id, 1);
	}
	process_leave();
}

long sys_exit_group(int status)
{
	process_exit(W_EXITCODE(status & UINT8_MAX, 0));
}

long sys_exit(int status)
{
	if (current_process->threads.next == current_process->threads.previous)
		return sys_exit_group(status);
	thread_exit();
}

long sys_gettid(void)
{
	return current->id;
}

long sys_set_tid_address(uint32_t *id)
{
	current->id_to_clear = id;
	return current->id;
}

long sys_set_robust_list(struct robust_list_head *head, size_t size)
{
	if (size != sizeof(*head))
		return -EINVAL;
	current->robust_list = head;
	return 0;
}

/* Every C library tries this, and does without it, so it is not worth a report. */
long sys_rseq(void)
{
	return -ENOSYS;
}

long sys_arch_prctl(int request, uintptr_t value)
{
	if ((request == ARCH_SET_FS || request == ARCH_SET_GS) && value >= CORE_USER_END)
		return -EPERM;
	if (request == ARCH_SET_FS)
		__asm__ volatile("wrfsbase %0" : : "r"(value));
	else if (request == ARCH_SET_GS)
		__asm__ volatile("wrgsbase %0" : : "r"(value));
	else if (request == ARCH_GET_FS)
		__asm__ volatile("rdfsbase %0" : "=r"(*(uintptr_t *)value));
	else if (request == ARCH_GET_GS)
		__asm__ volatile("rdgsbase %0" : "=r"(*(uintptr_t *)value));
	else
		return -EINVAL;
	return 0;
}

void thread_name_after(struct thread *thread, const char *path)
{
	const char *slash = strrchr(path, '/');

	format_string(thread->name, sizeof(thread->name), "%s", slash ? slash + 1 : path);
}

long sys_prctl(int request, char *name)
{
	switch (request) {
	case PR_SET_NAME:
		format_string(current->name, THREAD_NAME_SIZE, "%.*s", THREAD_NAME_SIZE - 1, name);
		return 0;
	case PR_GET_NAME:
		memcpy(name, current->name, THREAD_NAME_SIZE);
		return 0;
	case PR_SET_PDEATHSIG:
		if ((uintptr_t)name > SIGNAL_COUNT)
			return -EINVAL;
		current_process->orphan_signal = (uintptr_t)name;
		return 0;
	case PR_GET_KEEPCAPS:
	case PR_SET_KEEPCAPS:
	case PR_CAPBSET_READ:
	case PR_CAPBSET_DROP:
		return capabilities_control(request, (uintptr_t)name);
	case PR_SET_TIMERSLACK: /* there is none of any of these */
	case PR_SET_DUMPABLE:
	case PR_GET_DUMPABLE:
	case PR_SET_THP_DISABLE:
	case PR_SET_NO_NEW_PRIVS:
		return 0;
	default:
		return unsupported(EINVAL, "the prctl request %d", request);
	}
}

long sys_sched_yield(void)
{
	thread_yield();
	return 0;
}

long sys_sched_getaffinity(int id, size_t size, uint64_t *mask)
{
	if (!size || size % sizeof(*mask))
		return -EINVAL;
	if (!thread_find(id))
		return -ESRCH;
	*mask = thread_find(id)->affinity;
	return sizeof(*mask);
}

long sys_sched_setaffinity(int id, size_t size, const void *bytes)
{
	struct thread *thread = thread_find(id);
	uint64_t mask = 0;

	if (!thread)
		return -ESRCH;
	memcpy(&mask, bytes, MIN(size, sizeof(mask)));
	if (!(mask & all_cores()))
		return -EINVAL;
	thread->affinity = mask & all_cores();
	if (!(mask >> thread->own_core->number & 1)) {
		const struct core *old = thread->own_core;

		thread_place(thread);
		core_alert(old);
	}
	return 0;
}

long sys_getcpu(unsigned int *cpu, unsigned int *node)
{
	if (cpu)
		*cpu = current->own_core->number;
	if (node)
		*node = 0;
	return 0;
}

long sys_membarrier(int command)
{
	if (command == MEMBARRIER_CMD_QUERY)
		return BARRIERS;
	if (command & ~BARRIERS)
		return -EINVAL;
	cores_pass_by();
	return 0;
}

long sys_sched_get_priority_max(int policy)
{
	return policy == SCHED_FIFO || policy == SCHED_RR ? MAX_REAL_PRIORITY : 0;
}

long sys_sched_get_priority_min(int policy)
{
	return policy == SCHED_FIFO || policy == SCHED_RR;
}

long sys_sched_getscheduler(int id)
{
	return thread_find(id) ? SCHED_NORMAL : -ESRCH;
}

long sys_sched_getparam(int id, int *priority)
{
	*priority = 0;
	return thread_find(id) ? 0 : -ESRCH;
}

/* All threads are equal, as they are for a user who may not raise a priority. */
long sys_sched_setscheduler(int id, int policy)
{
	if (!thread_find(id))
		return -ESRCH;
	return policy == SCHED_NORMAL ? 0 : -EPERM;
}
