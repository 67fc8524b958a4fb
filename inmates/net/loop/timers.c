// SPDX-License-Identifier: BSD-2-Clause
/* The time of the round, and the timers. */
#include "backend.h"

uint64_t net_round_us;
struct net_timer *net_timers;

uint64_t net_now_us(void)
{
	return net_round_us;
}

void net_timer_stop(struct net_timer *timer)
{
	struct net_timer **place = &net_timers;

	if (!timer->due_us)
		return;
	while (*place != timer)
		place = &(*place)->next;
	*place = timer->next;
	timer->due_us = 0;
}

void net_timer_start(struct net_timer *timer, uint64_t delay_us)
{
	struct net_timer **place = &net_timers;

	net_timer_stop(timer);
	/* Never in this round, or a timer that starts itself would hold the loop. */
	timer->due_us = net_round_us + (delay_us ?: 1);
	while (*place && (*place)->due_us <= timer->due_us)
		place = &(*place)->next;
	timer->next = *place;
	*place = timer;
}

__attribute__((noinline)) void net_timers_run(void)
{
	while (net_timers_next_us() <= net_round_us) {
		struct net_timer *timer = net_timers;

		net_timer_stop(timer);
		timer->expired(timer);
	}
}
