// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps root's mistakes away from cells' functions. Root cannot write to one, cut it off at its
 * physical function or at a bridge above it, or make another device answer at its addresses.
 */
#include "pci/pci.h"

#define BRIDGE_BARS	       2
#define WINDOW_BASE	       MASK(15, 4)
#define WINDOW_LIMIT	       MASK(31, 20)
#define WINDOW_UNIT	       0x100000ULL
#define POWER_CONTROL	       4
#define POWER_STATE	       MASK(1, 0)
#define EXPRESS_DEVICE_CONTROL 8
#define EXPRESS_FLR	       BIT(15)
#define EXPRESS_LINK_CONTROL   0x10
#define EXPRESS_LINK_DISABLE   BIT(4)
#define EXPRESS_SLOT_CONTROL   0x18
#define EXPRESS_SLOT_POWER_OFF BIT(10)
#define ACS_CONTROL	       4

/* A register of four bytes, and what a write would make of it. */
struct change {
	uint32_t id;
	unsigned int reg;
	uint32_t old, new;
};

static uint32_t after(const struct change *change, unsigned int reg)
{
	return reg == change->reg ? change->new : config_read(change->id, reg);
}

static bool changes(const struct change *change, unsigned int capability, unsigned int offset,
		    uint32_t bits)
{
	return capability && change->reg == capability + offset &&
	       (change->old ^ change->new) & bits;
}

static bool covers_a_cells_bar(struct range range)
{
	for_each_function(function)
		for (unsigned int bar = 0; function_is_a_cells(function) && bar < CLOISTER_BARS;
		     bar++)
			if (ranges_overlap(range, function->bars[bar]))
				return true;
	return false;
}

static bool leads_to_a_cell(uint32_t bridge, uint32_t buses)
{
	for_each_function(function)
		if (function_is_a_cells(function) && !((function->id ^ bridge) & ID_SEGMENT) &&
		    FIELD(buses, BUSES_SECONDARY) &&
		    FIELD(function->id, ID_BUS) >= FIELD(buses, BUSES_SECONDARY) &&
		    FIELD(function->id, ID_BUS) <= FIELD(buses, BUSES_SUBORDINATE))
			return true;
	return false;
}

static bool has_a_vf_away(uint32_t id)
{
	for_each_function(function) {
		unsigned int index;
		const struct function *parent = function->interrupts.owner == &root_cell
							? NULL
							: function_parent(function->id, &index);

		if (parent && parent->id == id)
			return true;
	}
	return false;
}

static bool stops_function(const struct change *change)
{
	unsigned int express = config_find(change->id, CAP_EXPRESS);

	return changes(change, config_find(change->id, CAP_POWER), POWER_CONTROL, POWER_STATE) ||
	       changes(change, express, EXPRESS_DEVICE_CONTROL, EXPRESS_FLR) ||
	       changes(change, express, EXPRESS_LINK_CONTROL, EXPRESS_LINK_DISABLE);
}

static bool cuts_bridge(const struct change *change)
{
	switch (change->reg) {
	case PCI_COMMAND:
		return change->old & ~change->new &(COMMAND_MEMORY | COMMAND_MASTER);
	case PCI_BUSES:
		return (change->old ^ change->new) & (BUSES_SECONDARY | BUSES_SUBORDINATE);
	case PCI_MEMORY_WINDOW ... PCI_PREFETCH_LIMIT_HIGH:
		return true;
	case PCI_INTERRUPT:
		return change->new &BRIDGE_BUS_RESET;
	default:
		return stops_function(change) ||
		       changes(change, config_find(change->id, CAP_EXPRESS), EXPRESS_SLOT_CONTROL,
			       EXPRESS_SLOT_POWER_OFF) ||
		       changes(change, config_find_extended(change->id, EXTENDED_ACS), ACS_CONTROL,
			       HIGH_HALF);
	}
}

static bool window_covers_a_cell(const struct change *change, unsigned int reg)
{
	uint32_t window = after(change, reg);
	struct range range = { FIELD(window, WINDOW_BASE) * WINDOW_UNIT,
			       (FIELD(window, WINDOW_LIMIT) + 1) * WINDOW_UNIT };

	if (reg == PCI_PREFETCH_WINDOW) {
		range.start += (uint64_t)after(change, PCI_PREFETCH_BASE_HIGH) << 32;
		range.end += (uint64_t)after(change, PCI_PREFETCH_LIMIT_HIGH) << 32;
	}
	return range.start < range.end && covers_a_cells_bar(range);
}

