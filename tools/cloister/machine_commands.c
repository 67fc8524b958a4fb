// SPDX-License-Identifier: GPL-2.0-only
/* The commands about the whole machine: info, log and pool. */
#include <stdio.h>

#include "command.h"
#include "output.h"
#include "presence.h"
#include "text.h"
#include "units.h"

struct machine {
	struct cloister_info_request info;
	struct topology topology;
};

static bool machine_read(struct invocation *call, struct machine *machine)
{
	return control_info(&call->control, &machine->info, &call->error) &&
	       control_topology(&call->control, &machine->topology, &call->error);
}

static uint64_t pool_memory(const struct machine *machine)
{
	return machine->info.machine.pool_pages * CLOISTER_PAGE_SIZE;
}

static void report_pool(struct report *report, const struct machine *machine)
{
	struct cpu_set cpus = topology_cpus_of(&machine->topology, CLOISTER_OWNER_POOL);

	report_cpus(report, "cpus", &cpus);
	report_size(report, "memory", pool_memory(machine));
	report_number(report, "target_cpu_count", machine->info.pool_cpu_target);
	report_size(report, "target_memory", machine->info.pool_memory_target);
}

static void report_numa_nodes(struct report *report, const struct topology *topology)
{
	struct report nodes = report_group(report, "numa_nodes");
	struct cpu_set seen = { 0 };

	for (size_t first = 0; first < topology->count; first++) {
		const struct cloister_cpu *cpu = &topology->cpus[first];
		char name[sizeof("4294967295")];
		struct cpu_set cpus = { 0 };
		struct report node;

		if (cpu_set_has(&seen, cpu->numa_node))
			continue;
		cpu_set_add(&seen, cpu->numa_node);
		for (size_t i = first; i < topology->count; i++)
			if (topology->cpus[i].numa_node == cpu->numa_node)
				cpu_set_add(&cpus, topology->cpus[i].number);
		snprintf(name, sizeof(name), "%u", cpu->numa_node);
		node = report_group(&nodes, name);
		report_cpus(&node, "cpus", &cpus);
		report_size(&node, "free_memory", cpu->node_memory);
	}
}

static void report_info(struct report *report, const struct machine *machine)
{
	const struct cloister_machine_info *info = &machine->info.machine;
	struct cpu_set free_cpus = topology_free_cpus(&machine->topology);
	struct report pool;

	report_text(report, "version", info->version);
	report_text(report, "backend", info->backend);
	report_text(report, "iommu", *info->iommu ? info->iommu : "none");
	report_number(report, "iommu_count", info->iommu_count);
	report_flag(report, "interrupt_remapping", info->interrupt_remapping);
	report_size(report, "hypervisor_memory", info->hypervisor_memory);
	report_number(report, "cpu_count", info->cpus);
	report_number(report, "tsc_khz", info->tsc_khz);
	report_size(report, "memory", info->memory);
	report_number(report, "cells", info->cells);
	report_cpus(report, "free_cpus", &free_cpus);
	report_size(report, "free_memory", machine->info.spare_memory + pool_memory(machine));
	report_number(report, "cache_ways", info->cache_ways);
	report_flag(report, "memory_bandwidth_control", info->bandwidth_control);
	report_numa_nodes(report, &machine->topology);
	pool = report_group(report, "pool");
	report_pool(&pool, machine);
}

typedef void fill_report(struct report *report, const struct machine *machine);

static bool read_and_fill(struct invocation *call, struct report *report, fill_report *fill)
{
	struct machine machine;

	if (!machine_read(call, &machine))
		return false;
	fill(report, &machine);
	topology_release(&machine.topology);
	return true;
}

bool report_machine(struct invocation *call, struct report *report)
{
	return read_and_fill(call, report, report_info);
}

static bool print_machine(struct invocation *call, fill_report *fill)
{
	struct report report = report_begin(call->options[OPTION_JSON]);
	bool done = read_and_fill(call, &report, fill);

	if (done)
		report_end(&report);
	else
		json_object_put(report.json);
	return done;
}

enum status command_info(struct invocation *call)
{
	if (call->options[OPTION_DETECT])
		return status_of(
			hypervisor_presence().in_root ||
			fail(&call->error, "this Linux is not the hypervisor's root cell"));
	if (call->options[OPTION_REPORT]) {
		print_bug_report(call);
		return STATUS_DONE;
	}
	return status_of(call_open(call, CONTROL_LOOK) && print_machine(call, report_info));
}

enum status command_pool_show(struct invocation *call)
{
	return status_of(call_open(call, CONTROL_LOOK) && print_machine(call, report_pool));
}

static bool set_pool(struct invocation *call, uint32_t cpu_count, uint64_t memory)
{
	struct machine machine;
	struct cpu_set cpus;
	bool chosen;

	if (!machine_read(call, &machine))
		return false;
	if (!call->options[OPTION_CPU_COUNT])
		cpu_count = machine.info.machine.pool_cpus;
	if (!call->options[OPTION_MEMORY])
		memory = pool_memory(&machine);
	chosen = topology_choose(&machine.topology, cpu_count, SHARED_CORES, &cpus, &call->error);
	topology_release(&machine.topology);
	if (!chosen)
		return fail_in(&call->error, "--cpu-count");
	return control_set_pool(&call->control, &cpus, memory, &call->error);
}

enum status command_pool_set(struct invocation *call)
{
	const char *count_text = call->options[OPTION_CPU_COUNT],
		   *memory_text = call->options[OPTION_MEMORY];
	uint32_t cpu_count = 0;
	uint64_t memory = 0;

	if (!count_text && !memory_text) {
		error_set(&call->error, "give --cpu-count, --memory or both");
		return STATUS_USAGE;
	}
	if (count_text && !count_parse(count_text, MAX_CPUS, &cpu_count, &call->error))
		return refuse_option_value(call, OPTION_CPU_COUNT);
	if (memory_text && !memory_parse(memory_text, &memory, &call->error))
		return refuse_option_value(call, OPTION_MEMORY);
	if (!call_open(call, CONTROL_CHANGE) || !set_pool(call, cpu_count, memory))
		return STATUS_FAILED;
	return status_of(!call->options[OPTION_JSON] || print_machine(call, report_pool));
}

bool read_log(struct invocation *call, struct buffer *text, uint64_t *lost)
{
	struct buffer bytes = { 0 };
	struct text_reader log = { 0 };
	struct text_filter filter = { 0 };
	bool done = control_read(&call->control, &log, &bytes, &call->error);

	text_filter(&filter, bytes.data, bytes.size, text);
	*lost = log.lost;
	buffer_free(&bytes);
	return done;
}

enum status command_log(struct invocation *call)
{
	struct buffer text = { 0 };
	uint64_t lost;
	bool done = call_open(call, CONTROL_LOOK) && read_log(call, &text, &lost);

	if (done)
		output_text(&text, lost, call->options[OPTION_JSON]);
	buffer_free(&text);
	return status_of(done);
}
