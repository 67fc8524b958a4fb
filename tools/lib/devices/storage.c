// SPDX-License-Identifier: GPL-2.0-only
/*
 * Only root's nvme driver can command a drive's physical function, so this is done here and not in
 * cloister.ko. A VF is marked, in its driver_override, before anything is done to it. Until new VFs
 * have their marks, a note in /run stands for them. So whatever a command that was killed has left
 * behind, the next one finds and undoes.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cell.h"
#include "devices.h"
#include "drive.h"
#include "storage.h"

/* No driver has these names, so none of root's takes such a VF. */
#define MARK_FILE     "driver_override"
#define MARK_ENABLED  "cloister-storage"
#define MARK_BORROWED "cloister-storage-borrowed" /* root had enabled it */
#define MARK_NONE     "\n"
#define UNMARKED      "(null)"
#define NOTE_PREFIX   "/run/cloister-enabling-"
#define AUTOPROBE     "sriov_drivers_autoprobe"
#define ONLINE	      BIT(0) /* Secondary Controller State */
#define ADMIN_QUEUES  1

/* A VF that a cell has is bound to cloister.ko, and has its mark back afterwards. */
static bool is_left_with(uint32_t vf, const char *mark)
{
	return !*pci_driver(vf).text && !strcmp(pci_text(vf, MARK_FILE).text, mark);
}

static bool is_left_over(uint32_t vf)
{
	return is_left_with(vf, MARK_ENABLED) || is_left_with(vf, MARK_BORROWED);
}

/* A symbolic link, which is made whole or not at all, to what AUTOPROBE was. */
struct note {
	char path[sizeof(NOTE_PREFIX) + sizeof(pci_name(0).text)];
};

static struct note note_of(uint32_t id)
{
	struct note note;

	snprintf(note.path, sizeof(note.path), NOTE_PREFIX "%s", pci_name(id).text);
	return note;
}

static bool begin_enabling(uint32_t id, struct error *error)
{
	struct sysfs_text autoprobe = pci_text(id, AUTOPROBE);
	struct note note = note_of(id);

	if (!pci_check_reads(error))
		return false;
	if (symlink(autoprobe.text, note.path))
		return fail(error, "cannot make %s: %s", note.path, strerror(errno));
	return pci_write(id, AUTOPROBE, "0", error);
}

/* Does nothing unless some command has begun. */
static bool end_enabling(uint32_t id, struct error *error)
{
	struct note note = note_of(id);
	char autoprobe[sizeof("1")] = "";
	uint32_t vf;

	if (readlink(note.path, autoprobe, sizeof(autoprobe) - 1) < 0)
		return errno == ENOENT ||
		       fail(error, "cannot read %s: %s", note.path, strerror(errno));
	for (uint32_t index = 0; pci_find_vf(id, index, &vf); index++)
		if (is_left_with(vf, UNMARKED) && !pci_write(vf, MARK_FILE, MARK_ENABLED, error))
			return false;
	return pci_check_reads(error) && pci_write(id, AUTOPROBE, autoprobe, error) &&
	       (!unlink(note.path) ||
		fail(error, "cannot remove %s: %s", note.path, strerror(errno)));
}

static bool clear_vf(const struct drive *drive, uint16_t controller, uint32_t vf,
		     struct error *error)
{
	uint32_t namespace;

	for (unsigned int i = 0; i < CLOISTER_STORAGE_NAMESPACES; i++) {
		if (!drive_find_attached(drive, controller, &namespace, error))
			return false;
		if (!namespace)
			break;
		if (!drive_set_attached(drive, namespace, controller, false, error))
			return false;
	}
	return drive_take_offline(drive, controller, error) &&
	       (!is_left_with(vf, MARK_BORROWED) || pci_write(vf, MARK_FILE, MARK_NONE, error));
}

static bool clear_vfs(const struct drive *drive, struct error *error)
{
	uint32_t vf;

	for (const struct nvme_secondary_ctrl *secondary = drive->secondaries.sc_entry;
	     secondary < drive->secondaries_end; secondary++)
		if (drive_find_vf(drive, secondary, &vf) && is_left_over(vf) &&
		    !clear_vf(drive, secondary->scid, vf, error))
			return false;
	return true;
}

static bool sweep_drive(uint32_t id, struct error *error)
{
	bool any = false, all = true, done;
	struct drive drive;
	uint32_t vf;

	if (!end_enabling(id, error))
		return fail_in(error, pci_name(id).text);
	for (uint32_t index = 0; pci_find_vf(id, index, &vf); index++) {
		any |= is_left_over(vf);
		all &= is_left_with(vf, MARK_ENABLED);
	}
	if (!any)
		return true;
	done = drive_open(id, &drive, error) && pci_check_reads(error) &&
	       clear_vfs(&drive, error) && pci_check_reads(error) &&
	       (!all || pci_write(id, "sriov_numvfs", "0", error));
	drive_close(&drive);
	return done || fail_in(error, pci_name(id).text);
}

bool storage_sweep(struct error *error)
{
	bool done = true;
	glob_t found;
	uint32_t id;

	for (size_t i = 0, count = sysfs_glob("/sys/class/nvme/*", &found); i < count; i++)
		if (drive_find(basename(found.gl_pathv[i]), &id))
			done &= sweep_drive(id, error);
	globfree(&found);
	return pci_check_reads(error) && done;
}

