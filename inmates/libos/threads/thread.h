/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The program's threads. They take turns on the runner, each with a stack of its own in the library
 * OS, so a call that has to wait simply sleeps.
 */
#ifndef LIBOS_THREAD_H
#define LIBOS_THREAD_H

#include "threads/cores.h"
#include "threads/signals.h"
#include "time/timer.h"

#define PROCESS_ID	 2 /* not 1, which programs take for init */
#define THREAD_NAME_SIZE 16

/* XSAVE's standard form, of all that the core kernel turns on. */
struct __attribute__((aligned(64))) vector_state {
	uint8_t bytes[3072];
};

struct thread {
	struct core_registers registers; /* its stack lies right below */
	struct list link;		 /* among all threads */
	struct list ready_link;
	void *stack_pointer;
	int id;
	bool sleeping;
	long call; /* the number of the one that returned ERESTARTABLE, or -1 */
	struct timer timeout;
	uint64_t busy_time;
	uintptr_t fs_base, gs_base;
	uint32_t *id_to_clear;
	void *robust_list;
	char name[THREAD_NAME_SIZE];
	struct thread_signals signals;
	struct vector_state vector_state;
};

extern struct thread *current;
extern struct list all_threads;

/* It will start with its `registers`, once it has been woken. */
struct thread *thread_create(void);
/* 0 is the current one. */
struct thread *thread_find(int id);
_Noreturn void thread_run_first(struct thread *thread);
_Noreturn void thread_end(void);

/* Returns 0 if it was woken, which may be for no reason, -ETIMEDOUT, or -EINTR for a signal. */
long thread_sleep(uint64_t deadline);
void thread_wake(struct thread *thread);
void thread_yield(void);
/* Does what `node_attention` asks for. */
void thread_attend(void);

uint64_t thread_busy_time(const struct thread *thread);
uint64_t threads_busy_time(void);
/* Copies the CPU's vector registers and segment bases into a thread. */
void thread_save_cpu(struct thread *thread);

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
