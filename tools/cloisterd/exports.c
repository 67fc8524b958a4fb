// SPDX-License-Identifier: GPL-2.0-only
/* The supervisor's part in exports: it opens a cell's disk for reading, and clears mounts away. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

#include <cloister/stopped-storage.h>

#include "supervisor.h"

int exports_open_disk(struct supervisor *supervisor, const struct served_cell *cell,
		      const struct storage_config *storage, struct error *error)
{
	struct cloister_storage_request request = { .serial = cell->serial, .slot = storage->slot };
	int disk;

	if (*storage->file)
		return backing_peek_at_disk(cell, storage->name, storage->file, error);
	memcpy(request.request.cell, cell->name.text, sizeof(request.request.cell));
	disk = ioctl(supervisor->control.device, CLOISTER_STORAGE_OPEN, &request);
	if (disk < 0)
		error_set(error, "cannot open its namespace: %s", strerror(errno));
	return disk;
}

static bool is_served(const struct supervisor *supervisor, const char *name)
{
	for (const struct served_cell *cell = supervisor->cells; cell; cell = cell->next)
		for (const struct service *service = cell->services; service;
		     service = service->next)
			if (service->link.protocol == CLOISTER_PROTOCOL_EXPORT && service->worker &&
			    !strcmp(cell->name.text, name))
				return true;
	return false;
}

void exports_sweep(const struct supervisor *supervisor)
{
	DIR *folder = opendir(DAEMON_EXPORTS);
	char path[PATH_MAX];

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (*entry->d_name == '.' || is_served(supervisor, entry->d_name))
			continue;
		snprintf(path, sizeof(path), DAEMON_EXPORTS "/%s", entry->d_name);
		while (!umount2(path, MNT_DETACH))
			;
		rmdir(path);
	}
	closedir(folder);
}