/* Whether any of `count` BARs, each `copies` times over, would lie on a cell's. Decoding is off. */
static bool bars_cover_a_cell(const struct change *change, unsigned int first, unsigned int count,
			      uint64_t copies)
{
	struct range bars[CLOISTER_BARS];

	config_read_bars(change->id, first, count, bars);
	for (unsigned int bar = 0; bar < count; bar++) {
		unsigned int reg = first + bar * DWORD;
		uint64_t size = bars[bar].end - bars[bar].start, start = after(change, reg);

		if (config_read(change->id, reg) & BAR_64)
			start |= (uint64_t)after(change, reg + DWORD) << 32;
		if (size && covers_a_cells_bar((struct range){ start & -size,
							       (start & -size) + copies * size }))
			return true;
	}
	return false;
}

static bool rom_covers_a_cell(const struct change *change, unsigned int reg)
{
	uint64_t start = after(change, reg),
		 size = start & ROM_ENABLED ? config_bar_size(change->id, reg, true) : 0;

	return size && covers_a_cells_bar((struct range){ start & -size, (start & -size) + size });
}

/* Linux sizes BARs with decoding off, so only what a function would really answer to counts. */
static bool would_decode_over_a_cell(const struct change *change, bool bridge, bool above_a_cell)
{
	unsigned int count = bridge ? BRIDGE_BARS : CLOISTER_BARS,
		     rom = bridge ? PCI_BRIDGE_ROM : PCI_ROM;
	uint32_t command = config_read(change->id, PCI_COMMAND) & COMMAND_BITS;
	bool turned_on = change->reg == PCI_COMMAND && !(change->old & COMMAND_MEMORY), covers;

	if (!(after(change, PCI_COMMAND) & COMMAND_MEMORY))
		return false;
	if (bridge && !above_a_cell &&
	    (window_covers_a_cell(change, PCI_MEMORY_WINDOW) ||
	     window_covers_a_cell(change, PCI_PREFETCH_WINDOW)))
		return true;
	if (!turned_on && change->reg - PCI_BAR0 >= count * DWORD && change->reg != rom)
		return false;
	if (above_a_cell) /* sizing its own BARs would close its windows for a moment */
		return true;

	config_write(change->id, PCI_COMMAND, sizeof(uint16_t), command & ~COMMAND_MEMORY);
	covers = bars_cover_a_cell(change, PCI_BAR0, count, 1) || rom_covers_a_cell(change, rom);
	config_write(change->id, PCI_COMMAND, sizeof(uint16_t), command);
	return covers;
}

static bool sriov_forbids(const struct change *change)
{
	unsigned int sriov = config_find_extended(change->id, EXTENDED_SRIOV);
	unsigned int offset = change->reg - sriov;

	if (!sriov || offset >= SRIOV_SIZE)
		return false;
	if (has_a_vf_away(change->id))
		return true;
	if (config_read(change->id, sriov + SRIOV_CONTROL) & SRIOV_VF_MEMORY)
		return offset >= SRIOV_NUM_VFS; /* more or larger VFs would reach further */
	return offset == SRIOV_CONTROL &&
	       change->new &SRIOV_VF_MEMORY &&bars_cover_a_cell(
		       change, sriov + SRIOV_BAR0, CLOISTER_BARS,
		       FIELD(config_read(change->id, sriov + SRIOV_NUM_VFS), LOW_HALF));
}

static bool any_function_is_away(void)
{
	for_each_function(function)
		if (function->interrupts.owner != &root_cell)
			return true;
	return false;
}

bool guard_forbids(uint32_t id, const struct access *write)
{
	const struct function *function = function_find(id);
	struct change change = { id, ROUND_DOWN(write->address, DWORD), 0, 0 };
	bool bridge, above_a_cell;

	if (function_is_an_iommu(id)) /* its capability says where its registers are */
		return change.reg >= PCI_HEADER_SIZE;
	if (function && function_is_a_cells(function))
		return true;
	if (!any_function_is_away())
		return false;
	change.old = config_read(id, change.reg);
	change.new = config_merge(change.old, write);
	if (change.old == change.new)
		return false;

	bridge = config_is_bridge(id);
	above_a_cell = bridge && leads_to_a_cell(id, config_read(id, PCI_BUSES));
	if (above_a_cell ? cuts_bridge(&change)
			 : bridge && change.reg == PCI_BUSES && leads_to_a_cell(id, change.new))
		return true;
	if (change.reg < PCI_HEADER_SIZE)
		return would_decode_over_a_cell(&change, bridge, above_a_cell);
	return sriov_forbids(&change) || (has_a_vf_away(id) && stops_function(&change));
}
