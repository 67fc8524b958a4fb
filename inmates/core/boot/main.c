// SPDX-License-Identifier: GPL-2.0-only
/* Describes the cell for its kernels and programs, builds its nodes, and starts them. */
#include <cpuid.h>
#include <cloister/inmate/timer.h>
#include "boot.h"

#define CPUID_STRUCTURED   7
#define CPUID_XSAVE	   0xd
#define CPUID_7_EBX_SMEP   BIT(7)
#define CPUID_7_EBX_SMAP   BIT(20)
#define CPUID_7_ECX_UMIP   BIT(2)
#define CR4_UMIP	   BIT(11)
#define CR4_FSGSBASE	   BIT(16)
#define CR4_SMEP	   BIT(20)
#define CR4_SMAP	   BIT(21)
#define XCR0_UP_TO_AVX512  0xe7
#define MSR_KVM_WALL_CLOCK 0x4b564d00

/* For start.S. */
gpa_t start_root;
const uint64_t start_slots = CLOISTER_SLOTS_VIRTUAL;
const uint64_t start_entry_offset = offsetof(struct cloister_kernel_header, entry);

static void describe_cpus(void)
{
	struct cpuid features = cpuid(CPUID_STRUCTURED, 0);

	if (!(cpuid(CPUID_FEATURES, 0).ecx & bit_XSAVE) || !(features.ebx & bit_FSGSBASE))
		panic("core-boot: the core kernel needs a CPU with XSAVE and FSGSBASE");
	core_cell->cr4 = read_register(cr4) | CR4_PGE | CR4_OSXSAVE | CR4_FSGSBASE |
			 (features.ebx & CPUID_7_EBX_SMEP ? CR4_SMEP : 0) |
			 (features.ebx & CPUID_7_EBX_SMAP ? CR4_SMAP : 0) |
			 (features.ecx & CPUID_7_ECX_UMIP ? CR4_UMIP : 0);
	core_cell->xcr0 = cpuid(CPUID_XSAVE, 0).eax & XCR0_UP_TO_AVX512;
	core_cell->clock_scale = (NS_PER_MS << CORE_CLOCK_SHIFT) / cell.tsc_khz;
	core_cell->apic_timer_khz = cell.apic_timer_khz;
	core_cell->vmcall = cell.vmcall;
	core_cell->kernel_root = start_root;
	core_cell->start = (uintptr_t)start_kernel32;
}

/* Cloister's kvmclock counts from the TSC's zero, so its wall clock gives the date of that. */
static void start_clock(struct layout *layout)
{
	static volatile struct {
		uint32_t version, seconds, nanoseconds;
	} wall;
	uint64_t now = cpu_time();

	write_msr(MSR_KVM_WALL_CLOCK, (uintptr_t)&wall);
	layout->clock_offset = -now;
	layout->epoch = wall.seconds * NS_PER_SECOND + wall.nanoseconds + now;
}

static void list_modules(struct core_info *info, gpa_t files)
{
	const struct pvh_module *modules = physical(cell.start_info->modules);
	uint64_t used = 0;

	for (uint32_t i = 0; i < cell.start_info->module_count; i++) {
		const char *name = physical(modules[i].command_line);
		size_t size = strlen(name) + 1;

		if (i == CORE_MAX_MODULES || sizeof(*info) + used + size > CORE_INFO_SIZE)
			panic("core-boot: too many images, or their names are too long");
		info->modules[info->module_count++] =
			(struct core_module){ modules[i].address - files, modules[i].size, used };
		memcpy(&info->names[used], name, size);
		used += size;
	}
}

/* A cell that has lost CPUs since it was made starts with some nodes parked. */
static void link_nodes(uint32_t count)
{
	struct core_node *nodes = core_cell->nodes;

	for (uint32_t number = 0; number < count; number++)
		nodes[number].next = &nodes[number];
	for (uint32_t number = 0; number < count; number++) {
		struct core_node *host = &nodes[core_mailbox->places[number].host];

		nodes[number].next = host->next;
		host->next = &nodes[number];
	}
}

static void start_other_cpus(uint32_t count)
{
	for (uint32_t number = 1; number < count; number++) {
		const struct cloister_node_place *place = &core_mailbox->places[number];

		if (place->host == number && cpu_hypercall(CLOISTER_CALL_START_CPU, place->cpu,
							   core_cell->start, place->slot, 0)
						     .error)
			panic("core-boot: cannot start the CPU of node %u", number);
	}
}

/* A node that boots parked has no kernel to offer its spare slot. A sealed cell is refused. */
static void make_offers(uint32_t count)
{
	for (uint32_t node = 0; node < count; node++)
		cpu_hypercall(CLOISTER_CALL_OFFER, CLOISTER_OFFER_SLOT(node),
			      cloister_slot_address(cloister_other_slot(cloister_first_slot(node))),
			      CLOISTER_SLOT_SIZE, 0);
	cpu_hypercall(CLOISTER_CALL_OFFER, CLOISTER_OFFER_MAILBOX, CLOISTER_MAILBOX_ADDRESS,
		      PAGE_SIZE, 0);
}

int main(void)
{
	const struct cloister_mailbox *mailbox = physical(CLOISTER_MAILBOX_ADDRESS);
	uint32_t count = mailbox->node_count;
	struct layout layout;
	struct core_info *info;

	if (!count || count > CLOISTER_MAX_NODES)
		panic("core-boot: this image starts cells of kind \"core\", and is no image itself");
	start_root = map_cell(count);
	describe_cpus();
	divide_memory(&layout, count);
	start_clock(&layout);

	info = physical(layout.info.start);
	info->node_count = count;
	list_modules(info, layout.files.start);
	find_functions(info->functions, &layout);
	for (uint32_t number = 0; number < count; number++)
		build_node(number, &layout);
	link_nodes(count);

	make_offers(count);
	start_other_cpus(count);
	start_kernel(mailbox->places[0].slot);
}
