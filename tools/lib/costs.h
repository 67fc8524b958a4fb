/* SPDX-License-Identifier: GPL-2.0-only */
/* What each primitive that exits costs a cell, on this machine or another. */
#ifndef TOOLS_COSTS_H
#define TOOLS_COSTS_H

#include <json-c/json_object.h>

#include "control.h"

#define UNIT_SIZE 32

struct costs {
	char unit[UNIT_SIZE];
	double per_second; /* of one CPU */
	double each[CLOISTER_EXIT_COUNT];
};

extern const char *const exit_names[CLOISTER_EXIT_COUNT];

/* Runs a small cell for a moment, and keeps the result until root reboots. It opens the device. */
bool costs_measure(struct costs *costs, struct error *error);
/* Those that were kept, or else new ones. */
bool costs_of_this_machine(struct costs *costs, struct error *error);
/* Reads what costs_to_json() gives. */
bool costs_read(const char *path, struct costs *costs, struct error *error);
json_object *costs_to_json(const struct costs *costs);

#endif
