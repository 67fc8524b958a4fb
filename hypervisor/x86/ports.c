// SPDX-License-Identifier: GPL-2.0-only
/*
 * I/O ports that exit: all but those that the guest owns. Kernels probe for legacy devices whatever
 * ACPI says, so a port with nothing behind it is no failure: it reads as all ones, as on an empty
 * bus.
 */
#include "pci/pci.h"
#include "x86/x86.h"

#define KEYBOARD_COMMAND_PORT 0x64
#define KEYBOARD_PULSE_RESET  0xfe
#define RESET_CPU	      BIT(2)
#define SLEEP_TYPE	      MASK(4, 2) /* ACPI 6.5, 4.8.3.7 */
#define SLEEP_ENABLE	      BIT(5)

static void write_power_port(uint16_t port, uint8_t value)
{
	if ((port == CLOISTER_RESET_PORT && value & RESET_CPU) ||
	    (port == KEYBOARD_COMMAND_PORT && value == KEYBOARD_PULSE_RESET))
		guest_stop(CLOISTER_STOP_REBOOT, port);
	else if (port == CLOISTER_SLEEP_PORT && value & SLEEP_ENABLE &&
		 FIELD(value, SLEEP_TYPE) == CLOISTER_SLEEP_TYPE_OFF)
		guest_stop(CLOISTER_STOP_POWER_OFF, port);
}

static void access_port(struct access access, uint64_t *value)
{
	struct cell *cell = this_cpu.cell;

	access.value = access.write ? *value : UINT32_MAX;
	if (access.address == PCI_ADDRESS_PORT && access.size == sizeof(uint32_t)) {
		if (access.write)
			cell->arch.pci_address = access.value;
		access.value = cell->arch.pci_address;
	} else if (range_holds(PCI_DATA_PORTS, access.address, access.size)) {
		(cell == &root_cell ? root_bus_port : cell_bus_port)(cell, &access);
	} else if (cell == &root_cell) {
		/* A cell has this one. */
	} else if (access.size == 1 && access.address - CLOISTER_UART_PORT < UART_PORTS) {
		access.address -= CLOISTER_UART_PORT;
		uart_access(cell, &access);
	} else if (access.size == 1 && access.write) {
		write_power_port(access.address, access.value);
	}
	*value = access.value;
}

/* One element an exit, so that a long string holds up no request. Returns whether it is done. */
static bool access_string(const struct port_exit *exit)
{
	bool write = exit->access.write;
	unsigned int size = exit->access.size, pointer = write ? RSI : RDI, width;
	uint64_t value = 0, mask, linear;
	struct guest_state state;

	backend->read(&state);
	width = exit->address_size ?: guest_mode(&state);
	mask = MASK(8 * width - 1, 0);
	linear = guest_regs[pointer] & mask;
	if (guest_mode(&state) != sizeof(uint64_t))
		linear += write ? state.ds.base : state.es.base;
	if (exit->repeat && !(guest_regs[RCX] & mask))
		return true;

	if (!write)
		access_port(exit->access, &value);
	/* The walk checks no rights, so it is not for the guest's programs. */
	if (state.cpl || guest_copy_linear(&state, linear, &value, size,
					   write ? RIGHT_READ : RIGHT_WRITE) < size) {
		backend->raise_exception(EXCEPTION_GP);
		return false;
	}
	if (write)
		access_port(exit->access, &value);

	guest_set_register(pointer, width,
			   state.rflags & RFLAGS_DF ? guest_regs[pointer] - size
						    : guest_regs[pointer] + size);
	if (exit->repeat)
		guest_set_register(RCX, width, guest_regs[RCX] - 1);
	return !exit->repeat || !(guest_regs[RCX] & mask);
}

/* Root's accesses are to the real PCI buses, and so are management. */
void exit_port(const struct port_exit *exit)
{
	uint64_t value = guest_regs[RAX] & MASK(8 * exit->access.size - 1, 0);

	count_exit(CLOISTER_EXIT_PORT);
	if (this_cpu.cell == &root_cell && !try_lock(&management_lock))
		return;
	if (!exit->string)
		access_port(exit->access, &value);
	if (!exit->string && !exit->access.write)
		guest_set_register(RAX, exit->access.size, value);
	if (!exit->string || access_string(exit))
		backend->advance(exit->length);
	if (this_cpu.cell == &root_cell)
		unlock(&management_lock);
}
