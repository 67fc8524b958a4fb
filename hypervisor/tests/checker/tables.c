// SPDX-License-Identifier: GPL-2.0-only
/* Checks that the tables which the hardware reads give each owner what it owns, and no more. */
#include "iommu/unit.h"
#include "tests/checker/checker.h"

#define MESSAGES ((struct range){ MESSAGE_BASE, MESSAGE_BASE + 0x100000 })

/* Addresses that a table treats alike. */
struct run {
	uint64_t size;
	hpa_t to;
	enum rights rights; /* none in a hole */
	bool stands_in;	    /* each of its frames leads to the same one */
};

/* As far as the end of one table of entries. The processor sets bits of its own in them. */
static struct run run_at(const struct page_table *table, uint64_t address)
{
	const struct paging_format *format = table->format;
	uint64_t run_bits = format->executable | format->not_executable; /* an IOMMU has none */
	uint64_t meaning = ENTRY_ADDRESS | format->leaf | format->writable | run_bits |
			   format->large | format->next_level;
	enum level level = LEVEL_FRAME;
	const uint64_t *slot = paging_find(table, address, &level);
	uint64_t entry = LOAD(*slot) & meaning, unit = level_size(level), count = 1;
	uint64_t most = TABLE_ENTRIES - address / unit % TABLE_ENTRIES, step;
	struct run run = { .to = (entry & ENTRY_ADDRESS) + address % unit };

	require(owner_of_page(own_address(slot)) == &hypervisor, "tables are the hypervisor's",
		own_address(slot));
	if (entry)
		run.rights =
			RIGHT_READ | (entry & format->writable ? RIGHT_WRITE : 0) |
			(run_bits && (entry & run_bits) == format->executable ? RIGHT_EXECUTE : 0);
	run.stands_in = entry && level == LEVEL_FRAME && root_is_stand_in(run.to);
	step = entry && !run.stands_in ? unit : 0;
	while (count < most && (LOAD(slot[count]) & meaning) == (entry += step))
		count++;
	run.size = count * unit - address % unit;
	return run;
}

static uint64_t end_of(const struct page_table *table)
{
	return level_size(table->levels + 1);
}

static struct run part_at(uint64_t address, uint64_t start, struct run whole)
{
	if (address - start >= whole.size)
		return (struct run){ 0 };
	return (struct run){ whole.size - (address - start), whole.to + (address - start),
			     whole.rights, false };
}

static uint64_t size_of(struct range range)
{
	return range.end - range.start;
}

/* A BAR without `frames` at its start, if it is the first. */
static struct range bar_after(const struct function *function, unsigned int bar, uint64_t frames)
{
	struct range range = function->bars[bar];

	return (struct range){ range.start + (bar ? 0 : frames * FRAME_SIZE), range.end };
}

static struct run registers_at(const struct function *function, gpa_t address)
{
	for (unsigned int bar = 0; bar < CLOISTER_BARS; bar++) {
		struct range real = bar_after(function, bar, function->placed.kept_frames);
		struct range table = whole_frames(function->table);
		gpa_t start = function->placed.bars[bar] + real.start - function->bars[bar].start;
		struct run run = part_at(address, start,
					 (struct run){ size_of(real), real.start, RIGHTS_DATA, 0 });

		if (run.size && !range_holds(table, run.to, 1)) {
			if (table.start > run.to)
				run.size = MIN(run.size, table.start - run.to);
			return run;
		}
	}
	return (struct run){ 0 };
}

static struct run memory_at(const struct cell *cell, gpa_t address, enum rights rights)
{
	gpa_t start = ROUND_DOWN(address, PAGE_SIZE);
	hpa_t page = 0;

	/* owners.c has checked the first frame of each page. */
	if (start >= cloister_guest_address(cell->page_count * PAGE_SIZE) ||
	    !paging_translate(&cell->nested, start, &page) || owner_of_page(page) != cell)
		return (struct run){ 0 };
	return part_at(address, start, (struct run){ PAGE_SIZE, page, rights, false });
}

/* What the cell's CPUs, or with a slot that function, should find at an address. */
static struct run owed_at(const struct cell *cell, unsigned int slot, gpa_t address)
{
	struct run run = memory_at(cell, address, slot ? RIGHTS_DATA : RIGHTS_ALL);

