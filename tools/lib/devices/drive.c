// SPDX-License-Identifier: GPL-2.0-only
/* The admin commands of NVMe's namespace management and virtualization enhancements. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "drive.h"

#define MIN_BLOCK_SHIFT 9
#define MAX_BLOCK_SHIFT 12
#define HAS_QUEUES	BIT(0) /* Controller Resource Types */
#define HAS_VECTORS	BIT(1)

/* libnvme returns -1 with errno, or the drive's status. */
static bool check(int status, const char *action, struct error *error)
{
	if (status < 0)
		return fail(error, "cannot ask the drive to %s: %s", action, strerror(errno));
	return !status || fail(error, "the drive would not %s (NVMe status %#x)", action,
			       status & (NVME_SCT_MASK << NVME_SCT_SHIFT | NVME_SC_MASK));
}

bool drive_find(const char *name, uint32_t *id)
{
	return pci_of_class_device("nvme", name, id);
}

bool drive_read_secondaries(struct drive *drive, struct error *error)
{
	struct nvme_secondary_ctrl_list *list = &drive->secondaries;
	int status = nvme_identify_secondary_ctrl_list(drive->file, 0, 0, list);

	drive->secondaries_end = list->sc_entry + MIN(list->num, ARRAY_SIZE(list->sc_entry));
	return check(status, "list its VFs", error);
}

bool drive_open_plain(uint32_t id, struct drive *drive, struct error *error)
{
	char path[sizeof("/dev/") + sizeof(drive->name)];
	struct nvme_id_ctrl identity = { 0 };

	*drive = (struct drive){ .name = pci_child(id, "nvme"), .id = id, .file = -1 };
	if (!*drive->name.text)
		return fail(error, "root's nvme driver does not have it; is it an NVMe drive?");
	snprintf(path, sizeof(path), "/dev/%s", drive->name.text);
	drive->file = open(path, O_RDWR | O_CLOEXEC);
	if (drive->file < 0)
		return fail(error, "cannot open %s: %s", path, strerror(errno));
	if (!check(nvme_identify_ctrl(drive->file, &identity), "identify itself", error))
		return false;
	drive->primary = identity.cntlid;
	return true;
}

bool drive_open(uint32_t id, struct drive *drive, struct error *error)
{
	return drive_open_plain(id, drive, error) &&
	       check(nvme_identify_primary_ctrl(drive->file, drive->primary, &drive->resources),
		     "describe what its VFs can have", error) &&
	       drive_read_secondaries(drive, error);
}

void drive_close(struct drive *drive)
{
	if (drive->file >= 0)
		close(drive->file);
}

bool drive_find_vf(const struct drive *drive, const struct nvme_secondary_ctrl *secondary,
		   uint32_t *id)
{
	return secondary->vfn && pci_find_vf(drive->id, secondary->vfn - 1, id);
}

bool drive_check_namespace(const struct drive *drive, uint32_t namespace, struct error *error)
{
	struct nvme_id_ns identity = { 0 };
	const struct nvme_lbaf *format;
	int status = nvme_identify_allocated_ns(drive->file, namespace, &identity);
	uint8_t index;

	if (status < 0)
		return check(status, "describe a namespace", error);
	if (status || !identity.nsze)
		return fail(error, "%s has no namespace %u", drive->name.text, namespace);
	nvme_id_ns_flbas_to_lbaf_inuse(identity.flbas, &index);
	format = &identity.lbaf[index];
	if (format->ms || format->ds < MIN_BLOCK_SHIFT || format->ds > MAX_BLOCK_SHIFT)
		return fail(error,
			    "%u needs a format with blocks of 512 to 4096 bytes and no metadata",
			    namespace);
	return true;
}

bool drive_list_users(const struct drive *drive, uint32_t namespace, struct nvme_ctrl_list *users,
		      struct error *error)
{
	users->num = 0;
	if (!check(nvme_identify_nsid_ctrl_list(drive->file, namespace, 0, users),
		   "say who has a namespace", error))
		return false;
	users->num = MIN(users->num, ARRAY_SIZE(users->identifier));
	return true;
}

