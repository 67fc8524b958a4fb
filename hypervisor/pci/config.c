// SPDX-License-Identifier: GPL-2.0-only
/* Reads, writes and walks configuration space. A device may say anything, so each walk is bounded.
 */
#include "core/arch.h"
#include "pci/config.h"

#define CAP_ID		      MASK(7, 0)
#define CAP_NEXT	      (MASK(15, 8) & ~MASK(9, 8))
#define EXTENDED_ID	      MASK(15, 0)
#define EXTENDED_NEXT	      MASK(31, 22) /* in registers of four bytes */
#define EXPRESS_TYPE	      MASK(23, 20)
#define EXPRESS_TO_PCI_BRIDGE 7
#define ROM_ADDRESS	      MASK(31, 11)

uint32_t config_read(uint32_t id, unsigned int reg)
{
	hpa_t space = machine_config_space(&machine, id);

	return space && reg < ECAM_FUNCTION_SIZE
		       ? device_read(space + ROUND_DOWN(reg, DWORD), DWORD)
		       : UINT32_MAX;
}

void config_write(uint32_t id, unsigned int reg, unsigned int size, uint32_t value)
{
	hpa_t space = machine_config_space(&machine, id);

	if (space && reg < ECAM_FUNCTION_SIZE)
		device_write(space + reg, size, value);
}

uint32_t config_merge(uint32_t old, const struct access *write)
{
	unsigned int shift = 8 * (write->address % DWORD);
	uint64_t bits = MASK(8 * write->size - 1, 0) << shift;

	return (old & ~bits) | (write->value << shift & bits);
}

unsigned int config_find(uint32_t id, unsigned int capability)
{
	unsigned int at = config_read(id, PCI_CAPABILITIES) & (CAP_NEXT >> 8);

	if (!(config_read(id, PCI_COMMAND) & STATUS_CAPABILITIES))
		return 0;
	for (unsigned int steps = 0; at >= PCI_HEADER_SIZE && steps < PCI_EXTENDED / DWORD;
	     steps++) {
		uint32_t header = config_read(id, at);

		if (FIELD(header, CAP_ID) == capability)
			return at;
		at = header == UINT32_MAX ? 0 : (header & CAP_NEXT) >> 8;
	}
	return 0;
}

unsigned int config_find_extended(uint32_t id, unsigned int capability)
{
	unsigned int at = config_find(id, CAP_EXPRESS) ? PCI_EXTENDED : 0;

	for (unsigned int steps = 0; at >= PCI_EXTENDED && steps < ECAM_FUNCTION_SIZE / DWORD;
	     steps++) {
		uint32_t header = config_read(id, at);

		if (FIELD(header, EXTENDED_ID) == capability)
			return at;
		at = header == UINT32_MAX ? 0 : FIELD(header, EXTENDED_NEXT) * DWORD;
	}
	return 0;
}

bool config_is_bridge(uint32_t id)
{
	return FIELD(config_read(id, PCI_HEADER), HEADER_TYPE) == HEADER_BRIDGE;
}

/* The conventional bridge nearest to the CPU repeats requests under an id of its own. */
static bool bridge_aliases(uint32_t bridge, uint32_t id, uint32_t *alias)
{
	uint32_t buses = config_read(bridge, PCI_BUSES), bus = FIELD(id, ID_BUS);
	unsigned int express;

	if (bus < FIELD(buses, BUSES_SECONDARY) || bus > FIELD(buses, BUSES_SUBORDINATE))
		return false;
	express = config_find(bridge, CAP_EXPRESS);
	*alias =
		express ? (id & ID_SEGMENT) | PLACE(FIELD(buses, BUSES_SECONDARY), ID_BUS) : bridge;
	return !express ||
	       FIELD(config_read(bridge, express), EXPRESS_TYPE) == EXPRESS_TO_PCI_BRIDGE;
}

uint32_t config_requester(uint32_t id, bool *aliased)
{
	uint32_t alias;

	/* The search reads every earlier bus, so spare it wherever it finds nothing in practice. */
	*aliased = false;
	if (config_find(id, CAP_EXPRESS))
		return id;
	for (uint32_t other = id & ID_SEGMENT; other < (id & (ID_SEGMENT | ID_BUS)); other++) {
		if (!FIELD(other, ID_FUNCTION) && config_read(other, PCI_CLASS) == UINT32_MAX) {
			other |= ID_FUNCTION;
		} else if (config_is_bridge(other) && bridge_aliases(other, id, &alias)) {
			*aliased = true;
			return alias;
		}
	}
	return id;
}

hpa_t config_bar_address(uint32_t id, unsigned int reg)
{
	uint32_t low = config_read(id, reg);

	return (low & ~BAR_FLAGS) |
	       (low & BAR_64 ? (uint64_t)config_read(id, reg + DWORD) << 32 : 0);
}

static uint32_t writable_bits(uint32_t id, unsigned int reg, uint32_t ones)
{
	uint32_t old = config_read(id, reg), bits;

	config_write(id, reg, DWORD, ones);
	bits = config_read(id, reg) & ones;
	config_write(id, reg, DWORD, old);
	return bits;
}

uint64_t config_bar_size(uint32_t id, unsigned int reg, bool rom)
{
	uint32_t flags = rom ? 0 : config_read(id, reg);
	uint64_t bits;

	if (flags & BAR_IO)
		return 0;
	bits = rom ? writable_bits(id, reg, ROM_ADDRESS)
		   : writable_bits(id, reg, UINT32_MAX) & ~BAR_FLAGS;
	if (flags & BAR_64)
		bits |= (uint64_t)writable_bits(id, reg + DWORD, UINT32_MAX) << 32;
	return bits & -bits;
}

void config_read_bars(uint32_t id, unsigned int first_reg, unsigned int count,
		      struct range bars[CLOISTER_BARS])
{
	memset(bars, 0, CLOISTER_BARS * sizeof(*bars));
	for (unsigned int bar = 0; bar < count; bar++) {
		unsigned int reg = first_reg + bar * DWORD;
		uint64_t size = config_bar_size(id, reg, false);
		hpa_t start = size ? config_bar_address(id, reg) : 0;

		bars[bar] = (struct range){ start, start + size };
		if (size && config_read(id, reg) & BAR_64)
			bar++;
	}
}
