// SPDX-License-Identifier: BSD-2-Clause
/*
 * Sending, blocking and taking signals. One for a process goes to a thread that does not block it,
 * or else waits until some thread unblocks it. The home core sends, and a thread takes them on its
 * own core. Each side writes first and then looks, so that one of them sees the other.
 */
#include <sys/wait.h>

#include <cloister/inmate/exceptions.h>

#include "memory/space.h"
#include "threads/thread.h"

/* Nothing could continue a stopped program, so the signals that stop one are among these. */
#define HARMLESS                                                                                 \
	(signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) | signal_bit(SIGWINCH) | \
	 signal_bit(SIGSTOP) | signal_bit(SIGTSTP) | signal_bit(SIGTTIN) | signal_bit(SIGTTOU))
#define SYSCALL_LENGTH 2

static bool is_ignored(const struct process *process, int number)
{
	uintptr_t handler = process->actions[number].handler;

	return handler == (uintptr_t)SIG_IGN ||
	       (handler == (uintptr_t)SIG_DFL && signal_bit(number) & HARMLESS);
}

static int lowest(signal_set set)
{
	return __builtin_ctzll(set) + 1;
}

static signal_set accepted_by(const struct thread *thread)
{
	return ~thread->signals.blocked | thread->signals.awaited;
}

static bool discards(const struct thread *thread, int number)
{
	return is_ignored(thread->process, number) &&
	       !(thread->signals.blocked & signal_bit(number));
}

static void alert(struct thread *thread, int number)
{
	if (accepted_by(thread) & signal_bit(number)) {
		thread_wake(thread);
		core_alert(thread->own_core);
	}
}

long signal_send(struct thread *thread, int number, struct signal_cause cause)
{
	long result;

	if (discards(thread, number))
		return 0;
	result = pending_add(&thread->signals.pending, number, cause);
	alert(thread, number);
	signalfds_notify(number);
	return result;
}

static struct signal_cause sent_by_caller(int code)
{
	return (struct signal_cause){ code, current_process->id,
				      .user = current->identity.user.real };
}

APART long signal_thread(struct thread *thread, int number, int code)
{
	return signal_send(thread, number, sent_by_caller(code));
}

/* Takes over what waits on its process and it accepts. */
static void adopt(struct thread *thread)
{
	struct pending_signals *pending = &thread->process->pending;

	for (signal_set left; (left = pending->set & accepted_by(thread));) {
		int number = lowest(left);

		if (discards(thread, number))
			pending_drop(pending, signal_bit(number));
		else if (pending_move(pending, &thread->signals.pending, number))
			alert(thread, number);
	}
}

long signal_process(struct process *process, int number, struct signal_cause cause)
{
	long result = pending_add(&process->pending, number, cause);

	for_each_item(thread, &process->threads, struct thread, link)
		adopt(thread);
	signalfds_notify(number);
	return result;
}

void signal_program(int number, int code)
{
	for_each_process(process) if (!process->parent && !process->hidden)
		signal_process(process, number, (struct signal_cause){ .code = code });
}

bool signal_is_pending(void)
{
	return current->signals.pending.set & ~current->signals.blocked;
}

bool signal_is_fatal(void)
{
	return current->signals.pending.set & signal_bit(SIGKILL);
}

void signals_block(signal_set mask)
{
	__atomic_store_n(&current->signals.blocked, mask & ~UNBLOCKABLE, __ATOMIC_SEQ_CST);
	adopt(current);
	if (signal_is_pending())
		node_attention = true;
}

long signals_block_temporarily(const signal_set *mask, size_t size)
{
	signal_set old = current->signals.blocked;

	if (!mask)
		return 0;
	if (size != sizeof(*mask))
		return -EINVAL;
	signals_block(*mask);
	current->signals.to_restore = old;
	current->signals.has_temporary_mask = true;
	node_attention = true;
	return 0;
}

