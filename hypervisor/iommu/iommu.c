// SPDX-License-Identifier: GPL-2.0-only
/* Takes the IOMMUs at boot, hides them from root, and reports their faults. */
#include "iommu/unit.h"
#include "pci/pci.h"

#define PATIENCE_NS	     30000000000ULL
#define ACPI_CHECKSUM_OFFSET 9
#define MESSAGE_RANGE_SIZE   0x100000

const struct iommu *iommu;
bool iommu_remaps_interrupts;
enum level iommu_levels = LEVEL_TOP;
uint32_t iommu_domains = UINT16_MAX;
struct unit units[MAX_IOMMUS];

static void wait_a_moment(uint64_t since)
{
	if (arch_nanoseconds() - since > PATIENCE_NS)
		__builtin_trap();
	__builtin_ia32_pause();
}

void unit_await(const struct unit *unit, unsigned int offset, uint32_t mask, uint32_t value)
{
	uint64_t since = arch_nanoseconds();

	while ((read32(unit, offset) & mask) != value)
		wait_a_moment(since);
}

/* The queue is empty between calls, so it cannot fill. */
void unit_run(struct unit *unit, unsigned int tail_register, const struct wide *commands,
	      size_t count, struct wide finish)
{
	uint64_t since;

	lock(&unit->lock);
	STORE(*unit->done, 0);
	for (size_t i = 0; i <= count; i++) {
		unit->queue[unit->tail] = i < count ? commands[i] : finish;
		unit->tail = (unit->tail + 1) % QUEUE_LENGTH;
	}
	write32(unit, tail_register, unit->tail * sizeof(struct wide));
	since = arch_nanoseconds();
	while (!LOAD(*unit->done))
		wait_a_moment(since);
	unlock(&unit->lock);
}

static const char *probe_units(const struct iommu *driver)
{
	iommu_remaps_interrupts = machine.may_remap_interrupts;
	for_each_unit() {
		const char *problem;

		unit->found = &machine.iommus[unit - units];
		problem = driver->probe(unit);
		if (problem)
			return problem;
	}
	if (machine_ram_top(&machine) > level_size(iommu_levels + 1))
		return "cannot address all of memory";
	return NULL;
}

static void map_for_root(struct range range)
{
	paging_map(root_cell.dma, range.start, range.start, range.end - range.start, RIGHTS_DATA);
}

static void make_root_table(void)
{
	paging_init(root_cell.dma, iommu->format, iommu_levels, &root_cell.frames);
	map_for_root((struct range){ 0, machine_ram_top(&machine) });
	for (unsigned int i = 0; i < machine.id_range_count; i++)
		if (machine.id_ranges[i].memory.end > machine_ram_top(&machine) &&
		    machine.id_ranges[i].memory.end <= level_size(iommu_levels + 1) &&
		    root_has_room(machine.id_ranges[i].memory))
			map_for_root(whole_frames(machine.id_ranges[i].memory));
	paging_map(root_cell.dma, MESSAGE_BASE, 0, MESSAGE_RANGE_SIZE, 0);
	root_set_view(machine.reserved, VIEW_HIDDEN);
	for_each_unit()
		root_set_view(unit->found->registers, VIEW_HIDDEN);
}

static void make_tables(struct unit *unit)
{
	struct unit *first = &units[machine_first_iommu(&machine, unit->found->segment)];
	size_t size = interrupt_entries(&machine) * sizeof(struct wide);

	if (unit == first) {
		unit->devices = iommu->make_devices(unit->found->segment);
		unit->interrupts = frames_take(&root_cell.frames, size);
		cache_write_back(unit->interrupts, size);
	}
	unit->devices = first->devices;
	unit->interrupts = first->interrupts;
	unit->queue = frames_take(&root_cell.frames, FRAME_SIZE);
	unit->events = frames_take(&root_cell.frames, FRAME_SIZE);
	unit->done = frames_take(&root_cell.frames, FRAME_SIZE);
}

/* Linux looks for the table by its signature, whose first letter this changes. */
static void hide_acpi_table(void)
{
	uint8_t *letter = window_open(WINDOW_FROM, machine.iommu_table);
	uint8_t *checksum = window_open(WINDOW_TO, machine.iommu_table + ACPI_CHECKSUM_OFFSET);

	*checksum += *letter - 'X';
	*letter = 'X';
}

void iommu_init(void)
{
	const struct iommu *driver = machine.iommu_kind == IOMMU_VTD ? &vtd : &amdvi;
	const char *problem = machine.iommu_count ? probe_units(driver) : "is missing";

	if (problem) {
		iommu_remaps_interrupts = false;
		log_line("the IOMMU %s: cells get no devices, and root's can reach all memory",
			 problem);
		return;
	}
	iommu = driver;
	make_root_table();
	interrupts_init();
	functions_init();
	for_each_unit() {
		make_tables(unit);
		iommu->enable(unit);
	}
	hide_acpi_table();
	log_line("%s: %u units, %s", iommu->name, machine.iommu_count,
		 iommu_remaps_interrupts
			 ? "remapping DMA and interrupts"
			 : "remapping DMA but not interrupts, so cells get no devices");
}

void iommu_set_notify(uint8_t vector)
{
	for_each_unit()
		if (iommu)
			iommu->set_notify(unit, vector);
}

void iommu_collect_faults(void)
{
	for_each_unit()
		if (iommu)
			iommu->collect_faults(unit);
}

void iommu_fault(const struct unit *unit, uint16_t requester, enum fault fault, uint64_t address)
{
	static const char *const names[] = { "DMA read of", "DMA write to", "interrupt" };
	uint32_t id = PLACE(unit->found->segment, ID_SEGMENT) | requester;
	const struct function *function = function_find(id);
	struct cell *owner = function ? function->interrupts.owner : &root_cell;

	if (owner == &pool) /* it is being reset, and may still finish what its last owner began */
		return;
	if (fault == FAULT_INTERRUPT)
		owner->interrupt_faults++;
	else
		owner->dma_faults++;
	if (log_allows(&owner->log_limit))
		log_line("cell %u: blocked %s 0x%lx by " ID_FORMAT, owner->id, names[fault],
			 address, ID_PARTS(id));
}
