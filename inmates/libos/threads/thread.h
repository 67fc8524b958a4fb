/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The program's threads. Those of a core take turns on its runner, each with a stack of its own in
 * the library OS, so a call that has to wait simply sleeps.
 */
#ifndef LIBOS_THREAD_H
#define LIBOS_THREAD_H

#include "program/identity.h"
#include "program/process.h"
#include "threads/cores.h"
#include "threads/signals.h"
#include "time/timer.h"

#define THREAD_NAME_SIZE 16

/* XSAVE's standard form, of all that the core kernel turns on. */
struct __attribute__((aligned(64))) vector_state {
	uint8_t bytes[3072];
};

enum thread_state {
	THREAD_RUNNING,
	THREAD_SLEEPING,
	THREAD_WOKEN, /* so its next sleep, if it is not in one, ends at once */
};

struct thread {
	struct core_registers registers; /* its stack lies right below */
	struct list link;		 /* among its process's */
	struct list ready_link;
	struct job arrival;
	void *stack_pointer;
	struct process *process;
	struct core *core;     /* where it is, */
	struct core *own_core; /* and where it runs the program */
	uint64_t affinity;
	int id;
	enum thread_state state;
	bool borrowed, exiting;
	bool awaits_process;	 /* the end of a child, or of its own process's other threads */
	struct process *vforked; /* the child that it waits for */
	struct timer timeout;
	uint64_t busy_time;
	uintptr_t fs_base, gs_base;
	uint32_t *id_to_set; /* as it starts, in its own address space */
	uint32_t *id_to_clear;
	void *robust_list;
	struct identity identity; /* the C library changes it in each thread */
	char name[THREAD_NAME_SIZE];
	struct thread_signals signals;
	struct vector_state vector_state;
};

/* NULL while the core has none to run. */
extern struct thread *current;

/* These are for the home core. A new thread starts with its `registers`, once it has been woken. */
struct thread *thread_create(struct process *process);
/* 0 is the current one. */
struct thread *thread_find(int id);
void thread_name_after(struct thread *thread, const char *path);
/* Gives it the next core in turn of those that it may run on. */
void thread_place(struct thread *thread);
/* Releases what the thread holds of the program's, and ends it; with the last, its process too. */
_Noreturn void thread_exit(void);
_Noreturn void thread_end(void);

/* The rest of the core's life. */
_Noreturn void threads_run(void);
/* Makes the current thread's process, or a change in it, this core's. */
void thread_enter_process(void);
/*
 * From the first to the second, the caller may call into the program's code as `thread`, which
 * sleeps all the while and must not block. The second takes what the first has returned.
 */
struct thread *thread_borrow(struct thread *thread);
void thread_return(struct thread *lender);

/* Returns 0 if it was woken, which may be for no reason, -ETIMEDOUT, or -EINTR for a signal. */
long thread_sleep(uint64_t deadline);
/* The same with no deadline, whatever signals there are. */
void thread_pause(void);
/*
 * Spares a thread the way through the scheduler while the core would only poll. Returns whether
 * the list, which any core may add to, got an item before the deadline or other work came.
 */
bool thread_linger(const struct list *awaited, uint64_t deadline);
/* From any core, while something keeps the thread from ending. */
void thread_wake(struct thread *thread);
void thread_yield(void);
/* Does what `node_attention` asks for. */
void thread_attend(void);

uint64_t thread_busy_time(const struct thread *thread);
/* Of the current process. */
uint64_t threads_busy_time(void);
/* Copies the CPU's vector registers and segment bases into a thread. */
void thread_save_cpu(struct thread *thread);

void futexes_init(void);
long futex_wake(const uint32_t *word, int count);

/* The library OS itself uses no vector register. */
static inline void vector_state_save(struct vector_state *state)
{
	__asm__ volatile("xsave64 %0" : "+m"(*state) : "a"(UINT32_MAX), "d"(UINT32_MAX));
}

static inline void vector_state_load(const struct vector_state *state)
{
	__asm__ volatile("xrstor64 %0" : : "m"(*state), "a"(UINT32_MAX), "d"(UINT32_MAX));
}

/* As a program starts with. */
extern const struct vector_state initial_vector_state;

#endif
