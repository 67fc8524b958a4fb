/* SPDX-License-Identifier: GPL-2.0-only */
/* The properties that say what root does about a cell that fails or hangs. */
#ifndef TOOLS_CARE_CONFIG_H
#define TOOLS_CARE_CONFIG_H

#include "buffer.h"
#include "property.h"

#define MIN_WATCHDOG_MS 20
#define MAX_WATCHDOG_NS (86400 * NS_PER_SECOND)

struct config;

/* Rows of config.c's table. */
bool read_on_failure(struct config *config, struct value value, struct error *error);
void write_on_failure(const struct config *config, struct buffer *value);
bool read_watchdog(struct config *config, struct value value, struct error *error);
void write_watchdog(const struct config *config, struct buffer *value);
bool read_watchdog_start(struct config *config, struct value value, struct error *error);
void write_watchdog_start(const struct config *config, struct buffer *value);

/* Once all of the config has been read. */
bool care_config_finish(struct config *config, struct error *error);

#endif
