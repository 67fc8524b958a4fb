// SPDX-License-Identifier: BSD-2-Clause
/*
 * Round-robin scheduling, on each core. The alarm is set only while a timer runs or a second thread
 * is ready, so a thread that polls alone is never interrupted. Every switch goes through the
 * scheduler's own stack, so a thread that leaves the core or ends is no longer on its own.
 */
#include "../../net/loop/marks.h"
#include "files/file.h"
#include "memory/space.h"
#include "threads/thread.h"

#define STACK_BYTES	 (32 * KIB)
#define THREAD_FRAMES	 howmany(STACK_BYTES + sizeof(struct thread), FRAME_SIZE)
#define TURN		 (4 * MILLISECOND)
#define SWITCH_REGISTERS 6 /* that node_switch_stacks() pops */
#define MXCSR_OFFSET	 24
#define RFLAGS_USER	 0x202

struct thread *current;
struct process *current_process;

/* With a header of zeroes XRSTOR resets all but MXCSR, which is 0x1f80. */
const struct vector_state initial_vector_state = { .bytes = { [MXCSR_OFFSET] = 0x80, 0x1f } };

static struct list ready = EMPTY_LIST(ready);
static struct thread *loaded; /* whose vector registers and segment bases the CPU has */
static void *scheduler_stack;
static uint64_t turn_start, turn_end = NEVER;
static uint64_t return_due; /* until then a thread that is on a visit is expected back; or 0 */
static bool has_visitor, attention_is_postponed;

static void time_out(struct timer *timer, uint64_t times)
{
	(void)times;
	thread_wake(OWNER_OF(timer, struct thread, timeout));
}

/* A visit is short, and the thread's own core may be idle meanwhile, so it goes first. */
static void arrive(struct job *job)
{
	struct thread *thread = OWNER_OF(job, struct thread, arrival);

	list_add_before(thread->own_core == this_core ? &ready : ready.next, &thread->ready_link);
	has_visitor = true;
	node_attention = true;
}

/* What node_switch_stacks() takes, to call `entry` with a stack that ends at `top`. */
static void *first_frame(void *top, void (*entry)(void))
{
	uintptr_t *stack = (uintptr_t *)top - 2;

	*stack = (uintptr_t)entry;
	return stack - SWITCH_REGISTERS;
}

struct thread *thread_create(struct process *process)
{
	gpa_t frames = frames_take(THREAD_FRAMES);
	struct thread *thread;

	if (!frames)
		return NULL;
	thread = frames_pointer(frames + STACK_BYTES);
	thread->stack_pointer = first_frame(thread, node_resume_program);
	__asm__("mov %%cs, %0; mov %%ss, %1"
		: "=r"(thread->registers.cs), "=r"(thread->registers.ss));
	thread->registers.rflags = RFLAGS_USER;
	thread->id = list_is_empty(&process->threads) ? process->id : id_allocate();
	thread->process = process;
	thread->core = thread->own_core = HOME_CORE;
	thread->affinity = all_cores();
	thread->state = THREAD_SLEEPING;
	thread->arrival.run = arrive;
	thread->timeout.expire = time_out;
	thread->vector_state = initial_vector_state;
	list_add_before(&process->threads, &thread->link);
	return thread;
}

void thread_place(struct thread *thread)
{
	static unsigned int last;

	do
		last = (last + 1) % core_count;
	while (!(thread->affinity >> last & 1));
	thread->own_core = &cores[last];
}

void thread_save_cpu(struct thread *thread)
{
	vector_state_save(&thread->vector_state);
	__asm__ volatile("rdfsbase %0; rdgsbase %1" : "=r"(thread->fs_base), "=r"(thread->gs_base));
}

static void unload(void)
{
	if (loaded)
		thread_save_cpu(loaded);
	loaded = NULL;
}

void thread_enter_process(void)
{
	current_process = current->process;
	own_descriptors = current_process->descriptors;
	if (current_process->space)
		space_enter(current_process->space);
	else
		mapped = NULL;
}