static bool is_listed(const struct nvme_ctrl_list *list, uint16_t controller)
{
	for (size_t i = 0; i < list->num; i++)
		if (list->identifier[i] == controller)
			return true;
	return false;
}

bool drive_find_attached(const struct drive *drive, uint16_t controller, uint32_t *namespace,
			 struct error *error)
{
	struct nvme_ns_list all = { 0 };
	struct nvme_ctrl_list users;

	*namespace = 0;
	for (size_t i = 0;; i = (i + 1) % ARRAY_SIZE(all.ns)) {
		if (!i && !check(nvme_identify_allocated_ns_list(drive->file, *namespace, &all),
				 "list its namespaces", error))
			return false;
		*namespace = all.ns[i];
		if (!*namespace)
			return true;
		if (!drive_list_users(drive, *namespace, &users, error))
			return false;
		if (is_listed(&users, controller))
			return true;
	}
}

bool drive_set_attached(const struct drive *drive, uint32_t namespace, uint16_t controller,
			bool attached, struct error *error)
{
	struct nvme_ctrl_list list = { .num = 1, .identifier = { controller } };

	if (attached)
		return check(nvme_ns_attach_ctrls(drive->file, namespace, &list),
			     "attach a namespace", error);
	return check(nvme_ns_detach_ctrls(drive->file, namespace, &list), "detach a namespace",
		     error);
}

static int manage(const struct drive *drive, uint16_t controller, enum nvme_virt_mgmt_act action,
		  enum nvme_virt_mgmt_rt resource, uint16_t count)
{
	struct nvme_virtual_mgmt_args arguments = { .args_size = sizeof(arguments),
						    .fd = drive->file,
						    .act = action,
						    .rt = resource,
						    .cntlid = controller,
						    .nr = count };

	return nvme_virtual_mgmt(&arguments);
}

/* A drive that does not share out a resource gives each VF a fixed amount. */
static bool assign(const struct drive *drive, uint16_t controller, enum nvme_virt_mgmt_rt resource,
		   uint16_t count, struct error *error)
{
	bool queues = resource == NVME_VIRT_MGMT_RT_VQ_RESOURCE;
	uint16_t most = queues ? drive->resources.vqfrsm : drive->resources.vifrsm;

	if (!(drive->resources.crt & (queues ? HAS_QUEUES : HAS_VECTORS)))
		return true;
	if (count > most)
		return fail(
			error,
			"these namespaces need %u %s, and the drive gives a VF at most %u; spread them over several storage nodes",
			count, queues ? "queues" : "interrupts", most);
	return check(manage(drive, controller, NVME_VIRT_MGMT_ACT_ASSIGN_SEC_CTRL, resource, count),
		     queues ? "spare queues for another VF" : "spare interrupts for another VF",
		     error);
}

/* The specification asks for a reset between assigning and going online. */
bool drive_bring_online(const struct drive *drive, const struct nvme_secondary_ctrl *secondary,
			uint16_t queues, uint16_t vectors, struct error *error)
{
	uint32_t vf = 0;

	drive_find_vf(drive, secondary, &vf);
	return assign(drive, secondary->scid, NVME_VIRT_MGMT_RT_VQ_RESOURCE, queues, error) &&
	       assign(drive, secondary->scid, NVME_VIRT_MGMT_RT_VI_RESOURCE, vectors, error) &&
	       pci_write(vf, "reset", "1", error) &&
	       check(manage(drive, secondary->scid, NVME_VIRT_MGMT_ACT_ONLINE_SEC_CTRL, 0, 0),
		     "bring a VF online", error);
}

bool drive_take_offline(const struct drive *drive, uint16_t controller, struct error *error)
{
	return check(manage(drive, controller, NVME_VIRT_MGMT_ACT_OFFLINE_SEC_CTRL, 0, 0),
		     "take a VF offline", error);
}
