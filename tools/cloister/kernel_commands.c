// SPDX-License-Identifier: GPL-2.0-only
/* The commands on core kernels: check, replace and rollback. */
#include <stdio.h>

#include "command.h"
#include "nodes.h"
#include "output.h"
#include "reach.h"
#include "symbol_files.h"
#include "units.h"

#define DEFAULT_TIMEOUT_MS 1000

static bool open_named_kernel(const char *name, char path[PATH_MAX], struct kernel *kernel,
			      struct error *error)
{

	if (!*name)
		return fail(error, "the kernel's name is empty");
	return config_set_text(path, PATH_MAX, name, error) && image_resolve(path, ".", error) &&
	       kernel_open(path, kernel, error);
}

enum status command_kernel_check(struct invocation *call)
{
	const struct cloister_kernel_identity *identity;
	struct cpu_set versions = { 0 };
	char path[PATH_MAX];
	struct kernel kernel;
	struct report report;

	if (!open_named_kernel(call->operands[0], path, &kernel, &call->error))
		return STATUS_FAILED;
	identity = &kernel.header->identity;
	for (uint32_t version = 0; version <= CLOISTER_MAX_KCB_VERSION; version++)
		if (cloister_kernel_takes(identity, version))
			cpu_set_add(&versions, version);

	report = report_begin(call->options[OPTION_JSON]);
	report_text(&report, "name", identity->name);
	report_text(&report, "build_id",
		    build_id_format((uint8_t *)kernel.header + kernel.header->build_id).text);
	report_number(&report, "kcb_version", identity->kcb_version);
	report_cpus(&report, "kcb_versions", &versions);
	report_flag(&report, "hosts", identity->flags & CLOISTER_KERNEL_HOSTS);
	report_size(&report, "size", kernel.header->memory_end);
	report_end(&report);
	kernel_close(&kernel);
	return STATUS_DONE;
}

static void print_json(const struct swaps *swaps)
{
	json_object *whole = json_object_new_object(), *nodes = json_object_new_array();

	for (size_t i = 0; i < swaps->count; i++) {
		struct report report = report_begin(true);

		report_number(&report, "node", swaps->list[i].node);
		report_number(&report, "pause_ns", swaps->list[i].pause_ns);
		report_flag(&report, "rolled_back", !swaps->list[i].swapped);
		json_object_array_add(nodes, report.json);
	}
	json_object_object_add(whole, "nodes", nodes);
	output_json(whole);
}

static void print_lines(const struct swaps *swaps)
{
	for (size_t i = 0; i < swaps->count; i++)
		if (swaps->list[i].swapped)
			printf("node %u: paused for %.1f us\n", swaps->list[i].node,
			       (double)swaps->list[i].pause_ns / NS_PER_US);
}

static bool swap_and_report(struct invocation *call, const char *path,
			    struct cloister_swap_request *request)
{
	struct swaps swaps = { 0 };
	struct core_cell core;
	bool done;

	if (!call_open(call, CONTROL_LOOK)) /* the driver takes a cell's swaps one at a time */
		return false;
	done = core_cell_inspect(&call->control, call->operands[0], &core, &call->error) &&
	       reach_check_file(&call->control, path, &call->error) &&
	       kernel_swap(&core, request, &swaps, &call->error);
	core_cell_release(&core);
	if (swaps.count)
		(call->options[OPTION_JSON] ? print_json : print_lines)(&swaps);
	return done;
}

static bool parse_timeout(const char *text, uint32_t *timeout_ms, struct error *error)
{
	int64_t milliseconds;

	if (!seconds_parse(text, &milliseconds, error))
		return false;
	*timeout_ms = milliseconds;
	return (milliseconds > 0 && milliseconds <= CLOISTER_MAX_SWAP_TIMEOUT_MS) ||
	       fail(error, "a kernel can be given from 0.001 to %d seconds",
		    CLOISTER_MAX_SWAP_TIMEOUT_MS / MS_PER_SECOND);
}

/* Without an IMAGE, the driver rolls back. */
enum status command_kernel_swap(struct invocation *call)
{
	const char *node = call->options[OPTION_NODE], *timeout = call->options[OPTION_TIMEOUT];
	struct cloister_swap_request request = { .node = CLOISTER_ALL_NODES,
						 .timeout_ms = DEFAULT_TIMEOUT_MS };
	struct kernel kernel = { 0 };
	char path[PATH_MAX] = "";
	bool done;

	if (node && !count_parse(node, INT32_MAX, &request.node, &call->error))
		return refuse_option_value(call, OPTION_NODE);
	if (timeout && !parse_timeout(timeout, &request.timeout_ms, &call->error))
		return refuse_option_value(call, OPTION_TIMEOUT);
	if (call->operands[1] && !open_named_kernel(call->operands[1], path, &kernel, &call->error))
		return STATUS_FAILED;
	if (kernel.header)
		kernel_remember(path, &kernel);
	request.kernel = kernel_bytes(&kernel);
	done = swap_and_report(call, path, &request);
	kernel_close(&kernel);
	return status_of(done);
}
