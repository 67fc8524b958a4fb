// SPDX-License-Identifier: GPL-2.0-only
/* The commands that describe cells: check, show, list and stats. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "costs.h"
#include "crash_records.h"
#include "explain.h"
#include "output.h"
#include "units.h"

#define LIST_FORMAT "%-*s  %-9s  %-7s  %9s  %s\n"

static void report_nodes(struct report *report, const struct config *config)
{
	for (uint32_t node = 0; node < CLOISTER_MAX_NODES; node++) {
		struct report group;

		if (!config->nodes.listed[node])
			continue;
		group = report_group(report, node_name(node).text);
		for (enum node_setting setting = 0; setting <= NODE_ARGUMENTS; setting++)
			report_text(&group, node_setting_names[setting],
				    node_setting(config, node, setting));
	}
}

static void report_elasticity(struct report *report, const struct config *config)
{
	const struct balance_config *balance = &config->elastic.balance;
	struct report group;

	if (config->elastic.boot_memory)
		report_size(report, "boot_memory", config->elastic.boot_memory);
	if (config->elastic.node_count)
		report_number(report, "node_count", config->elastic.node_count);
	if (!balance->min_cpu_count)
		return;
	group = report_group(report, BALANCE_NODE);
	report_number(&group, "min_cpu_count", balance->min_cpu_count);
	report_number(&group, "max_cpu_count", balance->max_cpu_count);
	if (!*balance->batch)
		return;
	report_text(&group, "batch", balance->batch);
	report_number(&group, "lower_latency_ns", balance->lower_latency_ns);
	report_number(&group, "upper_latency_ns", balance->upper_latency_ns);
	report_number(&group, "period_ns", balance->period_ns);
}

static void report_settings(struct report *report, const struct config *config)
{
	report_text(report, "image", config->image);
	report_text(report, "initrd", config->initrd);
	report_text(report, "arguments", config->arguments);
	report_texts(report, "environment",
		     &(struct buffer){ .data = (void *)config->environment,
				       .size = config->environment_size });
	report_texts(report, "files",
		     &(struct buffer){ .data = (void *)config->files, .size = config->files_size });
	if (config->all_cpus)
		report_flag(report, "all_cpus", true);
	report_text(report, "kernel", config->kernel);
	report_nodes(report, config);
	report_elasticity(report, config);
	if (config->placement.has_node)
		report_number(report, "numa_node", config->placement.node);
	if (config->placement.cache)
		report_number(report, "cache_percent", config->placement.cache);
	if (config->placement.bandwidth)
		report_number(report, "memory_bandwidth_percent", config->placement.bandwidth);
	report_flag(report, "share_cores", config->share_cores);
	report_flag(report, "sealed", config->sealed);
	if (config->care.restarts)
		report_text(report, "on_failure", "restart");
	if (config->care.watchdog_ms) {
		report_number(report, "watchdog_ms", config->care.watchdog_ms);
		report_number(report, "watchdog_start_ms", config->care.first_meal_ms);
	}
	if (config->family.children)
		report_number(report, "children", config->family.children);
}

enum status command_cell_check(struct invocation *call)
{
	struct config config;
	struct report report;

	if (!config_read(call->operands[0], &config, &call->error))
		return STATUS_FAILED;
	report = report_begin(call->options[OPTION_JSON]);
	report_text(&report, "name", config.name);
	report_text(&report, "kind", kind_name(config.kind));
	report_number(&report, "cpu_count", config.cpu_count);
	if (cpu_set_count(&config.cpu_list))
		report_cpus(&report, "cpus", &config.cpu_list);
	report_size(&report, "memory", config.memory);
	report_settings(&report, &config);
	report_devices(&report, &config, NULL);
	report_link_nodes(&report, &config.links);
	report_end(&report);
	return STATUS_DONE;
}

static void report_failure(struct report *report, struct control *control, const struct cell *cell)
{
	const struct cloister_status_request *status = &cell->status;
	struct crash crash;

	crash_of_status(control, &cell->config, status, &crash);
	report_text(report, status->state == CLOISTER_STATE_FAILED ? "failure" : "last_failure",
		    crash.sentence.text);
	report_number(report, "failures", status->failures);
	if (status->will_restart)
		report_number(report, "restart_in_ms", status->restart_ms);
	if (crash.failure.number) {
		struct report group = report_group(report, "crash");
		json_object *fields = crash_to_json(&crash);

		report_fields(&group, fields);
		json_object_put(fields);
	}
	crash_free(&crash);
}

static struct report report_cell(struct control *control, const struct cell *cell, bool json)
{
	struct report report = report_begin(json);

	report_text(&report, "name", cell->config.name);
	report_text(&report, "kind", kind_name(cell->config.kind));
	report_text(&report, "state", state_name(cell->status.state));
	if (cell->status.state == CLOISTER_STATE_FAILED || cell->status.failures)
		report_failure(&report, control, cell);
	report_cpus(&report, "cpus", &cell->cpus);
	report_size(&report, "memory", cell->status.memory);
	if (cell->status.remote_memory)
		report_size(&report, "remote_memory", cell->status.remote_memory);
	report_settings(&report, &cell->config);
	report_number(&report, "starts", cell->status.starts);
	report_devices(&report, &cell->config, cell->functions);
	report_link_nodes(&report, &cell->config.links);
	report_links(&report, cell);
	return report;
}

bool show_cell(struct invocation *call, const char *name)
{
	struct topology topology = { 0 };
	struct cell cell;
	bool found = control_topology(&call->control, &topology, &call->error) &&
		     cell_inspect(&call->control, &topology, name, &cell, &call->error);

	if (found) {
		struct report report =
			report_cell(&call->control, &cell, call->options[OPTION_JSON]);

		report_end(&report);
	}
	topology_release(&topology);
	return found;
}

enum status command_cell_show(struct invocation *call)
{
	return status_of(call_open(call, CONTROL_LOOK) && show_cell(call, call->operands[0]));
}

static void print_table(const struct cell *cells, size_t count)
{
	int width = strlen("NAME");

	for (size_t i = 0; i < count; i++)
		width = MAX(width, (int)strlen(cells[i].config.name));
	printf(LIST_FORMAT, width, "NAME", "KIND", "STATE", "MEMORY", "CPUS");
	for (const struct cell *cell = cells; cell < cells + count; cell++)
		printf(LIST_FORMAT, width, cell->config.name, kind_name(cell->config.kind),
		       state_name(cell->status.state),
		       size_format_rounded(cell->status.memory).text,
		       cpu_set_describe(&cell->cpus).text);
}

static void print_array(struct control *control, const struct cell *cells, size_t count)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < count; i++)
		json_object_array_add(array, report_cell(control, &cells[i], true).json);
	output_json(array);
}

/* Another version may have made it. It holds CPUs and memory all the same, so it is listed. */
static void keep_without_config(struct cell *cell, const char *name, const struct error *cause)
{
	notice("only the state of a cell is known: %s", cause->text);
	cell->config = (struct config){ .kind = KIND_UNKNOWN };
	snprintf(cell->config.name, sizeof(cell->config.name), "%s", name);
}

