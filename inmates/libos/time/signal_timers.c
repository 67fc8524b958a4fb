// SPDX-License-Identifier: BSD-2-Clause
/*
 * timer_create() and its kin. The timers run on the home core. Each has at most one signal waiting,
 * and that counts the expiries that follow it.
 */
#include "threads/thread.h"

struct signal_timer {
	struct list link;
	struct timer timer;
	struct process *process;
	clockid_t clock;
	int id;
	int number;    /* of the signal, or 0 for none */
	int thread_id; /* that gets it, or 0 for any */
	uint64_t value;
	int overruns; /* of the signal last taken */
};

/* Held to change a process's list, and to read it on another core than the home core. */
static SHARED struct lock lock;

static struct signal_timer *find(int id)
{
	for_each_item(timer, &current_process->timers, struct signal_timer, link)
		if (timer->id == id)
			return timer;
	return NULL;
}

void signal_timer_note(int id, int overruns)
{
	struct signal_timer *timer;

	lock_take(&lock);
	timer = find(id);
	if (timer)
		timer->overruns = overruns;
	lock_give(&lock);
}

/* A signal moves only from the process to a thread, so this order misses none. */
static bool add_overruns(const struct signal_timer *timer, uint64_t times)
{
	if (pending_add_overruns(&timer->process->pending, timer->number, timer->id, times))
		return true;
	for_each_item(thread, &timer->process->threads, struct thread, link)
		if (pending_add_overruns(&thread->signals.pending, timer->number, timer->id, times))
			return true;
	return false;
}

static struct thread *thread_in(const struct process *process, int id)
{
	for_each_item(thread, &process->threads, struct thread, link)
		if (thread->id == id)
			return thread;
	return NULL;
}

static void expire(struct timer *expired, uint64_t times)
{
	const struct signal_timer *timer = OWNER_OF(expired, struct signal_timer, timer);
	struct thread *thread = thread_in(timer->process, timer->thread_id);
	struct signal_cause cause = { SI_TIMER, timer->id, timer->value,
				      .overruns = MIN(times - 1, INT_MAX) };

	if (!timer->number || add_overruns(timer, times))
		return;
	if (thread)
		signal_send(thread, timer->number, cause);
	else if (!timer->thread_id)
		signal_process(timer->process, timer->number, cause);
}

static long take_event(struct signal_timer *timer, const struct sigevent *event)
{
	int how = event->sigev_notify;

	if (how == SIGEV_NONE)
		return 0;
	timer->number = event->sigev_signo;
	timer->value = (uintptr_t)event->sigev_value.sival_ptr;
	if (how == SIGEV_THREAD_ID) {
		timer->thread_id = event->_sigev_un._tid;
		if (!thread_in(current_process, timer->thread_id))
			return -EINVAL;
	} else if (how != SIGEV_SIGNAL && how != SIGEV_THREAD) {
		return -EINVAL;
	}
	return is_signal(timer->number) ? 0 : -EINVAL;
}

/* Ids only rise, so a deleted timer's last signal is never taken for a new one's. */
static long add(struct signal_timer model)
{
	struct signal_timer *timer;
	unsigned int count = 0;

	for_each_item(other, &current_process->timers, struct signal_timer, link)
		count++;
	timer = count < MAX_QUEUED_SIGNALS && model.id < INT_MAX ? heap_take(sizeof(*timer)) : NULL;
	if (!timer)
		return -EAGAIN;
	*timer = model;
	current_process->next_timer_id++;
	lock_take(&lock);
	list_add_before(&current_process->timers, &timer->link);
	lock_give(&lock);
	return 0;
}

long sys_timer_create(clockid_t clock, const struct sigevent *event, int *id)
{
	struct signal_timer model = { .timer.expire = expire,
				      .process = current_process,
				      .clock = clock,
				      .id = current_process->next_timer_id };
	const struct sigevent usual = { .sigev_value.sival_int = model.id, .sigev_signo = SIGALRM };

	if (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID)
		return unsupported(EOPNOTSUPP, "a timer of CPU time");
	if (!clock_is_wall(clock) && !clock_is_steady(clock))
		return -EINVAL;
	*id = model.id;
	return take_event(&model, event ?: &usual) ?: add(model);
}

long sys_timer_gettime(int id, struct itimerspec *value)
{
	const struct signal_timer *timer = find(id);

	if (timer)
		*value = timer_setting(&timer->timer);
	return timer ? 0 : -EINVAL;
}

long sys_timer_settime(int id, int flags, const struct itimerspec *value, struct itimerspec *old)
{
	struct signal_timer *timer = find(id);

	if (!timer || !value)
		return -EINVAL;
	return timer_change(&timer->timer, timer->clock, flags & TIMER_ABSTIME, *value, old);
}

long sys_timer_getoverrun(int id)
{
	return find(id) ? find(id)->overruns : -EINVAL;
}

static void destroy(struct signal_timer *timer)
{
	timer_set(&timer->timer, NEVER, 0);
	lock_take(&lock);
	list_remove(&timer->link);
	lock_give(&lock);
	heap_give(timer);
}

long sys_timer_delete(int id)
{
	struct signal_timer *timer = find(id);

	if (timer)
		destroy(timer);
	return timer ? 0 : -EINVAL;
}

void signal_timers_release(void)
{
	for_each_item(timer, &current_process->timers, struct signal_timer, link)
		destroy(timer);
}
