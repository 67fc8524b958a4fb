// SPDX-License-Identifier: BSD-2-Clause
/*
 * When this core's stack runs. While traffic flows the core is awake: it polls whenever it has no
 * thread to run, and takes no interrupt from the NIC. A timer keeps the stack going beside a
 * program that never waits. After a quiet spell it falls asleep, until a doorbell or a timer of the
 * stack's.
 */
#include "../../net/loop/marks.h"
#include "files/file.h"
#include "network/internal.h"
#include "time/timer.h"

#define MAX_CONNECTIONS 65536
#define LONGEST_NEGLECT (10 * MILLISECOND)
#define NAP		MILLISECOND /* if the doorbell cannot be armed */
/* A program asks for ready files several times for each request, mostly just after a round. */
#define CHANCES_PER_ROUND 8

static bool started, awake, rung;
static bool lively;  /* there was traffic since the last tick */
static bool pending; /* calls have left work for the next round */
static unsigned int chances;
static uint64_t quiet_since; /* or 0 */
static struct timer ticker;
static struct frame *empty[FRAME_BATCH];
static unsigned int empties_missing = FRAME_BATCH; /* at the front */

static uint64_t now_us(void)
{
	return node_time() / MICROSECOND;
}

static APART void wake_up(void)
{
	awake = true;
	mailbox_wake_up();
	if (has_the_nic())
		driver_disarm();
	timer_set(&ticker, deadline_after(LONGEST_NEGLECT), 0);
}

static void note_traffic(void)
{
	lively = true;
	quiet_since = 0;
	if (!awake)
		wake_up();
}

HOT void host_send(const struct departure *departures, unsigned int count)
{
	if (has_the_nic() && driver_is_ready()) {
		driver_send(departures, count);
		return;
	}
	for (unsigned int index = 0; index < count; index++)
		mailbox_post_copy(HOME_CORE, &departures[index], ERRAND_SEND);
}

static unsigned int receive_from_nic(struct frame **frames)
{
	unsigned int count;

	for (; empties_missing; empties_missing--)
		if (!(empty[empties_missing - 1] = frame_take()))
			return 0;
	count = empties_missing = driver_is_ready() ? driver_receive(empty) : 0;
	for (unsigned int index = 0; index < count; index++)
		frames[index] = empty[index];
	return count;
}

static APART bool run_round(void)
{
	struct frame *frames[FRAME_BATCH];
	bool found = mailbox_has_work();
	unsigned int count = found ? mailbox_serve(frames) : 0;

	/* Other cores send mostly, so the NIC has its turn in nearly every round. */
	if (!count && has_the_nic())
		count = receive_from_nic(frames);
	found |= count > 0;
	if (core_count > 1)
		count = steer(frames, count);
	pending = false;
	chances = 0;
	files_in_backlog = 0;
	found |= embedded_round(frames, count, now_us());
	if (found) {
		note_traffic();
		mark_work();
	}
	return found;
}

/* Returns false if work came meanwhile. */
static bool fall_asleep(void)
{
	if (awake && (!mailbox_fall_asleep() || (has_the_nic() && !driver_arm()))) {
		mailbox_wake_up();
		timer_set(&ticker, deadline_after(NAP), 0);
		return !run_round();
	}
	awake = false;
	timer_set(&ticker, MAX(embedded_due_us(), 1) * MICROSECOND, 0);
	return true;
}

static void tick(struct timer *timer, uint64_t times)
{
	(void)times;
	if (rung && !awake)
		wake_up();
	rung = false;
	run_round();
	addresses_share();
	if (lively || (awake && quiet_since && node_time() - quiet_since < core_poll_time))
		timer_set(timer, deadline_after(LONGEST_NEGLECT), 0);
	else
		fall_asleep();
	lively = false;
	mark_work();
}

void network_ring(void)
{
	if (awake || !started)
		return;
	rung = true;
	timer_set(&ticker, 1, 0);
}

static bool serve(bool idle)
{
	uint64_t now;

	if (!idle)
		return (pending || ++chances >= CHANCES_PER_ROUND) && run_round();
	if (!awake || run_round())
		return awake;
	now = node_time();
	quiet_since = quiet_since ?: now;
	if (now - quiet_since < core_poll_time)
		return true;
	lively = false;
	return !fall_asleep();
}

bool rounds_start(void)
{
	static struct service service = { .poll = serve };

	if (embedded_start(&network.traits, MAX_CONNECTIONS, now_us()))
		return false;
	started = true;
	ticker.expire = tick;
	service_add(&service);
	note_traffic();
	return true;
}

bool network_enter(void)
{
	if (!started && network.has_nic && rounds_start())
		addresses_share();
	if (started && !awake)
		embedded_set_clock(now_us());
	return started;
}

APART void network_poll(void)
{
	if (started)
		run_round();
}

void network_flush(void)
{
	if (!started)
		return;
	if (!awake)
		embedded_set_clock(now_us());
	note_traffic();
	embedded_flush();
}

void network_flush_reply(void)
{
	if (files_in_backlog && --files_in_backlog)
		network_flush_soon();
	else
		network_flush();
}

void network_flush_soon(void)
{
	pending = true;
	note_traffic();
}

void network_flush_later(void)
{
	note_traffic();
}
