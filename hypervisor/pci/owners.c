// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ownership of PCI functions:
 *
 *     root <--> pool <--> a cell
 *
 * In the pool a function can neither reach memory nor interrupt, and there root resets it. In a
 * cell it has a domain of its own, which holds that cell's memory and nothing else.
 */
#include "pci/pci.h"

#define MAX_WINDOW     GIB
#define FRAMES_PER_BAR 8 /* beside those that its size takes */

static uint16_t domain_of(const struct function *function)
{
	return FIRST_CELL_DOMAIN + (function - functions);
}

void function_flush(const struct function *function)
{
	iommu->flush(domain_of(function));
}

static void set_command(const struct function *function, uint16_t command)
{
	config_write(function->id, PCI_COMMAND, sizeof(command), command | COMMAND_NO_INTX);
}

/* The one place where a function changes hands. It cannot fail. */
static void function_give(struct function *function, struct cell *to,
			  const struct page_table *table)
{
	if (to != &root_cell) {
		set_command(function, config_read(function->id, PCI_COMMAND) & COMMAND_BITS &
					      ~COMMAND_MASTER);
		msi_disable(function);
	}
	/* The answer to a read cannot overtake the writes that the function has already sent. */
	config_read(function->id, PCI_COMMAND);
	iommu->attach(function->id,
		      to == &root_cell ? ROOT_DOMAIN
		      : table	       ? domain_of(function)
				       : BLOCKED_DOMAIN,
		      table);
	iommu_collect_faults(); /* while they still count against the old owner */
	interrupts_give(&function->interrupts, to);
}

/*
 * Some devices, such as Marvell's SATA controllers, do DMA as a function that they do not have.
 * Those ids would lead to root's memory.
 */
static void attach_phantoms(const struct function *function, uint16_t domain,
			    const struct page_table *table)
{
	for (unsigned int number = 1; function->has_phantoms && number <= ID_FUNCTION; number++)
		iommu->attach(function->id | number, domain, table);
}

/* A VF has no vendor, and the ids beside it are other VFs'. */
static bool is_only_function(uint32_t id)
{
	return !FIELD(id, ID_FUNCTION) && !(config_read(id, PCI_HEADER) & HEADER_MULTI_FUNCTION) &&
	       config_read(id, PCI_VENDOR) != UINT32_MAX;
}

static result_t check_can_leave_root(uint64_t id)
{
	const struct function *known = function_find(id);
	bool aliased;
	uint32_t requester;

	if (id > UINT32_MAX)
		return REFUSE(ARGUMENT, id);
	if (!function_is_remapped(id))
		return REFUSE(NO_REMAPPING, id);
	if (FIELD(config_read(id, PCI_HEADER), HEADER_TYPE) != HEADER_ENDPOINT ||
	    function_is_an_iommu(id) || (known && known->interrupts.owner != &root_cell))
		return REFUSE(FUNCTION_OWNER, id);
	if (machine_lists_id(id, IDS_RESERVED))
		return REFUSE(FUNCTION_RESERVED, id);
	requester = config_requester(id, &aliased);
	if (aliased)
		return REFUSE(FUNCTION_ALIASED, requester);
	if (!config_find(id, CAP_MSI) && !config_find(id, CAP_MSIX))
		return REFUSE(FUNCTION_NO_MSI, id);
	return RESULT_OK;
}

result_t function_donate(uint64_t id)
{
	struct function *function;

	TRY(check_can_leave_root(id));
	function = function_track(id);
	if (!function || domain_of(function) >= iommu_domains || !msi_prepare(function))
		return REFUSE(LIMIT, functions_end - functions);
	if (function->vf_count)
		return REFUSE(FUNCTION_HAS_VFS, id);

	msix_release_root_table(function);
	function_give(function, &pool, NULL);
	function->has_phantoms = is_only_function(id);
	attach_phantoms(function, BLOCKED_DOMAIN, NULL);
	return RESULT_OK;
}

static struct function *find_in_pool(uint64_t id)
{
	struct function *function = id <= UINT32_MAX ? function_find(id) : NULL;

	return function && function->interrupts.owner == &pool ? function : NULL;
}

result_t function_reclaim(uint64_t id)
{
	struct function *function = find_in_pool(id);

	if (!function)
		return REFUSE(FUNCTION_OWNER, id);
	function_give(function, &root_cell, root_cell.dma);
	attach_phantoms(function, ROOT_DOMAIN, root_cell.dma);
	return RESULT_OK;
}

