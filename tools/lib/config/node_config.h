/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of a core cell's config that says which kernel and program each node gets. */
#ifndef TOOLS_NODE_CONFIG_H
#define TOOLS_NODE_CONFIG_H

#include <limits.h>

#include <cloister/core-boot.h>

#include "error.h"

#define NODE_TEXTS_SIZE 32768
#define NODE_TAGS_SIZE	(CLOISTER_MAX_NODES * 80UL) /* what a device tree adds to those texts */

#define OTHER_IMAGE "other-image"

struct config;

enum node_setting {
	NODE_KERNEL,
	NODE_IMAGE,
	NODE_ARGUMENTS,
	NODE_OTHER_IMAGE, /* as in struct config */
	NODE_SETTINGS
};

/* What the `node` nodes of a cell file set. All zeroes is nothing. */
struct node_config {
	bool listed[CLOISTER_MAX_NODES];
	uint16_t offsets[CLOISTER_MAX_NODES][NODE_SETTINGS]; /* in `texts`, or 0 */
	size_t last;					     /* the offset of their last byte */
	char texts[NODE_TEXTS_SIZE];
};

struct node_name {
	char text[sizeof("node4294967295")];
};

extern const char *const node_setting_names[NODE_SETTINGS];

struct node_name node_name(uint32_t node);
/* The node's own, or else the cell's. */
const char *node_setting(const struct config *config, uint32_t node, enum node_setting setting);

/* Whether a device-tree node of this name is for node_config_read(). */
bool node_config_claims(const char *name);
bool node_config_read(struct config *config, const void *fdt, int offset, struct error *error);
void node_config_write(const struct config *config, void *fdt);
/* Once all of the config has been read. */
bool node_config_check(const struct config *config, struct error *error);
/* Makes the paths of the kernels and of the nodes' programs absolute. */
bool node_config_resolve(struct config *config, const char *folder, struct error *error);
/* Makes the path of the cell's image absolute, and keeps a program's name as the other image. */
bool program_resolve(struct config *config, const char *folder, struct error *error);
/* Once all paths are absolute: each program is the initrd's if that has it, or else the file. */
void programs_choose(struct config *config);

#endif
