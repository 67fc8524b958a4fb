// SPDX-License-Identifier: GPL-2.0-only
/* Only the variable tells a cell's watchdog from a machine's, which is not ours to start. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include <cloister/net.h>

#include "base/number.h"
#include "watchdog.h"

#define MEALS_PER_TIMEOUT 4
#define US_PER_MEAL_MS	  (1000 / MEALS_PER_TIMEOUT)

static int device = -1;
static int64_t timeout_ms;

static bool send_byte(char byte)
{
	const char *text = getenv("CLOISTER_WATCHDOG_MS");

	if (!text || !parse_integer(bytes_of(text), &timeout_ms))
		return false;
	if (device < 0)
		device = open("/dev/watchdog", O_WRONLY | O_CLOEXEC);
	if (device < 0 || write(device, &byte, 1) != 1)
		err(EXIT_FAILURE, "cannot feed /dev/watchdog");
	return true;
}

static void feed(struct net_timer *timer)
{
	if (send_byte(0))
		net_timer_start(timer, timeout_ms * US_PER_MEAL_MS);
}

void watchdog_start(void)
{
	static struct net_timer timer = { .expired = feed };

	feed(&timer);
}

void watchdog_rest(void)
{
	if (send_byte('V'))
		close(device);
	device = -1;
}
