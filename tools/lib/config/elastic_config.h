/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of a cell's config that says how it can be resized. */
#ifndef TOOLS_ELASTIC_CONFIG_H
#define TOOLS_ELASTIC_CONFIG_H

#include "balance_config.h"
#include "buffer.h"
#include "property.h"

struct config;

/* What was not given is 0. */
struct elastic_config {
	uint64_t boot_memory;
	uint32_t node_count;
	struct balance_config balance;
};

bool read_boot_memory(struct config *config, struct value value, struct error *error);
void write_boot_memory(const struct config *config, struct buffer *value);
bool read_node_count(struct config *config, struct value value, struct error *error);
void write_node_count(const struct config *config, struct buffer *value);
/* Once all of the config has been read. */
bool elastic_config_check(const struct config *config, struct error *error);

#endif
