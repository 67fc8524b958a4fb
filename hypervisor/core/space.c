// SPDX-License-Identifier: GPL-2.0-only
/* Keeps each cell's nested table in step with what it owns and has been granted. */
#include "core/core.h"

/* What stands in for a hidden frame and a hidden page in root's nested table, by level. */
static uint64_t zeroes[LEVEL_PAGE + 1], sink[LEVEL_PAGE + 1];

result_t space_check_room(const struct cell *cell, uint64_t size, enum level leaves)
{
	leaves = MIN(leaves, cell->nested.format->largest_leaf);
	/* In each table, and twice, since the range may lie on both sides of a hole. */
	if (frames_left(&cell->frames) <
	    2 * paging_frames_needed(size, leaves) * (1 + cell->function_count))
		return REFUSE(NO_TABLES, cell->id);
	return RESULT_OK;
}

bool space_is_free(const struct cell *cell, gpa_t address, uint64_t size)
{
	enum level level;

	if (!range_holds((struct range){ 0, BIT(machine.address_bits) }, address, size))
		return false;
	for (gpa_t at = address; at < address + size; at = ROUND_UP(at + 1, level_size(level))) {
		level = LEVEL_FRAME;
		if (*paging_find(&cell->nested, at, &level))
			return false;
	}
	return true;
}

bool space_copy(const struct cell *cell, gpa_t address, void *bytes, size_t size,
		enum rights direction)
{
	for (size_t done = 0, part; done < size; done += part) {
		hpa_t at;

		part = in_frame(address + done, size - done);
		if (!(paging_translate(&cell->nested, address + done, &at) & direction) ||
		    !(cell == &root_cell || machine_is_ram(at, part)))
			return false;
		if (direction == RIGHT_WRITE)
			memcpy(window_open(WINDOW_TO, at), bytes + done, part);
		else
			memcpy(bytes + done, window_open(WINDOW_FROM, at), part);
	}
	return true;
}

static void make_stand_in(uint64_t *entries, enum rights rights)
{
	const struct paging_format *format = root_cell.nested.format;
	void *frame = frames_take(&root_cell.frames, FRAME_SIZE);
	uint64_t *table = frames_take(&root_cell.frames, FRAME_SIZE);

	entries[LEVEL_FRAME] = paging_leaf(format, own_address(frame), rights, LEVEL_FRAME);
	entries[LEVEL_PAGE] = paging_branch(format, own_address(table), LEVEL_PAGE);
	for (unsigned int i = 0; i < TABLE_ENTRIES; i++)
		table[i] = entries[LEVEL_FRAME];
}

void root_space_init(void)
{
	make_stand_in(zeroes, RIGHT_READ);
	make_stand_in(sink, RIGHTS_DATA);
	/* Firmware may have put a BAR anywhere. */
	paging_map(&root_cell.nested, 0, 0, BIT(machine.address_bits), RIGHTS_ALL);
}

/* A page that has been split stays so, or splitting it again would take another frame. */
static bool is_split(hpa_t page)
{
	enum level level = LEVEL_PAGE;
	uint64_t entry = LOAD(*paging_find(&root_cell.nested, page, &level));

	return paging_is_branch(&root_cell.nested, entry, level) && entry != zeroes[LEVEL_PAGE] &&
	       entry != sink[LEVEL_PAGE];
}

static uint64_t entry_for(hpa_t address, enum level level, enum view view)
{
	if (view == VIEW_HIDDEN)
		return zeroes[level];
	if (view == VIEW_EMULATED)
		return 0;
	return paging_leaf(root_cell.nested.format, address,
			   view == VIEW_OPEN ? RIGHTS_ALL : RIGHT_READ, level);
}

void root_set_view(struct range range, enum view view)
{
	hpa_t dma_end = MIN(range.end, machine_ram_top(&machine));
	enum level level;

	for (hpa_t at = range.start; at < range.end; at += level_size(level)) {
		bool whole = at % PAGE_SIZE == 0 && range.end - at >= PAGE_SIZE && !is_split(at);

		level = whole ? LEVEL_PAGE : LEVEL_FRAME;
		paging_set(&root_cell.nested, at, level, entry_for(at, level, view));
	}
	if (root_cell.dma->top && range.start < dma_end)
		paging_map(root_cell.dma, range.start, range.start, dma_end - range.start,
			   view == VIEW_OPEN ? RIGHTS_DATA : 0);
}

bool root_has_room(struct range range)
{
	/* In two tables, with a page at each end that is split into frames. */
	return frames_left(&root_cell.frames) >=
	       2 * (paging_frames_needed(range.end - range.start, LEVEL_PAGE) + 2);
}

bool root_has_registers(struct range range)
{
	for (unsigned int i = 0; i < machine.ram_count; i++)
		if (ranges_overlap(range, machine.ram[i]))
			return false;
	for (hpa_t at = range.start, to; at < range.end;
	     at += at % PAGE_SIZE || is_split(at) ? FRAME_SIZE : PAGE_SIZE)
		if (paging_translate(&root_cell.nested, at, &to) != RIGHTS_ALL)
			return false;
	return true;
}

bool root_is_stand_in(hpa_t mapped_to)
{
	hpa_t frame = ROUND_DOWN(mapped_to, FRAME_SIZE);

	return frame == (zeroes[LEVEL_FRAME] & ENTRY_ADDRESS) ||
	       frame == (sink[LEVEL_FRAME] & ENTRY_ADDRESS);
}

/* It fails if management has changed the entry meanwhile, which is then the right one. */
static bool swap_stand_in(hpa_t address, const uint64_t *from, const uint64_t *to)
{
	for (enum level wanted = LEVEL_PAGE; wanted >= LEVEL_FRAME; wanted--) {
		enum level level = wanted;
		uint64_t *slot = paging_find(&root_cell.nested, address, &level);
		uint64_t entry = LOAD(*slot);

		if (level == wanted && (entry == from[level] || entry == to[level]))
			return __sync_bool_compare_and_swap(slot, entry, to[level]);
	}
	return false;
}

/* Another CPU that strays at the same moment may see the scratch frame, which holds no secret. */
bool root_open_sink(hpa_t address)
{
	return swap_stand_in(address, zeroes, sink);
}

void root_close_sink(hpa_t address)
{
	swap_stand_in(address, sink, zeroes);
	memset(own_memory(sink[LEVEL_FRAME] & ENTRY_ADDRESS), 0, FRAME_SIZE);
}
