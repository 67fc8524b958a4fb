// SPDX-License-Identifier: GPL-2.0-only
/* The commands that look inside a cell: dump and gdb. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"
#include "core_file.h"
#include "gdb_stub.h"
#include "output.h"
#include "units.h"

#define DRAFT_SUFFIX ".XXXXXX"
#define ANY_CPU	     UINT32_MAX

static const struct cloister_registers *choose_view(const struct held_cell *cell, uint32_t cpu,
						    struct error *error)
{
	if (cpu == ANY_CPU)
		return cell->has_crash_registers ? &cell->at_crash
						 : &cell->cpus[cell->culprit].registers;
	for (size_t i = 0; i < cell->count; i++)
		if (cell->cpus[i].cpu == cpu)
			return &cell->cpus[i].registers;
	error_set(error, "--cpu: CPU %u is not one of cell \"%s\"", cpu, cell->name);
	return NULL;
}

static bool dump(struct invocation *call, uint32_t cpu, int file)
{
	struct held_cell cell = { .control = &call->control, .name = call->operands[0] };
	const struct cloister_registers *view =
		held_hold(&cell, &call->error) ? choose_view(&cell, cpu, &call->error) : NULL;
	bool done = view && core_file_write_memory(file, &cell, &call->error);

	control_close(&call->control);
	done = done && core_file_finish(file, &cell, view, &call->error);
	held_free(&cell);
	return done;
}

/* A file of that name stays as it is until the dump is whole. */
static bool dump_to(struct invocation *call, uint32_t cpu, const char *path)
{
	char draft[PATH_MAX + sizeof(DRAFT_SUFFIX)];
	struct stat status;
	bool done;
	int file;

	if (!*path || (!lstat(path, &status) && !S_ISREG(status.st_mode)))
		return fail(&call->error, "\"%s\" is not a regular file; name one, or a new one",
			    path);
	snprintf(draft, sizeof(draft), "%s" DRAFT_SUFFIX, path);
	file = mkstemp(draft);
	if (file < 0)
		return fail(&call->error, "cannot make %s: %s", path, strerror(errno));
	done = dump(call, cpu, file) &&
	       ((!fsync(file) && !rename(draft, path)) ||
		fail(&call->error, "cannot write %s: %s", path, strerror(errno)));
	close(file);
	if (!done)
		unlink(draft);
	return done;
}

enum status command_cell_dump(struct invocation *call)
{
	const char *chosen = call->options[OPTION_CPU], *path = call->operands[1];
	uint32_t cpu = ANY_CPU;
	struct report report;
	sigset_t signals;
	bool done;

	if (chosen && !count_parse(chosen, MAX_CPUS, &cpu, &call->error))
		return refuse_option_value(call, OPTION_CPU);
	if (!call_open(call, CONTROL_LOOK))
		return STATUS_FAILED;
	signal(SIGXFSZ, SIG_IGN);
	signals = signals_hold();
	done = dump_to(call, cpu, path);
	signals_release(&signals);
	if (done && call->options[OPTION_JSON]) {
		report = report_begin(true);
		report_text(&report, "name", call->operands[0]);
		report_text(&report, "file", path);
		report_end(&report);
	}
	return status_of(done);
}

/* gdb starts this command again, with a shell, which gets both words from the environment. */
static bool become_gdb(const struct config *config, struct error *error)
{
	bool has_symbols = config->kind != KIND_LINUX && *config->image == '/' &&
			   !config->family.origin.generation;
	char self[PATH_MAX];

	if (realpath("/proc/self/exe", self) && !setenv("CLOISTER", self, 1) &&
	    !setenv("CLOISTER_CELL", config->name, 1))
		execlp("gdb", "gdb", "-q", "-ex",
		       "target remote | exec \"$CLOISTER\" cell gdb \"$CLOISTER_CELL\"",
		       has_symbols ? config->image : NULL, NULL);
	return fail(error, "cannot run gdb: %s; install it, or see --help to use one elsewhere",
		    strerror(errno));
}

enum status command_cell_gdb(struct invocation *call)
{
	static struct debuggee debuggee;
	struct config config;
	bool done;

	debuggee.cell = (struct held_cell){ .control = &call->control, .name = call->operands[0] };
	done = call_open(call, CONTROL_LOOK) && held_hold(&debuggee.cell, &call->error);
	if (done && isatty(STDIN_FILENO))
		done = control_config(&call->control, call->operands[0], &config, &call->error) &&
		       become_gdb(&config, &call->error);
	else if (done)
		gdb_serve(&debuggee);
	held_free(&debuggee.cell);
	return status_of(done);
}
