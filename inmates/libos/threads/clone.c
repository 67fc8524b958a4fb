// SPDX-License-Identifier: BSD-2-Clause
/* The calls that make and end threads, and that ask about them. The program has one CPU, number 0.
 */
#include <asm/prctl.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <linux/prctl.h>
#include <linux/sched.h>

#include "program/program.h"
#include "threads/thread.h"

#define THREAD_FLAGS	  (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)
#define MAX_REAL_PRIORITY 99
#define MAX_ROBUST_LOCKS  ROBUST_LIST_LIMIT
#define BARRIERS                                                    \
	(MEMBARRIER_CMD_GLOBAL | MEMBARRIER_CMD_PRIVATE_EXPEDITED | \
	 MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)

long sys_clone(uint64_t flags, uintptr_t stack, int *parent_id, uint32_t *child_id, uintptr_t tls)
{
	struct thread *thread;

	if ((flags & THREAD_FLAGS) != THREAD_FLAGS)
		return call_is_missing("fork");
	if (flags & CLONE_SETTLS && tls >= CORE_USER_END)
		return -EPERM;
	if (flags & CLONE_PARENT_SETTID)
		check_writable(parent_id, sizeof(*parent_id));
	if (flags & CLONE_CHILD_SETTID)
		check_writable(child_id, sizeof(*child_id));
	thread = thread_create();
	if (!thread)
		return -EAGAIN;

	thread_save_cpu(thread);
	thread->registers = current->registers;
	thread->registers.rax = 0;
	thread->registers.rsp = stack ?: current->registers.rsp;
	thread->signals.blocked = current->signals.blocked;
	memcpy(thread->name, current->name, sizeof(thread->name));
	if (flags & CLONE_SETTLS)
		thread->fs_base = tls;
	if (flags & CLONE_CHILD_CLEARTID)
		thread->id_to_clear = child_id;
	if (flags & CLONE_PARENT_SETTID)
		*parent_id = thread->id;
	if (flags & CLONE_CHILD_SETTID)
		*child_id = thread->id;
	thread_wake(thread);
	return thread->id;
}

long sys_clone3(const struct clone_args *arguments, size_t size)
{
	if (size < CLONE_ARGS_SIZE_VER0)
		return -EINVAL;
	return sys_clone(arguments->flags, arguments->stack + arguments->stack_size,
			 (int *)arguments->parent_tid, (uint32_t *)arguments->child_tid,
			 arguments->tls);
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

long sys_exit_group(int status)
{
	node_exit(status & UINT8_MAX);
}

long sys_exit(int status)
{
	/* A bad pointer abandons the call, and the C library makes it again. */
	const struct robust_list_head *locks = __atomic_exchange_n(&current->robust_list, NULL, 0);
	uint32_t *id;

	if (all_threads.next == all_threads.previous)
		return sys_exit_group(status);
	if (locks)
		abandon_robust_locks(locks);
	id = __atomic_exchange_n(&current->id_to_clear, NULL, __ATOMIC_SEQ_CST);
	if (id) {
		*id = 0;
		futex_wake(id, 1);
	}
	thread_end();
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

long sys_prctl(int request, char *name)
{
	if (request == PR_SET_NAME)
		format_string(current->name, THREAD_NAME_SIZE, "%.*s", THREAD_NAME_SIZE - 1, name);
	else if (request == PR_GET_NAME)
		memcpy(name, current->name, THREAD_NAME_SIZE);
	else if (request != PR_SET_TIMERSLACK) /* timers have none */
		return -EINVAL;
	return 0;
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
	*mask = 1;
	return sizeof(*mask);
}

long sys_sched_setaffinity(int id, size_t size, const uint8_t *mask)
{
	if (!thread_find(id))
		return -ESRCH;
	return size && *mask & 1 ? 0 : -EINVAL;
}

long sys_getcpu(unsigned int *cpu, unsigned int *node)
{
	if (cpu)
		*cpu = 0;
	if (node)
		*node = 0;
	return 0;
}

long sys_membarrier(int command)
{
	if (command == MEMBARRIER_CMD_QUERY)
		return BARRIERS;
	return command & ~BARRIERS ? -EINVAL : 0;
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
