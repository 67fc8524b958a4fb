// SPDX-License-Identifier: GPL-2.0-only
/* State changes wake us through poll(). Console text causes no exit, so it has to be polled for. */
#include <poll.h>
#include <string.h>

#include "crash.h"
#include "daemon.h"
#include "explain.h"
#include "kept_console.h"
#include "watch.h"

#define CONSOLE_INTERVAL_MS 20

bool watch_begin(struct watch *watch, struct control *control, const char *name,
		 struct error *error)
{
	*watch = (struct watch){ .control = control, .console.cell = name };
	if (!control_status(control, name, &watch->status, error))
		return false;
	return watch->status.id != CLOISTER_ROOT_ID ||
	       fail(error, "the root cell has no console here, and never stops; name another cell");
}

static bool update_status(struct watch *watch, struct error *error)
{
	struct cloister_status_request status;
	bool found = control_status(watch->control, watch->console.cell, &status, error);

	if (found ? status.serial != watch->status.serial
		  : status.request.refusal == CLOISTER_REFUSAL_NO_CELL)
		return fail(error, "cell \"%s\" was destroyed", watch->console.cell);
	if (found)
		watch->status = status;
	return found;
}

/* What the ring has lost, cloisterd may have kept. */
static bool read_console(struct watch *watch, struct error *error)
{
	struct text_reader *console = &watch->console;
	uint64_t start = console->position, missing;

	console->lost = 0;
	if (!control_read_once(watch->control, console, 0, &watch->bytes, error))
		return false;
	if (console->lost)
		kept_console_read(run_path(watch->status.serial, "", "").text, start,
				  console->position, &watch->bytes);
	missing = console->lost - watch->bytes.size;
	if (!control_read(watch->control, console, &watch->bytes, error))
		return false;
	console->lost += missing;
	return true;
}

bool watch_read(struct watch *watch, struct error *error)
{
	buffer_drop(&watch->bytes, watch->bytes.size);
	buffer_drop(&watch->text, watch->text.size);
	if (!update_status(watch, error) || !read_console(watch, error))
		return false;
	text_filter(&watch->filter, watch->bytes.data, watch->bytes.size, &watch->text);
	return true;
}

void watch_excerpt(struct control *control, const char *name, uint64_t start, uint64_t size,
		   struct buffer *text)
{
	struct error ignored;
	struct watch watch;

	if (watch_begin(&watch, control, name, &ignored)) {
		struct text_reader *console = &watch.console;

		console->position = start;
		control_read_once(control, console, size, &watch.bytes, &ignored);
		if (console->lost) {
			buffer_drop(&watch.bytes, watch.bytes.size);
			kept_console_read(run_path(watch.status.serial, "", "").text, start,
					  start + size, &watch.bytes);
		}
		text_filter(&watch.filter, watch.bytes.data, watch.bytes.size, text);
	}
	watch_end(&watch);
}

bool watch_cell_has_ended(const struct watch *watch)
{
	return watch->status.state == CLOISTER_STATE_STOPPED ||
	       (watch->status.state == CLOISTER_STATE_FAILED && !watch->status.will_restart);
}

void watch_explain_end(const struct watch *watch, struct error *sentence)
{
	const char *name = watch->console.cell;
	struct config config;
	struct crash crash;

	if (watch->status.state == CLOISTER_STATE_STOPPED) {
		error_set(sentence, "cell \"%s\" has stopped", name);
		return;
	}
	if (!control_config(watch->control, name, &config, sentence))
		config = (struct config){ .kind = KIND_BARE };
	crash_of_status(watch->control, &config, &watch->status, &crash);
	error_set(sentence, "cell \"%s\" failed: %s", name, crash.sentence.text);
	crash_free(&crash);
}

static bool sleep_for(const struct watch *watch, int input, int64_t milliseconds)
{
	struct pollfd files[] = { { input, POLLIN, 0 }, { watch->control->device, POLLIN, 0 } };

	return poll(files, ARRAY_SIZE(files), (int)MIN(milliseconds, INT_MAX)) > 0 &&
	       files[0].revents;
}

bool watch_pause(const struct watch *watch, int input)
{
	return sleep_for(watch, input, CONSOLE_INTERVAL_MS);
}

enum wait_result watch_until_stopped(struct watch *watch, int64_t deadline, struct error *error)
{
	uint64_t failures = watch->status.failures;

	while (watch->status.state != CLOISTER_STATE_STOPPED &&
	       watch->status.state != CLOISTER_STATE_FAILED && watch->status.failures == failures) {
		int64_t left = deadline - now_ms();

		if (left <= 0) {
			error_set(error, "timed out: cell \"%s\" is still %s", watch->console.cell,
				  state_name(watch->status.state));
			return WAIT_TIMED_OUT;
		}
		sleep_for(watch, -1, left);
		if (!update_status(watch, error))
			return WAIT_FAILED;
	}
	if (watch->status.state == CLOISTER_STATE_STOPPED)
		return WAIT_DONE;
	watch_explain_end(watch, error);
	return WAIT_FAILED;
}

/* `seen` keeps the end of earlier reads, in which the text may have begun. */
static bool shows(const struct watch *watch, const char *text, struct buffer *seen)
{
	if (watch->console.lost)
		buffer_drop(seen, seen->size);
	buffer_append_string(seen, buffer_string(&watch->text));
	if (strstr(seen->data, text))
		return true;
	buffer_drop(seen, seen->size - MIN(seen->size, strlen(text)));
	return false;
}

static enum wait_result scan(struct watch *watch, const char *text, int64_t deadline,
			     struct buffer *seen, struct error *error)
{
	struct error end;

	while (watch_read(watch, error)) {
		if (shows(watch, text, seen))
			return WAIT_DONE;
		if (watch_cell_has_ended(watch)) {
			watch_explain_end(watch, &end);
			error_set(error, "\"%s\" never appeared, and %s", text, end.text);
			break;
		}
		if (now_ms() >= deadline) {
			error_set(error, "timed out: cell \"%s\" has not shown \"%s\"",
				  watch->console.cell, text);
			return WAIT_TIMED_OUT;
		}
		watch_pause(watch, -1);
	}
	return WAIT_FAILED;
}

enum wait_result watch_until_text(struct watch *watch, const char *text, int64_t deadline,
				  struct error *error)
{
	struct buffer seen = { 0 };
	enum wait_result result;

	watch->console.position = watch->status.console_start;
	result = scan(watch, text, deadline, &seen, error);
	buffer_free(&seen);
	return result;
}

void watch_end(struct watch *watch)
{
	buffer_free(&watch->bytes);
	buffer_free(&watch->text);
}