/* A VF's identity and BARs are in its physical function. */
static void read_hardware(struct function *function)
{
	unsigned int index, first_bar = PCI_BAR0;
	const struct function *parent = function_parent(function->id, &index);
	uint32_t id = function->id, command = config_read(id, PCI_COMMAND) & COMMAND_BITS;

	if (parent) {
		id = parent->id;
		first_bar = parent->sriov + SRIOV_BAR0;
		function->vendor_and_device =
			(config_read(id, PCI_VENDOR) & LOW_HALF) |
			(config_read(id, parent->sriov + SRIOV_DEVICE) & HIGH_HALF);
		for (unsigned int bar = 0; bar < CLOISTER_BARS; bar++) {
			hpa_t start = function_bar_address(function->id, bar);

			function->bars[bar] =
				(struct range){ start, start + parent->bars[bar].end -
							       parent->bars[bar].start };
		}
	} else {
		function->vendor_and_device = config_read(id, PCI_VENDOR);
		config_write(id, PCI_COMMAND, sizeof(uint16_t), command & ~COMMAND_MEMORY);
		config_read_bars(id, PCI_BAR0, CLOISTER_BARS, function->bars);
		config_write(id, PCI_COMMAND, sizeof(uint16_t), command);
	}
	for (unsigned int bar = 0; bar < CLOISTER_BARS; bar++)
		function->bar_flags[bar] =
			function->bars[bar].end
				? config_read(id, first_bar + bar * DWORD) & BAR_FLAGS
				: 0;
}

static struct range guest_range(const struct function *function, unsigned int bar)
{
	gpa_t start = function->placed.bars[bar];

	return (struct range){ start, start + function->bars[bar].end - function->bars[bar].start };
}

static bool guest_place_is_taken(const struct cell *cell, const struct function *function,
				 unsigned int bar)
{
	struct range place = guest_range(function, bar);

	/* What is emulated is not mapped, and so looks free. */
	for (unsigned int slot = 0; slot < CLOISTER_PCI_SLOTS; slot++) {
		const struct function *other =
			slot == function->placed.slot ? function : cell->functions[slot];

		for (unsigned int each = 0;
		     other && each < (other == function ? bar : CLOISTER_BARS); each++)
			if (ranges_overlap(place, guest_range(other, each)))
				return true;
	}
	return range_holds(place, CLOISTER_IOAPIC_ADDRESS, 1) ||
	       !space_is_free(cell, place.start, place.end - place.start);
}

static result_t check_bars(const struct cell *cell, const struct function *function)
{
	const struct cloister_function *placed = &function->placed;
	uint64_t for_root = ((uint64_t)placed->kept_frames + placed->shared_frames) * FRAME_SIZE;
	uint64_t frames = 2 * paging_frames_needed(cell->page_count * PAGE_SIZE, LEVEL_PAGE) + 1;
	struct range all_bars = { 0 }, table;
	unsigned int table_bar;

	for (unsigned int bar = 0; bar < CLOISTER_BARS; bar++) {
		uint64_t size = function->bars[bar].end - function->bars[bar].start;

		if (!size)
			continue;
		if (size < FRAME_SIZE || !root_has_registers(function->bars[bar]))
			return REFUSE(FUNCTION_BAR, bar);
		if (placed->bars[bar] % size || guest_place_is_taken(cell, function, bar) ||
		    (!(function->bar_flags[bar] & BAR_64) && placed->bars[bar] > UINT32_MAX))
			return REFUSE(ADDRESS, placed->bars[bar]);
		frames += size / GIB + FRAMES_PER_BAR;
		all_bars.end += size + FRAMES_PER_BAR * GIB;
	}
	table = msix_table(function, &table_bar);
	if (function->msix &&
	    (table_bar >= CLOISTER_BARS ||
	     table.end > function->bars[table_bar].end - function->bars[table_bar].start))
		return REFUSE(FUNCTION_BAR, table_bar);
	if (for_root > function->bars[0].end - function->bars[0].start ||
	    (function->msix && !table_bar && table.start < for_root))
		return REFUSE(ARGUMENT, placed->kept_frames);
	if (!root_has_room(all_bars))
		return REFUSE(LIMIT, frames_left(&root_cell.frames));
	return frames_left(&cell->frames) < frames ? REFUSE(NO_TABLES, cell->id) : RESULT_OK;
}

static void map_bars(struct cell *cell, const struct function *function, bool mapped)
{
	for (unsigned int bar = 0; bar < CLOISTER_BARS; bar++) {
		uint64_t kept = bar ? 0 : function->placed.kept_frames * FRAME_SIZE;
		uint64_t shared = bar ? 0 : function->placed.shared_frames * FRAME_SIZE;
		struct range real = function->bars[bar], table = whole_frames(function->table);
		gpa_t place = function->placed.bars[bar];

		root_set_view((struct range){ real.start + kept + shared, real.end },
			      mapped ? VIEW_HIDDEN : VIEW_OPEN);
		paging_map(&cell->nested, place + kept, real.start + kept,
			   real.end - real.start - kept, mapped ? RIGHTS_DATA : 0);
		if (ranges_overlap(table, real))
			paging_map(&cell->nested, place + (table.start - real.start), 0,
				   table.end - table.start, 0);
	}
	cell_flush_translations(&root_cell);
}

