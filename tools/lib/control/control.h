/* SPDX-License-Identifier: GPL-2.0-only */
/* The driver's requests as functions, whose refusals are sentences. */
#ifndef TOOLS_CONTROL_H
#define TOOLS_CONTROL_H

#include <cloister/debug.h>

#include "boot.h"

struct control {
	int device;
};

enum control_access {
	CONTROL_LOOK,
	CONTROL_CHANGE, /* waits for, and then keeps out, other programs that change things */
};

struct cell_name {
	char text[CLOISTER_NAME_SIZE];
};

bool control_open(struct control *control, enum control_access access, struct error *error);
/* Turns CONTROL_LOOK into CONTROL_CHANGE. */
bool control_lock(struct control *control, struct error *error);
/* Ends CONTROL_CHANGE's exclusion, and leaves the device open. */
void control_unlock(struct control *control);
void control_close(struct control *control);

/* `request` is the start of the structure that `code` takes. `cell` may be NULL. */
bool control_call(struct control *control, unsigned long code, const char *cell,
		  struct cloister_request *request, struct error *error);
/* The numbers last as long as `storage`. */
struct cloister_array control_cpu_array(const struct cpu_set *cpus, struct buffer *storage);

bool control_info(struct control *control, struct cloister_info_request *info, struct error *error);
bool control_topology(struct control *control, struct topology *topology, struct error *error);
/* Root comes first. The caller frees `names`. */
bool control_cells(struct control *control, struct cell_name **names, size_t *count,
		   struct error *error);
/* The caller frees `functions`, even on failure. */
bool control_functions(struct control *control, struct cloister_function_status **functions,
		       size_t *count, struct error *error);
/* The caller frees `links`, even on failure. */
bool control_links(struct control *control, const char *name, struct cloister_link_status **links,
		   size_t *count, struct error *error);
/* The oldest first. The caller frees `failures`, even on failure. */
bool control_failures(struct control *control, const char *name, struct cloister_failure **failures,
		      size_t *count, struct error *error);
/* CLOISTER_LINK_ADD or CLOISTER_LINK_REMOVE. */
bool control_change_link(struct control *control, unsigned long code, const char *name,
			 const struct cloister_link_claim *claim, struct error *error);
bool control_set_pool(struct control *control, const struct cpu_set *cpus, uint64_t memory,
		      struct error *error);

/* The cell starts on its lowest CPU. */
bool control_create(struct control *control, const struct config *config,
		    const struct cpu_set *cpus, uint64_t flags, struct error *error);
bool control_load(struct control *control, const struct boot *boot, struct error *error);
/* One of the requests that take only a name, such as CLOISTER_CELL_START. */
bool control_act(struct control *control, unsigned long action, const char *name,
		 struct error *error);
/* On failure, status->request.refusal tells a missing cell from other causes. */
bool control_status(struct control *control, const char *name,
		    struct cloister_status_request *status, struct error *error);
bool control_config(struct control *control, const char *name, struct config *config,
		    struct error *error);

enum which_cells {
	ALL_CELLS,
	CELLS_WITH_SHARES
};

/* Whether `check` holds for the config of each but root. One that has just gone is left out. */
bool control_check_configs(struct control *control, enum which_cells which,
			   bool (*check)(const void *context, const struct config *config,
					 struct error *error),
			   const void *context, struct error *error);

/* A place in a cell's console or, with no cell, in the hypervisor's log. */
struct text_reader {
	const char *cell;
	uint64_t position;
	uint64_t lost; /* bytes overwritten before the last read could get them */
};

/* Appends what has been written since the last read, without waiting. */
bool control_read(struct control *control, struct text_reader *reader, struct buffer *bytes,
		  struct error *error);
/* The same for at most that many bytes, with no gap in them. It adds to `lost`. */
bool control_read_once(struct control *control, struct text_reader *reader, size_t most,
		       struct buffer *bytes, struct error *error);
/* Types on a console, and drops from `keys` those that had room. */
bool control_type(struct control *control, const char *name, struct buffer *keys,
		  struct error *error);

#endif
