/* SPDX-License-Identifier: GPL-2.0-only */
/* The machine's PCI functions with their owners, and the choice of them for a new cell. */
#ifndef TOOLS_DEVICES_H
#define TOOLS_DEVICES_H

#include "control.h"
#include "pci.h"

struct inventory {
	struct control *control;
	struct cloister_function_status *functions;
	size_t count;
};

/* The caller releases it, even on failure. */
bool inventory_read(struct control *control, struct inventory *inventory, struct error *error);
void inventory_release(struct inventory *inventory);
/* Fails, with the reason, unless a cell could have this function by itself. */
bool inventory_check(const struct inventory *inventory,
		     const struct cloister_function_status *function, struct error *error);
/* Fails unless the cell could have VFs of this function. */
bool inventory_check_parent(const struct inventory *inventory, const struct device_config *devices,
			    uint32_t id, struct error *error);
/* Counts those that would be enabled, if none is. */
uint32_t inventory_free_vfs(const struct inventory *inventory, uint32_t physical);

/* Fills in the claims, and the MACs that were not given. It changes nothing on the machine. */
bool devices_claim(struct control *control, struct config *config, struct error *error);

#endif
