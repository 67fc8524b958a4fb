// SPDX-License-Identifier: GPL-2.0-only
/* The commands on a core cell's nodes. Those that change things are silent without --json. */
#include <stdio.h>

#include "command.h"
#include "nodes.h"
#include "output.h"
#include "text.h"
#include "units.h"

#define LIST_FORMAT "%4s  %4s  %9s  %-40s  %s\n"

struct number_text {
	char text[sizeof("4294967295")];
};

static struct number_text number_format(uint32_t number)
{
	struct number_text result;

	snprintf(result.text, sizeof(result.text), "%u", number);
	return result;
}

static void print_table(const struct core_cell *core)
{
	printf(LIST_FORMAT, "NODE", "CPU", "PARKED ON", "BUILD ID", "KERNEL");
	for (uint32_t number = 0; number < core->node_count; number++) {
		const struct cloister_node *node = &core->nodes[number];
		struct buffer name = { 0 };

		text_escape(node->kernel_name, &name);
		printf(LIST_FORMAT, number_format(number).text, number_format(node->cpu).text,
		       node->host == number ? "-" : number_format(node->host).text,
		       build_id_format(node->build_id).text, buffer_string(&name));
		buffer_free(&name);
	}
}

static void print_array(const struct core_cell *core)
{
	json_object *array = json_object_new_array();

	for (uint32_t number = 0; number < core->node_count; number++) {
		const struct cloister_node *node = &core->nodes[number];
		struct report report = report_begin(true);

		report_number(&report, "node", number);
		report_number(&report, "cpu", node->cpu);
		report_text(&report, "kernel", build_id_format(node->build_id).text);
		report_text(&report, "kernel_name", node->kernel_name);
		if (node->host != number)
			report_number(&report, "parked_on", node->host);
		json_object_array_add(array, report.json);
	}
	output_json(array);
}

enum status command_node_list(struct invocation *call)
{
	struct core_cell core;
	bool done;

	if (!call_open(call, CONTROL_LOOK))
		return STATUS_FAILED;
	done = core_cell_inspect(&call->control, call->operands[0], &core, &call->error) &&
	       core_cell_check_running(&core, &call->error);
	if (done)
		(call->options[OPTION_JSON] ? print_array : print_table)(&core);
	core_cell_release(&core);
	return status_of(done);
}

struct relocation {
	bool (*operation)(struct core_cell *core, struct cloister_place_request *place,
			  struct error *error);
	enum control_access access;
	enum option_id target;
	bool target_is_optional;
};

static enum status refuse_missing(struct invocation *call, enum option_id option)
{
	error_set(&call->error, "--%s is missing", option_rows[option].name);
	return STATUS_USAGE;
}

static void report_place(const struct cloister_place_request *place, enum option_id target)
{
	struct report report = report_begin(true);

	report_number(&report, "node", place->node);
	report_number(&report, option_rows[target].name, place->target);
	report_number(&report, "pause_ns", place->pause_ns);
	report_end(&report);
}

static enum status relocate(struct invocation *call, struct relocation how)
{
	struct cloister_place_request place = { .target = ANY_CPU };
	const char *target = call->options[how.target];
	struct core_cell core;
	bool done;

	if (!count_parse(call->operands[1], INT32_MAX, &place.node, &call->error)) {
		error_prefix(&call->error, "N");
		return STATUS_USAGE;
	}
	if (!target && !how.target_is_optional)
		return refuse_missing(call, how.target);
	if (target && !count_parse(target, MAX_CPUS - 1, &place.target, &call->error))
		return refuse_option_value(call, how.target);

	if (!call_open(call, how.access))
		return STATUS_FAILED;
	done = core_cell_inspect(&call->control, call->operands[0], &core, &call->error) &&
	       how.operation(&core, &place, &call->error);
	core_cell_release(&core);
	if (done && call->options[OPTION_JSON])
		report_place(&place, how.target);
	return status_of(done);
}

enum status command_node_move(struct invocation *call)
{
	return relocate(call, (struct relocation){ node_move, CONTROL_CHANGE, OPTION_CPU, false });
}

enum status command_node_park(struct invocation *call)
{
	return relocate(call, (struct relocation){ node_park, CONTROL_LOOK, OPTION_ON, false });
}

enum status command_node_unpark(struct invocation *call)
{
	return relocate(call, (struct relocation){ node_unpark, CONTROL_CHANGE, OPTION_CPU, true });
}
