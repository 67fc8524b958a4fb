// SPDX-License-Identifier: GPL-2.0-only
/* The commands on cloisterd's crash records: list, show and clear. They need no hypervisor. */
#include <stdio.h>
#include <string.h>

#include "command.h"
#include "crash_records.h"
#include "daemon.h"
#include "output.h"

#define LIST_FORMAT "%-12s  %-*s  %5s  %.19s%s  %s\n"

static json_object *read_groups(struct invocation *call, const char *cell)
{
	daemon_settle("", &call->error); /* for a failure of a moment ago */
	return records_read(CRASH_FOLDER, cell, &call->error);
}

static void print_table(json_object *groups)
{
	size_t count = json_object_array_length(groups);
	int width = strlen("CELL");

	for (size_t i = 0; i < count; i++)
		width = MAX(width,
			    (int)strlen(group_text(json_object_array_get_idx(groups, i), "cell")));
	printf(LIST_FORMAT, "ID", width, "CELL", "COUNT", "LAST               ", " ", "FAILURE");
	for (size_t i = 0; i < count; i++) {
		json_object *group = json_object_array_get_idx(groups, i);

		printf(LIST_FORMAT, group_text(group, "id"), width, group_text(group, "cell"),
		       group_text(group, "count"), group_text(group, "time"), "Z",
		       group_text(group, "failure"));
	}
}

enum status command_crash_list(struct invocation *call)
{
	json_object *groups = read_groups(call, call->operands[0]);

	if (!groups)
		return STATUS_FAILED;
	if (call->options[OPTION_JSON])
		output_json(json_object_get(groups));
	else
		print_table(groups);
	json_object_put(groups);
	return STATUS_DONE;
}

static json_object *find_group(json_object *groups, const char *id, struct error *error)
{
	for (size_t i = 0; i < json_object_array_length(groups); i++)
		if (!strcmp(id, group_text(json_object_array_get_idx(groups, i), "id")))
			return json_object_array_get_idx(groups, i);
	error_set(error, "there is no crash record \"%s\"; \"cloister crash list\" shows them", id);
	return NULL;
}

enum status command_crash_show(struct invocation *call)
{
	json_object *groups = read_groups(call, NULL);
	json_object *group = groups ? find_group(groups, call->operands[0], &call->error) : NULL;
	struct report report;

	if (group) {
		report = report_begin(call->options[OPTION_JSON]);
		report_fields(&report, group);
		report_end(&report);
	}
	json_object_put(groups);
	return status_of(group);
}

enum status command_crash_clear(struct invocation *call)
{
	json_object *groups = read_groups(call, call->operands[0]);
	bool done = groups;

	for (size_t i = 0; done && i < json_object_array_length(groups); i++)
		done = records_remove(CRASH_FOLDER, json_object_array_get_idx(groups, i),
				      &call->error);
	if (done && call->options[OPTION_JSON])
		output_json(json_object_get(groups));
	json_object_put(groups);
	return status_of(done);
}
