// SPDX-License-Identifier: GPL-2.0-only
/* The ownership of I/O ports. A port is the cell's in whose map it causes no exit. */
#include "pci/pci.h"
#include "x86/x86.h"

/* The PC's own devices; then a cell's UART, and where chipsets put their power and PCI registers.
 */
static const struct range chipset_ports[] = { { 0, 0x100 }, { CLOISTER_UART_PORT, 0x1000 } };

static bool owns(const struct cell *cell, unsigned int port)
{
	return !(cell->arch.port_map[port / 8] & BIT(port % 8));
}

static void set_owned(struct cell *cell, unsigned int port, bool owned)
{
	if (owned != owns(cell, port))
		cell->arch.port_map[port / 8] ^= BIT(port % 8);
}

result_t arch_cell_add_ports(struct cell *cell, uint64_t first, uint64_t count)
{
	TRY(cell_check_stopped(cell));
	if (!range_holds((struct range){ 0, PORT_COUNT }, first, count))
		return REFUSE(ARGUMENT, first);
	for (unsigned int port = first; port < first + count; port++)
		if (!owns(&root_cell, port) ||
		    ranges_hold(chipset_ports, COUNT(chipset_ports), port) ||
		    ranges_hold(machine.system_ports, machine.system_port_count, port))
			return REFUSE(PORT, port);

	for (unsigned int port = first; port < first + count; port++) {
		set_owned(&root_cell, port, false);
		set_owned(cell, port, true);
	}
	cpus_flush(&root_cell);
	return RESULT_OK;
}

void arch_cell_release(struct cell *cell)
{
	const uint64_t *cells = (const uint64_t *)cell->arch.port_map;
	uint64_t *roots = (uint64_t *)root_cell.arch.port_map;

	for (size_t i = 0; i < PORT_COUNT / 8 / sizeof(*roots); i++)
		roots[i] &= cells[i];
}

/* The reset register lies inside the address port, and is still reached as a byte. */
void ports_trap_root_config(void)
{
	set_owned(&root_cell, PCI_ADDRESS_PORT, false);
	for (unsigned int port = PCI_DATA_PORTS.start; port < PCI_DATA_PORTS.end; port++)
		set_owned(&root_cell, port, false);
}
