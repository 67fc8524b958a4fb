/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The signals that wait on a thread or on a process. Real-time signals and those of timers are
 * queued, and of any other number one can wait. Any core may call these.
 */
#ifndef LIBOS_PENDING_H
#define LIBOS_PENDING_H

#include <signal.h>

#include "base/base.h"

#define SIGNAL_COUNT	   64
#define MAX_QUEUED_SIGNALS 1024

typedef uint64_t signal_set;

/* The fields of a siginfo_t. */
struct signal_cause {
	int code;
	int sender;	/* or the timer */
	uint64_t value; /* or the child's status */
	union {
		uid_t user;
		int overruns;
	};
};

/* All zeroes is an empty one. */
struct pending_signals {
	signal_set set;				      /* may be read at any time */
	struct signal_cause causes[SIGNAL_COUNT + 1]; /* the oldest of each number */
	struct queued_signal *later;
};

static inline signal_set signal_bit(int number)
{
	return 1ULL << (number - 1);
}

/* Returns -EAGAIN if the queue is full. */
long pending_add(struct pending_signals *pending, int number, struct signal_cause cause);
/* These two return whether there still was one. */
bool pending_take(struct pending_signals *pending, int number, struct signal_cause *cause);
bool pending_move(struct pending_signals *from, struct pending_signals *to, int number);
void pending_drop(struct pending_signals *pending, signal_set set);
/* Counts more expiries in the timer's signal. Returns whether that waits here. */
bool pending_add_overruns(struct pending_signals *pending, int number, int timer, uint64_t times);

#endif
