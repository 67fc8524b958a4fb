// SPDX-License-Identifier: GPL-2.0-only
/* The commands that watch a cell: console and wait. */
#include "command.h"
#include "output.h"
#include "units.h"
#include "watch.h"

static bool print_console(struct watch *watch, bool follow, bool json, struct error *error)
{
	struct error end;

	for (;;) {
		if (!watch_read(watch, error))
			return false;
		if (!follow || watch->text.size || watch->console.lost)
			output_text(&watch->text, watch->console.lost, json);
		if (!output_flush(error))
			return false;
		if (!follow || watch_cell_has_ended(watch))
			break;
		watch_pause(watch, -1);
	}
	if (follow && watch->status.state == CLOISTER_STATE_FAILED) {
		watch_explain_end(watch, &end);
		notice("%s", end.text);
	}
	return true;
}

enum status command_cell_console(struct invocation *call)
{
	bool follow = call->options[OPTION_FOLLOW], json = call->options[OPTION_JSON], done;
	const char *name = call->operands[0];
	struct watch watch;

	if (call->options[OPTION_ATTACH] && (follow || json)) {
		error_set(&call->error, "--attach cannot go with --%s", follow ? "follow" : "json");
		return STATUS_USAGE;
	}
	if (!call_open(call, CONTROL_LOOK))
		return STATUS_FAILED;
	if (call->options[OPTION_ATTACH])
		return status_of(attach(&call->control, name, &call->error));
	done = watch_begin(&watch, &call->control, name, &call->error) &&
	       print_console(&watch, follow, json, &call->error);
	watch_end(&watch);
	return status_of(done);
}

enum status command_cell_wait(struct invocation *call)
{
	static const enum status statuses[] = {
		[WAIT_DONE] = STATUS_DONE,
		[WAIT_FAILED] = STATUS_FAILED,
		[WAIT_TIMED_OUT] = STATUS_TIMED_OUT,
	};
	const char *text = call->options[OPTION_FOR], *timeout = call->options[OPTION_TIMEOUT];
	int64_t deadline = NO_DEADLINE, milliseconds;
	enum wait_result result;
	struct watch watch;
	struct error cause;

	if (text && !*text) {
		error_set(&call->error, "the text is empty");
		return refuse_option_value(call, OPTION_FOR);
	}
	if (timeout) {
		if (!seconds_parse(timeout, &milliseconds, &call->error))
			return refuse_option_value(call, OPTION_TIMEOUT);
		deadline = now_ms() + milliseconds;
	}
	if (!call_open(call, CONTROL_LOOK) ||
	    !watch_begin(&watch, &call->control, call->operands[0], &call->error))
		return STATUS_FAILED;

	result = text ? watch_until_text(&watch, text, deadline, &cause)
		      : watch_until_stopped(&watch, deadline, &cause);
	watch_end(&watch);
	if (call->options[OPTION_JSON])
		show_cell(call, call->operands[0]);
	if (result != WAIT_DONE)
		call->error = cause;
	return statuses[result];
}
