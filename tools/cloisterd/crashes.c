// SPDX-License-Identifier: GPL-2.0-only
/*
 * Records cells' failures. That means reading what they wrote, so a process that can no longer
 * manage cells does it, and is given a few seconds.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "confine.h"
#include "crash_records.h"
#include "supervisor.h"

#define RECORDED	 "failures" /* a file whose size is how many have been recorded */
#define PATIENCE_SECONDS 10

static bool record(struct control *control, const struct served_cell *cell, int tally,
		   bool with_symbols, struct error *error)
{
	uint64_t recorded = MAX(lseek(tally, 0, SEEK_END), 0);
	struct cloister_failure *failures;
	struct config config;
	struct crash *crashes;
	size_t count;
	bool done;

	if (!control_config(control, cell->name.text, &config, error) ||
	    !control_failures(control, cell->name.text, &failures, &count, error))
		return false;
	crashes = allocate(count * sizeof(*crashes));
	for (size_t i = 0; i < count; i++)
		crash_gather(control, &config, &failures[i], &crashes[i]);
	mkdir(STATE_FOLDER, S_IRWXU);
	mkdir(CRASH_FOLDER, S_IRWXU);

	done = keep_capabilities(CAPABILITY(DAC_OVERRIDE), error);
	for (size_t i = 0; done && i < count; i++) {
		if (failures[i].number <= recorded)
			continue;
		if (!with_symbols)
			crashes[i].failure.image_stamp = 0;
		crash_diagnose(&config, &crashes[i]);
		notice("cell \"%s\" failed: %s", config.name, crashes[i].sentence.text);
		done = records_add(CRASH_FOLDER, config.name, &crashes[i], error) &&
		       !ftruncate(tally, (off_t)failures[i].number);
	}
	free(crashes);
	free(failures);
	return done;
}

static bool run_recorder(struct supervisor *supervisor, const struct served_cell *cell,
			 bool with_symbols)
{
	struct error error = { "" };
	pid_t recorder = fork();
	int status;

	if (!recorder) {
		int tally = open(run_path(cell->serial, RECORDED, "").text, O_RDWR | O_CREAT,
				 S_IRUSR | S_IWUSR);

		alarm(PATIENCE_SECONDS);
		if (!record(&supervisor->control, cell, tally, with_symbols, &error))
			notice("cannot record a failure of cell \"%s\": %s", cell->name.text,
			       error.text);
		_exit(EXIT_SUCCESS);
	}
	return recorder > 0 && waitpid(recorder, &status, 0) == recorder && WIFEXITED(status);
}

/* A cell whose files took too long once is not given the time again. */
void crashes_catch_up(struct supervisor *supervisor, struct served_cell *cell, uint64_t failures)
{
	if (failures <= cell->failures_seen)
		return;
	if (!cell->without_symbols && !run_recorder(supervisor, cell, true)) {
		notice("cannot look up the symbols of cell \"%s\" in time, so its records get none",
		       cell->name.text);
		cell->without_symbols = true;
	}
	if (cell->without_symbols && !run_recorder(supervisor, cell, false))
		notice("cannot record a failure of cell \"%s\" in time", cell->name.text);
	cell->failures_seen = failures;
}
