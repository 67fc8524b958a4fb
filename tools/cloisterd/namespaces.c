// SPDX-License-Identifier: GPL-2.0-only
/*
 * A Linux cell's NVMe namespace is attached to root's controller and served like any block device.
 * A note in the cell's folder, made first, says that it is to be detached again.
 */
#include <errno.h>
#include <glob.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "drive.h"
#include "supervisor.h"

#define NOTE_SUFFIX  ".namespace"
#define SCAN_SECONDS 20
#define SCAN_STEP_MS 10

/* "NAMESPACE@PCI ADDRESS" */
struct note {
	char text[sizeof("4294967295@") + sizeof(struct pci_name)];
};

static bool has_namespace(const char *number_file, uint32_t namespace)
{
	FILE *file = fopen(number_file, "re");
	char line[sizeof("4294967295\n")] = "";
	bool has = file && fgets(line, sizeof(line), file) &&
		   strtoul(line, NULL, DECIMAL) == namespace;

	if (file)
		fclose(file);
	return has;
}

/* With multipath the controller lists nvmeScCnN, whose device is nvmeSnN. */
static void name_device(const char *entry, char path[PATH_MAX])
{
	const char *numbers = entry + strlen("nvme");

	snprintf(path, PATH_MAX, "/dev/nvme%.*s%s", (int)strcspn(numbers, "cn"), numbers,
		 strchrnul(numbers, 'n'));
}

static bool find_device(const struct drive *drive, uint32_t namespace, char path[PATH_MAX])
{
	char pattern[PATH_MAX];
	glob_t found;

	*path = '\0';
	snprintf(pattern, sizeof(pattern), "/sys/class/nvme/%s/nvme*n*/nsid", drive->name.text);
	if (!glob(pattern, 0, NULL, &found))
		for (size_t i = 0; i < found.gl_pathc; i++) {
			if (!has_namespace(found.gl_pathv[i], namespace))
				continue;
			*strrchr(found.gl_pathv[i], '/') = '\0';
			name_device(basename(found.gl_pathv[i]), path);
		}
	globfree(&found);
	return *path && !access(path, F_OK);
}

static bool await_scan(const struct drive *drive, uint32_t namespace, bool present,
		       char path[PATH_MAX])
{
	int64_t deadline = now_ms() + SCAN_SECONDS * MS_PER_SECOND;

	if (find_device(drive, namespace, path) == present)
		return true;
	ioctl(drive->file, NVME_IOCTL_RESCAN);
	while (find_device(drive, namespace, path) != present) {
		if (now_ms() > deadline)
			return false;
		poll(NULL, 0, SCAN_STEP_MS);
	}
	return true;
}

static bool attach(const struct drive *drive, const char *note_path, uint32_t namespace,
		   struct error *error)
{
	struct nvme_ctrl_list users;
	struct note note;

	if (!drive_check_namespace(drive, namespace, error) ||
	    !drive_list_users(drive, namespace, &users, error))
		return false;
	for (size_t i = 0; i < users.num; i++)
		if (users.identifier[i] != drive->primary)
			return fail(
				error,
				"%u is attached to the drive's controller %u, as for another cell",
				namespace, users.identifier[i]);
	if (users.num)
		return true;
	snprintf(note.text, sizeof(note.text), "%u@%s", namespace, pci_name(drive->id).text);
	if (symlink(note.text, note_path) && errno != EEXIST)
		return fail(error, "cannot make %s: %s", note_path, strerror(errno));
	return drive_set_attached(drive, namespace, drive->primary, true, error);
}

bool namespace_borrow(uint64_t serial, const char *link, const char *parent, uint32_t namespace,
		      char path[PATH_MAX], struct error *error)
{
	struct drive drive;
	uint32_t id;
	bool done;

	if (!pci_parse(parent, &id) && !drive_find(parent, &id))
		return fail(
			error,
			"parent: %s: root has no such NVMe controller; /sys/class/nvme shows them",
			parent);
	/* A drive with no namespace management has its namespaces attached for good. */
	done = (drive_open_plain(id, &drive, error) || fail_in(error, "parent")) &&
	       (find_device(&drive, namespace, path) ||
		attach(&drive, run_path(serial, link, NOTE_SUFFIX).text, namespace, error) ||
		fail_in(error, "namespace")) &&
	       (await_scan(&drive, namespace, true, path) ||
		fail(error, "namespace: root's nvme driver has made no disk of %u", namespace));
	drive_close(&drive);
	return done;
}

static void detach(const char *note_path)
{
	struct note note = { "" };
	char path[PATH_MAX], *address;
	uint32_t namespace, id;
	struct drive drive;
	struct error error;

	if (readlink(note_path, note.text, sizeof(note.text) - 1) < 0)
		return;
	namespace = strtoul(note.text, &address, DECIMAL);
	if (!*address || !pci_parse(address + 1, &id))
		return;
	if (drive_open_plain(id, &drive, &error) &&
	    drive_set_attached(&drive, namespace, drive.primary, false, &error))
		await_scan(&drive, namespace, false, path);
	else
		notice("%s: namespace %u: %s", address + 1, namespace, error.text);
	drive_close(&drive);
}

void namespaces_return(uint64_t serial)
{
	glob_t notes;

	if (!glob(run_path(serial, "*", NOTE_SUFFIX).text, 0, NULL, &notes))
		for (size_t i = 0; i < notes.gl_pathc; i++)
			detach(notes.gl_pathv[i]);
	globfree(&notes);
}
