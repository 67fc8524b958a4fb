/* SPDX-License-Identifier: BSD-2-Clause */
/* Signals, for threads and processes. */
#ifndef LIBOS_SIGNALS_H
#define LIBOS_SIGNALS_H

#include "threads/pending.h"

#define UNBLOCKABLE (signal_bit(SIGKILL) | signal_bit(SIGSTOP))

struct fault {
	int signal;
	uintptr_t instruction, address;
	gpa_t page_table;
};

struct thread_signals {
	signal_set blocked;
	signal_set awaited;	 /* in sigtimedwait() */
	signal_set to_restore;	 /* when the call returns, */
	bool has_temporary_mask; /* if this is set */
	bool building_frame;
	struct pending_signals pending;
	struct fault fault; /* the last */
	stack_t alternate_stack;
};

/* As rt_sigaction() takes it. */
struct signal_action {
	uintptr_t handler;
	uint64_t flags;
	uintptr_t restorer;
	signal_set mask;
};

struct process;
struct thread;

static inline bool is_signal(int number)
{
	return number > 0 && number <= SIGNAL_COUNT;
}

/* On the home core, unless the thread is the current one. The second is from the current one. */
long signal_send(struct thread *thread, int number, struct signal_cause cause);
long signal_thread(struct thread *thread, int number, int code);
/* On the home core. */
long signal_process(struct process *process, int number, struct signal_cause cause);
/* To each process that has no parent: the program, or the daemons that it has left. */
void signal_program(int number, int code);
/* What execve() does to them. */
void signals_reset(void);
/* Whether the current thread has one to take. */
bool signal_is_pending(void);
/* Whether that is SIGKILL. */
bool signal_is_fatal(void);
/* All that wait on the current thread or its process, blocked or not. */
signal_set signals_waiting(void);
/* Takes the first of those that is wanted, if there is one. */
bool signal_take(signal_set wanted, siginfo_t *info);
void signals_block(signal_set mask);
/* For the rest of the call, as ppoll() does. `mask` may be NULL. */
long signals_block_temporarily(const signal_set *mask, size_t size);
/* On the way back to the program: starts a handler, or ends the process. */
void signals_deliver(void);
/* Turns an exception into a signal or, in a system call, into EFAULT. */
void signal_fault(unsigned int vector, uintptr_t address, int fault_result, bool in_call);

/* crash.c: the cell is about to fail of this. The first is for the home core. */
void crash_note_signal(int number, const struct fault *fault);
void crash_note_own(unsigned int vector, uintptr_t instruction, uintptr_t address);

/* Makes the current thread enter the handler, which returns to `mask`. */
void signal_frame_push(const struct signal_action *action, const siginfo_t *info, signal_set mask);

/* A signal of that number has begun to wait somewhere. */
void signalfds_notify(int number);
/* The current thread has taken a signal of that timer's. */
void signal_timer_note(int id, int overruns);
/* Deletes the current process's. */
void signal_timers_release(void);

#endif
