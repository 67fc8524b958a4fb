// SPDX-License-Identifier: GPL-2.0-only
/* The commands that change a cell. They are silent, but with --json show the cell afterwards. */
#include "command.h"
#include "daemon.h"
#include "janitor.h"
#include "output.h"
#include "reach.h"
#include "rules.h"
#include "routes.h"
#include "storage.h"
#include "timing.h"
#include "units.h"

static enum status finish(struct invocation *call, const char *name)
{
	return status_of(!call->options[OPTION_JSON] || show_cell(call, name));
}

static bool from_file(struct invocation *call, struct config *config,
		      bool (*make)(struct control *, struct config *, struct error *))
{
	const char *path = call->operands[0];

	if (!config_read(path, config, &call->error) || !call_open(call, CONTROL_CHANGE))
		return false;
	return make(&call->control, config, &call->error) || fail_in(&call->error, path);
}

enum status command_cell_create(struct invocation *call)
{
	struct config config;

	return from_file(call, &config, cell_create) ? finish(call, config.name) : STATUS_FAILED;
}

enum status command_cell_run(struct invocation *call)
{
	struct config config;

	if (call->options[OPTION_ATTACH] && call->options[OPTION_JSON]) {
		error_set(&call->error, "--attach cannot go with --json");
		return STATUS_USAGE;
	}
	if (!from_file(call, &config, cell_run))
		return STATUS_FAILED;
	if (call->options[OPTION_ATTACH]) {
		control_unlock(&call->control);
		/* The cell has started, which is all that the status tells. */
		if (!attach(&call->control, config.name, &call->error))
			notice("%s", call->error.text);
	}
	return finish(call, config.name);
}

enum status command_cell_rules(struct invocation *call)
{
	const char *name = call->operands[0];
	struct config cell, wanted;

	if (!config_read(call->operands[1], &wanted, &call->error) ||
	    !call_open(call, CONTROL_CHANGE) ||
	    !reach_check_file(&call->control, wanted.cell_file, &call->error) ||
	    !control_config(&call->control, name, &cell, &call->error) ||
	    !rules_change(&call->control, &cell, &wanted.devices, &call->error))
		return STATUS_FAILED;
	return finish(call, name);
}

enum status command_cell_load(struct invocation *call)
{
	const char *name = call->operands[0];
	const struct load_changes changes = {
		.image = call->operands[1],
		.initrd = call->options[OPTION_INITRD],
		.arguments = call->options[OPTION_ARGUMENTS],
	};

	if (!call_open(call, CONTROL_CHANGE) ||
	    !cell_load(&call->control, name, &changes, &call->error))
		return STATUS_FAILED;
	return finish(call, name);
}

/* A cell's children end here, and do not wait for cloisterd. */
static bool act(struct invocation *call, unsigned long action)
{
	if (!call_open(call, CONTROL_CHANGE) ||
	    !control_act(&call->control, action, call->operands[0], &call->error))
		return false;
	family_end_orphans(&call->control);
	return true;
}

enum status command_cell_start(struct invocation *call)
{
	return act(call, CLOISTER_CELL_START) ? finish(call, call->operands[0]) : STATUS_FAILED;
}

enum status command_cell_stop(struct invocation *call)
{
	const char *grace = call->options[OPTION_GRACE];
	int64_t milliseconds = 0;

	if (grace && !seconds_parse(grace, &milliseconds, &call->error))
		return refuse_option_value(call, OPTION_GRACE);
	if (milliseconds && call_open(call, CONTROL_LOOK)) {
		ask_to_stop(&call->control, call->operands[0], milliseconds);
		control_close(&call->control);
	}
	return act(call, CLOISTER_CELL_STOP) ? finish(call, call->operands[0]) : STATUS_FAILED;
}

enum status command_cell_restart(struct invocation *call)
{
	return act(call, CLOISTER_CELL_RESTART) ? finish(call, call->operands[0]) : STATUS_FAILED;
}

/* Sweeps even if there is no such cell: the command that was to make it may have been killed. */
static bool destroy_and_sweep(struct invocation *call)
{
	sigset_t signals = signals_hold();
	struct error cause;
	struct config config;
	bool known = control_config(&call->control, call->operands[0], &config, &cause);
	bool has_drive = known && device_queue_count(&config.devices);
	/* It goes on without one, since a lack of memory is a reason to destroy a cell. */
	pid_t janitor = has_drive ? janitor_hire(&call->control, &cause) : 0;
	bool done =
		control_act(&call->control, CLOISTER_CELL_DESTROY, call->operands[0], &call->error);

	if (known && done)
		routes_remove(&config);
	routes_sweep(&call->control);
	family_end_orphans(&call->control);
	if (TIMED(TIMING_DEVICE, storage_sweep(&cause)))
		janitor_dismiss(janitor);
	else if (done)
		notice("the cell is gone, but a VF is left over: %s", cause.text);
	signals_release(&signals);
	/* So that its files are free, and with the last cell the driver too. */
	daemon_settle("", &cause);
	return done;
}

static void let_failures_be_recorded(struct invocation *call)
{
	struct cloister_status_request status;
	struct error ignored;

	if (control_status(&call->control, call->operands[0], &status, &ignored) && status.failures)
		daemon_settle("", &ignored);
}

enum status command_cell_destroy(struct invocation *call)
{
	if (!call_open(call, CONTROL_CHANGE))
		return STATUS_FAILED;
	let_failures_be_recorded(call);
	if (!destroy_and_sweep(call))
		return STATUS_FAILED;
	if (call->options[OPTION_JSON]) {
		struct report report = report_begin(true);

		report_text(&report, "name", call->operands[0]);
		report_end(&report);
	}
	return STATUS_DONE;
}
