// SPDX-License-Identifier: GPL-2.0-only
/* The supervisor's list of cells, their folders and their consoles. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kept_console.h"
#include "supervisor.h"

#define CONSOLE_STATE "console"

static struct served_cell *find_cell(const struct supervisor *supervisor, uint64_t serial)
{
	struct served_cell *cell = supervisor->cells;

	while (cell && cell->serial != serial)
		cell = cell->next;
	return cell;
}

static struct served_cell *add_cell(struct supervisor *supervisor, const struct cell_name *name,
				    uint64_t serial)
{
	struct served_cell *cell = allocate(sizeof(*cell)), **place = &supervisor->cells;
	const struct run_path folder = run_path(serial, "", "");

	cell->name = *name;
	cell->serial = serial;
	mkdir(folder.text, S_IRWXU);
	cell->console.cell = cell->name.text;
	cell->console.position = kept_console_resume(folder.text);
	if (!usage_read(run_path(serial, CONSOLE_STATE, STATE_SUFFIX).text, &cell->console_usage))
		cell->console_usage = (struct usage){ .version = STATE_VERSION };
	while (*place && (*place)->serial < serial)
		place = &(*place)->next;
	cell->next = *place;
	*place = cell;
	return cell;
}

static void remove_folder(uint64_t serial)
{
	const struct run_path path = run_path(serial, "", "");
	DIR *folder = opendir(path.text);

	if (!folder)
		return;
	namespaces_return(serial);
	for (const struct dirent *entry; (entry = readdir(folder));)
		unlinkat(dirfd(folder), entry->d_name, 0);
	closedir(folder);
	rmdir(path.text);
}

static void remove_gone_cells(struct supervisor *supervisor)
{
	for (struct served_cell **place = &supervisor->cells, *cell; (cell = *place);) {
		if (cell->is_current) {
			place = &cell->next;
			continue;
		}
		services_stop(cell);
		remove_folder(cell->serial);
		*place = cell->next;
		free(cell);
	}
}

/* Returns false if the driver's answers say nothing certain. */
static bool find_current_cells(struct supervisor *supervisor)
{
	struct cloister_status_request status;
	struct cell_name *names;
	struct error ignored;
	size_t count;
	bool sure;

	/* First, so that what changes from now on is news again. */
	control_status(&supervisor->news, ROOT_NAME, &status, &ignored);
	family_end_orphans(&supervisor->control);
	sure = control_cells(&supervisor->control, &names, &count, &ignored);
	for (struct served_cell *cell = supervisor->cells; cell; cell = cell->next)
		cell->is_current = false;
	for (size_t i = 1; i < count; i++) {
		struct served_cell *cell;

		if (!control_status(&supervisor->control, names[i].text, &status, &ignored)) {
			sure &= status.request.refusal == CLOISTER_REFUSAL_NO_CELL;
			continue;
		}
		cell = find_cell(supervisor, status.serial)
			       ?: add_cell(supervisor, &names[i], status.serial);
		cell->is_current = true;
		crashes_catch_up(supervisor, cell, status.failures);
	}
	free(names);
	return sure;
}

static bool open_driver(struct supervisor *supervisor)
{
	struct error ignored;

	return supervisor->news.device >= 0 ||
	       (control_open(&supervisor->control, CONTROL_LOOK, &ignored) &&
		control_open(&supervisor->news, CONTROL_LOOK, &ignored));
}

void cells_catch_up(struct supervisor *supervisor)
{
	/* A driver that has been unloaded may have left cells behind. */
	supervisor->is_behind = open_driver(supervisor)
					? !find_current_cells(supervisor)
					: !access("/sys/devices/platform/" CLOISTER_ESTATE, F_OK);
	if (!supervisor->is_behind)
		remove_gone_cells(supervisor);
	for (struct served_cell *cell = supervisor->cells; cell; cell = cell->next)
		supervisor->is_behind |= !services_catch_up(supervisor, cell);
	exports_sweep(supervisor);
	supervisor->is_behind |= !services_keep_balancer(supervisor);
	if (!supervisor->cells) {
		control_close(&supervisor->control);
		control_close(&supervisor->news);
	}
}

void cells_sweep_folders(const struct supervisor *supervisor)
{
	DIR *folder = supervisor->is_behind && !supervisor->cells ? NULL : opendir(DAEMON_CELLS);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		uint64_t serial = strtoull(entry->d_name, NULL, DECIMAL);

		if (serial && !find_cell(supervisor, serial))
			remove_folder(serial);
	}
	closedir(folder);
}

static void charge_console(struct served_cell *cell, size_t size, uint64_t cpu_ns)
{
	int file = open(run_path(cell->serial, CONSOLE_STATE, STATE_SUFFIX).text,
			O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

	cell->console_usage.bytes_written += size;
	cell->console_usage.cpu_ns += cpu_ns;
	if (file < 0)
		return;
	(void)!write(file, &cell->console_usage, sizeof(cell->console_usage));
	close(file);
}

static size_t keep_console(struct control *control, struct served_cell *cell)
{
	uint64_t began = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	struct cloister_status_request status;
	struct buffer bytes = { 0 };
	struct error ignored;
	size_t size;

	/* The name may have passed to another cell. */
	if (control_read_once(control, &cell->console, SIZE_MAX, &bytes, &ignored) && bytes.size &&
	    control_status(control, cell->name.text, &status, &ignored) &&
	    status.serial == cell->serial) {
		kept_console_add(run_path(cell->serial, "", "").text,
				 cell->console.position - bytes.size, &bytes);
		charge_console(cell, bytes.size, clock_ns(CLOCK_PROCESS_CPUTIME_ID) - began);
	}
	size = bytes.size;
	buffer_free(&bytes);
	return size;
}

size_t cells_keep_consoles(struct supervisor *supervisor)
{
	size_t most = 0;

	for (struct served_cell *cell = supervisor->cells; cell; cell = cell->next) {
		size_t size = keep_console(&supervisor->control, cell);

		most = MAX(most, size);
	}
	return most;
}