static void make_current(struct thread *thread)
{
	current = thread;
	node_registers = thread ? &thread->registers : NULL;
	if (thread)
		thread_enter_process();
	else
		mapped = NULL;
}

static void load(struct thread *thread)
{
	make_current(thread);
	if (!thread || thread == loaded)
		return;
	unload();
	vector_state_load(&thread->vector_state);
	__asm__ volatile("wrfsbase %0; wrgsbase %1" : : "r"(thread->fs_base), "r"(thread->gs_base));
	loaded = thread;
}

struct thread *thread_borrow(struct thread *thread)
{
	struct thread *lender = current;

	unload();
	__asm__ volatile("wrfsbase %0" : : "r"(thread->fs_base));
	make_current(thread);
	thread->borrowed = true;
	return lender;
}

void thread_return(struct thread *lender)
{
	current->borrowed = false;
	if (attention_is_postponed)
		node_attention = true;
	attention_is_postponed = false;
	load(lender);
}

static bool serve_events(void)
{
	bool any = node_serve_events();

	core_run_jobs();
	timers_expire();
	return any;
}

static void set_listening(bool listening)
{
	if (this_core->listening != listening)
		__atomic_store_n(&this_core->listening, listening, __ATOMIC_SEQ_CST);
}

static void begin_idling(void)
{
	this_core->idle = true;
	mark_work();
}

static void end_idling(void)
{
	this_core->idle = false;
	set_listening(false);
	core_run_jobs();
}

APART bool thread_linger(const struct list *awaited, uint64_t deadline)
{
	uint64_t start, now;
	bool came = false;

	if (!list_is_empty(&ready))
		return false;
	deadline = MIN(deadline, timers_next_deadline());
	now = start = node_time();
	begin_idling();
	set_listening(true);
	while (!node_attention && now < deadline && services_poll(true)) {
		came = __atomic_load_n(&awaited->next, __ATOMIC_RELAXED) != awaited;
		if (came)
			break;
		now = node_time();
		mark_empty_poll();
	}
	end_idling();
	turn_start += now - start;
	return came;
}

static bool expects_return(void)
{
	if (return_due && return_due <= node_time())
		return_due = 0;
	return return_due;
}

static void wait_for_thread(void)
{
	begin_idling();
	while (list_is_empty(&ready)) {
		bool polls = services_poll(true) || expects_return();

		set_listening(polls);
		if (!polls && list_is_empty(&ready) &&
		    !__atomic_load_n(&this_core->jobs, __ATOMIC_SEQ_CST)) {
			node_idle(timers_next_deadline());
			mark_work();
		}
		serve_events();
		if (list_is_empty(&ready))
			mark_empty_poll();
	}
	end_idling();
}

/* The thread has just given up the CPU. */
static void see_off(struct thread *thread)
{
	if (thread->core == this_core)
		return;
	unload();
	if (thread->core && thread->own_core == this_core)
		return_due = deadline_after(core_poll_time);
	if (thread->core)
		core_post(thread->core, &thread->arrival);
	else
		frames_give(frames_address(thread) - STACK_BYTES, THREAD_FRAMES);
}

static _Noreturn void run_scheduler(void)
{
	for (;;) {
		struct thread *thread;

		make_current(NULL);
		if (list_is_empty(&ready))
			wait_for_thread();
		thread = OWNER_OF(ready.next, struct thread, ready_link);
		list_remove(&thread->ready_link);
		load(thread);
		turn_start = node_time();
		turn_end = NEVER;
		has_visitor = false;
		node_attention = true;
		node_switch_stacks(&scheduler_stack, thread->stack_pointer);
		see_off(thread);
	}
}

/* The stack that the node started on is in no other address space than the first. */
void threads_run(void)
{
	gpa_t stack = frames_take(STACK_BYTES / FRAME_SIZE);

	needed((void *)stack);
	node_switch_stacks(&scheduler_stack,
			   first_frame(frames_pointer(stack + STACK_BYTES), run_scheduler));
	__builtin_unreachable();
}

