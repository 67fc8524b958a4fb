/* SPDX-License-Identifier: BSD-2-Clause */
/* The cell's config and its command line. */
#ifndef CLOISTER_INMATE_CONFIG_H
#define CLOISTER_INMATE_CONFIG_H

#include <stdbool.h>
#include <stdint.h>

/* The cell file as a flattened device tree, for <libfdt.h>. */
const void *config_tree(void);

/* A string property of the node at `path`, such as "/"; NULL if there is none. */
const char *config_string(const char *path, const char *property);

const char *cell_name(void);

/* The `arguments` property as it was written; never NULL. */
const char *command_line(void);

/* Whether the command line has this word, alone or as `name=value`. */
bool argument_given(const char *name);

/* The number in `name=123` or `name=0x7b`, else `fallback`. Panics if it is no number. */
uint64_t argument_number(const char *name, uint64_t fallback);

#endif
