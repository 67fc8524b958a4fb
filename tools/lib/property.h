/* SPDX-License-Identifier: GPL-2.0-only */
/* The values of device-tree properties, which carry no type, read as what a setting expects. */
#ifndef TOOLS_PROPERTY_H
#define TOOLS_PROPERTY_H

#include "error.h"

struct value {
	const char *bytes;
	size_t size;
};

/* Is it one or more strings, none of them empty? A number that people write never is. */
bool value_is_strings(struct value value);
/* Is it one or more <numbers>? */
bool value_is_numbers(struct value value);
uint32_t value_number(struct value value, size_t index);

/* `example` shows the right form in the error. */
bool value_to_text(struct value value, const char *example, const char **text, struct error *error);
/* <2> or "2". */
bool value_to_count(struct value value, uint32_t limit, uint32_t *count, struct error *error);
bool value_to_flag(struct value value, bool *flag, struct error *error);

#endif
