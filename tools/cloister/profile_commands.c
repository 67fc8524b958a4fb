// SPDX-License-Identifier: GPL-2.0-only
/* `costs` and `cell profile`: what the hypervisor adds to a cell's own work. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"
#include "costs.h"
#include "output.h"
#include "resize.h"
#include "units.h"

#define DEFAULT_INTERVAL_MS (5L * MS_PER_SECOND)
#define PER_CENT	    100

struct profile {
	struct costs costs;
	uint64_t counts[CLOISTER_EXIT_COUNT];
	uint32_t cpus;
	double seconds;
};

enum status command_costs(struct invocation *call)
{
	struct costs costs;

	if (!costs_measure(&costs, &call->error))
		return STATUS_FAILED;
	if (call->options[OPTION_JSON]) {
		output_json(costs_to_json(&costs));
		return STATUS_DONE;
	}
	printf("%-12s %10s %10s\n", "PRIMITIVE", "CYCLES", "NS");
	for (size_t i = 0; i < CLOISTER_EXIT_COUNT; i++)
		printf("%-12s %10.0f %10.0f\n", exit_names[i], costs.each[i],
		       costs.each[i] * NS_PER_SECOND / costs.per_second);
	return STATUS_DONE;
}

/* Its output goes to standard error, since the profile's is what a script reads. */
static bool run_workload(char **words, struct error *error)
{
	posix_spawn_file_actions_t actions;
	int failure, status;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	failure = posix_spawnp(&child, words[0], &actions, NULL, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (failure)
		return fail(error, "cannot run %s: %s", words[0], strerror(failure));
	return (waitpid(child, &status, 0) == child && !status) ||
	       fail(error, "%s failed, so there is no profile", words[0]);
}

/* Root keeps no count of resizes. */
static bool look(struct invocation *call, struct cloister_status_request *status, uint64_t *resizes)
{
	struct cloister_usage_request usage = { 0 };
	const char *name = call->operands[0];

	if (!control_status(&call->control, name, status, &call->error) ||
	    (status->id != CLOISTER_ROOT_ID &&
	     !cell_usage(&call->control, name, 0, &usage, &call->error)))
		return false;
	*resizes = usage.resizes;
	return true;
}

static bool observe(struct invocation *call, int64_t milliseconds, struct profile *profile)
{
	const char *name = call->operands[0];
	struct cloister_status_request before, after;
	uint64_t start = clock_ns(CLOCK_MONOTONIC), resizes_before, resizes;

	if (!look(call, &before, &resizes_before))
		return false;
	if (!*call->command_line)
		poll(NULL, 0, (int)MIN(milliseconds, INT_MAX));
	else if (!run_workload(call->command_line, &call->error))
		return false;
	if (!look(call, &after, &resizes))
		return false;
	profile->seconds = (double)(clock_ns(CLOCK_MONOTONIC) - start) / NS_PER_SECOND;
	profile->cpus = after.info.cpus;
	for (size_t i = 0; i < CLOISTER_EXIT_COUNT; i++)
		profile->counts[i] = after.info.exits[i] - before.info.exits[i];
	if (after.serial != before.serial)
		return fail(&call->error, "cell \"%s\" was destroyed", name);
	return (after.info.cpus == before.info.cpus && resizes == resizes_before) ||
	       fail(&call->error, "cell \"%s\" has been resized meanwhile", name);
}

static double total_of(const struct profile *profile)
{
	double total = 0;

	for (size_t i = 0; i < CLOISTER_EXIT_COUNT; i++)
		total += (double)profile->counts[i] * profile->costs.each[i];
	return total;
}

static double percent_of_time(const struct profile *profile, double amount)
{
	return PER_CENT * amount / (profile->costs.per_second * profile->seconds * profile->cpus);
}

static void print_json(const char *name, const struct profile *profile)
{
	struct report report = report_begin(true), counts;
	double total = total_of(profile);

	report_text(&report, "name", name);
	json_object_object_add(report.json, "seconds", json_object_new_double(profile->seconds));
	report_number(&report, "cpu_count", profile->cpus);
	counts = report_group(&report, "counts");
	for (size_t i = 0; i < CLOISTER_EXIT_COUNT; i++)
		report_number(&counts, exit_names[i], profile->counts[i]);
	report_text(&report, "unit", profile->costs.unit);
	json_object_object_add(report.json, "overhead", json_object_new_double(total));
	json_object_object_add(report.json, "overhead_percent",
			       json_object_new_double(percent_of_time(profile, total)));
	report_end(&report);
}

static void print_table(const struct profile *profile)
{
	const struct costs *costs = &profile->costs;

	printf("%-12s %12s %12s %10s %10s\n", "PRIMITIVE", "COUNT", "A SECOND", "EACH", "OVERHEAD");
	for (size_t i = 0; i < CLOISTER_EXIT_COUNT; i++) {
		double count = (double)profile->counts[i];

		printf("%-12s %12" PRIu64 " %12.0f %10.0f %9.4f%%\n", exit_names[i],
		       profile->counts[i], count / profile->seconds, costs->each[i],
		       percent_of_time(profile, count * costs->each[i]));
	}
	printf("\nPredicted: %.0f %s, or %.4f%% of %u CPU%s for %.1f s, besides nested page walks.\n",
	       total_of(profile), costs->unit, percent_of_time(profile, total_of(profile)),
	       profile->cpus, plural(profile->cpus), profile->seconds);
}

enum status command_cell_profile(struct invocation *call)
{
	const char *interval = call->options[OPTION_INTERVAL], *file = call->options[OPTION_COSTS];
	int64_t milliseconds = DEFAULT_INTERVAL_MS;
	struct cloister_status_request status;
	struct profile profile;

	if (interval &&
	    !(seconds_parse(interval, &milliseconds, &call->error) &&
	      (!*call->command_line || fail(&call->error, "a command sets the time itself"))))
		return refuse_option_value(call, OPTION_INTERVAL);
	if ((file && !costs_read(file, &profile.costs, &call->error)) ||
	    !call_open(call, CONTROL_LOOK) ||
	    !control_status(&call->control, call->operands[0], &status, &call->error) ||
	    (!file && !costs_of_this_machine(&profile.costs, &call->error)) ||
	    !observe(call, milliseconds, &profile))
		return STATUS_FAILED;
	if (call->options[OPTION_JSON])
		print_json(call->operands[0], &profile);
	else
		print_table(&profile);
	return STATUS_DONE;
}
