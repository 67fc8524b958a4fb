// SPDX-License-Identifier: BSD-2-Clause
/*
 * Sending, blocking and taking signals. One for the program goes to a thread that does not block
 * it, or else waits until some thread unblocks it.
 */
#include <cloister/inmate/exceptions.h>

#include "memory/space.h"
#include "threads/thread.h"

#define UNBLOCKABLE (signal_bit(SIGKILL) | signal_bit(SIGSTOP))
/* Nothing could continue a stopped program, so the signals that stop one are among these. */
#define HARMLESS                                                                                 \
	(signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) | signal_bit(SIGWINCH) | \
	 signal_bit(SIGSTOP) | signal_bit(SIGTSTP) | signal_bit(SIGTTIN) | signal_bit(SIGTTOU))
#define STATUS_KILLED  128 /* plus the signal, as a shell has it */
#define SYSCALL_LENGTH 2

static struct signal_action actions[SIGNAL_COUNT + 1];
static struct pending_signals program_pending;

static bool is_signal(int number)
{
	return number > 0 && number <= SIGNAL_COUNT;
}

static bool is_ignored(int number)
{
	return actions[number].handler == (uintptr_t)SIG_IGN ||
	       (actions[number].handler == (uintptr_t)SIG_DFL && signal_bit(number) & HARMLESS);
}

static int lowest(signal_set set)
{
	return __builtin_ctzll(set) + 1;
}

static void add(struct pending_signals *pending, int number, int code)
{
	pending->set |= signal_bit(number);
	pending->codes[number] = code;
}

static signal_set accepted_by(const struct thread *thread)
{
	return ~thread->signals.blocked | thread->signals.awaited;
}

void signal_thread(struct thread *thread, int number, int code)
{
	if (is_ignored(number) && !(thread->signals.blocked & signal_bit(number)))
		return;
	add(&thread->signals.pending, number, code);
	if (accepted_by(thread) & signal_bit(number))
		thread_wake(thread);
	node_attention = true;
}

void signal_program(int number, int code)
{
	for_each_item(thread, &all_threads, struct thread, link) {
		if (accepted_by(thread) & signal_bit(number)) {
			signal_thread(thread, number, code);
			return;
		}
	}
	add(&program_pending, number, code);
}

/* Takes over what waits on the program and the thread now accepts. */
static void adopt(void)
{
	for (signal_set left; (left = program_pending.set & accepted_by(current));) {
		program_pending.set &= ~signal_bit(lowest(left));
		signal_thread(current, lowest(left), program_pending.codes[lowest(left)]);
	}
}

bool signal_is_pending(void)
{
	return current->signals.pending.set & ~current->signals.blocked;
}

void signals_block(signal_set mask)
{
	current->signals.blocked = mask & ~UNBLOCKABLE;
	adopt();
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
	siginfo_t info = { .si_signo = number, .si_code = signals->pending.codes[number] };

	signals->pending.set &= ~signal_bit(number);
	if (info.si_code <= SI_USER)
		info.si_pid = PROCESS_ID;
	else if (info.si_code != SI_KERNEL)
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

	report("the program was killed by signal %d (%s) at %#lx, address %#lx", number,
	       number <= SIGTERM ? names[number] : "no handler", current->registers.rip,
	       info->si_code > SI_USER ? (uintptr_t)info->si_addr : 0);
	node_exit(STATUS_KILLED + number);
}

static void settle_interrupted_call(bool restart)
{
	if (current->call < 0)
		return;
	current->registers.rax = restart ? current->call : -EINTR;
	current->registers.rip -= restart ? SYSCALL_LENGTH : 0;
	current->call = -1;
}

static void start_handler(const siginfo_t *info)
{
	struct thread_signals *signals = &current->signals;
	struct signal_action action = actions[info->si_signo];

	settle_interrupted_call(action.flags & SA_RESTART);
	signals->building_frame = true;
	signal_frame_push(&action, info,
			  signals->has_temporary_mask ? signals->to_restore : signals->blocked);
	signals->building_frame = signals->has_temporary_mask = false;
	signals_block(signals->blocked | action.mask |
		      (action.flags & SA_NODEFER ? 0 : signal_bit(info->si_signo)));
	if (action.flags & SA_RESETHAND)
		actions[info->si_signo].handler = (uintptr_t)SIG_DFL;
}

void signals_deliver(void)
{
	struct thread_signals *signals = &current->signals;

	while (signal_is_pending()) {
		siginfo_t info = take(lowest(signals->pending.set & ~signals->blocked));

		if (is_ignored(info.si_signo))
			continue;
		if (actions[info.si_signo].handler == (uintptr_t)SIG_DFL)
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
	if (fault_result == FAULT_NO_MEMORY) {
		report("the program has used up the cell's memory; raise \"memory\"");
		node_exit(STATUS_KILLED + SIGKILL);
	}
	if (in_call && !signals->building_frame) {
		current->registers.rax = -EFAULT;
		return;
	}
	if (in_call || is_ignored(number) || signals->blocked & signal_bit(number))
		die_of(&info);
	signals->fault_address = (uintptr_t)info.si_addr;
	add(&signals->pending, number, info.si_code);
}

long sys_rt_sigaction(int number, const struct signal_action *action, struct signal_action *old,
		      size_t size)
{
	struct signal_action wanted;

	if (!is_signal(number) || size != sizeof(signal_set) ||
	    (action && signal_bit(number) & UNBLOCKABLE))
		return -EINVAL;
	wanted = action ? *action : actions[number];
	if (old)
		*old = actions[number];
	actions[number] = wanted;
	if (action && is_ignored(number)) {
		program_pending.set &= ~signal_bit(number);
		for_each_item(thread, &all_threads, struct thread, link)
			thread->signals.pending.set &= ~signal_bit(number);
	}
	return 0;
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
	*set = (current->signals.pending.set | program_pending.set) & current->signals.blocked;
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
	signals->awaited = wanted;
	adopt();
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

long sys_kill(int process, int number)
{
	if (number && !is_signal(number))
		return -EINVAL;
	if (process && process != PROCESS_ID && process != -PROCESS_ID)
		return -ESRCH;
	if (number)
		signal_program(number, SI_USER);
	return 0;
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
	return process == PROCESS_ID ? sys_tkill(id, number) : -ESRCH;
}
