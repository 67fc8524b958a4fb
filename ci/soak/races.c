// SPDX-License-Identifier: GPL-2.0-only
/*
 * Holds one command at each of its steps in turn, and starts another on the same cell. They have to
 * end as if those that succeeded had run one after the other.
 */
#include "soak.h"

#define SET_UP	      "pool set --cpu-count 7 --memory 64M;cell run twins.dts"
#define HEAD_START_MS 150 /* in which the second ends, unless it has to wait for the first */

static const char *const lines[] = {
	"cell run single.dts",
	"cell load twins counter",
	"cell resize twins --cpu-count 2 --memory 26M",
	"kernel replace twins core-kernel-debug",
	"cell restart twins",
	"cell destroy twins",
};

#define LINES ARRAY_SIZE(lines)

/* After one line, and after one and then another, whether or not that succeeds. */
static struct buffer alone[LINES], in_turn[LINES][LINES];

static void start_afresh(void)
{
	destroy_cells();
	commands_run(SET_UP);
}

static const struct buffer *outcome_of(size_t first, size_t second)
{
	struct command command;

	if (!in_turn[first][second].size) {
		start_afresh();
		commands_run(lines[first]);
		if (!alone[first].size)
			snapshot_settled(&alone[first]);
		command_start(&command, lines[second], false);
		command_finish(&command);
		snapshot_settled(&in_turn[first][second]);
	}
	return &in_turn[first][second];
}

static bool race(size_t first, size_t second, unsigned int nth)
{
	const struct buffer *right[] = { outcome_of(first, second), outcome_of(second, first) };
	struct command held, other;
	struct error what;

	start_afresh();
	command_start(&held, lines[first], true);
	if (!trace_until(held.process, &held, MOMENTS_CHANGING, nth)) {
		command_finish(&held);
		return false;
	}
	command_start(&other, lines[second], false);
	command_ends_within(&other, HEAD_START_MS);
	trace_release(held.process);
	command_finish(&held);
	command_finish(&other);

	error_set(&what, "\"%s\" (%d: %s) met \"%s\" (%d: %s) at step %u", held.line, held.status,
		  held.said.text, other.line, other.status, other.said.text, nth);
	if (held.status && other.status)
		give_up("%s", what.text);
	if (held.status || other.status)
		right[0] = right[1] = &alone[held.status ? second : first];
	snapshot_await(right, ARRAY_SIZE(right), what.text);
	cells_must_not_have_failed();
	return true;
}

void race_commands(unsigned int stride)
{
	unsigned int races = 0;

	for (size_t pair = stride / 2; pair < LINES * LINES; pair += stride)
		for (unsigned int nth = 1; race(pair / LINES, pair % LINES, nth); nth++)
			races++;
	destroy_cells();
	printf("%u races\n", races);
}
