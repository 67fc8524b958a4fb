/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The crash records that cloisterd keeps. Failures of one cell with the same cause and place are
 * one group: a JSON file with their count, and all that is known of the latest.
 */
#ifndef TOOLS_CRASH_RECORDS_H
#define TOOLS_CRASH_RECORDS_H

#include <json-c/json_object.h>

#include "crash.h"

#define STATE_FOLDER	     "/var/lib/cloister"
#define CRASH_FOLDER	     STATE_FOLDER "/crashes"
#define CRASH_FORMAT_VERSION 1
#define MAX_GROUPS	     256 /* beyond either, the one that was last seen longest ago goes */
#define MAX_GROUPS_OF_CELL   16

/* The fields that `cell show` and a record have in common. */
json_object *crash_to_json(const struct crash *crash);
bool records_add(const char *folder, const char *cell, const struct crash *crash,
		 struct error *error);
/* An array of the groups of that cell, or with NULL of all, the most recent first. */
json_object *records_read(const char *folder, const char *cell, struct error *error);
bool records_remove(const char *folder, json_object *group, struct error *error);
/* "" if it has none. */
const char *group_text(json_object *group, const char *key);

#endif
