// SPDX-License-Identifier: BSD-2-Clause
/* Signals are rare, so one lock serves all that wait. */
#include "base/lock.h"
#include "threads/pending.h"

#define FIRST_REAL_TIME 32 /* the C library keeps the first few for itself */

struct queued_signal {
	struct queued_signal *next;
	int number;
	struct signal_cause cause;
};

static SHARED struct lock lock;

static long enqueue(struct pending_signals *pending, int number, struct signal_cause cause,
		    unsigned int room)
{
	struct queued_signal **end = &pending->later;

	for (; *end; end = &(*end)->next)
		if (!--room)
			return -EAGAIN;
	*end = heap_take(sizeof(**end));
	if (!*end)
		return -EAGAIN;
	**end = (struct queued_signal){ .number = number, .cause = cause };
	return 0;
}

static long add(struct pending_signals *pending, int number, struct signal_cause cause,
		unsigned int room)
{
	if (!(pending->set & signal_bit(number))) {
		pending->causes[number] = cause;
		__atomic_fetch_or(&pending->set, signal_bit(number), __ATOMIC_SEQ_CST);
		return 0;
	}
	if (number < FIRST_REAL_TIME && cause.code != SI_TIMER)
		return 0;
	return enqueue(pending, number, cause, room);
}

static bool take(struct pending_signals *pending, int number, struct signal_cause *cause)
{
	struct queued_signal **place = &pending->later, *next;

	if (!(pending->set & signal_bit(number)))
		return false;
	*cause = pending->causes[number];
	while (*place && (*place)->number != number)
		place = &(*place)->next;
	next = *place;
	if (next) {
		pending->causes[number] = next->cause;
		*place = next->next;
		heap_give(next);
	} else {
		__atomic_fetch_and(&pending->set, ~signal_bit(number), __ATOMIC_SEQ_CST);
	}
	return true;
}

long pending_add(struct pending_signals *pending, int number, struct signal_cause cause)
{
	long result;

	lock_take(&lock);
	result = add(pending, number, cause, MAX_QUEUED_SIGNALS);
	lock_give(&lock);
	return result;
}

bool pending_take(struct pending_signals *pending, int number, struct signal_cause *cause)
{
	bool found;

	lock_take(&lock);
	found = take(pending, number, cause);
	lock_give(&lock);
	return found;
}

/* Its sender has been told that there was room. */
bool pending_move(struct pending_signals *from, struct pending_signals *to, int number)
{
	struct signal_cause cause;
	bool found;

	lock_take(&lock);
	found = take(from, number, &cause);
	if (found)
		add(to, number, cause, UINT_MAX);
	lock_give(&lock);
	return found;
}

void pending_drop(struct pending_signals *pending, signal_set set)
{
	struct signal_cause cause;

	lock_take(&lock);
	for (signal_set left; (left = pending->set & set);)
		take(pending, __builtin_ctzll(left) + 1, &cause);
	lock_give(&lock);
}

static bool count_in(struct signal_cause *cause, int timer, uint64_t times)
{
	if (cause->code != SI_TIMER || cause->sender != timer)
		return false;
	cause->overruns = MIN(cause->overruns + times, INT_MAX);
	return true;
}

bool pending_add_overruns(struct pending_signals *pending, int number, int timer, uint64_t times)
{
	bool found;

	lock_take(&lock);
	found = pending->set & signal_bit(number) &&
		count_in(&pending->causes[number], timer, times);
	for (struct queued_signal *next = pending->later; next && !found; next = next->next)
		found = count_in(&next->cause, timer, times);
	lock_give(&lock);
	return found;
}
