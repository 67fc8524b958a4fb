// SPDX-License-Identifier: GPL-2.0-only
/* The commands on links, and the links in the report of a cell. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cloister/link-device.h>

#include "command.h"
#include "output.h"
#include "units.h"

#define LIST_FORMAT "%-*s  %-*s  %-8s  %-*s  %-7s  %9s  %s\n"

struct row {
	struct cell_name cell;
	struct cloister_link_status link;
};

struct rows {
	struct row *items;
	size_t count;
};

static const char *state_of(const struct cloister_link *end)
{
	if (!end->serial)
		return "waiting";
	return end->peer_state == CLOISTER_PEER_RUNNING ? "running" : "stopped";
}

struct roots_end {
	char text[sizeof(CLOISTER_LINK_FOLDER) + CLOISTER_NAME_SIZE + CLOISTER_LINK_NAME_SIZE];
};

/* The file by which root's programs reach a link, or "". */
static struct roots_end file_of(const char *cell, const struct cloister_link *end)
{
	struct roots_end file = { "" };
	bool is_roots = !strcmp(cell, ROOT_NAME);

	if (end->protocol == CLOISTER_PROTOCOL_USER && (is_roots || !strcmp(end->peer, ROOT_NAME)))
		snprintf(file.text, sizeof(file.text), CLOISTER_LINK_FOLDER "/%s/%s",
			 is_roots ? end->peer : cell, end->name);
	return file;
}

static void report_link(struct report *report, const char *cell,
			const struct cloister_link_status *link)
{
	report_text(report, "protocol", protocol_name(link->end.protocol));
	report_text(report, "peer", link->end.peer);
	report_text(report, "peer_name", link->peer_name);
	report_text(report, "peer_state", state_of(&link->end));
	report_size(report, "size", link->end.size);
	report_text(report, "group", link->end.group);
	report_text(report, "interface", link->interface);
	report_text(report, "file", file_of(cell, &link->end).text);
}

void report_links(struct report *report, const struct cell *cell)
{
	struct report all;

	if (!cell->link_count)
		return;
	all = report_group(report, "links");
	for (size_t i = 0; i < cell->link_count; i++) {
		struct report group = report_group(&all, cell->links[i].end.name);

		report_link(&group, cell->config.name, &cell->links[i]);
	}
}

void report_link_nodes(struct report *report, const struct link_config *links)
{
	for (size_t i = 0; i < links->share_count; i++) {
		struct report group = report_group(report, links->shares[i].name);

		report_text(&group, "path", links->shares[i].path);
		report_flag(&group, "read_only", links->shares[i].read_only);
	}
	for (size_t i = 0; i < links->link_count; i++) {
		struct report group = report_group(report, links->links[i].name);

		report_text(&group, "peer", links->links[i].peer);
		report_size(&group, "size", links->links[i].size);
		report_text(&group, "group", links->links[i].group);
	}
}

static json_object *row_to_json(const struct row *row)
{
	struct report report = report_begin(true);

	report_text(&report, "cell", row->cell.text);
	report_text(&report, "name", row->link.end.name);
	report_link(&report, row->cell.text, &row->link);
	return report.json;
}

static void print_array(const struct rows *rows)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < rows->count; i++)
		json_object_array_add(array, row_to_json(&rows->items[i]));
	output_json(array);
}

static void print_table(const struct rows *rows)
{
	int cell = strlen("CELL"), name = strlen("LINK"), peer = strlen("PEER");

	for (const struct row *row = rows->items; row < rows->items + rows->count; row++) {
		cell = MAX(cell, (int)strlen(row->cell.text));
		name = MAX(name, (int)strlen(row->link.end.name));
		peer = MAX(peer, (int)strlen(row->link.end.peer));
	}
	printf(LIST_FORMAT, cell, "CELL", name, "LINK", "PROTOCOL", peer, "PEER", "STATE", "SIZE",
	       "IN ROOT");
	for (const struct row *row = rows->items; row < rows->items + rows->count; row++) {
		const struct cloister_link *end = &row->link.end;

		printf(LIST_FORMAT, cell, row->cell.text, name, end->name,
		       protocol_name(end->protocol), peer, end->peer, state_of(end),
		       size_format(end->size).text,
		       *row->link.interface ? row->link.interface : file_of(row->cell.text, end).text);
	}
}

