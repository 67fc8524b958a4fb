/* SPDX-License-Identifier: GPL-2.0-only */
/* Operations on cells that take several requests. Each checks all that it can before it changes
 * anything. Those that change things need CONTROL_CHANGE. */
#ifndef TOOLS_CELL_H
#define TOOLS_CELL_H

#include "control.h"

/* A cell as it is now. Of root's config, only the name is set. */
struct cell {
	struct cloister_status_request status;
	struct config config;
	struct cpu_set cpus;
	uint32_t functions[CLOISTER_PCI_SLOTS];			   /* by slot, if it has a nic */
	struct cloister_link_status links[2 * CLOISTER_MAX_LINKS]; /* with the claims that wait */
	size_t link_count;
};

/* What `cell load` replaces. NULL keeps what the config has, and "" removes it. */
struct load_changes {
	const char *image, *initrd, *arguments;
};

bool cell_inspect(struct control *control, const struct topology *topology, const char *name,
		  struct cell *cell, struct error *error);
/* Says who has the CPU, if a cell cannot get it. */
bool check_cpu_is_free(struct control *control, const struct topology *topology, uint32_t number,
		       struct error *error);
struct cell_name cell_name_of(struct control *control, uint32_t owner);
/* This and cell_run() complete the config with what they choose. */
bool cell_create(struct control *control, struct config *config, struct error *error);
bool cell_load(struct control *control, const char *name, const struct load_changes *changes,
	       struct error *error);
/* Loads the images of its config again, laid out in no more than `room` bytes. */
bool cell_reload(struct control *control, const struct topology *topology, const struct cell *cell,
		 uint64_t room, struct error *error);
/* Creates, loads and starts. Nothing is left behind if that fails, or if the program dies. */
bool cell_run(struct control *control, struct config *config, struct error *error);
/* For a cell with no device or link. It is destroyed when `control` is closed. */
bool cell_run_briefly(struct control *control, struct config *config, struct error *error);

/* Stands in for boot_prepare(). */
struct preparer {
	struct boot *(*prepare)(void *context, const struct config *config,
				const struct cell_cpus *cpus, struct error *error);
	void *context;
};

bool cell_run_with(struct control *control, struct config *config, const struct preparer *preparer,
		   struct error *error);

static inline bool cell_is_root(const struct cell *cell)
{
	return cell->status.id == CLOISTER_ROOT_ID;
}

#endif