static void map_memory(struct cell *cell, unsigned int slot, uint64_t first, enum rights rights)
{
	for (uint64_t page = first; page < cell->page_count; page++)
		memory_map_dma(cell, slot, cloister_guest_address(page * PAGE_SIZE), rights);
}

bool functions_can_reach(uint64_t pages)
{
	return cloister_guest_address(pages * PAGE_SIZE) <= level_size(iommu_levels + 1);
}

void functions_map_pages(struct cell *cell, uint64_t first, enum rights rights)
{
	for (unsigned int slot = 0; slot < CLOISTER_PCI_SLOTS; slot++) {
		if (!cell->functions[slot])
			continue;
		map_memory(cell, slot, first, cell->functions[slot]->has_windows ? 0 : rights);
		function_flush(cell->functions[slot]);
	}
}

static result_t check_add(struct cell *cell, struct function *function,
			  const struct cloister_function *wanted)
{
	if (cell_check_stopped(cell).error || cell->pages_to_wipe)
		return REFUSE(CELL_STATE, cell->id);
	if (!function)
		return REFUSE(FUNCTION_OWNER, wanted->id);
	if (function->vf_count)
		return REFUSE(FUNCTION_HAS_VFS, wanted->id);
	if (!wanted->slot || wanted->slot >= CLOISTER_PCI_SLOTS || cell->functions[wanted->slot])
		return REFUSE(ARGUMENT, wanted->slot);
	if (!functions_can_reach(cell->page_count))
		return REFUSE(LIMIT, level_size(iommu_levels + 1));

	/* None of this means anything while the function is in the pool. */
	msix_release_root_table(function);
	function->placed = *wanted;
	read_hardware(function);
	return check_bars(cell, function);
}

result_t function_add(struct cell *cell, const struct cloister_function *wanted)
{
	struct function *function = find_in_pool(wanted->id);
	unsigned int slot = wanted->slot, bar;
	struct range table;

	TRY(check_add(cell, function, wanted));

	table = msix_table(function, &bar);
	if (function->msix)
		function->table = (struct range){ function->bars[bar].start + table.start,
						  function->bars[bar].start + table.end };
	map_bars(cell, function, true);
	if (!cell->dma[slot].top)
		paging_init(&cell->dma[slot], iommu->format, iommu_levels, &cell->frames);
	map_memory(cell, slot, 0, RIGHTS_DATA);
	function_give(function, cell, &cell->dma[slot]);

	function->command = COMMAND_MEMORY;
	function->bars_being_sized = 0;
	function->has_windows = false;
	function_apply_command(function);
	msix_set_control(function, 0);
	cell->functions[slot] = function;
	cell->function_count++;
	return RESULT_OK;
}

/* It decodes whatever the cell says, since an access that nobody answers can stop a machine. */
void function_apply_command(const struct function *function)
{
	set_command(function, COMMAND_MEMORY | (function->placed.kept_frames
							? COMMAND_MASTER
							: function->command & COMMAND_MASTER));
}

result_t function_remove(struct cell *cell, uint64_t slot)
{
	struct function *function = slot < CLOISTER_PCI_SLOTS ? cell->functions[slot] : NULL;

	TRY(cell_check_stopped(cell));
	if (!function)
		return REFUSE(ARGUMENT, slot);

	function_give(function, &pool, NULL);
	grants_revoke_all(cell, slot);
	map_memory(cell, slot, 0, 0);
	map_bars(cell, function, false);
	function->table = (struct range){ 0 };
	cell->functions[slot] = NULL;
	cell->function_count--;
	return RESULT_OK;
}

/* The tables for all of the cell's memory are there already, so this takes no frames. */
result_t function_set_window(struct cell *cell, uint64_t slot, gpa_t address, uint64_t size,
			     uint64_t open)
{
	if (slot >= CLOISTER_PCI_SLOTS || !cell->functions[slot])
		return REFUSE(ARGUMENT, slot);
	if (size > MAX_WINDOW)
		return REFUSE(LIMIT, MAX_WINDOW);
	if ((address | size) % PAGE_SIZE || !memory_holds(cell, address, size))
		return REFUSE(ADDRESS, address);

	cell->functions[slot]->has_windows = true;
	for (gpa_t page = address; page < address + size; page += PAGE_SIZE)
		memory_map_dma(cell, slot, page, open ? RIGHTS_DATA : 0);
	function_flush(cell->functions[slot]);
	return RESULT_OK;
}
