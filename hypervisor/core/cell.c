// SPDX-License-Identifier: GPL-2.0-only
/* A cell's life. None of its CPUs enters the guest unless `running` is set. */
#include "core/core.h"
#include "iommu/iommu.h"

struct cell root_cell = { .id = CLOISTER_ROOT_ID, .running = true }, pool, hypervisor;

unsigned int cell_count = 1;
static struct cell *cells[CLOISTER_MAX_CELLS] = { [CLOISTER_ROOT_ID] = &root_cell };

struct cell *cell_find(uint64_t id)
{
	return id < CLOISTER_MAX_CELLS ? cells[id] : NULL;
}

static void use_table_page(struct cell *cell, hpa_t page)
{
	cell->table_pages[cell->table_page_count++] = page;
	cell->frames = (struct frame_store){ page, page + PAGE_SIZE };
}

result_t cell_create(hpa_t page, uint64_t flags)
{
	struct cell *cell = own_memory(page);
	uint32_t id = CLOISTER_ROOT_ID;

	if (flags & ~(uint64_t)CLOISTER_CELL_SEALED)
		return REFUSE(ARGUMENT, flags);
	while (cells[id])
		if (++id == CLOISTER_MAX_CELLS)
			return REFUSE(LIMIT, CLOISTER_MAX_CELLS);
	TRY(pages_give(&pool, &hypervisor, &page, 1));

	cell->id = id;
	cell->flags = flags;
	use_table_page(cell, page);
	frames_take(&cell->frames, sizeof(*cell));
	arch_cell_init(cell);
	cells[id] = cell;
	cell_count++;
	return RESULT(id);
}

result_t cell_add_tables(struct cell *cell, hpa_t page)
{
	if (cell->table_page_count == MAX_TABLE_PAGES)
		return REFUSE(LIMIT, MAX_TABLE_PAGES);
	TRY(pages_give(&pool, &hypervisor, &page, 1));
	use_table_page(cell, page);
	return RESULT_OK;
}

result_t cell_destroy(struct cell *cell)
{
	hpa_t pages[MAX_TABLE_PAGES];

	if (cell->running || cell->cpu_count || cell->page_count || cell->function_count ||
	    cell->bell_count)
		return REFUSE(CELL_STATE, cell->id);

	grants_revoke_all(cell, 0);
	arch_cell_release(cell);
	share_release(cell);
	cells[cell->id] = NULL;
	cell_count--;
	memcpy(pages, cell->table_pages, sizeof(pages));
	return pages_give(&hypervisor, &pool, pages, cell->table_page_count);
}

result_t cell_start(struct cell *cell, uint64_t apic_id, const struct cloister_entry *entry)
{
	struct cpu *cpu = cpu_owned_by(cell, apic_id);

	TRY(cell_check_stopped(cell));
	if (cell->pages_to_wipe)
		return REFUSE(CELL_STATE, cell->id);
	if (!cpu)
		return REFUSE(CPU_OWNER, apic_id);

	arch_cell_reset(cell);
	memset(cell->offers, 0, sizeof(cell->offers));
	for_each_cpu_of(each, cell)
		each->debug.registers = (struct cloister_registers){ 0 };
	cell->boot_cpu = apic_id;
	cell->pages_to_wipe = cell->page_count;
	cell->stop = (struct cloister_stop_cause){ CLOISTER_STOP_NONE };
	STORE(cell->running, true);
	log_line("cell %u starts on APIC id %u", cell->id, cell->boot_cpu);
	cpu_launch(cpu, cell, &(struct cpu_start){ .kind = START_FLAT, .entry = *entry });
	return RESULT_OK;
}

void cell_halt(struct cell *cell, struct cloister_stop_cause cause)
{
	lock(&cell->stop_lock);
	if (cell->running) {
		cell->stop = cause;
		STORE(cell->running, false);
		for_each_cpu_of(cpu, cell)
			cpu_halt(cpu);
		log_line("cell %u stops (%u, 0x%lx) on APIC id %u at rip 0x%lx", cell->id,
			 cause.reason, cause.detail, cause.cpu, cause.rip);
		if (cause.reason != CLOISTER_STOP_REQUESTED)
			news_tell();
	}
	unlock(&cell->stop_lock);
}

result_t cell_check_stopped(struct cell *cell)
{
	if (LOAD(cell->running))
		return REFUSE(CELL_STATE, cell->id);
	for_each_cpu_of(cpu, cell)
		cpu_await_parked(cpu);
	return RESULT_OK;
}

void cell_flush_translations(struct cell *cell)
{
	if (cell != &pool)
		cpus_flush(cell);
	if (cell == &root_cell && iommu)
		iommu->flush(ROOT_DOMAIN);
}

result_t cell_report(struct cell *cell, hpa_t buffer)
{
	struct cloister_cell_info info = { .cpus = cell->cpu_count, .pages = cell->page_count };

	iommu_collect_faults();
	info.dma_faults = cell->dma_faults;
	info.interrupt_faults = cell->interrupt_faults;

	lock(&cell->stop_lock);
	info.running = cell->running;
	info.stop = cell->stop;
	unlock(&cell->stop_lock);

	memcpy(info.exits, cell->past_exits, sizeof(info.exits));
	for_each_cpu_of(cpu, cell)
		for (unsigned int reason = 0; reason < CLOISTER_EXIT_COUNT; reason++)
			info.exits[reason] += LOAD(cpu->exits[reason]);
	return copy_to_root(buffer, &info, sizeof(info));
}
