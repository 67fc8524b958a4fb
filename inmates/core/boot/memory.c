// SPDX-License-Identifier: GPL-2.0-only
/*
 * The upper half of every address space, which stays as it is built here, and the division of the
 * cell's memory. No kernel's code is writable, as the direct map leaves out the slots and
 * core-boot.
 */
#include <cloister/core-image.h>
#include <cloister/inmate/memory.h>
#include "boot.h"

#define POOLED_NODE_MEMORY 0x700000
#define TABLE_SHARE	   48 /* a page table and its capabilities take a 64th of what they map */

static uint64_t *kernel_root;

void *boot_allocate(uint64_t size)
{
	static gpa_t next = ALIGN_UP(CORE_CELL_ADDRESS + sizeof(struct core_commons), PAGE_SIZE);
	gpa_t start = next;

	next += ALIGN_UP(size, PAGE_SIZE);
	if (next > CLOISTER_SLOTS_ADDRESS)
		panic("core-boot: the cell has more memory and devices than can be mapped");
	return physical(start);
}

static uint64_t *directory_entry(uint64_t address)
{
	uint64_t *table = kernel_root;

	for (unsigned int shift = PML4_SHIFT; shift > DIRECTORY_SHIFT; shift -= TABLE_SHIFT) {
		uint64_t *entry = &table[(address >> shift) % PAGE_TABLE_ENTRIES];

		if (!*entry)
			*entry = (uintptr_t)boot_allocate(PAGE_SIZE) | PTE_PRESENT | PTE_WRITE;
		table = physical(*entry & PTE_ADDRESS);
	}
	return &table[(address >> DIRECTORY_SHIFT) % PAGE_TABLE_ENTRIES];
}

static void map_direct(gpa_t start, gpa_t end, uint64_t flags)
{
	for (gpa_t page = start - start % LARGE_PAGE_SIZE; page < end; page += LARGE_PAGE_SIZE)
		*directory_entry((uintptr_t)direct(page)) = page | DIRECT_PAGE | flags;
}

void map_device(gpa_t start, uint64_t size)
{
	map_direct(start, start + size, PTE_PCD | PTE_PWT);
}

/* The cell's RAM in [floor, ceiling), which is in one piece. */
static struct span ram_between(gpa_t floor, gpa_t ceiling)
{
	const struct pvh_region *regions = physical(cell.start_info->regions);
	gpa_t end = floor;

	for (uint32_t i = 0; i < cell.start_info->region_count; i++) {
		gpa_t region_end = regions[i].address + regions[i].size;

		if (regions[i].type == PVH_MEMORY_RAM && region_end > end && region_end <= ceiling)
			end = region_end;
	}
	return (struct span){ floor, end - floor };
}

static void find_ram(struct span ram[CORE_MEMORY_RANGES], gpa_t floor)
{
	ram[0] = ram_between(floor, CLOISTER_LOW_HOLE_START);
	ram[1] = ram_between(CLOISTER_LOW_HOLE_END, CLOISTER_HIGH_HOLE_START);
}

/* A kernel allocates nothing, so the tables for all that the cell may gain are made here. */
static void prepare_spare(const struct cloister_mailbox *mailbox)
{
	struct core_spare *spare = &((struct core_commons *)physical(CORE_CELL_ADDRESS))->spare;

	for (gpa_t address = 0; address < cloister_guest_address(CLOISTER_MAX_CORE_MEMORY);
	     address += LARGE_PAGE_SIZE * PAGE_TABLE_ENTRIES)
		directory_entry((uintptr_t)direct(address));
	spare->first = spare->clean = mailbox->boot_pages;
	spare->end = mailbox->pages < CORE_MAX_PAGES ? mailbox->pages : CORE_MAX_PAGES;
}