/* A cell that is destroyed meanwhile is left out. */
static bool list_cells(struct invocation *call, const struct topology *topology,
		       const struct cell_name *names, size_t count)
{
	struct cell *cells = allocate(count * sizeof(*cells));
	size_t found = 0;
	bool done = true;

	for (size_t i = 0; i < count && done; i++) {
		if (cell_inspect(&call->control, topology, names[i].text, &cells[found],
				 &call->error))
			found++;
		else if (cells[found].status.memory) /* so it has a status */
			keep_without_config(&cells[found++], names[i].text, &call->error);
		else
			done = cells[found].status.request.refusal == CLOISTER_REFUSAL_NO_CELL;
	}
	if (done && call->options[OPTION_JSON])
		print_array(&call->control, cells, found);
	else if (done)
		print_table(cells, found);
	free(cells);
	return done;
}

enum status command_cell_list(struct invocation *call)
{
	struct topology topology = { 0 };
	struct cell_name *names = NULL;
	size_t count;
	bool done = call_open(call, CONTROL_LOOK) &&
		    control_cells(&call->control, &names, &count, &call->error) &&
		    control_topology(&call->control, &topology, &call->error) &&
		    list_cells(call, &topology, names, count);

	topology_release(&topology);
	free(names);
	return status_of(done);
}

enum status command_cell_stats(struct invocation *call)
{
	struct cloister_status_request status;
	struct report report, exits;
	uint64_t total = 0;

	if (!call_open(call, CONTROL_LOOK) ||
	    !control_status(&call->control, call->operands[0], &status, &call->error))
		return STATUS_FAILED;
	for (size_t i = 0; i < CLOISTER_EXIT_COUNT; i++)
		total += status.info.exits[i];

	report = report_begin(call->options[OPTION_JSON]);
	exits = report_group(&report, "exits");
	report_number(&exits, "total", total);
	for (size_t i = 0; i < CLOISTER_EXIT_COUNT; i++)
		report_number(&exits, exit_names[i], status.info.exits[i]);
	report_number(&report, "dma_faults", status.info.dma_faults);
	report_number(&report, "interrupt_faults", status.info.interrupt_faults);
	report_end(&report);
	return STATUS_DONE;
}
