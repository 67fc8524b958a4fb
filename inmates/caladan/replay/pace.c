// SPDX-License-Identifier: GPL-2.0-only
/* A replayer's clock, and its options about speed and numbers. */
#include <ctype.h>
#include <err.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/prctl.h>
#include <time.h>

#include "pace.h"

#define EXIT_USAGE 2
#define SLOWEST	   0.01

double pace_read_speed(const char *text)
{
	char *end;
	double speed = strtod(text, &end);

	if (!strcasecmp(text, "max"))
		return INFINITY;
	if (!(speed >= SLOWEST) || (*end && strcasecmp(end, "x") != 0))
		errx(EXIT_USAGE, "--speed takes a factor of %g or more, or max", SLOWEST);
	return speed;
}

unsigned int pace_read_count(const char *option, const char *text, unsigned int most)
{
	char *end;
	unsigned long count = strtoul(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || !count || count > most)
		errx(EXIT_USAGE, "%s takes a number from 1 to %u", option, most);
	return count;
}

uint64_t pace_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * PACE_NS_PER_SECOND + now.tv_nsec;
}

struct pace pace_start(double speed)
{
	prctl(PR_SET_TIMERSLACK, 1); /* or every sleep ends 50 microseconds late */
	return (struct pace){ speed, pace_now() };
}

uint64_t pace_due(const struct pace *pace, uint64_t time)
{
	return pace->start + (uint64_t)((double)time / pace->speed);
}

bool pace_wait(int descriptor, uint64_t until)
{
	uint64_t now = pace_now(), rest = until > now ? until - now : 0;
	struct timespec timeout = { rest / PACE_NS_PER_SECOND, rest % PACE_NS_PER_SECOND };

	return ppoll(&(struct pollfd){ .fd = descriptor, .events = POLLIN }, 1, &timeout, NULL) > 0;
}
