// SPDX-License-Identifier: GPL-2.0-only
/* From the loader's two calls to every CPU running under the hypervisor; and a new cell's maps. */
#include "pci/pci.h"
#include "x86/image.h"
#include "x86/microcode.h"
#include "x86/x86.h"

#define SIPI_DELAY_US 200   /* SDM, "Typical BSP Initialization Sequence" */
#define ARRIVAL_POLLS 50000 /* of that delay each: ten seconds */
#define MIB	      (1UL << 20)

_Static_assert(sizeof(struct cpu_slot) == 16 && CLOISTER_MAX_APIC_ID == 4096, "entry.S");

extern const char image_end[];

const struct backend *backend;
static struct guest_state root_state;

void arch_cell_init(struct cell *cell)
{
	cell->arch.msr_map = frames_take(&cell->frames, MSR_MAP_SIZE);
	cell->arch.port_map = frames_take(&cell->frames, PORT_MAP_SIZE);
	if (cell != &root_cell) {
		memset(cell->arch.msr_map, UINT8_MAX, MSR_MAP_SIZE);
		memset(cell->arch.port_map, UINT8_MAX, PORT_MAP_SIZE);
	}
	paging_init(&cell->nested, backend->cell_init(cell), LEVEL_TOP, &cell->frames);
	msr_map_init(cell);
	arch_cell_reset(cell);
}

void arch_cell_reset(struct cell *cell)
{
	cell->arch.uart = (struct uart){ 0 };
	cell->arch.pci_address = 0;
	cell_ioapic_reset(&cell->arch.ioapic);
}

static const char *missing_feature(void)
{
	uint32_t features = cpuid(CPUID_FEATURES, 0).ecx;
	uint32_t extended = cpuid(CPUID_EXTENDED_FEATURES, 0).edx;
	const char *missing = backend->missing_feature();

	if (missing)
		return missing;
	if (!(features & CPUID_1_ECX_X2APIC))
		return "the CPU lacks x2APIC, or the firmware has turned it off";
	if (!(features & CPUID_1_ECX_XSAVE))
		return "the CPU lacks XSAVE";
	if (!(extended & CPUID_81_EDX_PAGE1GB))
		return "the CPU lacks 1 GiB pages";
	if (!(extended & CPUID_81_EDX_NX))
		return "the CPU lacks no-execute pages, or the firmware has turned them off";
	return NULL;
}

FROM_ASSEMBLY const char *prepare(const struct machine *found)
{
	struct frame_store *store = &root_cell.frames;
	const char *missing;

	backend = backend_choose();
	missing = missing_feature();
	if (missing)
		return missing;
	machine = *found;
	memcpy(machine.backend, backend->name, sizeof(machine.backend));
	*store = (struct frame_store){ machine.reserved.start + ((uintptr_t)image_end - IMAGE_BASE),
				       machine.reserved.end };
	machine.microcode = memcpy(frames_take(store, found->microcode_size), found->microcode,
				   found->microcode_size);
	traps_init();
	tuning_probe();
	host_space_init(store);
	for (unsigned int i = 0; i < machine.cpu_count; i++)
		cpus[machine.apic_ids[i]].cpu = host_make_cpu(store, machine.apic_ids[i]);
	root_cell.boot_cpu = machine.boot_cpu;
	arch_cell_init(&root_cell);
	root_space_init();
	pages_init(store);
	return NULL;
}

FROM_ASSEMBLY void remember_root(const struct guest_state *state)
{
	root_state = *state;
}

static void signal_others(enum delivery delivery, uint8_t vector)
{
	for (unsigned int i = 0; i < machine.cpu_count; i++)
		if (machine.apic_ids[i] != machine.boot_cpu)
			apic_send(machine.apic_ids[i], delivery, vector);
}

/* A CPU that does not arrive has no owner, so no guest can start it behind our back. */
static void gather_cpus(void)
{
	unsigned int polls = 0;

	signal_others(DELIVERY_INIT, 0);
	clock_calibrate(); /* which covers the wait after INIT */
	signal_others(DELIVERY_SIPI, machine.trampoline / FRAME_SIZE);
	clock_delay(SIPI_DELAY_US);
	signal_others(DELIVERY_SIPI, machine.trampoline / FRAME_SIZE);

	for (unsigned int i = machine.cpu_count; i--;) {
		struct cpu *cpu = cpus[machine.apic_ids[i]].cpu;

		while (!LOAD(cpu->parked) && !cpu->wanted && polls++ < ARRIVAL_POLLS)
			clock_delay(SIPI_DELAY_US);
		if (LOAD(cpu->parked) || cpu->wanted) {
			cpu_adopt(&root_cell, cpu);
		} else {
			apic_send(cpu->apic_id, DELIVERY_INIT, 0);
			log_line("APIC id %u did not start, and stays unused", cpu->apic_id);
		}
	}
}

static void take_iommus(void)
{
	iommu_init();
	if (iommu && iommu_remaps_interrupts) {
		root_ioapics_init();
		root_bus_init();
		ports_trap_root_config();
	}
}

static void become_root(void)
{
	this_cpu.wanted = true;
	this_cpu.cell = &root_cell;
	gather_cpus();
	log_line("Cloister " CLOISTER_VERSION " on %s: %u CPUs, %lu MiB of RAM, TSC at %u kHz",
		 backend->name, root_cell.cpu_count, machine.ram_size / MIB, machine.tsc_khz);
	log_line("the hypervisor has %lu MiB at 0x%lx; microcode revision 0x%x",
		 (machine.reserved.end - machine.reserved.start) / MIB, machine.reserved.start,
		 microcode_load());
	take_iommus();
	guest_load(&root_state);
}

FROM_ASSEMBLY void cpu_main(void)
{
	traps_load(false);
	WRITE_REGISTER(cr0, CR0_PE | CR0_MP | CR0_ET | CR0_NE | CR0_WP | CR0_PG);
	WRITE_REGISTER(cr4, CR4_PSE | CR4_PAE | CR4_MCE | CR4_PGE | CR4_OSFXSR | CR4_OSXSAVE);
	wrmsr(MSR_PAT, PAT_RESET);
	microcode_load();
	backend->enable();
	if (this_cpu.apic_id == machine.boot_cpu)
		become_root();
	cpu_serve_requests();
	backend->run();
}
