// SPDX-License-Identifier: GPL-2.0-only
/* Root never maps a cell's memory. It copies through here, where that shows it no secret. */
#include "pci/pci.h"

static const struct range low_hole = { CLOISTER_LOW_HOLE_START, CLOISTER_LOW_HOLE_END };
static const struct range high_hole = { CLOISTER_HIGH_HOLE_START, CLOISTER_HIGH_HOLE_END };

static hpa_t host_address(const struct cell *cell, gpa_t address)
{
	hpa_t found = 0;

	paging_translate(&cell->nested, address, &found);
	return found;
}

static hpa_t nth_page(const struct cell *cell, uint64_t index)
{
	return host_address(cell, cloister_guest_address(index * PAGE_SIZE));
}

bool memory_holds(const struct cell *cell, gpa_t address, uint64_t size)
{
	struct range memory = { 0, cloister_guest_address(LOAD(cell->kept_pages) * PAGE_SIZE) };
	struct range wanted = { address, address + size };

	return range_holds(memory, address, size) && !ranges_overlap(wanted, low_hole) &&
	       !ranges_overlap(wanted, high_hole);
}

void memory_map_dma(struct cell *cell, unsigned int slot, gpa_t page, enum rights rights)
{
	paging_map(&cell->dma[slot], page, host_address(cell, page), PAGE_SIZE, rights);
}

result_t memory_add(struct cell *cell, const hpa_t *list, size_t count)
{
	/* Afterwards it may have stopped. The function of one that has run may still be at work. */
	bool may_write = cell_check_stopped(cell).error || cell->pages_to_wipe;
	uint64_t first = cell->page_count;

	TRY(space_check_room(cell, count * PAGE_SIZE, LEVEL_PAGE));
	if (cell->function_count && !functions_can_reach(first + count))
		return REFUSE(LIMIT, first + count);
	for (size_t i = 0; i < count; i++) {
		gpa_t address = cloister_guest_address((first + i) * PAGE_SIZE);

		if (!space_is_free(cell, address, PAGE_SIZE))
			return REFUSE(ADDRESS, address);
	}
	TRY(pages_give(&pool, cell, list, count));
	if (may_write)
		cell->pages_to_wipe = cell->page_count;
	functions_map_pages(cell, first, RIGHTS_DATA);
	STORE(cell->kept_pages, cell->page_count);
	STORE(cell->needed_pages, cell->page_count);
	return RESULT_OK;
}

result_t memory_remove(struct cell *cell, uint64_t count)
{
	uint64_t left = cell->page_count - count;
	hpa_t list[CLOISTER_MAX_BATCH];

	if (count > MIN(cell->page_count, CLOISTER_MAX_BATCH))
		return REFUSE(ARGUMENT, count);
	if (cell_check_stopped(cell).error && left < LOAD(cell->needed_pages))
		return REFUSE(CELL_STATE, cell->id);

	for (size_t i = 0; i < count; i++)
		list[i] = nth_page(cell, cell->page_count - 1 - i);
	STORE(cell->kept_pages, left);
	cpus_flush(cell); /* one of them may be opening a DMA window there */
	functions_map_pages(cell, left, 0);
	cell->pages_to_wipe = MIN(cell->pages_to_wipe, left);
	return pages_give(cell, &pool, list, count);
}

result_t memory_wipe(struct cell *cell)
{
	TRY(cell_check_stopped(cell));
	if ((cell->pages_to_wipe || cell->written) && cell->function_count)
		return REFUSE(CELL_STATE, cell->id); /* a function could write secrets back */
	if (cell->written)
		cell->pages_to_wipe = cell->page_count;
	cell->written = false;
	cell->needed_pages = cell->page_count;
	if (cell->pages_to_wipe)
		page_zero(nth_page(cell, --cell->pages_to_wipe));
	return RESULT(cell->pages_to_wipe);
}

result_t memory_write(struct cell *cell, gpa_t address, hpa_t buffer, uint64_t size)
{
	if (cell_check_stopped(cell).error || cell->pages_to_wipe)
		return REFUSE(CELL_STATE, cell->id);
	TRY(memory_copy(cell, address, buffer, size, RIGHT_WRITE));
	cell->written = true;
	return RESULT_OK;
}

result_t memory_copy(struct cell *cell, gpa_t address, hpa_t buffer, uint64_t size,
		     enum rights direction)
{
	if (size > CLOISTER_MAX_COPY)
		return REFUSE(LIMIT, CLOISTER_MAX_COPY);
	if (!memory_holds(cell, address, size))
		return REFUSE(ADDRESS, address);
	if (!pages_are_roots(buffer, size))
		return REFUSE(BUFFER, buffer);

	for (uint64_t done = 0, part; done < size; done += part) {
		void *roots = window_open(direction == RIGHT_WRITE ? WINDOW_FROM : WINDOW_TO,
					  buffer + done);

		part = in_frame(buffer + done, size - done);
		space_copy(cell, address + done, roots, part, direction);
	}
	return RESULT_OK;
}

result_t copy_from_root(void *to, hpa_t buffer, size_t size)
{
	return pages_are_roots(buffer, size) && space_copy(&root_cell, buffer, to, size, RIGHT_READ)
		       ? RESULT_OK
		       : REFUSE(BUFFER, buffer);
}

result_t copy_to_root(hpa_t buffer, void *from, size_t size)
{
	return pages_are_roots(buffer, size) &&
			       space_copy(&root_cell, buffer, from, size, RIGHT_WRITE)
		       ? RESULT_OK
		       : REFUSE(BUFFER, buffer);
}
