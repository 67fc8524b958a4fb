/* SPDX-License-Identifier: GPL-2.0-only */
/* Follows one cell's state and console over time. */
#ifndef TOOLS_WATCH_H
#define TOOLS_WATCH_H

#include "control.h"
#include "text.h"

#define NO_DEADLINE INT64_MAX

struct watch {
	struct control *control;
	struct text_reader console;
	struct text_filter filter;
	struct cloister_status_request status;
	struct buffer bytes, text; /* what the last watch_read() got: as written, and filtered */
};

enum wait_result {
	WAIT_DONE,
	WAIT_FAILED,
	WAIT_TIMED_OUT,
};

/* The console is read from its beginning. */
bool watch_begin(struct watch *watch, struct control *control, const char *name,
		 struct error *error);
/* Gets the state and then the console, so a cell seen to have ended has no more to say. */
bool watch_read(struct watch *watch, struct error *error);
/* One that is to be restarted has not. */
bool watch_cell_has_ended(const struct watch *watch);
/* Says how the cell ended. */
void watch_explain_end(const struct watch *watch, struct error *sentence);
/*
 * Sleeps until the console is worth another look, a cell changes state or `input` is readable,
 * and returns whether that is so. `input` may be -1.
 */
bool watch_pause(const struct watch *watch, int input);
/*
 * Both take a time from now_ms(), and leave a sentence unless the result is WAIT_DONE. The first
 * ends at any failure, and the second goes on through restarts.
 */
enum wait_result watch_until_stopped(struct watch *watch, int64_t deadline, struct error *error);
enum wait_result watch_until_text(struct watch *watch, const char *text, int64_t deadline,
				  struct error *error);
void watch_end(struct watch *watch);
/* Appends that part of a console, filtered, as far as it is still there. */
void watch_excerpt(struct control *control, const char *name, uint64_t start, uint64_t size,
		   struct buffer *text);

#endif
