// SPDX-License-Identifier: GPL-2.0-only
/* The processor's side of core/arch.h, for tests. */
#include <sys/mman.h>
#include "pci/pci.h"
#include "tests/fake_machine.h"

#define RAM_SIZE (FAKE_FIRST_PAGE + FAKE_PAGES * PAGE_SIZE - FAKE_RAM)
#define LEAF	 BIT(7)

const struct paging_format fake_format = { .leaf = RIGHT_READ,
					   .branch = RIGHTS_ALL,
					   .writable = RIGHT_WRITE,
					   .executable = RIGHT_EXECUTE,
					   .large = LEAF,
					   .largest_leaf = LEVEL_GIB };

void *window_open(enum window window, hpa_t address)
{
	(void)window;
	assert_true(machine_is_ram(address, 1));
	return own_memory(address);
}

static uint64_t access_device(struct access access)
{
	assert_true(fake_pci_access(&access) || fake_iommu_access(&access));
	return access.value;
}

uint64_t device_read(hpa_t address, unsigned int size)
{
	return access_device((struct access){ address, size, false, 0 });
}

void device_write(hpa_t address, unsigned int size, uint64_t value)
{
	access_device((struct access){ address, size, true, value });
}

/* Tests mark only the first frame of a page, which keeps thousands of these quick. */
void page_zero(hpa_t page)
{
	memset(own_memory(page), 0, FRAME_SIZE);
}

/* The hypervisor relies on its own pages being zero all through. */
void host_map_page(hpa_t page, bool mapped)
{
	if (!mapped)
		madvise(own_memory(page + FRAME_SIZE), PAGE_SIZE - FRAME_SIZE, MADV_DONTNEED);
}

void arch_cell_init(struct cell *cell)
{
	paging_init(&cell->nested, &fake_format, LEVEL_TOP, &cell->frames);
}

struct fake_interrupts fake_interrupts;

void arch_cell_interrupt(struct cell *cell, uint32_t where)
{
	fake_interrupts = (struct fake_interrupts){ fake_interrupts.count + 1, cell, where };
}

uint64_t fake_msrs[FAKE_MSRS];

bool try_rdmsr(uint32_t msr, uint64_t *value)
{
	assert_in_range(msr, 0, FAKE_MSRS - 1);
	*value = fake_msrs[msr];
	return true;
}

bool try_wrmsr(uint32_t msr, uint64_t value)
{
	assert_in_range(msr, 0, FAKE_MSRS - 1);
	fake_msrs[msr] = value;
	return true;
}

uint64_t fake_classes[MAX_SHARES][2];

void arch_set_class(unsigned int index, uint64_t ways, uint64_t bandwidth)
{
	fake_classes[index][0] = ways;
	fake_classes[index][1] = bandwidth;
}

void cpu_kick(struct cpu *cpu)
{
	cpu->flush_wanted = false;
	cpu->parked = !cpu->wanted;
}

bool cpu_flush_if_self(struct cpu *cpu)
{
	return cpu->apic_id == machine.boot_cpu;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
void cache_write_back(const void *start, size_t size)
{
}
void arch_cell_reset(struct cell *cell)
{
}
void arch_cell_release(struct cell *cell)
{
}
void arch_set_time(uint64_t nanoseconds)
{
}
void cpu_interrupt(uint32_t apic_id, uint8_t vector)
{
}
uint64_t arch_nanoseconds(void)
{
	return 0;
}
size_t arch_cell_input(struct cell *cell, const uint8_t *bytes, size_t count)
{
	return count;
}
result_t arch_cell_add_ports(struct cell *cell, uint64_t first, uint64_t count)
{
	return REFUSE(PORT, first);
}
// NOLINTEND(misc-unused-parameters)

static void describe_machine(int iommu_kind)
{
	machine = (struct machine){
		.reserved = { FAKE_RAM, FAKE_BUFFER },
		.address_bits = 40,
		.cpu_count = FAKE_CPUS,
		.ram_count = 1,
		.ram = { { FAKE_RAM, FAKE_RAM + RAM_SIZE } },
		.iommu_kind = iommu_kind,
		.may_remap_interrupts = true,
		.iommu_table = FAKE_BUFFER,
		.iommu_count = 1,
		.iommus = { { { FAKE_IOMMU, FAKE_IOMMU + 4 * FRAME_SIZE }, 0, NO_ID, 0 } },
		.ecam_count = 1,
		.ecams = { { FAKE_ECAM, 0, 0x3ff } },
		.id_range_count = 2,
		.id_ranges = { { 0, 0xffff, IDS_COVERED, 0, { 0 } },
			       { FAKE_FIRMWARES,
				 FAKE_FIRMWARES,
				 IDS_RESERVED,
				 0,
				 { 5 * GIB, 5 * GIB + FRAME_SIZE } } },
	};
}

void fake_boot(int iommu_kind)
{
	static struct cpu fake_cpus[FAKE_CPUS];

	assert_ptr_equal(mmap(own_memory(FAKE_RAM), RAM_SIZE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0),
			 FAKE_RAM);
	describe_machine(iommu_kind);
	fake_pci_init();
	root_cell.frames = (struct frame_store){ machine.reserved.start, machine.reserved.end };
	for (size_t i = 0; i < FAKE_CPUS; i++) {
		fake_cpus[i] = (struct cpu){ .cell = &root_cell, .apic_id = 2 * i, .wanted = true };
		cpus[2 * i].cpu = &fake_cpus[i];
		cpu_adopt(&root_cell, &fake_cpus[i]);
	}
	arch_cell_init(&root_cell);
	root_space_init();
	pages_init(&root_cell.frames);
	iommu_init();
	root_bus_init();
}

hpa_t fake_buffer(const void *bytes, size_t size)
{
	memcpy(own_memory(FAKE_BUFFER), bytes, size);
	return FAKE_BUFFER;
}

hpa_t fake_pool_page(void)
{
	static hpa_t page = FAKE_FIRST_PAGE - PAGE_SIZE;

	page += PAGE_SIZE;
	SUCCEEDS(PAGES_DONATE, fake_buffer(&page, sizeof(page)), 1);
	SUCCEEDS(PAGE_SCRUB, page);
	return page;
}

struct cell *fake_cell(unsigned int pages)
{
	static uint32_t apic_id;
	struct cell *cell = cell_find(CALL(CELL_CREATE, fake_pool_page()).value);

	apic_id += 2;
	SUCCEEDS(CPU_DONATE, apic_id);
	SUCCEEDS(CELL_ADD_CPU, cell->id, apic_id);
	while (pages--) {
		hpa_t page = fake_pool_page();

		SUCCEEDS(CELL_ADD_MEMORY, cell->id, fake_buffer(&page, sizeof(page)), 1);
	}
	return cell;
}
