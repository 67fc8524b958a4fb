// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs one command again and again, with a fault at its first step, at its second, and so on. If it
 * then fails, things have to be as they were before. If it succeeds, they have to be as after a run
 * with no fault. If it is killed, either will do.
 */
#include <sys/wait.h>

#include "soak.h"

enum fault {
	ALLOCATION,
	HYPERCALL,
	NO_TABLES,
	NO_OFFER,
	SYSTEM_CALL,
	KILL,
	KILL_IN_DRIVER,
	KILL_DAEMON,
	FAULTS
};

static const char *const fault_names[FAULTS] = { "failed allocations",	"refused hypercalls",
						 "full tables",		"withdrawn offers",
						 "failed system calls", "kills between calls",
						 "kills in the driver", "kills of the daemon" };

#define USUAL (BIT(FAULTS) - 1 - BIT(NO_OFFER) - BIT(KILL_DAEMON))
#define POOL  "pool set --cpu-count 7 --memory 0;"
#define TWINS POOL "cell run twins.dts;"
#define LINUX POOL "cell run linux.dts;cell wait linux --for ready --timeout 110;"

static const struct scenario {
	const char *name, *set_up, *line;
	unsigned int faults;
} scenarios[] = {
	{ "create", POOL, "cell create sealed.dts", USUAL },
	{ "create-by-hotplug", "pool set --cpu-count 0 --memory 8M", "cell create sealed.dts",
	  BIT(ALLOCATION) | BIT(HYPERCALL) },
	{ "run", TWINS, "cell run single.dts", USUAL },
	{ "run-served", POOL, "cell run served.dts", USUAL | BIT(KILL_DAEMON) },
	{ "run-nic", POOL, "cell run nic.dts", USUAL },
	{ "run-drive", POOL, "cell run drive.dts", USUAL },
	{ "load", TWINS, "cell load twins counter", USUAL },
	{ "grow", TWINS, "cell resize twins --cpu-count 2 --memory 26M", USUAL },
	{ "grow-far", POOL "cell create sealed.dts;cell load sealed",
	  "cell resize sealed --cpu-count 3 --memory 132M", BIT(HYPERCALL) },
	{ "shrink", TWINS "cell resize twins --cpu-count 2;cell stop twins",
	  "cell resize twins --cpu-count 1 --memory 18M", USUAL },
	{ "grow-linux", LINUX, "cell resize linux --cpu-count 2 --memory 384M --timeout 60",
	  BIT(ALLOCATION) | BIT(HYPERCALL) },
	{ "shrink-linux", LINUX "cell resize linux --cpu-count 2 --memory 384M --timeout 60",
	  "cell resize linux --cpu-count 1 --memory 256M --timeout 60",
	  BIT(ALLOCATION) | BIT(HYPERCALL) },
	{ "transfer", TWINS "cell stop twins;cell run single.dts",
	  "cell resize single --memory 18M --from twins", USUAL },
	{ "transfer-far",
	  TWINS "cell stop twins;cell resize twins --memory 160M;cell run single.dts",
	  "cell resize single --memory 146M --from twins", BIT(HYPERCALL) },
	{ "replace", TWINS "cell resize twins --cpu-count 2",
	  "kernel replace twins core-kernel-debug", USUAL | BIT(NO_OFFER) },
	{ "destroy", TWINS "cell run single.dts", "cell destroy twins", USUAL },
	{ "destroy-served", POOL "cell run served.dts", "cell destroy served",
	  USUAL | BIT(KILL_DAEMON) },
	{ "destroy-drive", POOL "cell run drive.dts", "cell destroy drive", USUAL },
};

static struct buffer before, after;

/* Each of these four returns whether the command came as far as the nth step. */

static bool run_failing_allocation(struct command *command, const char *line, bool kills,
				   unsigned int nth)
{
	bool reached;

	number_write(PROBE("kills"), kills);
	number_write(PROBE("countdown"), nth);
	command_start(command, line, false);
	command_finish(command);
	reached = !number_read(PROBE("countdown"));
	number_write(PROBE("countdown"), 0);
	return reached;
}

static bool run_refused(struct command *command, const char *line, enum cloister_error error,
			unsigned int nth)
{
	checked_call(CHECKED_CALL_REFUSE, nth, error);
	command_start(command, line, false);
	command_finish(command);
	return !checked_call(CHECKED_CALL_REFUSE, 0, 0);
}

