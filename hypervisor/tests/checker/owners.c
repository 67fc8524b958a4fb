// SPDX-License-Identifier: GPL-2.0-only
/* Checks the ownership tables. Two are private to files that this one is built in place of. */
#include "core/bell.c"	// NOLINT(bugprone-suspicious-include)
#include "core/pages.c" // NOLINT(bugprone-suspicious-include)
#include "tests/checker/checker.h"

#define MOST_PAGES (64 * GIB / PAGE_SIZE)

static struct violation first;

/* What the cells and bells say of each page. */
static struct claim {
	const struct cell *owner;
	uint32_t pins;
} claims[MOST_PAGES];

bool require(bool holds, const char *rule, uint64_t where)
{
	if (!holds && !first.rule)
		first = (struct violation){ rule, where };
	return holds;
}

const struct cell *owner_of_page(hpa_t address)
{
	return address < pages_end ? page_at(address)->owner : NULL;
}

uint64_t count_pins(void)
{
	uint64_t count = 0;

	for (hpa_t at = 0; at < pages_end; at += PAGE_SIZE)
		count += page_at(at)->pins;
	return count;
}

static void claim_page(hpa_t page, const struct cell *owner)
{
	if (require(page_belongs_to(owner, page), "a cell uses only pages that it owns", page) &&
	    require(!claims[page / PAGE_SIZE].owner, "a page has one use", page))
		claims[page / PAGE_SIZE].owner = owner;
}

static void claim_pins(hpa_t start, uint64_t size)
{
	if (require(pages_are_roots(start, size), "grants and bells lie in root's memory", start))
		for (hpa_t at = ROUND_DOWN(start, PAGE_SIZE); at < start + size; at += PAGE_SIZE)
			claims[at / PAGE_SIZE].pins++;
}

static void claim_memory(const struct cell *cell)
{
	require(LOAD(cell->kept_pages) <= cell->page_count &&
			cell->pages_to_wipe <= cell->page_count,
		"a cell keeps and wipes no more than it has", cell->id);
	for (uint64_t i = 0; i < cell->page_count; i++) {
		gpa_t address = cloister_guest_address(i * PAGE_SIZE);
		hpa_t page;

		if (require(paging_translate(&cell->nested, address, &page),
			    "a cell's memory is mapped", address))
			claim_page(page, cell);
	}
	for (unsigned int i = 0; i < cell->table_page_count; i++)
		claim_page(cell->table_pages[i], &hypervisor);
	for (unsigned int i = 0; i < CLOISTER_MAX_GRANTS; i++)
		if (cell->grants[i].size)
			claim_pins(cell->grants[i].from, cell->grants[i].size);
}

static bool is_alive(const struct cell *cell)
{
	return cell && owner_of_page(own_address(cell)) == &hypervisor ? cell_find(cell->id) == cell
								       : cell == &root_cell;
}

/* Returns how many ends they have in all. */
static unsigned int claim_bells(void)
{
	unsigned int ends = 0;

	for (const struct bell *bell = bells; bell < bells + CLOISTER_MAX_BELLS; bell++) {
		if (!bell->word)
			continue;
		require(is_alive(bell->ringer) && is_alive(bell->listener),
			"a bell joins cells that exist", bell - bells);
		claim_pins(bell->word, 1);
		ends += 2;
	}
	if (news.word)
		claim_pins(news.word, 1);
	return ends + !!news.word;
}

static void check_pages(void)
{
	uint64_t roots = 0, pools = 0, hypervisors = 0;

	for (hpa_t at = 0; at < pages_end; at += PAGE_SIZE) {
		const struct page *page = page_at(at);
		struct claim *claim = &claims[at / PAGE_SIZE];
		bool is_shared_out = page->owner != &root_cell && page->owner != &pool;

		if (!page->movable) {
			require(page->owner == (range_holds(machine.reserved, at, 1) ? &hypervisor
										     : &root_cell),
				"a page that cannot move has its first owner", at);
		} else {
			require(!is_shared_out || claim->owner, "a page's owner uses it", at);
			require(!page->clean || page->owner == &pool, "only the pool's are clean",
				at);
			roots += page->owner == &root_cell;
			pools += page->owner == &pool;
			hypervisors += page->owner == &hypervisor;
		}
		require(page->pins == claim->pins, "each pin is a grant's or a bell's", at);
		*claim = (struct claim){ 0 };
	}
	require(roots == root_cell.page_count, "root's pages are counted", roots);
	require(pools == pool.page_count, "the pool's pages are counted", pools);
	require(hypervisors == hypervisor.page_count, "pages of tables are counted", hypervisors);
}

static unsigned int check_cpus(const struct cell *cell)
{
	unsigned int count = 0;

	for_each_cpu_of(cpu, cell) {
		if (!require(count++ < machine.cpu_count, "a list of CPUs ends", cell->id))
			break;
		require(cpu_owned_by(cell, cpu->apic_id) == cpu, "a CPU is on its owner's list",
			cpu->apic_id);
		lock(&cpu->lock);
		require(cpu->cell == cell || (cpu->parked && !cpu->wanted),
			"a CPU runs only its owner", cpu->apic_id);
		unlock(&cpu->lock);
	}
	require(count == cell->cpu_count, "a cell's CPUs are counted", cell->id);
	return count;
}

static void check_slots(const struct cell *cell)
{
	unsigned int count = 0;

	for (unsigned int slot = 0; slot < CLOISTER_PCI_SLOTS; slot++) {
		const struct function *function = cell->functions[slot];

		if (function)
			count += require(function->interrupts.owner == cell &&
						 function->placed.slot == slot,
					 "a cell uses only functions that it owns", function->id);
	}
	require(count == cell->function_count, "a cell's functions are counted", cell->id);
}

static void check_functions(void)
{
	for_each_function(function) {
		const struct cell *owner = function->interrupts.owner;

		require(function_find(function->id) == function, "a function has one record",
			function->id);
		if (!function_is_a_cells(function) ||
		    require(is_alive(owner) && owner->functions[function->placed.slot] == function,
			    "a function's owner uses it", function->id))
			check_attachment(function);
	}
}

struct violation invariants_check(void)
{
	unsigned int cpus_seen, cells_seen = 1, bell_ends = root_cell.bell_count;

	first = (struct violation){ 0 };
	if (!require(pages_end <= MOST_PAGES * PAGE_SIZE, "the checker has room", pages_end))
		return first;

	cpus_seen = check_cpus(&root_cell) + check_cpus(&pool);
	for (unsigned int id = 1; cells_seen < cell_count && id < CLOISTER_MAX_CELLS; id++) {
		const struct cell *cell = cell_find(id);

		if (!cell)
			continue;
		cells_seen += cell->id == id;
		cpus_seen += check_cpus(cell);
		bell_ends += cell->bell_count;
		claim_memory(cell);
		check_slots(cell);
		check_cell_tables(cell);
	}
	require(cells_seen == cell_count, "cells are counted", cells_seen);
	require(cpus_seen == machine.cpu_count, "each CPU has an owner", cpus_seen);
	require(cpu_owned_by(&root_cell, machine.boot_cpu), "root keeps its boot CPU", 0);
	require(claim_bells() == bell_ends, "bells are counted", bell_ends);
	check_pages();
	check_functions();
	check_root_tables();
	return first;
}