static void borrow_upper_half(void)
{
	uint64_t *own_root = physical(read_register(cr3) & PTE_ADDRESS);
	const unsigned int half = PAGE_TABLE_ENTRIES / 2;

	write_msr(MSR_EFER, read_msr(MSR_EFER) | EFER_NXE);
	memcpy(&own_root[half], &kernel_root[half], half * sizeof(uint64_t));
}

gpa_t map_cell(uint32_t node_count)
{
	struct span ram[CORE_MEMORY_RANGES];

	if (memory_size() > CLOISTER_MAX_CORE_MEMORY)
		panic("core-boot: a core cell can have %llu GiB of memory at most",
		      CLOISTER_MAX_CORE_MEMORY >> 30);
	kernel_root = boot_allocate(PAGE_SIZE);
	*directory_entry(0) = PTE_PRESENT | PTE_LARGE; /* for start.S */
	for (uint32_t slot = 0; slot < cloister_first_slot(node_count); slot++)
		*directory_entry(cloister_slot_virtual(slot)) =
			(cloister_slot_address(slot) + CLOISTER_MAX_KERNEL_SIZE) | PTE_PRESENT |
			PTE_WRITE;

	map_direct(CLOISTER_MAILBOX_ADDRESS, CLOISTER_SLOTS_ADDRESS, 0);
	find_ram(ram, cloister_slots_end(node_count));
	for (unsigned int i = 0; i < CORE_MEMORY_RANGES; i++)
		map_direct(ram[i].start, ram[i].start + ram[i].size, 0);
	map_direct(CLOISTER_LINKS_START, CLOISTER_IOAPIC_ADDRESS, 0); /* root's grants */
	map_device(CLOISTER_IOAPIC_ADDRESS, PAGE_SIZE);
	prepare_spare(physical(CLOISTER_MAILBOX_ADDRESS));
	borrow_upper_half();
	return (uintptr_t)kernel_root;
}

static struct span find_files(gpa_t start)
{
	const struct pvh_module *modules = physical(cell.start_info->modules);
	gpa_t end = start + 1;

	for (uint32_t i = 0; i < cell.start_info->module_count; i++) {
		if (modules[i].address < start)
			panic("core-boot: a module lies below the end of the slots");
		if (modules[i].address + modules[i].size > end)
			end = modules[i].address + modules[i].size;
	}
	return (struct span){ start, ALIGN_UP(end, LARGE_PAGE_SIZE) - start };
}

static bool has_module(const char *name)
{
	const struct pvh_module *modules = physical(cell.start_info->modules);

	for (uint32_t i = 0; i < cell.start_info->module_count; i++)
		if (!strcmp(physical(modules[i].command_line), name))
			return true;
	return false;
}

/* A node keeps for itself what its programs' images and page tables take. */
static void make_pool(struct layout *layout, uint32_t node_count)
{
	struct span *low = &layout->memory[0], *high = &layout->memory[1];
	uint64_t kept = node_count * (POOLED_NODE_MEMORY + (low->size + high->size) / TABLE_SHARE);

	kept = ALIGN_UP(kept < low->size / 2 ? kept : low->size / 2, LARGE_PAGE_SIZE);
	layout->pool[0] = (struct span){ low->start + kept, low->size - kept };
	layout->pool[1] = *high;
	low->size = kept;
	high->size = 0;
}

void divide_memory(struct layout *layout, uint32_t node_count)
{
	layout->files = find_files(cloister_slots_end(node_count));
	layout->shared =
		(struct span){ layout->files.start + layout->files.size, CORE_SHARED_SIZE };
	layout->roster = (struct span){ (uintptr_t)boot_allocate(PAGE_SIZE), PAGE_SIZE };
	layout->info = (struct span){ (uintptr_t)boot_allocate(CORE_INFO_SIZE), CORE_INFO_SIZE };
	find_ram(layout->memory, layout->shared.start + layout->shared.size);
	layout->pool[0] = layout->pool[1] = (struct span){ 0 };
	if (has_module(CLOISTER_POOL_MODULE))
		make_pool(layout, node_count);
}