static bool run_traced(struct command *command, const char *line, bool kills, unsigned int nth)
{
	bool reached;

	command_start(command, line, true);
	reached = trace_until(command->process, command,
			      kills ? MOMENTS_CHANGING : MOMENTS_FALLIBLE, nth);
	if (reached && kills) {
		kill(command->process, SIGKILL);
	} else if (reached) {
		trace_fail_call(command->process);
		trace_release(command->process);
	}
	command_finish(command);
	return reached;
}

static bool run_killing_daemon(struct command *command, const char *line, unsigned int nth)
{
	pid_t daemon = daemon_process();
	bool reached;
	int status;

	trace_attach(daemon);
	command_start(command, line, false);
	reached = trace_until(daemon, command, MOMENTS_CHANGING, nth);
	kill(daemon, SIGKILL);
	while (waitpid(daemon, &status, 0) > 0 && WIFSTOPPED(status))
		;
	command_finish(command);
	daemon_replace();
	return reached;
}

static bool run_with(struct command *command, const char *line, enum fault fault, unsigned int nth)
{
	switch (fault) {
	case ALLOCATION:
	case KILL_IN_DRIVER:
		return run_failing_allocation(command, line, fault == KILL_IN_DRIVER, nth);
	case HYPERCALL:
		return run_refused(command, line, CLOISTER_ERROR_LIMIT, nth);
	case NO_TABLES:
		return run_refused(command, line, CLOISTER_ERROR_NO_TABLES, nth);
	case NO_OFFER:
		return run_refused(command, line, CLOISTER_ERROR_ADDRESS, nth);
	case KILL_DAEMON:
		return run_killing_daemon(command, line, nth);
	default:
		return run_traced(command, line, fault == KILL, nth);
	}
}

static void start_afresh(const struct scenario *scenario)
{
	destroy_cells();
	commands_run(scenario->set_up);
}

/* Returns whether the command has taken effect. */
static bool judge(const struct command *command, enum fault fault, const char *what)
{
	const struct buffer *states[] = { &before, &after };

	if (fault == NO_TABLES) { /* which is cured by another page, so `after` is no guide */
		if (command->status)
			give_up("%s", what);
		return true;
	}
	if (command->status == KILLED)
		return snapshot_await(states, ARRAY_SIZE(states), what);
	if (command->status && (command->status != EXIT_FAILURE || !*command->said.text))
		give_up("%s", what);
	snapshot_await(&states[!command->status], 1, what);
	return !command->status;
}

static void sweep(const struct scenario *scenario, enum fault fault, unsigned int stride)
{
	const struct buffer *expected = &before;
	unsigned int tried = 0, undone = 0;
	bool reached = true;

	for (unsigned int nth = 1 + stride / 2; reached; nth += stride) {
		struct command command;
		struct error what;

		reached = run_with(&command, scenario->line, fault, nth);
		error_set(&what, "step %u of the %s in \"%s\" (status %d: %s)", nth,
			  fault_names[fault], scenario->line, command.status, command.said.text);
		if (judge(&command, fault, what.text)) {
			start_afresh(scenario);
			snapshot_await(&expected, 1, what.text);
		} else if (!reached) {
			give_up("with no fault, %s", what.text);
		} else {
			undone++;
		}
		tried += reached;
		cells_must_not_have_failed();
	}
	printf("%s: %u %s, %u of them undone\n", scenario->name, tried, fault_names[fault], undone);
}

void inject_faults(const char *name, unsigned int stride)
{
	const struct scenario *scenario = scenarios;

	while (strcmp(scenario->name, name) != 0)
		if (++scenario == scenarios + ARRAY_SIZE(scenarios))
			give_up("there is no scenario \"%s\"", name);
	start_afresh(scenario);
	commands_run(scenario->line);
	snapshot_settled(&after);
	start_afresh(scenario);
	snapshot_settled(&before);
	if (!strcmp(before.data, after.data))
		give_up("a snapshot does not show what \"%s\" does", scenario->line);
	for (enum fault fault = 0; fault < FAULTS; fault++)
		if (scenario->faults & BIT(fault))
			sweep(scenario, fault, stride);
	destroy_cells();
}
