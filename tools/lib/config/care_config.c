// SPDX-License-Identifier: GPL-2.0-only
/* on-failure, watchdog and watchdog-start. */
#include <stdio.h>

#include "config.h"
#include "units.h"

/* How long each kind may take to boot, unless the cell file says. */
static const uint32_t first_meal_ms[] = {
	[KIND_BARE] = 2 * MS_PER_SECOND,
	[KIND_CORE] = 5 * MS_PER_SECOND,
	[KIND_DATAPLANE] = 60 * MS_PER_SECOND,
	[KIND_LINUX] = 120 * MS_PER_SECOND,
};

bool read_on_failure(struct config *config, struct value value, struct error *error)
{
	const char *text;

	if (!value_to_text(value, "restart", &text, error))
		return false;
	config->care.restarts = is_word(text, "restart");
	return config->care.restarts || is_word(text, "stop") ||
	       fail(error, "\"%s\" is neither \"stop\" nor \"restart\"", text);
}

void write_on_failure(const struct config *config, struct buffer *value)
{
	if (config->care.restarts)
		buffer_append(value, "restart", sizeof("restart"));
}

static bool read_time(struct value value, uint32_t *milliseconds, struct error *error)
{
	uint64_t nanoseconds;
	const char *text;

	if (!value_to_text(value, "500ms", &text, error) || !time_parse(text, &nanoseconds, error))
		return false;
	if (nanoseconds < MIN_WATCHDOG_MS * NS_PER_MS || nanoseconds > MAX_WATCHDOG_NS)
		return fail(error, "\"%s\" is not from %dms to a day", text, MIN_WATCHDOG_MS);
	*milliseconds = howmany(nanoseconds, NS_PER_MS);
	return true;
}

static void write_time(uint32_t milliseconds, struct buffer *value)
{
	char text[sizeof("4294967295ms")];

	if (milliseconds)
		buffer_append(value, text, snprintf(text, sizeof(text), "%ums", milliseconds) + 1);
}

bool read_watchdog(struct config *config, struct value value, struct error *error)
{
	return read_time(value, &config->care.watchdog_ms, error);
}

void write_watchdog(const struct config *config, struct buffer *value)
{
	write_time(config->care.watchdog_ms, value);
}

bool read_watchdog_start(struct config *config, struct value value, struct error *error)
{
	return read_time(value, &config->care.first_meal_ms, error);
}

void write_watchdog_start(const struct config *config, struct buffer *value)
{
	write_time(config->care.first_meal_ms, value);
}

bool care_config_finish(struct config *config, struct error *error)
{
	struct cloister_care *care = &config->care;

	if (care->first_meal_ms && !care->watchdog_ms)
		return fail(error,
			    "watchdog-start: the cell has no watchdog; set \"watchdog\" too");
	if (care->watchdog_ms && !care->first_meal_ms)
		care->first_meal_ms = MAX(first_meal_ms[config->kind], care->watchdog_ms);
	return true;
}
