/* SPDX-License-Identifier: BSD-2-Clause */
/* Timers, and the times that calls are given. All deadlines are on the node's clock. */
#ifndef LIBOS_TIMER_H
#define LIBOS_TIMER_H

#include "node/node.h"
#include "time/clocks.h"

struct timer {
	struct list link;
	uint64_t deadline;
	uint64_t period; /* or 0 */
	void (*expire)(struct timer *timer, uint64_t times);
};

/* NEVER stops it. */
void timer_set(struct timer *timer, uint64_t deadline, uint64_t period);
/* 0 if it is stopped. */
uint64_t timer_remaining(const struct timer *timer);
/* As timer_gettime() and timer_settime() have them. `old` may be NULL. */
struct itimerspec timer_setting(const struct timer *timer);
long timer_change(struct timer *timer, clockid_t clock, bool absolute, struct itimerspec value,
		  struct itimerspec *old);
uint64_t timers_next_deadline(void);
void timers_expire(void);

uint64_t deadline_after(uint64_t duration);
/* The deadline at which a clock reads `time`. */
uint64_t deadline_at(clockid_t clock, uint64_t time);
/* These return nanoseconds, or -EINVAL. */
long from_timespec(const struct timespec *time);
long from_timeval(const struct timeval *time);
/* A relative time-out, where NULL or a negative number of milliseconds stands for none. */
long deadline_from_timeout(const struct timespec *timeout, uint64_t *deadline);
uint64_t deadline_from_milliseconds(int timeout);
uint64_t time_until(uint64_t deadline);

#endif
