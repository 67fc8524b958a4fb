/* SPDX-License-Identifier: GPL-2.0-only */
/* An NVMe drive with VFs, managed through root's own driver of its physical function. */
#ifndef TOOLS_DRIVE_H
#define TOOLS_DRIVE_H

#include <libnvme.h>

#include "pci.h"

struct drive {
	struct sysfs_text name; /* "nvme0" */
	uint32_t id;		/* of the physical function */
	int file;
	uint16_t primary; /* that function's controller */
	struct nvme_primary_ctrl_cap resources;
	struct nvme_secondary_ctrl_list secondaries;
	const struct nvme_secondary_ctrl *secondaries_end;
};

/* The PCI function of a controller such as "nvme0". */
bool drive_find(const char *name, uint32_t *id);
/* The caller closes it, even on failure. */
bool drive_open(uint32_t id, struct drive *drive, struct error *error);
/* The same for a drive that may have no VFs, which are left out. */
bool drive_open_plain(uint32_t id, struct drive *drive, struct error *error);
void drive_close(struct drive *drive);
bool drive_read_secondaries(struct drive *drive, struct error *error);
/* False unless it is a VF that is enabled. */
bool drive_find_vf(const struct drive *drive, const struct nvme_secondary_ctrl *secondary,
		   uint32_t *id);

/* Fails unless the drive has the namespace, in a format that a cell can use. */
bool drive_check_namespace(const struct drive *drive, uint32_t namespace, struct error *error);
bool drive_list_users(const struct drive *drive, uint32_t namespace, struct nvme_ctrl_list *users,
		      struct error *error);
/* Finds any namespace that is attached to the controller, or else 0. */
bool drive_find_attached(const struct drive *drive, uint16_t controller, uint32_t *namespace,
			 struct error *error);
bool drive_set_attached(const struct drive *drive, uint32_t namespace, uint16_t controller,
			bool attached, struct error *error);

/* `queues` counts pairs, with the admin queue's. */
bool drive_bring_online(const struct drive *drive, const struct nvme_secondary_ctrl *secondary,
			uint16_t queues, uint16_t vectors, struct error *error);
/* This also returns its queues and vectors. */
bool drive_take_offline(const struct drive *drive, uint16_t controller, struct error *error);

#endif
