/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that the driver knows of cells hangs from the estate, which outlives the module while there
 * are any. So nothing that it reaches may point into the module, unless estate_start() renews that.
 */
#ifndef CLOISTER_ESTATE_H
#define CLOISTER_ESTATE_H

#include <linux/cpumask.h>
#include <linux/list.h>
#include <cloister/hypercall.h>

#define BUILD_NAME_SIZE 32

struct cpu_record {
	u32 owner;
	bool was_online;   /* when root gave it up */
	bool is_efficient; /* one of a hybrid processor's slower cores */
};

/* Each part belongs to the file that is named beside it. */
struct estate {
	char build[BUILD_NAME_SIZE]; /* of the driver whose structs these are */

	struct list_head cells; /* registry.c */
	size_t cell_count;	/* root too */
	u64 last_cell_serial;

	struct list_head claims; /* claims.c: of all cells, oldest first */
	u64 last_link_serial;	 /* link.c */

	struct list_head lingering; /* directory.c */
	DECLARE_BITMAP(bells, CLOISTER_MAX_BELLS);
	unsigned int last_bell;

	struct list_head held_functions; /* stub.c */
	struct list_head parents;	 /* sriov.c */
	struct list_head sysfs_locks;	 /* sysfs_locks.c */

	struct cpu_record cpus[]; /* cpus.c and models.c */
};

extern struct estate *estate;

int estate_start(void);
void estate_stop(void);

#endif
