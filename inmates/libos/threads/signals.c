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

#define UNBLOCKABLE (signal_bit(SIGKILL) | signal_bit(SIGSTOP))
/* Nothing could continue a stopped program, so the signals that stop one are among these. */
#define HARMLESS                                                                                 \
	(signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) | signal_bit(SIGWINCH) | \
	 signal_bit(SIGSTOP) | signal_bit(SIGTSTP) | signal_bit(SIGTTIN) | signal_bit(SIGTTOU))
#define SYSCALL_LENGTH 2

static bool is_signal(int number)
{
	return number > 0 && number <= SIGNAL_COUNT;
}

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

static void add(struct pending_signals *pending, int number, struct signal_cause cause)
{
	pending->causes[number] = cause;
	__atomic_fetch_or(&pending->set, signal_bit(number), __ATOMIC_SEQ_CST);
}

/* Returns whether it was still there. */
static bool claim(struct pending_signals *pending, int number)
{
	return __atomic_fetch_and(&pending->set, ~signal_bit(number), __ATOMIC_SEQ_CST) &
	       signal_bit(number);
}

static signal_set accepted_by(const struct thread *thread)
{
	return ~thread->signals.blocked | thread->signals.awaited;
}

static void send(struct thread *thread, int number, struct signal_cause cause)
{
	if (is_ignored(thread->process, number) && !(thread->signals.blocked & signal_bit(number)))
		return;
	add(&thread->signals.pending, number, cause);
	if (accepted_by(thread) & signal_bit(number)) {
		thread_wake(thread);
		core_alert(thread->own_core);
	}
}

void signal_thread(struct thread *thread, int number, int code)
{
	send(thread, number, (struct signal_cause){ code, current_process->id, 0 });
}

/* Takes over what waits on its process and it accepts. */
static void adopt(struct thread *thread)
{
	struct pending_signals *pending = &thread->process->pending;

	for (signal_set left; (left = pending->set & accepted_by(thread));)
		if (claim(pending, lowest(left)))
			send(thread, lowest(left), pending->causes[lowest(left)]);
}

void signal_process(struct process *process, int number, struct signal_cause cause)
{
	add(&process->pending, number, cause);
	for_each_item(thread, &process->threads, struct thread, link)
		adopt(thread);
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

static siginfo_t take(int number)
{
	struct thread_signals *signals = &current->signals;
	struct signal_cause cause = signals->pending.causes[number];
	siginfo_t info = { .si_signo = number, .si_code = cause.code };

	claim(&signals->pending, number);
	if (info.si_code <= SI_USER || number == SIGCHLD) {
		info.si_pid = cause.sender;
		info.si_status = cause.status;
	} else if (info.si_code != SI_KERNEL)
		info.si_addr = (void *)signals->fault_address;
	return info;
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

	thread_visit(HOME_CORE);
	if (current->exiting)
		thread_exit();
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
		siginfo_t info =
			take(signal_is_fatal() ? SIGKILL
					       : lowest(signals->pending.set & ~signals->blocked));

		if (is_ignored(current_process, info.si_signo))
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
	if (in_call || is_ignored(current_process, number) || signals->blocked & signal_bit(number))
		die_of(&info);
	signals->fault_address = (uintptr_t)info.si_addr;
	add(&signals->pending, number, (struct signal_cause){ .code = info.si_code });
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
		claim(&current_process->pending, number);
		for_each_item(thread, &current_process->threads, struct thread, link)
			claim(&thread->signals.pending, number);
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
	*set = (current->signals.pending.set | current_process->pending.set) &
	       current->signals.blocked;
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
	if (!(signals->pending.set & wanted))
		return outcome == -ETIMEDOUT ? -EAGAIN : outcome;
	info = take(lowest(signals->pending.set & wanted));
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
			signal_process(process, number,
				       (struct signal_cause){ SI_USER, current_process->id, 0 });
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
	if (number)
		signal_thread(thread, number, SI_TKILL);
	return 0;
}

long sys_tgkill(int process, int id, int number)
{
	const struct thread *thread = thread_find(id);

	return thread && thread->process->id == process ? sys_tkill(id, number) : -ESRCH;
}
