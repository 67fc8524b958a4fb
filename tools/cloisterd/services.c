// SPDX-License-Identifier: GPL-2.0-only
/* Keeps a worker on each link that root serves. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "supervisor.h"
#include "worker.h"

/* All that it takes to start one worker. */
struct start {
	struct supervisor *supervisor;
	const struct served_cell *cell;
	const struct cloister_link *link;
	struct config config;
	const char *role;
	struct worker_files files;
};

static bool prepare_disk(struct start *start, struct error *error)
{
	const struct device_config *devices = &start->config.devices;
	const struct storage_config *storage = devices->storages;
	char device[PATH_MAX];

	while (storage < devices->storages + devices->storage_count &&
	       strcmp(storage->name, start->link->name) != 0)
		storage++;
	if (storage == devices->storages + devices->storage_count)
		return fail(error, "the cell's config has no such node");
	if (!*storage->file &&
	    !namespace_borrow(start->cell->serial, storage->name, storage->parent,
			      storage->namespaces[0], device, error))
		return false;
	start->role = "disk";
	start->files.backing = backing_open_disk(start->supervisor, start->cell, start->link,
						 *storage->file ? storage->file : device, error);
	return start->files.backing >= 0 || fail_in(error, *storage->file ? "file" : "namespace");
}

static bool prepare_share(struct start *start, struct error *error)
{
	const struct link_config *links = &start->config.links;

	start->role = "share";
	for (size_t i = 0; i < links->share_count; i++) {
		if (strcmp(links->shares[i].name, start->link->name) != 0)
			continue;
		start->files.backing =
			backing_open_folder(start->cell, start->link, links->shares[i].path, error);
		return start->files.backing >= 0 || fail_in(error, "path");
	}
	return fail(error, "the cell's config has no such node");
}

static bool prepare_agent(struct start *start, struct error *error)
{
	start->role = "agent";
	start->files.backing = socket_listen(run_path(start->cell->serial, AGENT_SOCKET, "").text);
	return start->files.backing >= 0 || fail(error, "cannot listen: %s", strerror(errno));
}

static bool prepare_requests(struct start *start, struct error *error)
{
	(void)error;
	start->role = start->config.family.children ? "parent" : "requests";
	return true;
}

static bool prepare_export(struct start *start, struct error *error)
{
	start->role = "export";
	start->files.backing = exports_open_disk(start->supervisor, start->cell,
						 start->config.devices.storages, error);
	return start->files.backing >= 0;
}

static bool (*const preparers[])(struct start *start, struct error *error) = {
	[CLOISTER_PROTOCOL_DISK] = prepare_disk,
	[CLOISTER_PROTOCOL_SHARE] = prepare_share,
	[CLOISTER_PROTOCOL_AGENT] = prepare_agent,
	[CLOISTER_PROTOCOL_REQUESTS] = prepare_requests,
	[CLOISTER_PROTOCOL_EXPORT] = prepare_export,
};

/* The names may have passed to another cell just now, which must not get this one's files. */
static bool open_link(struct start *start, struct error *error)
{
	struct cloister_status_request status;
	const char *cell = start->cell->name.text;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), CLOISTER_LINK_FOLDER "/%s/%s", cell, start->link->name);
	start->files.link = open(path, O_RDWR | O_CLOEXEC);
	if (start->files.link < 0)
		return fail(error, "cannot open %s: %s", path, strerror(errno));
	if (!control_config(&start->supervisor->control, cell, &start->config, error) ||
	    !control_status(&start->supervisor->control, cell, &status, error))
		return false;
	return status.serial == start->cell->serial || fail(error, "the cell was destroyed");
}

static bool open_state(struct start *start, struct error *error)
{
	const struct run_path path = run_path(start->cell->serial, start->link->name, STATE_SUFFIX);

	start->files.state = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
	return start->files.state >= 0 ||
	       fail(error, "cannot make %s: %s", path.text, strerror(errno));
}

static void start_service(struct supervisor *supervisor, const struct served_cell *cell,
			  struct service *service)
{
	struct start start = { .supervisor = supervisor,
			       .cell = cell,
			       .link = &service->link,
			       .files = { -1, -1, -1 } };
	const struct worker_files *files = &start.files;
	struct error error = { "" };

	if (open_link(&start, &error) && preparers[service->link.protocol](&start, &error) &&
	    open_state(&start, &error))
		service->worker = worker_start(start.role, cell->name.text, service->link.name,
					       files, &error);
	close(files->link);
	close(files->state);
	close(files->backing);
	if (!service->worker)
		error_prefix(&error, service->link.name);
	if (!service->worker && strcmp(error.text, service->trouble.text) != 0)
		notice("%s: %s", cell->name.text, error.text);
	service->trouble = error;
}

/* Served links are made with their cell, and last as long. */
static bool list_services(struct supervisor *supervisor, struct served_cell *cell)
{
	struct service **last = &cell->services;
	struct cloister_link_status *links;
	struct error ignored;
	size_t count;
	bool listed =
		control_links(&supervisor->control, cell->name.text, &links, &count, &ignored);

	for (size_t i = 0; i < count; i++) {
		if (links[i].end.protocol >= ARRAY_SIZE(preparers) ||
		    !preparers[links[i].end.protocol])
			continue;
		*last = allocate(sizeof(**last));
		(*last)->link = links[i].end;
		last = &(*last)->next;
	}
	free(links);
	return listed;
}

bool services_catch_up(struct supervisor *supervisor, struct served_cell *cell)
{
	bool all_run = cell->services || list_services(supervisor, cell);

	for (struct service *service = cell->services; service; service = service->next) {
		if (!service->worker)
			start_service(supervisor, cell, service);
		all_run &= service->worker != 0;
	}
	return all_run;
}

static bool any_cell_makes_requests(const struct supervisor *supervisor)
{
	for (const struct served_cell *cell = supervisor->cells; cell; cell = cell->next)
		for (const struct service *service = cell->services; service;
		     service = service->next)
			if (service->link.protocol == CLOISTER_PROTOCOL_REQUESTS)
				return true;
	return false;
}

bool services_keep_balancer(struct supervisor *supervisor)
{
	struct error ignored;

	if (!any_cell_makes_requests(supervisor)) {
		worker_stop(supervisor->balancer);
		supervisor->balancer = 0;
		return true;
	}
	if (!supervisor->balancer)
		supervisor->balancer = worker_start("balancer", "", "",
						    &(struct worker_files){ -1, -1, -1 }, &ignored);
	return supervisor->balancer;
}

void services_stop(struct served_cell *cell)
{
	for (struct service *service; (service = cell->services);) {
		worker_stop(service->worker);
		cell->services = service->next;
		free(service);
	}
}

void services_note_end(struct supervisor *supervisor, pid_t worker, int status)
{
	if (worker == supervisor->balancer) {
		supervisor->balancer = 0;
		supervisor->is_behind = true;
	}
	supervisor->is_behind = true;
	for (const struct served_cell *cell = supervisor->cells; cell; cell = cell->next)
		for (struct service *service = cell->services; service; service = service->next) {
			if (service->worker != worker)
				continue;
			service->worker = 0;
			if (WIFSIGNALED(status))
				notice("%s: %s: its server is started again, after: %s",
				       cell->name.text, service->link.name,
				       strsignal(WTERMSIG(status)));
		}
}
