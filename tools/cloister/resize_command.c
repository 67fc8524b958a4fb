// SPDX-License-Identifier: GPL-2.0-only
/* `cell resize`, which is silent without --json. */
#include <string.h>

#include "command.h"
#include "resize.h"
#include "units.h"

static bool parse_cpu_count(const char *text, struct resize *resize, struct error *error)
{
	return count_parse(text, MAX_CPUS, &resize->cpu_count, error) &&
	       (resize->cpu_count || fail(error, "a cell needs at least one CPU"));
}

static bool parse_memory(const char *text, struct resize *resize, struct error *error)
{
	return memory_parse(text, &resize->memory, error) &&
	       (resize->memory || fail(error, "a cell needs some memory"));
}

static bool parse_timeout(const char *text, struct resize *resize, struct error *error)
{
	int64_t milliseconds;

	if (!seconds_parse(text, &milliseconds, error))
		return false;
	if (milliseconds < 1 || milliseconds > CLOISTER_MAX_RESIZE_TIMEOUT_MS)
		return fail(error, "this has to be above 0, and at most %d",
			    CLOISTER_MAX_RESIZE_TIMEOUT_MS / MS_PER_SECOND);
	resize->timeout_ms = milliseconds;
	return true;
}

/* Root is where things come from anyway. */
static bool parse_donor(const char *text, struct resize *resize, struct error *error)
{
	(void)error;
	resize->donor = strcmp(text, ROOT_NAME) != 0 ? text : NULL;
	return true;
}

static const struct {
	enum option_id option;
	bool (*parse)(const char *text, struct resize *resize, struct error *error);
} parsers[] = {
	{ OPTION_CPU_COUNT, parse_cpu_count },
	{ OPTION_MEMORY, parse_memory },
	{ OPTION_TIMEOUT, parse_timeout },
	{ OPTION_FROM, parse_donor },
};

static uint64_t failures_of(struct control *control, const char *name)
{
	struct cloister_status_request status;
	struct error ignored;

	return name && control_status(control, name, &status, &ignored) ? status.failures : 0;
}

/* A cell that dies of a resize may well end up at the size that was wanted. */
static bool resize_unharmed(struct control *control, const struct resize *resize,
			    struct error *error)
{
	const char *names[] = { resize->cell, resize->donor };
	const uint64_t before[] = { failures_of(control, names[0]),
				    failures_of(control, names[1]) };
	bool done = cell_resize(control, resize, error);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (failures_of(control, names[i]) > before[i])
			return fail(
				error,
				"cell \"%s\" failed meanwhile; `cloister cell show %s` has the cause, and its size",
				names[i], names[i]);
	return done;
}

enum status command_cell_resize(struct invocation *call)
{
	struct resize resize = { .cell = call->operands[0],
				 .timeout_ms = DEFAULT_RESIZE_TIMEOUT_MS };

	for (size_t i = 0; i < ARRAY_SIZE(parsers); i++) {
		const char *text = call->options[parsers[i].option];

		if (text && !parsers[i].parse(text, &resize, &call->error))
			return refuse_option_value(call, parsers[i].option);
	}
	if (!resize.cpu_count && !resize.memory) {
		error_set(&call->error, "--cpu-count or --memory is missing");
		return STATUS_USAGE;
	}
	return status_of(call_open(call, CONTROL_LOOK) &&
			 resize_unharmed(&call->control, &resize, &call->error) &&
			 (!call->options[OPTION_JSON] || show_cell(call, resize.cell)));
}