	for (const struct cloister_grant *grant = cell->grants;
	     !run.size && grant < cell->grants + CLOISTER_MAX_GRANTS; grant++)
		if (grant->slot == slot)
			run = part_at(address, grant->to,
				      (struct run){ grant->size, grant->from,
						    grant->rights ? RIGHTS_DATA : RIGHT_READ, 0 });
	for (unsigned int each = 0; !run.size && !slot && each < CLOISTER_PCI_SLOTS; each++)
		if (cell->functions[each])
			run = registers_at(cell->functions[each], address);
	return run;
}

/* Beside its memory. */
static uint64_t bytes_owed(const struct cell *cell, unsigned int slot)
{
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < CLOISTER_MAX_GRANTS; i++)
		bytes += cell->grants[i].slot == slot ? cell->grants[i].size : 0;
	for (unsigned int each = 0; !slot && each < CLOISTER_PCI_SLOTS; each++) {
		const struct function *function = cell->functions[each];

		for (unsigned int bar = 0; function && bar < CLOISTER_BARS; bar++)
			bytes += size_of(bar_after(function, bar, function->placed.kept_frames));
		bytes -= function ? size_of(whole_frames(function->table)) : 0;
	}
	return bytes;
}

static void check_cell_table(const struct cell *cell, unsigned int slot)
{
	const struct page_table *table = slot ? &cell->dma[slot] : &cell->nested;
	const struct function *function = cell->functions[slot];
	uint64_t memory = 0, other = 0;
	struct run run;

	for (gpa_t at = 0; at < end_of(table); at += run.size) {
		struct run owed;

		run = run_at(table, at);
		if (!run.rights)
			continue;
		owed = owed_at(cell, slot, at);
		if (!require(owed.size && owed.to == run.to && owed.rights == run.rights &&
				     !run.stands_in && (function || !slot),
			     slot ? "a cell's function reaches only what it should"
				  : "a cell reaches only what it should",
			     at))
			return;
		run.size = MIN(run.size, owed.size);
		*(owner_of_page(run.to) == cell ? &memory : &other) += run.size;
	}
	require(other == bytes_owed(cell, slot), "a cell's grants and BARs are mapped", cell->id);
	/* Its own CPUs open and close windows, also at this moment. */
	require(memory == cell->page_count * PAGE_SIZE ||
			(slot && (!function || LOAD(function->has_windows))),
		"all of a cell's memory is mapped", cell->id);
}

void check_cell_tables(const struct cell *cell)
{
	check_cell_table(cell, 0);
	for (unsigned int slot = 1; slot < CLOISTER_PCI_SLOTS; slot++)
		if (cell->dma[slot].top)
			check_cell_table(cell, slot);
}

static uint64_t overlap(struct range a, struct range b)
{
	return ranges_overlap(a, b) ? MIN(a.end, b.end) - MAX(a.start, b.start) : 0;
}

/* How much of a range is others' memory, an IOMMU's registers or a cell's. */
static uint64_t bytes_to_hide(struct range range)
{
	uint64_t bytes = 0;

	for (hpa_t at = ROUND_DOWN(range.start, PAGE_SIZE); at < range.end && owner_of_page(at);
	     at += PAGE_SIZE)
		if (owner_of_page(at) != &root_cell)
			bytes += overlap(range, (struct range){ at, at + PAGE_SIZE });
	for (unsigned int i = 0; iommu && i < machine.iommu_count; i++)
		bytes += overlap(range, whole_frames(machine.iommus[i].registers));
	for_each_function(function) {
		uint64_t roots =
			(uint64_t)function->placed.kept_frames + function->placed.shared_frames;

		for (unsigned int bar = 0; function_is_a_cells(function) && bar < CLOISTER_BARS;
		     bar++)
			bytes += overlap(range, bar_after(function, bar, roots));
	}
	return bytes;
}

/* Above RAM they have only firmware's regions, and a write to MESSAGES is no DMA. */
static void check_root_devices(struct range range, bool open)
{
	hpa_t top = machine_ram_top(&machine);
	struct run run;

	for (hpa_t at = range.start; iommu && at < MIN(range.end, end_of(root_cell.dma));
	     at += run.size) {
		run = run_at(root_cell.dma, at);
		run.size = MIN(run.size, range.end - at);
		if (run.rights)
			require(run.to == at && run.rights == RIGHTS_DATA && (open || at >= top),
				"root's devices reach only what root does", at);
		else
			require(!open || at >= top || range_holds(MESSAGES, at, run.size),
				"root's devices reach all that root does", at);
	}
}