static bool add_rows(struct invocation *call, const char *cell, struct rows *rows)
{
	struct cloister_link_status *links;
	size_t count;
	bool done = control_links(&call->control, cell, &links, &count, &call->error);

	rows->items = reallocate(rows->items, (rows->count + count + 1) * sizeof(*rows->items));
	for (size_t i = 0; i < count; i++, rows->count++) {
		snprintf(rows->items[rows->count].cell.text, sizeof(struct cell_name), "%s", cell);
		rows->items[rows->count].link = links[i];
	}
	free(links);
	return done;
}

/* Root's ends would only repeat the cells'. A cell that is destroyed meanwhile is left out. */
static bool add_all_rows(struct invocation *call, struct rows *rows)
{
	struct cell_name *names;
	size_t count;
	bool done = control_cells(&call->control, &names, &count, &call->error);

	for (size_t i = 1; i < count; i++)
		add_rows(call, names[i].text, rows);
	free(names);
	return done;
}

enum status command_link_list(struct invocation *call)
{
	const char *cell = call->operands[0];
	struct rows rows = { 0 };
	bool done = call_open(call, CONTROL_LOOK) &&
		    (cell ? add_rows(call, cell, &rows) : add_all_rows(call, &rows));

	if (done)
		(call->options[OPTION_JSON] ? print_array : print_table)(&rows);
	free(rows.items);
	return status_of(done);
}

static const struct row *find_row(const struct rows *rows, const char *name)
{
	for (size_t i = 0; i < rows->count; i++)
		if (!strcmp(rows->items[i].link.end.name, name))
			return &rows->items[i];
	return NULL;
}

/* The first that is free in both cells. The peer need not exist yet. */
static bool choose_name(struct invocation *call, const char *cell, struct user_link_config *link)
{
	struct rows taken = { 0 };
	unsigned int number = 0;
	bool done;

	if (strcmp(link->peer, ROOT_NAME) != 0)
		add_rows(call, link->peer, &taken);
	done = add_rows(call, cell, &taken);
	do
		snprintf(link->name, sizeof(link->name), "link%u", number++);
	while (find_row(&taken, link->name));
	free(taken.items);
	return done;
}

static bool show_link(struct invocation *call, const char *cell, const char *name)
{
	struct rows rows = { 0 };
	bool done = add_rows(call, cell, &rows);
	const struct row *row = find_row(&rows, name);

	if (row && call->options[OPTION_JSON])
		output_json(row_to_json(row));
	else if (row)
		print_table(&(struct rows){ (struct row *)row, 1 });
	free(rows.items);
	return done;
}

static enum status read_link_options(struct invocation *call, struct user_link_config *link)
{
	const char *name = call->options[OPTION_NAME], *group = call->options[OPTION_GROUP];
	const char *size = call->options[OPTION_SIZE];

	if (name && !link_name_set(link->name, sizeof(link->name), name, &call->error))
		return refuse_option_value(call, OPTION_NAME);
	if (group && !link_name_set(link->group, sizeof(link->group), group, &call->error))
		return refuse_option_value(call, OPTION_GROUP);
	if (size && !link_size_parse(size, &link->size, &call->error))
		return refuse_option_value(call, OPTION_SIZE);
	return STATUS_DONE;
}

enum status command_link_add(struct invocation *call)
{
	bool root_is_first = !strcmp(call->operands[0], ROOT_NAME);
	const char *cell = call->operands[root_is_first], *peer = call->operands[!root_is_first];
	struct user_link_config link = { .size = DEFAULT_LINK_SIZE };
	enum status status = read_link_options(call, &link);
	struct cloister_link_claim claim;

	if (status != STATUS_DONE)
		return status;
	if (!link_name_set(link.peer, sizeof(link.peer), peer, &call->error))
		return STATUS_USAGE;
	if (!strcmp(cell, peer))
		return status_of(fail(&call->error, "a cell cannot be its own peer"));
	if (!call_open(call, CONTROL_CHANGE) || (!*link.name && !choose_name(call, cell, &link)))
		return STATUS_FAILED;
	claim = user_link_claim(&link);
	memcpy(claim.peer_name, claim.name, sizeof(claim.peer_name));
	return status_of(control_change_link(&call->control, CLOISTER_LINK_ADD, cell, &claim,
					     &call->error) &&
			 show_link(call, cell, link.name));
}

enum status command_link_remove(struct invocation *call)
{
	struct cloister_link_claim claim = { 0 };

	return status_of(
		config_set_text(claim.name, sizeof(claim.name), call->operands[1], &call->error) &&
		call_open(call, CONTROL_CHANGE) &&
		control_change_link(&call->control, CLOISTER_LINK_REMOVE, call->operands[0], &claim,
				    &call->error));
}
