/* SPDX-License-Identifier: GPL-2.0-only */
/* When a replayer does what. Caladan's and the store's share this folder. */
#ifndef REPLAY_PACE_H
#define REPLAY_PACE_H

#include <stdbool.h>
#include <stdint.h>

#define PACE_NS_PER_US	   1000ULL
#define PACE_NS_PER_SECOND 1000000000ULL
#define PACE_LONGEST_NS	   (366ULL * 24 * 60 * 60 * PACE_NS_PER_SECOND) /* of a trace */

struct pace {
	double speed; /* infinite for `max` */
	uint64_t start;
};

/* Both end the program with status 2 if the option's text is wrong. */
double pace_read_speed(const char *text);
unsigned int pace_read_count(const char *option, const char *text, unsigned int most);

/* All times are in nanoseconds. */
uint64_t pace_now(void);
struct pace pace_start(double speed);
/* When that is due which was recorded at `time`. */
uint64_t pace_due(const struct pace *pace, uint64_t time);
/* Sleeps until `descriptor` is readable, which it returns, or until then. */
bool pace_wait(int descriptor, uint64_t until);

#endif
