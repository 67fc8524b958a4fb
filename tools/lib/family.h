/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Child cells. The child NAME of the cell PARENT is the cell PARENT.NAME, and its config says which
 * start of that parent made it. It lives no longer than that start.
 */
#ifndef TOOLS_FAMILY_H
#define TOOLS_FAMILY_H

#include "buffer.h"
#include "property.h"

#define MAX_CHILDREN	16 /* of one cell, with their own */
#define MAX_GENERATIONS 3  /* below a cell of root's */
#define CHILD_SEPARATOR '.'
#define ORIGIN		"origin"
#define ORIGIN_REFUSAL	"only cloisterd sets this, for a child cell"

struct resources {
	uint64_t cpus, memory;
};

/* All zeroes for a cell that root made. A cell file cannot set it. */
struct origin {
	uint64_t parent_serial;
	uint32_t parent_starts, generation;
	struct resources loan; /* what the parent gave for it */
};

struct family_config {
	uint32_t children; /* how many it may have */
	struct origin origin;
};

struct config;
struct control;

/* Rows of config.c's table. */
bool read_children(struct config *config, struct value value, struct error *error);
void write_children(const struct config *config, struct buffer *value);
bool read_origin(struct config *config, struct value value, struct error *error);
void write_origin(const struct config *config, struct buffer *value);

/* Destroys the children of cells that have stopped, restarted or gone, and theirs. */
void family_end_orphans(struct control *control);

#endif
