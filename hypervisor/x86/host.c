// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hypervisor's address space: its image, the memory that it owns, and on each CPU a stack,
 * a struct cpu and some windows. No guest's memory is in it, but for what a window shows.
 */
#include "x86/image.h"
#include "x86/x86.h"

#define CPU_TABLES 4

_Static_assert((CPU_TABLES * FRAME_SIZE + STACK_SIZE + sizeof(struct cpu)) / FRAME_SIZE <=
		       FRAMES_PER_CPU,
	       "the loader reserves enough");

extern const char text_end[], rodata_end[], image_end[];

static const struct paging_format host_format = { LONG_MODE_BITS(0), .largest_leaf = LEVEL_PAGE };
static struct page_table shared;

static void map_image(uintptr_t start, const char *end, enum rights rights)
{
	paging_map(&shared, start, machine.reserved.start + (start - IMAGE_BASE),
		   (uintptr_t)end - start, rights);
}

void host_space_init(struct frame_store *store)
{
	paging_init(&shared, &host_format, LEVEL_TOP, store);
	/* Make the tables now, so that mapping a page later takes no frame and reaches every CPU.
	 */
	paging_map(&shared, 0, 0, machine_ram_top(&machine), 0);
	map_image(IMAGE_BASE, text_end, RIGHT_READ | RIGHT_EXECUTE);
	map_image((uintptr_t)text_end, rodata_end, RIGHT_READ);
	map_image((uintptr_t)rodata_end, image_end, RIGHTS_DATA);
}

/* Another CPU may keep the old translation for a while. It does not use it, and it is not wrong. */
void host_map_page(hpa_t page, bool mapped)
{
	/* The image is not mapped a second time, where its code would be writable. */
	hpa_t start =
		page == machine.reserved.start ? page + (uintptr_t)image_end - IMAGE_BASE : page;

	paging_map(&shared, start, start, page + PAGE_SIZE - start, mapped ? RIGHTS_DATA : 0);
	invlpg(page);
}

static uint64_t *entry_of(const struct page_table *table, uintptr_t address, enum level level)
{
	return paging_find(table, address, &level);
}

struct cpu *host_make_cpu(struct frame_store *store, uint32_t apic_id)
{
	struct cpu *cpu = frames_take(store, sizeof(*cpu));
	struct page_table table;

	paging_init(&table, &host_format, LEVEL_TOP, store);
	memcpy(table.top, shared.top, FRAME_SIZE / 2);
	paging_set(&table, IMAGE_BASE, LEVEL_GIB, *entry_of(&shared, IMAGE_BASE, LEVEL_GIB));
	paging_map(&table, STACK_BASE, own_address(frames_take(store, STACK_SIZE)), STACK_SIZE,
		   RIGHTS_DATA);
	paging_map(&table, THIS_CPU, own_address(cpu), sizeof(*cpu), RIGHTS_DATA);

	cpu->self = cpu;
	cpu->apic_id = apic_id;
	cpu->arch.top_table = own_address(table.top);
	cpu->arch.control_address = own_address(cpu->arch.control);
	cpu->arch.frame_windows = entry_of(&table, FRAME_WINDOWS, LEVEL_FRAME);
	cpu->arch.page_window = entry_of(&table, PAGE_WINDOW, LEVEL_PAGE);
	return cpu;
}

static void *show(uint64_t *slot, uint64_t entry, uintptr_t window)
{
	if (*slot != entry) {
		STORE(*slot, entry);
		invlpg(window);
	}
	return (void *)window;
}

void *window_open(enum window window, hpa_t address)
{
	uint64_t entry = paging_leaf(&host_format, ROUND_DOWN(address, FRAME_SIZE), RIGHTS_DATA,
				     LEVEL_FRAME);

	if (window == WINDOW_DEVICE)
		entry |= PTE_PCD | PTE_PWT;
	return show(&this_cpu.arch.frame_windows[window], entry,
		    FRAME_WINDOWS + window * FRAME_SIZE) +
	       address % FRAME_SIZE;
}

void windows_close(void)
{
	for (enum window window = WINDOW_FROM; window <= WINDOW_DEVICE; window++)
		show(&this_cpu.arch.frame_windows[window], 0, FRAME_WINDOWS + window * FRAME_SIZE);
}

/* Through RAX, since AMD's configuration space takes no other register. */
uint64_t device_read(hpa_t address, unsigned int size)
{
	const void *place = window_open(WINDOW_DEVICE, address);
	uint64_t value = 0;

	ON_RAX(size, value, "mov (%1), ", "", place);
	return value;
}

void device_write(hpa_t address, unsigned int size, uint64_t value)
{
	void *place = window_open(WINDOW_DEVICE, address);

	ON_RAX(size, value, "mov ", ", (%1)", place);
}

void cache_write_back(const void *start, size_t size)
{
	fence();
	for (uintptr_t at = ROUND_DOWN((uintptr_t)start, CACHE_LINE); at < (uintptr_t)start + size;
	     at += CACHE_LINE)
		clflush(at);
	fence();
}

/* Ordinary stores would leave the old bytes in DRAM, where an uncached mapping could read them. */
void page_zero(hpa_t page)
{
	uint64_t *words =
		show(this_cpu.arch.page_window,
		     paging_leaf(&host_format, page, RIGHTS_DATA, LEVEL_PAGE), PAGE_WINDOW);

#pragma GCC unroll 32
	for (size_t i = 0; i < PAGE_SIZE / sizeof(*words); i++)
		store_past_caches(&words[i], 0);
	fence();
	show(this_cpu.arch.page_window, 0, PAGE_WINDOW);
}
