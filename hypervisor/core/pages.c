// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ownership table of memory. Each 2 MiB page has one owner, and is mapped for that owner alone.
 *
 *     root <--> pool <--> a cell, or the hypervisor (for a cell's tables)
 *
 * A page enters the pool dirty and leaves it clean, so nothing passes from one user to the next.
 */
#include "core/core.h"

struct page {
	struct cell *owner;
	uint32_t pins;
	bool movable; /* all of it is RAM, and none of that was reserved at boot */
	bool clean;   /* in the pool, and zeroed */
};

static struct page *pages;
static hpa_t pages_end;

static struct page *page_at(hpa_t address)
{
	return &pages[address / PAGE_SIZE];
}

static void page_assign(hpa_t address, struct cell *owner)
{
	page_at(address)->owner = owner;
	page_at(address)->clean = false;
	if (owner == &root_cell)
		root_set_view((struct range){ address, address + PAGE_SIZE }, VIEW_OPEN);
	else if (owner == &hypervisor)
		host_map_page(address, true);
	else if (owner != &pool)
		paging_map(&owner->nested, cloister_guest_address(owner->page_count * PAGE_SIZE),
			   address, PAGE_SIZE, RIGHTS_ALL);
	owner->page_count += page_at(address)->movable;
}

static void page_withdraw(hpa_t address, struct cell *owner)
{
	owner->page_count--;
	if (owner == &root_cell)
		root_set_view((struct range){ address, address + PAGE_SIZE }, VIEW_HIDDEN);
	else if (owner == &hypervisor)
		host_map_page(address, false);
	else if (owner != &pool)
		paging_map(&owner->nested, cloister_guest_address(owner->page_count * PAGE_SIZE), 0,
			   PAGE_SIZE, 0);
}

void pages_init(struct frame_store *store)
{
	pages_end = machine_ram_top(&machine);
	pages = frames_take(store, pages_end / PAGE_SIZE * sizeof(*pages));

	for (hpa_t address = 0; address < pages_end; address += PAGE_SIZE) {
		bool reserved = range_holds(machine.reserved, address, PAGE_SIZE);

		page_at(address)->movable = !reserved && machine_is_ram(address, PAGE_SIZE);
		page_assign(address, reserved ? &hypervisor : &root_cell);
	}
	root_set_view(machine.reserved, VIEW_HIDDEN);
}

static bool page_belongs_to(const struct cell *owner, hpa_t address)
{
	return address % PAGE_SIZE == 0 && address < pages_end && page_at(address)->movable &&
	       page_at(address)->owner == owner;
}

static result_t pages_check_owner(const struct cell *owner, const hpa_t *list, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!page_belongs_to(owner, list[i]))
			return REFUSE(PAGE_OWNER, list[i]);
		for (size_t earlier = 0; earlier < i; earlier++)
			if (list[earlier] == list[i])
				return REFUSE(PAGE_OWNER, list[i]);
		if (page_at(list[i])->pins || (owner == &pool && !page_at(list[i])->clean))
			return REFUSE(PAGE_BUSY, list[i]);
	}
	return RESULT_OK;
}

result_t pages_give(struct cell *from, struct cell *to, const hpa_t *list, size_t count)
{
	TRY(pages_check_owner(from, list, count));

	for (size_t i = 0; i < count; i++)
		page_withdraw(list[i], from);
	cell_flush_translations(from); /* before the new owner can write */
	for (size_t i = 0; i < count; i++)
		page_assign(list[i], to);
	cell_flush_translations(to); /* root has seen zeroes there, and may have cached that */
	return RESULT_OK;
}

result_t page_scrub(hpa_t page)
{
	if (!page_belongs_to(&pool, page))
		return REFUSE(PAGE_OWNER, page);
	if (!page_at(page)->clean)
		page_zero(page);
	page_at(page)->clean = true;
	return RESULT_OK;
}

bool pages_are_roots(hpa_t start, uint64_t size)
{
	if (!machine_is_ram(start, size))
		return false;
	for (hpa_t at = ROUND_DOWN(start, PAGE_SIZE); at < start + size; at += PAGE_SIZE)
		if (page_at(at)->owner != &root_cell)
			return false;
	return true;
}

void pages_pin(hpa_t start, uint64_t size, int change)
{
	for (hpa_t at = ROUND_DOWN(start, PAGE_SIZE); at < start + size; at += PAGE_SIZE)
		page_at(at)->pins += change;
}