static void schedule(void)
{
	uint64_t spent = node_time() - turn_start;

	current->busy_time += spent;
	__atomic_fetch_add(&current_process->busy_time, spent, __ATOMIC_RELAXED);
	node_switch_stacks(&current->stack_pointer, scheduler_stack);
}

void thread_visit(struct core *core)
{
	if (core == this_core)
		return;
	current->core = core;
	schedule();
}

void thread_wake(struct thread *thread)
{
	if (__atomic_exchange_n(&thread->state, THREAD_WOKEN, __ATOMIC_SEQ_CST) != THREAD_SLEEPING)
		return;
	if (thread->core != this_core) {
		core_post(thread->core, &thread->arrival);
		return;
	}
	list_add_before(&ready, &thread->ready_link);
	node_attention = true;
}

void thread_pause(void)
{
	enum thread_state running = THREAD_RUNNING;

	if (__atomic_compare_exchange_n(&current->state, &running, THREAD_SLEEPING, false,
					__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		schedule();
	__atomic_store_n(&current->state, THREAD_RUNNING, __ATOMIC_SEQ_CST);
}

long thread_sleep(uint64_t deadline)
{
	bool timed_out;

	if (signal_is_pending()) {
		node_attention = true;
		return -EINTR;
	}
	if (deadline == NEVER) {
		thread_pause();
		return 0;
	}
	if (deadline <= node_time())
		return -ETIMEDOUT;
	timer_set(&current->timeout, deadline, 0);
	thread_pause();
	timed_out = !list_holds(&current->timeout.link);
	list_remove(&current->timeout.link);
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
	services_poll(false);
	pass_turn();
}

void thread_end(void)
{
	current->core = NULL;
	node_switch_stacks(&current->stack_pointer, scheduler_stack);
	__builtin_unreachable();
}

static bool give_idle_core(struct thread *thread)
{
	for (struct core *core = cores; core < cores + core_count; core++) {
		if (__atomic_load_n(&core->idle, __ATOMIC_RELAXED) &&
		    thread->affinity >> core->number & 1) {
			thread->own_core = core;
			return true;
		}
	}
	return false;
}

/*
 * Parts a thread that has used up a whole turn from one that waited. The younger one goes if it
 * can, so a server's main loop stays with the NIC. The driver's threads soon sleep again.
 */
static void spread_out(void)
{
	for_each_item(rival, &ready, struct thread, ready_link) {
		struct thread *younger = rival->id > current->id ? rival : current;

		if (rival->own_core == this_core && !rival->process->hidden &&
		    !current_process->hidden &&
		    (give_idle_core(younger) || give_idle_core(younger == rival ? current : rival)))
			return;
	}
}

static void share_cpu(void)
{
	bool alone = list_is_empty(&ready), has_events = serve_events();
	bool turn_is_over = has_events && node_time() >= turn_end && !alone;

	if (has_events)
		services_poll(false);
	if (turn_is_over)
		spread_out();
	if (current->own_core != this_core)
		return;
	/* A thread that an event has woken does not wait for one that was polling alone. */
	if (turn_is_over || has_visitor || (has_events && alone))
		pass_turn();
}

void thread_attend(void)
{
	node_attention = false;
	if (current->borrowed) {
		attention_is_postponed = true;
		return;
	}
	if (current->own_core == this_core)
		share_cpu();
	thread_visit(current->own_core);
	if (current->id_to_set)
		*__atomic_exchange_n(&current->id_to_set, NULL, __ATOMIC_RELAXED) = current->id;
	signals_deliver();
	if (list_is_empty(&ready))
		turn_end = NEVER;
	else if (turn_end == NEVER)
		turn_end = deadline_after(TURN);
	node_set_alarm(MIN(turn_end, timers_next_deadline()));
}

uint64_t thread_busy_time(const struct thread *thread)
{
	return thread->busy_time + (thread == current ? node_time() - turn_start : 0);
}

uint64_t threads_busy_time(void)
{
	return current_process->busy_time + node_time() - turn_start;
}
