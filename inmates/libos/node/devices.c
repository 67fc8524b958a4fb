// SPDX-License-Identifier: BSD-2-Clause
/*
 * A large page is open to DMA while a copy of its frame exists. The windows of each function are
 * derived from that copy, and kept in a table of their own under the copy's index.
 */
#include "node/internal.h"

#define MAX_OPEN_PAGES 3584 /* leaves some of a program's slots for other things */

struct open_page {
	gpa_t address;
	uint32_t users;
	uint32_t frame; /* a slot, once it has had one */
};

static struct open_page open_pages[MAX_OPEN_PAGES];
static cap_t window_tables[CLOISTER_PCI_SLOTS];

const struct core_function *node_function(unsigned int slot)
{
	return slot && slot < CLOISTER_PCI_SLOTS && core_info->functions[slot].vendor
		       ? &core_info->functions[slot]
		       : NULL;
}

uint32_t node_config_read(unsigned int slot, unsigned int offset, unsigned int size)
{
	uint32_t value;

	core_io_read(CORE_CALL_CONFIG, CAP_FUNCTION(slot), offset, size, &value);
	return value;
}

void node_config_write(unsigned int slot, unsigned int offset, unsigned int size, uint32_t value)
{
	core_io_write(CORE_CALL_CONFIG, CAP_FUNCTION(slot), offset, size, value);
}

uint8_t node_port_read(uint16_t port)
{
	uint32_t value;

	core_io_read(CORE_CALL_PORT, CAP_PORTS, port, sizeof(uint8_t), &value);
	return value;
}

void node_port_write(uint16_t port, uint8_t value)
{
	core_io_write(CORE_CALL_PORT, CAP_PORTS, port, sizeof(uint8_t), value);
}

/* The page's record, or else an unused one, or NULL. */
static struct open_page *record_of(gpa_t address)
{
	struct open_page *unused = NULL;

	for (struct open_page *page = open_pages; page < open_pages + MAX_OPEN_PAGES; page++) {
		if (page->users && page->address == address)
			return page;
		if (!page->users && !unused)
			unused = page;
		if (!page->frame)
			break;
	}
	return unused;
}

static bool open_to(unsigned int slot, const struct open_page *page)
{
	if (!window_tables[slot] && object_create(CORE_TABLE, MAX_OPEN_PAGES, &window_tables[slot]))
		return false;
	return !core_open_dma(CAP_FUNCTION(slot), page->frame, window_tables[slot],
			      page - open_pages);
}

static bool open_to_all(struct open_page *page)
{
	cap_t frame = page->frame;

	if (!frame && slot_allocate(&frame))
		return false;
	page->frame = frame;
	if (!memory_copy_part(page->address, LARGE_SIZE, frame))
		return false;
	for (unsigned int slot = 0; slot < CLOISTER_PCI_SLOTS; slot++)
		if (node_function(slot) && !open_to(slot, page)) {
			core_delete(frame);
			return false;
		}
	return true;
}

bool node_open_dma(gpa_t address)
{
	struct open_page *page = record_of(address);

	if (!page)
		return false;
	page->address = address;
	if (!page->users && !open_to_all(page))
		return false;
	page->users++;
	return true;
}

void node_close_dma(gpa_t address)
{
	struct open_page *page = record_of(address);

	if (page && !--page->users)
		core_delete(page->frame);
}