static void check_root_view(struct range range, enum view view)
{
	if (view == VIEW_HIDDEN)
		require(bytes_to_hide(range) == size_of(range), "root sees all that it owns",
			range.start);
	else if (view != VIEW_EMULATED)
		require(!bytes_to_hide(range), "root sees only what it owns", range.start);
	for (unsigned int i = 0; i < machine.ram_count; i++)
		require(view <= VIEW_HIDDEN || !ranges_overlap(range, machine.ram[i]),
			"root's memory causes no exit", range.start);
	check_root_devices(range, view == VIEW_OPEN);
}

/* All hidden pages share a table, which need be read only once. */
static struct run root_run_at(hpa_t address, uint64_t *hidden_page)
{
	enum level level = LEVEL_PAGE;
	uint64_t entry = LOAD(*paging_find(&root_cell.nested, address, &level));
	struct run run = { PAGE_SIZE, 0, RIGHT_READ, true };

	if (!entry || entry != *hidden_page)
		run = run_at(&root_cell.nested, address);
	if (run.stands_in && run.size == PAGE_SIZE && level == LEVEL_PAGE)
		*hidden_page = entry;
	return run;
}

void check_root_tables(void)
{
	struct range alike = { 0 };
	enum view last = VIEW_OPEN;
	uint64_t hidden_page = 0;

	while (alike.end < end_of(&root_cell.nested)) {
		struct run run = root_run_at(alike.end, &hidden_page);
		enum view view = run.stands_in		    ? VIEW_HIDDEN
				 : run.rights == RIGHTS_ALL ? VIEW_OPEN
				 : run.rights		    ? VIEW_READ_ONLY
							    : VIEW_EMULATED;

		require(run.stands_in ? !(run.rights & RIGHT_EXECUTE)
				      : !run.rights || run.to == alike.end,
			"root's addresses are the machine's", alike.end);
		if (view != last) {
			check_root_view(alike, last);
			alike.start = alike.end;
			last = view;
		}
		alike.end += run.size;
	}
	check_root_view(alike, last);
}

/* The table that the IOMMU walks for a source, or 0 (VT-d 9.3, AMD-Vi 2.2.2.1). */
static hpa_t attached_table(uint32_t id, uint16_t *domain)
{
	const struct wide *entries = unit_for(id)->devices;
	const struct wide *entry =
		iommu == &vtd ? &entries[FRAME_SIZE / sizeof(*entries) + FIELD(id, ID_REQUESTER)]
			      : &entries[2 * FIELD(id, ID_REQUESTER)];

	*domain = iommu == &vtd ? FIELD(entry->high, MASK(23, 8)) : entry->high;
	return entry->low & ENTRY_ADDRESS;
}

/* VT-d 9.9, AMD-Vi 2.2.5. */
static void check_routes(const struct function *function)
{
	const struct interrupts *run = &function->interrupts;

	for (uint32_t index = run->first; index < run->first + run->count; index++) {
		uint64_t entry = LOAD(unit_for(run->source)->interrupts[index].low);
		uint64_t cpu =
			iommu == &vtd ? FIELD(entry, MASK(63, 32)) : FIELD(entry, MASK(31, 8));

		require(!(entry & BIT(0)) || (run->owner != &pool && cpu_owned_by(run->owner, cpu)),
			"a function interrupts only its owner", function->id);
	}
}

void check_attachment(const struct function *function)
{
	const struct cell *owner = function->interrupts.owner;
	bool is_cells = function_is_a_cells(function);
	uint16_t domain, own = is_cells ? FIRST_CELL_DOMAIN + (function - functions) : ROOT_DOMAIN;
	hpa_t table = attached_table(function->id, &domain);

	require(table == own_address(owner->dma[is_cells ? function->placed.slot : 0].top) &&
			(!table || domain == own),
		"a function is in its owner's domain", function->id);
	for (unsigned int number = 1;
	     owner != &root_cell && function->has_phantoms && number <= ID_FUNCTION; number++)
		require(!attached_table(function->id | number, &domain), "phantoms are blocked",
			function->id);
	check_routes(function);
}