static bool take_from(struct pending_signals *pending, signal_set wanted, siginfo_t *info)
{
	struct signal_cause cause;
	signal_set left;

	do {
		left = pending->set & wanted;
		if (!left)
			return false;
	} while (!pending_take(pending, lowest(left), &cause));
	*info = (siginfo_t){ .si_signo = lowest(left), .si_code = cause.code };
	if (cause.code <= SI_USER || info->si_signo == SIGCHLD) {
		/* A timer's and a child's fields lie in the same places. */
		info->si_pid = cause.sender;
		info->si_uid = cause.user;
		info->si_ptr = (void *)cause.value;
	} else if (cause.code != SI_KERNEL) {
		info->si_addr = (void *)current->signals.fault.address;
	}
	if (cause.code == SI_TIMER)
		signal_timer_note(cause.sender, cause.overruns);
	return true;
}

bool signal_take(signal_set wanted, siginfo_t *info)
{
	return take_from(&current->signals.pending, wanted, info) ||
	       take_from(&current_process->pending, wanted, info);
}

signal_set signals_waiting(void)
{
	return current->signals.pending.set | current_process->pending.set;
}

static _Noreturn void die_of(const siginfo_t *info)
{
	static const char *const names[] = {
		[SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGQUIT] = "SIGQUIT",
		[SIGILL] = "SIGILL",   [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT",
		[SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",   [SIGKILL] = "SIGKILL",
		[SIGUSR1] = "SIGUSR1", [SIGSEGV] = "SIGSEGV", [SIGUSR2] = "SIGUSR2",
		[SIGPIPE] = "SIGPIPE", [SIGALRM] = "SIGALRM", [SIGTERM] = "SIGTERM",
	};
	int number = info->si_signo;
	struct fault fault = current->signals.fault;

	if (fault.signal != number) /* a handler often reports a fault, and raises it again */
		fault = (struct fault){ .instruction = current->registers.rip };
	fault.page_table = node_page_table();
	thread_visit(HOME_CORE);
	if (current->exiting)
		thread_exit();
	if (current_process->hidden || current_process->id == FIRST_PROCESS_ID)
		crash_note_signal(number, &fault);
	/* A parent hears of it, and has no need of a line unless it was a fault. */
	if (!current_process->parent || info->si_code > SI_USER)
		report("%s was killed by signal %d (%s) at %#lx, address %#lx",
		       current_process->parent ? "a child process" : "the program", number,
		       number <= SIGTERM ? names[number] : "no handler", current->registers.rip,
		       info->si_code > SI_USER ? (uintptr_t)info->si_addr : 0);
	process_exit(W_EXITCODE(0, number));
}

static void settle_interrupted_call(bool restart)
{
	struct core_registers *registers = &current->registers;

	if (registers->vector != VECTOR_IN_CALL || (long)registers->rax != -ERESTARTABLE)
		return;
	registers->rax = restart ? registers->error_code : (uint64_t)-EINTR;
	registers->rip -= restart ? SYSCALL_LENGTH : 0;
	registers->vector = 0;
}

static void start_handler(const siginfo_t *info)
{
	struct thread_signals *signals = &current->signals;
	struct signal_action action = current_process->actions[info->si_signo];

	settle_interrupted_call(action.flags & SA_RESTART);
	signals->building_frame = true;
	signal_frame_push(&action, info,
			  signals->has_temporary_mask ? signals->to_restore : signals->blocked);
	signals->building_frame = signals->has_temporary_mask = false;
	signals_block(signals->blocked | action.mask |
		      (action.flags & SA_NODEFER ? 0 : signal_bit(info->si_signo)));
	if (action.flags & SA_RESETHAND)
		current_process->actions[info->si_signo].handler = (uintptr_t)SIG_DFL;
}

void signals_deliver(void)
{
	struct thread_signals *signals = &current->signals;

	while (signal_is_pending()) {
		signal_set wanted = signal_is_fatal() ? signal_bit(SIGKILL) : ~signals->blocked;
		siginfo_t info;

		if (!signal_take(wanted, &info) || is_ignored(current_process, info.si_signo))
			continue;
		if (current_process->actions[info.si_signo].handler == (uintptr_t)SIG_DFL)
			die_of(&info);
		start_handler(&info);
	}
	settle_interrupted_call(true);
	if (signals->has_temporary_mask)
		signals_block(signals->to_restore);
	signals->has_temporary_mask = false;
}

static siginfo_t describe_fault(unsigned int vector, enum fault_result result)
{
	switch (vector) {
	case EXCEPTION_PF:
		if (result == FAULT_BEYOND_FILE)
			return (siginfo_t){ .si_signo = SIGBUS, .si_code = BUS_ADRERR };
		return (siginfo_t){ .si_signo = SIGSEGV,
				    .si_code =
					    result == FAULT_UNMAPPED ? SEGV_MAPERR : SEGV_ACCERR };
	case EXCEPTION_DE:
		return (siginfo_t){ .si_signo = SIGFPE, .si_code = FPE_INTDIV };
	case EXCEPTION_MF:
	case EXCEPTION_XM:
		return (siginfo_t){ .si_signo = SIGFPE, .si_code = FPE_FLTUNK };
	case EXCEPTION_UD:
		return (siginfo_t){ .si_signo = SIGILL, .si_code = ILL_ILLOPN };
	case EXCEPTION_DB:
	case EXCEPTION_BP:
		return (siginfo_t){ .si_signo = SIGTRAP, .si_code = SI_KERNEL };
	case EXCEPTION_AC:
		return (siginfo_t){ .si_signo = SIGBUS, .si_code = BUS_ADRALN };
	default:
		return (siginfo_t){ .si_signo = SIGSEGV, .si_code = SI_KERNEL };
	}
}

void signal_fault(unsigned int vector, uintptr_t address, int fault_result, bool in_call)
{
	struct thread_signals *signals = &current->signals;
	siginfo_t info = describe_fault(vector, fault_result);
	int number = info.si_signo;

	info.si_addr = (void *)(vector == EXCEPTION_PF ? address : current->registers.rip);
	node_attention = true;
	locks_abandon();
	if (fault_result == FAULT_NO_MEMORY) {
		report("the program has used up the cell's memory; raise \"memory\"");
		thread_visit(HOME_CORE);
		process_exit(W_EXITCODE(0, SIGKILL));
	}
	if (in_call && !signals->building_frame) {
		current->registers.rax = -EFAULT;
		return;
	}
	signals->fault = (struct fault){ .signal = number,
					 .instruction = current->registers.rip,
					 .address = (uintptr_t)info.si_addr };
	if (in_call || is_ignored(current_process, number) || signals->blocked & signal_bit(number))
		die_of(&info);
	pending_drop(&signals->pending, signal_bit(number)); /* one that was sent would hide it */
	pending_add(&signals->pending, number, (struct signal_cause){ .code = info.si_code });
}

long sys_rt_sigaction(int number, const struct signal_action *action, struct signal_action *old,
		      size_t size)
{
	struct signal_action wanted;

	if (!is_signal(number) || size != sizeof(signal_set) ||
	    (action && signal_bit(number) & UNBLOCKABLE))
		return -EINVAL;
	wanted = action ? *action : current_process->actions[number];
	if (old)
		*old = current_process->actions[number];
	current_process->actions[number] = wanted;
	if (action && is_ignored(current_process, number)) {
		pending_drop(&current_process->pending, signal_bit(number));
		for_each_item(thread, &current_process->threads, struct thread, link)
			pending_drop(&thread->signals.pending, signal_bit(number));
	}
	return 0;
}

void signals_reset(void)
{
	for (int number = 1; number <= SIGNAL_COUNT; number++) {
		struct signal_action *action = &current_process->actions[number];

		if (action->handler != (uintptr_t)SIG_IGN)
			*action = (struct signal_action){ 0 };
	}
	current->signals.alternate_stack = (stack_t){ 0 };
	signal_timers_release();
}

long sys_rt_sigprocmask(int how, const signal_set *set, signal_set *old, size_t size)
{
	signal_set blocked = current->signals.blocked;

	if (size != sizeof(*set))
		return -EINVAL;
	if (set && how == SIG_BLOCK)
		signals_block(blocked | *set);
	else if (set && how == SIG_UNBLOCK)
		signals_block(blocked & ~*set);
	else if (set && how == SIG_SETMASK)
		signals_block(*set);
	else if (set)
		return -EINVAL;
	if (old)
		*old = blocked;
	return 0;
}

long sys_rt_sigpending(signal_set *set)
{
	*set = signals_waiting() & current->signals.blocked;
	return 0;
}

long sys_pause(void)
{
	while (thread_sleep(NEVER) != -EINTR)
		continue;
	return -EINTR;
}

long sys_rt_sigsuspend(const signal_set *mask, size_t size)
{
	return signals_block_temporarily(mask, size) ?: sys_pause();
}

long sys_rt_sigtimedwait(const signal_set *set, siginfo_t *result, const struct timespec *timeout,
			 size_t size)
{
	struct thread_signals *signals = &current->signals;
	signal_set wanted = *set & ~UNBLOCKABLE;
	uint64_t deadline;
	long outcome = size == sizeof(*set) ? deadline_from_timeout(timeout, &deadline) : -EINVAL;
	siginfo_t info;

	if (outcome)
		return outcome;
	__atomic_store_n(&signals->awaited, wanted, __ATOMIC_SEQ_CST);
	adopt(current);
	while (!outcome && !(signals->pending.set & wanted))
		outcome = thread_sleep(deadline);
	signals->awaited = 0;
	if (!signal_take(wanted, &info))
		return outcome == -ETIMEDOUT ? -EAGAIN : -EINTR;
	if (result)
		*result = info;
	return info.si_signo;
}

long sys_kill(int target, int number)
{
	long result = -ESRCH;

	if (number && !is_signal(number))
		return -EINVAL;
	for_each_process(process)
	{
		if (!process_matches(process, target) ||
		    (target == -1 && process == current_process))
			continue;
		if (number)
			signal_process(process, number, sent_by_caller(SI_USER));
		result = 0;
	}
	return result;
}

long sys_tkill(int id, int number)
{
	struct thread *thread = thread_find(id);

	if (id <= 0 || (number && !is_signal(number)))
		return -EINVAL;
	if (!thread)
		return -ESRCH;
	return number ? signal_thread(thread, number, SI_TKILL) : 0;
}

long sys_tgkill(int process, int id, int number)
{
	const struct thread *thread = thread_find(id);

	return thread && thread->process->id == process ? sys_tkill(id, number) : -ESRCH;
}

/* Only to itself may a program pass for the kernel, or for kill(). */
static long read_cause(int target, int number, const siginfo_t *info, struct signal_cause *cause)
{
	*cause = (struct signal_cause){ info->si_code, info->si_pid, (uintptr_t)info->si_ptr,
					.user = info->si_uid };
	if ((cause->code >= SI_USER || cause->code == SI_TKILL) && target != current->id)
		return -EPERM;
	return !number || is_signal(number) ? 0 : -EINVAL;
}

long sys_rt_sigqueueinfo(int target, int number, const siginfo_t *info)
{
	struct process *process = target > 0 ? process_find(target) : NULL;
	struct signal_cause cause;
	long result = read_cause(target, number, info, &cause);

	if (result || !process)
		return result ?: -ESRCH;
	return number ? signal_process(process, number, cause) : 0;
}

long sys_rt_tgsigqueueinfo(int process, int id, int number, const siginfo_t *info)
{
	struct signal_cause cause;
	long result = read_cause(id, number, info, &cause) ?: sys_tgkill(process, id, 0);

	return result || !number ? result : signal_send(thread_find(id), number, cause);
}
