// SPDX-License-Identifier: GPL-2.0-only
/* Questions about the machine. */
#include "core/machine.h"

struct machine machine;

bool machine_is_ram(hpa_t start, uint64_t size)
{
	for (unsigned int i = 0; i < machine.ram_count; i++)
		if (range_holds(machine.ram[i], start, size))
			return true;
	return false;
}

bool machine_lists_id(uint32_t id, unsigned int kind)
{
	for (unsigned int i = 0; i < machine.id_range_count; i++)
		if (machine.id_ranges[i].kind == kind && id >= machine.id_ranges[i].first &&
		    id <= machine.id_ranges[i].last)
			return true;
	return false;
}