static bool explain_user(const struct inventory *inventory, const struct drive *drive,
			 uint32_t namespace, uint16_t controller, struct error *error)
{
	uint32_t vf;

	if (controller == drive->primary)
		return fail(
			error,
			"root has %u; once it is not in use, run \"nvme detach-ns /dev/%s -n %u -c %u\"",
			namespace, drive->name.text, namespace, controller);
	for (const struct nvme_secondary_ctrl *secondary = drive->secondaries.sc_entry;
	     secondary < drive->secondaries_end; secondary++) {
		if (secondary->scid != controller || !drive_find_vf(drive, secondary, &vf))
			continue;
		for (size_t i = 0; i < inventory->count; i++)
			if (inventory->functions[i].id == vf &&
			    inventory->functions[i].owner != CLOISTER_ROOT_ID)
				return fail(error, "%u belongs to cell \"%s\"", namespace,
					    cell_name_of(inventory->control,
							 inventory->functions[i].owner)
						    .text);
	}
	return fail(error, "%u is attached to the drive's controller %u; detach it first",
		    namespace, controller);
}

static bool check_namespaces(const struct inventory *inventory, const struct drive *drive,
			     const struct storage_config *storage, struct error *error)
{
	struct nvme_ctrl_list users;

	for (size_t i = 0; i < storage->namespace_count; i++) {
		uint32_t namespace = storage->namespaces[i];

		if (!drive_check_namespace(drive, namespace, error) ||
		    !drive_list_users(drive, namespace, &users, error))
			return false;
		if (users.num)
			return explain_user(inventory, drive, namespace, users.identifier[0],
					    error);
	}
	return true;
}

/* All at once, since their number cannot change while any is in use. */
static bool enable_vfs(struct drive *drive, struct error *error)
{
	char count[sizeof("4294967295")];

	if (pci_number(drive->id, "sriov_numvfs"))
		return true;
	snprintf(count, sizeof(count), "%u",
		 MIN(pci_number(drive->id, "sriov_totalvfs"), CLOISTER_MAX_NEW_VFS));
	return begin_enabling(drive->id, error) &&
	       pci_write(drive->id, "sriov_numvfs", count, error) &&
	       end_enabling(drive->id, error) && drive_read_secondaries(drive, error);
}

static bool choose_vf(const struct drive *drive, const struct nvme_secondary_ctrl **chosen,
		      uint32_t *vf, struct error *error)
{
	for (const struct nvme_secondary_ctrl *secondary = drive->secondaries.sc_entry;
	     secondary < drive->secondaries_end; secondary++) {
		uint32_t attached;

		if (secondary->scs & ONLINE || !drive_find_vf(drive, secondary, vf) ||
		    !(is_left_over(*vf) || is_left_with(*vf, UNMARKED)))
			continue;
		if (!drive_find_attached(drive, secondary->scid, &attached, error))
			return false;
		*chosen = secondary;
		if (!attached)
			return true;
	}
	return fail(
		error,
		"it has no free VF among the %u that are enabled; \"cloister device list\" shows who has them",
		pci_number(drive->id, "sriov_numvfs"));
}

static bool ready_vf(struct drive *drive, const struct storage_config *storage,
		     struct cloister_function_claim *claim, struct error *error)
{
	const struct nvme_secondary_ctrl *secondary;
	size_t count = storage->namespace_count;
	uint32_t vf;
	bool marked;

	if (!enable_vfs(drive, error) || !choose_vf(drive, &secondary, &vf, error))
		return false;
	marked = is_left_over(vf);
	if (!pci_check_reads(error) ||
	    !(marked || pci_write(vf, MARK_FILE, MARK_BORROWED, error)) ||
	    !drive_bring_online(drive, secondary, ADMIN_QUEUES + count * CLOISTER_STORAGE_PAIRS,
				count, error))
		return false;
	*claim = (struct cloister_function_claim){ .id = drive->id,
						   .slot = storage->slot,
						   .use = CLOISTER_USE_NVME_VF,
						   .vf = secondary->vfn - 1 };
	for (size_t i = 0; i < count; i++) {
		if (!drive_set_attached(drive, storage->namespaces[i], secondary->scid, true,
					error))
			return false;
		claim->namespaces[i] = storage->namespaces[i];
	}
	return true;
}

static bool fail_in_parent(const struct storage_config *storage, struct error *error)
{
	error_prefix(error, storage->parent);
	return fail_in(error, "parent");
}

static bool prepare_node(const struct inventory *inventory, struct device_config *devices,
			 const struct storage_config *storage, struct error *error)
{
	struct drive drive;
	uint32_t id;
	bool done;

	if (!pci_parse(storage->parent, &id) && !drive_find(storage->parent, &id)) {
		error_set(error, "root has no such NVMe controller; /sys/class/nvme shows them");
		return fail_in_parent(storage, error);
	}
	if (!inventory_check_parent(inventory, devices, id, error))
		return fail_in_parent(storage, error);
	done = (drive_open(id, &drive, error) || fail_in_parent(storage, error)) &&
	       (check_namespaces(inventory, &drive, storage, error) ||
		fail_in(error, "namespace")) &&
	       (ready_vf(&drive, storage, &devices->claims[devices->claim_count++], error) ||
		fail_in_parent(storage, error));
	drive_close(&drive);
	return done;
}

bool storage_prepare(struct control *control, struct config *config, struct error *error)
{
	struct device_config *devices = &config->devices;
	struct inventory inventory = { 0 };
	bool done;

	done = storage_sweep(error) && inventory_read(control, &inventory, error);
	for (size_t i = 0; done && i < devices->storage_count; i++)
		done = devices->storages[i].served ||
		       prepare_node(&inventory, devices, &devices->storages[i], error) ||
		       fail_in(error, devices->storages[i].name);
	inventory_release(&inventory);
	return done;
}
