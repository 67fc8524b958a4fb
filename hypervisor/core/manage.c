// SPDX-License-Identifier: GPL-2.0-only
/* Unpacks root's hypercalls. What an argument points to is copied once, and then checked. */
#include "pci/pci.h"

#define TEXT_STEP 512 /* bytes of log or input that pass through the stack at a time */

lock_t management_lock;

static result_t report_machine(hpa_t buffer)
{
	struct range log = log_extent();
	struct cloister_machine_info info = {
		.memory = machine.ram_size,
		.hypervisor_memory = machine.reserved.end - machine.reserved.start,
		.pool_pages = pool.page_count,
		.pool_cpus = pool.cpu_count,
		.log_start = log.start,
		.log_end = log.end,
		.cpus = machine.cpu_count,
		.boot_cpu = machine.boot_cpu,
		.cells = cell_count,
		.tsc_khz = machine.tsc_khz,
		.cache_ways = shareable.ways,
		.bandwidth_control = shareable.bandwidth_control,
		.version = CLOISTER_VERSION,
		.iommu_count = iommu ? machine.iommu_count : 0,
		.interrupt_remapping = iommu_remaps_interrupts,
	};

	memcpy(info.backend, machine.backend, sizeof(machine.backend));
	if (iommu)
		memcpy(info.iommu, iommu->name, sizeof(iommu->name));
	return copy_to_root(buffer, &info, sizeof(info));
}

static result_t read_log(uint64_t position, hpa_t buffer, uint64_t size)
{
	char text[TEXT_STEP];

	if (position < log_extent().start)
		return REFUSE(ARGUMENT, position);
	size = log_read(position, text, MIN(size, sizeof(text)));
	return copy_to_root(buffer, text, size).error ? REFUSE(BUFFER, buffer) : RESULT(size);
}

static result_t give_listed_pages(struct cell *from, struct cell *to, hpa_t buffer, uint64_t count)
{
	hpa_t list[CLOISTER_MAX_BATCH];

	if (count > CLOISTER_MAX_BATCH)
		return REFUSE(LIMIT, CLOISTER_MAX_BATCH);
	TRY(copy_from_root(list, buffer, count * sizeof(*list)));
	if (to == &pool || to == &root_cell)
		return pages_give(from, to, list, count);
	return memory_add(to, list, count);
}

static result_t type(struct cell *cell, hpa_t buffer, uint64_t size)
{
	uint8_t text[TEXT_STEP];

	size = MIN(size, sizeof(text));
	TRY(copy_from_root(text, buffer, size));
	return RESULT(arch_cell_input(cell, text, size));
}

static result_t manage_cell(uint64_t call, struct cell *cell, const uint64_t *arguments)
{
	struct cloister_function function;
	struct cloister_grant grant;
	struct cloister_entry entry;

	switch (call) {
	case CLOISTER_CALL_CELL_DESTROY:
		return cell_destroy(cell);
	case CLOISTER_CALL_CELL_ADD_TABLES:
		return cell_add_tables(cell, arguments[0]);
	case CLOISTER_CALL_CELL_ADD_CPU:
		return cpu_give(&pool, cell, arguments[0]);
	case CLOISTER_CALL_CELL_REMOVE_CPU:
		return cpu_give(cell, &pool, arguments[0]);
	case CLOISTER_CALL_CELL_ADD_MEMORY:
		return give_listed_pages(&pool, cell, arguments[0], arguments[1]);
	case CLOISTER_CALL_CELL_REMOVE_MEMORY:
		return memory_remove(cell, arguments[0]);
	case CLOISTER_CALL_CELL_GRANT:
		TRY(copy_from_root(&grant, arguments[0], sizeof(grant)));
		return grant_add(cell, &grant);
	case CLOISTER_CALL_CELL_REVOKE:
		return grant_revoke(cell, arguments[0]);
	case CLOISTER_CALL_CELL_WIPE:
		return memory_wipe(cell);
	case CLOISTER_CALL_CELL_WRITE:
		return memory_write(cell, arguments[0], arguments[1], arguments[2]);
	case CLOISTER_CALL_CELL_START:
		TRY(copy_from_root(&entry, arguments[1], sizeof(entry)));
		return cell_start(cell, arguments[0], &entry);
	case CLOISTER_CALL_CELL_STOP:
		cell_halt(cell, (struct cloister_stop_cause){ .reason = CLOISTER_STOP_REQUESTED });
		return cell_check_stopped(cell);
	case CLOISTER_CALL_CELL_ADD_FUNCTION:
		TRY(copy_from_root(&function, arguments[0], sizeof(function)));
		return function_add(cell, &function);
	case CLOISTER_CALL_CELL_REMOVE_FUNCTION:
		return function_remove(cell, arguments[0]);
	case CLOISTER_CALL_CELL_ADD_PORTS:
		return arch_cell_add_ports(cell, arguments[0], arguments[1]);
	case CLOISTER_CALL_CELL_RESERVE:
		return share_reserve(cell, arguments[0], arguments[1], arguments[2]);
	case CLOISTER_CALL_CELL_INFO:
		return cell_report(cell, arguments[0]);
	case CLOISTER_CALL_CELL_INPUT:
		return type(cell, arguments[0], arguments[1]);
	default:
		return handover_manage(cell, call, arguments);
	}
}

result_t manage(uint64_t call, const uint64_t arguments[CALL_ARGUMENTS])
{
	struct cell *cell;

	switch (call) {
	case CLOISTER_CALL_INFO:
		iommu_collect_faults();
		return report_machine(arguments[0]);
	case CLOISTER_CALL_LOG_READ:
		return read_log(arguments[0], arguments[1], arguments[2]);
	case CLOISTER_CALL_SET_NOTIFY:
		return news_subscribe(arguments[0], arguments[1]);
	case CLOISTER_CALL_SET_TIME:
		arch_set_time(arguments[0]);
		return RESULT_OK;
	case CLOISTER_CALL_CPU_DONATE:
		return cpu_give(&root_cell, &pool, arguments[0]);
	case CLOISTER_CALL_CPU_RECLAIM:
		return cpu_give(&pool, &root_cell, arguments[0]);
	case CLOISTER_CALL_PAGES_DONATE:
		return give_listed_pages(&root_cell, &pool, arguments[0], arguments[1]);
	case CLOISTER_CALL_PAGE_SCRUB:
		return page_scrub(arguments[0]);
	case CLOISTER_CALL_PAGES_RECLAIM:
		return give_listed_pages(&pool, &root_cell, arguments[0], arguments[1]);
	case CLOISTER_CALL_FUNCTION_DONATE:
		return function_donate(arguments[0]);
	case CLOISTER_CALL_FUNCTION_RECLAIM:
		return function_reclaim(arguments[0]);

	case CLOISTER_CALL_SET_BELL:
		return bell_set(arguments[0], cell_find(arguments[1]), cell_find(arguments[2]),
				arguments[3]);
	case CLOISTER_CALL_CELL_CREATE:
		return cell_create(arguments[0], arguments[1]);

	default:
		cell = cell_find(arguments[0]);
		if (!cell || (cell == &root_cell && call != CLOISTER_CALL_CELL_INFO))
			return REFUSE(NO_CELL, arguments[0]);
		return manage_cell(call, cell, &arguments[1]);
	}
}
