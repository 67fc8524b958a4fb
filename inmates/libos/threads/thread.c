// SPDX-License-Identifier: BSD-2-Clause
/*
 * Round-robin scheduling. The alarm is set only while a timer runs or a second thread is ready, so
 * a thread that polls alone is never interrupted.
 */
#include "threads/thread.h"

#define STACK_BYTES	 (32 * KIB)
#define THREAD_FRAMES	 howmany(STACK_BYTES + sizeof(struct thread), FRAME_SIZE)
#define TURN		 (4 * MILLISECOND)
#define SWITCH_REGISTERS 6 /* that node_switch_stacks() pops */
#define MXCSR_OFFSET	 24
#define RFLAGS_USER	 0x202

struct thread *current;
struct list all_threads = EMPTY_LIST(all_threads);

/* With a header of zeroes XRSTOR resets all but MXCSR, which is 0x1f80. */
const struct vector_state initial_vector_state = { .bytes = { [MXCSR_OFFSET] = 0x80, 0x1f } };

static struct list ready = EMPTY_LIST(ready);
static struct thread *ended; /* its stack was still in use */
static uint64_t turn_start, turn_end = NEVER, total_busy_time;

static void time_out(struct timer *timer, uint64_t times)
{
	(void)times;
	thread_wake(OWNER_OF(timer, struct thread, timeout));
}

static void free_ended(void)
{
	if (ended)
		frames_give(frames_address(ended) - STACK_BYTES, THREAD_FRAMES);
	ended = NULL;
}

struct thread *thread_create(void)
{
	static int next_id = PROCESS_ID;
	gpa_t frames = frames_take(THREAD_FRAMES);
	struct thread *thread;
	uintptr_t *stack;

	if (!frames)
		return NULL;
	thread = frames_pointer(frames + STACK_BYTES);
	stack = (uintptr_t *)thread;
	*--stack = (uintptr_t)node_resume_program;
	thread->stack_pointer = stack - SWITCH_REGISTERS;
	__asm__("mov %%cs, %0; mov %%ss, %1"
		: "=r"(thread->registers.cs), "=r"(thread->registers.ss));
	thread->registers.rflags = RFLAGS_USER;
	while (thread_find(next_id))
		next_id = next_id == INT_MAX ? PROCESS_ID + 1 : next_id + 1;
	thread->id = next_id;
	next_id += next_id < INT_MAX;
	thread->sleeping = true;
	thread->call = -1;
	thread->timeout.expire = time_out;
	thread->vector_state = initial_vector_state;
	list_add_before(&all_threads, &thread->link);
	return thread;
}

struct thread *thread_find(int id)
{
	for_each_item(thread, &all_threads, struct thread, link)
		if (thread->id == id)
			return thread;
	return id ? NULL : current;
}

void thread_save_cpu(struct thread *thread)
{
	vector_state_save(&thread->vector_state);
	__asm__ volatile("rdfsbase %0; rdgsbase %1" : "=r"(thread->fs_base), "=r"(thread->gs_base));
}

static void load(struct thread *thread)
{
	vector_state_load(&thread->vector_state);
	__asm__ volatile("wrfsbase %0; wrgsbase %1" : : "r"(thread->fs_base), "r"(thread->gs_base));
	current = thread;
	node_registers = &thread->registers;
}

void thread_run_first(struct thread *thread)
{
	thread->sleeping = false;
	turn_start = node_time();
	load(thread);
	node_resume_program();
}

static bool serve_events(void)
{
	bool any = node_serve_events();

	timers_expire();
	services_poll(false);
	return any;
}

/* Gives the CPU to the first ready thread, which may be the current one, once there is one. */
static void schedule(void)
{
	struct thread *previous = current, *next;
	uint64_t now = node_time();

	previous->busy_time += now - turn_start;
	total_busy_time += now - turn_start;
	while (list_is_empty(&ready)) {
		if (!services_poll(true) && list_is_empty(&ready))
			node_idle(timers_next_deadline());
		serve_events();
		now = node_time();
	}
	next = OWNER_OF(ready.next, struct thread, ready_link);
	list_remove(&next->ready_link);
	turn_start = now;
	turn_end = NEVER;
	node_attention = true;
	if (next == previous)
		return;
	thread_save_cpu(previous);
	load(next);
	node_switch_stacks(&previous->stack_pointer, next->stack_pointer);
}

void thread_wake(struct thread *thread)
{
	if (!thread->sleeping)
		return;
	thread->sleeping = false;
	list_add_before(&ready, &thread->ready_link);
	node_attention = true;
}

long thread_sleep(uint64_t deadline)
{
	bool timed_out;

	if (signal_is_pending())
		return -EINTR;
	if (deadline != NEVER && deadline <= node_time())
		return -ETIMEDOUT;
	timer_set(&current->timeout, deadline, 0);
	current->sleeping = true;
	schedule();
	timed_out = deadline != NEVER && !list_holds(&current->timeout.link);
	timer_set(&current->timeout, NEVER, 0);
	return timed_out ? -ETIMEDOUT : 0;
}

static void pass_turn(void)
{
	if (list_is_empty(&ready))
		return;
	list_add_before(&ready, &current->ready_link);
	schedule();
}

void thread_yield(void)
{
	serve_events();
	pass_turn();
}

void thread_end(void)
{
	list_remove(&current->link);
	free_ended();
	ended = current;
	schedule();
	__builtin_unreachable();
}

void thread_attend(void)
{
	bool alone = list_is_empty(&ready);

	node_attention = false;
	free_ended();
	/* A thread that an event has woken does not wait for one that was polling alone. */
	if (serve_events() && (alone || node_time() >= turn_end))
		pass_turn();
	signals_deliver();
	if (!list_is_empty(&ready) && turn_end == NEVER)
		turn_end = deadline_after(TURN);
	node_set_alarm(MIN(turn_end, timers_next_deadline()));
}

uint64_t thread_busy_time(const struct thread *thread)
{
	return thread->busy_time + (thread == current ? node_time() - turn_start : 0);
}

uint64_t threads_busy_time(void)
{
	return total_busy_time + node_time() - turn_start;
}
