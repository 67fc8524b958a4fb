// SPDX-License-Identifier: BSD-2-Clause
/* The running timers are a list, earliest first. */
#include "time/timer.h"

#define MOST_SECONDS (INT64_MAX / NANOSECONDS - 1)

static struct list timers = EMPTY_LIST(timers);

static struct timer *timer_of(struct list *link)
{
	return OWNER_OF(link, struct timer, link);
}

void timer_set(struct timer *timer, uint64_t deadline, uint64_t period)
{
	struct list *place = &timers;

	list_remove(&timer->link);
	timer->deadline = deadline;
	timer->period = period;
	if (deadline == NEVER)
		return;
	while (place->previous != &timers && timer_of(place->previous)->deadline > deadline)
		place = place->previous;
	list_add_before(place, &timer->link);
	node_attention = true; /* the alarm may have to be earlier */
}

uint64_t time_until(uint64_t deadline)
{
	uint64_t now = node_time();

	return MAX(deadline, now) - now;
}

uint64_t timer_remaining(const struct timer *timer)
{
	return list_holds(&timer->link) ? time_until(timer->deadline) ?: 1 : 0;
}

struct itimerspec timer_setting(const struct timer *timer)
{
	return (struct itimerspec){ to_timespec(timer->period),
				    to_timespec(timer_remaining(timer)) };
}

long timer_change(struct timer *timer, clockid_t clock, bool absolute, struct itimerspec value,
		  struct itimerspec *old)
{
	long first = from_timespec(&value.it_value), period = from_timespec(&value.it_interval);
	uint64_t deadline;

	if (first < 0 || period < 0)
		return -EINVAL;
	if (old)
		*old = timer_setting(timer);
	deadline = absolute ? deadline_at(clock, first) : deadline_after(first);
	timer_set(timer, first ? deadline : NEVER, period);
	return 0;
}

uint64_t timers_next_deadline(void)
{
	return list_is_empty(&timers) ? NEVER : timer_of(timers.next)->deadline;
}

void timers_expire(void)
{
	uint64_t now = list_is_empty(&timers) ? 0 : node_time();

	while (timers_next_deadline() <= now) {
		struct timer *timer = timer_of(timers.next);
		uint64_t period = timer->period;
		uint64_t times = period ? (now - timer->deadline) / period + 1 : 1;

		timer_set(timer, period ? timer->deadline + times * period : NEVER, period);
		timer->expire(timer, times);
	}
}

uint64_t deadline_after(uint64_t duration)
{
	return node_time() + duration;
}

uint64_t deadline_at(clockid_t clock, uint64_t time)
{
	return clock_is_wall(clock) ? time - MIN(time, node_epoch()) : time;
}

static long to_nanoseconds(long seconds, unsigned long fraction, uint64_t unit)
{
	if (seconds < 0 || fraction >= NANOSECONDS / unit)
		return -EINVAL;
	return MIN((uint64_t)seconds, MOST_SECONDS) * NANOSECONDS + fraction * unit;
}

long from_timespec(const struct timespec *time)
{
	return to_nanoseconds(time->tv_sec, time->tv_nsec, 1);
}

long from_timeval(const struct timeval *time)
{
	return to_nanoseconds(time->tv_sec, time->tv_usec, MICROSECOND);
}

long deadline_from_timeout(const struct timespec *timeout, uint64_t *deadline)
{
	long duration = timeout ? from_timespec(timeout) : 0;

	if (duration < 0)
		return duration;
	*deadline = timeout ? deadline_after(duration) : NEVER;
	return 0;
}

uint64_t deadline_from_milliseconds(int timeout)
{
	if (timeout < 0)
		return NEVER;
	return timeout ? deadline_after(timeout * MILLISECOND) : 0;
}
