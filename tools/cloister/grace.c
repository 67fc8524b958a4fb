// SPDX-License-Identifier: GPL-2.0-only
/* The first half of `cell stop --grace`, during which other commands can go on. */
#include <cloister/console-user.h>
#include <cloister/resize.h>

#include "command.h"
#include "output.h"
#include "watch.h"

static bool ask(struct control *control, const char *name, struct error *error)
{
	struct buffer keys = { 0 };
	struct config config;
	bool asked;

	if (!control_config(control, name, &config, error))
		return false;
	if (config.kind == KIND_LINUX)
		return control_act(control, CLOISTER_CELL_POWER_OFF, name, error);
	if (config.kind != KIND_DATAPLANE)
		return fail(error, "a %s cell cannot be asked to end", kind_name(config.kind));
	buffer_append_string(&keys, CLOISTER_CONSOLE_TERMINATE);
	asked = control_type(control, name, &keys, error) &&
		(!keys.size || fail(error, "cell \"%s\" is not reading its console", name));
	buffer_free(&keys);
	return asked;
}

void ask_to_stop(struct control *control, const char *name, int64_t milliseconds)
{
	int64_t deadline = now_ms() + milliseconds;
	struct error cause;
	struct watch watch;

	if (watch_begin(&watch, control, name, &cause) &&
	    watch.status.state == CLOISTER_STATE_RUNNING &&
	    (!ask(control, name, &cause) ||
	     watch_until_stopped(&watch, deadline, &cause) == WAIT_TIMED_OUT))
		notice("%s; it is stopped by force", cause.text);
	watch_end(&watch);
}
