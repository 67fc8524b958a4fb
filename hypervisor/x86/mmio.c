// SPDX-License-Identifier: GPL-2.0-only
/* A guest has touched an address that its nested table does not let it. */
#include "pci/pci.h"
#include "x86/decode.h"
#include "x86/x86.h"

typedef void mmio_handler(struct cell *cell, struct access *access);

static void emulate(mmio_handler *handler, gpa_t address, bool write)
{
	struct access access = { .address = address, .write = write };
	uint8_t bytes[MAX_INSTRUCTION];
	struct guest_state state;
	struct move move;
	unsigned int mode;
	size_t count;

	backend->read(&state);
	mode = guest_mode(&state);
	count = guest_copy_linear(&state,
				  state.rip + (mode == sizeof(uint64_t) ? 0 : state.cs.base), bytes,
				  sizeof(bytes), RIGHT_READ);
	if (!count) { /* it has unmapped the instruction; let it find that out */
		backend->flush();
		return;
	}
	if (!decode_move(bytes, count, mode, &move) || move.write != write || address % move.size) {
		/* A program that drives a device must not be able to stop its kernel's cell. */
		if (this_cpu.cell == &root_cell || backend->cpl())
			backend->raise_exception(EXCEPTION_GP);
		else
			guest_stop(CLOISTER_STOP_BAD_MMIO, address);
		return;
	}

	access.size = move.size;
	if (write)
		access.value = move.has_immediate
				       ? move.immediate
				       : guest_regs[move.reg] >> (move.high_byte ? 8 : 0);
	access.value &= MASK(8 * move.size - 1, 0);
	handler(this_cpu.cell, &access);
	access.value &= MASK(8 * move.size - 1, 0);
	if (!write && move.high_byte)
		((uint8_t *)&guest_regs[move.reg])[1] = access.value;
	else if (!write)
		guest_set_register(move.reg, move.register_size, access.value);
	backend->advance(move.length);
}

void exit_stepped(void)
{
	debug_holds(CLOISTER_PACE_STEP, 0);
	while (this_cpu.arch.open_sink_count) {
		root_close_sink(this_cpu.arch.open_sinks[--this_cpu.arch.open_sink_count]);
		backend->flush();
	}
}

/* Any instruction can stray, so the processor runs it and the hypervisor decodes nothing. */
static void drop_write(hpa_t address)
{
	struct guest_state state;

	if (this_cpu.arch.open_sink_count == MAX_OPEN_SINKS)
		exit_stepped(); /* a scatter, which keeps its progress */
	backend->flush();
	if (!root_open_sink(address))
		return; /* it is root's again */
	this_cpu.arch.open_sinks[this_cpu.arch.open_sink_count++] = address;
	backend->step();

	backend->read(&state);
	if (log_allows(&root_cell.log_limit))
		log_line("dropped root's write to 0x%lx, which it does not own, at rip 0x%lx",
			 address, state.rip);
}

static void cell_fault(struct cell *cell, gpa_t address, enum rights attempted)
{
	if (attempted == RIGHT_EXECUTE)
		guest_stop(CLOISTER_STOP_BAD_FETCH, address);
	else if (ROUND_DOWN(address, FRAME_SIZE) == CLOISTER_IOAPIC_ADDRESS)
		emulate(cell_ioapic_access, address, attempted == RIGHT_WRITE);
	else if (cell_bus_claims(cell, address))
		emulate(cell_bus_access, address, attempted == RIGHT_WRITE);
	else
		guest_stop(attempted == RIGHT_WRITE ? CLOISTER_STOP_BAD_WRITE
						    : CLOISTER_STOP_BAD_READ,
			   address);
}

static void root_fault(hpa_t address, enum rights attempted, enum rights rights, bool hidden)
{
	if (attempted != RIGHT_EXECUTE && root_ioapic_at(address)) {
		emulate(root_ioapic_access, address, attempted == RIGHT_WRITE);
	} else if (attempted != RIGHT_WRITE || !rights) {
		backend->raise_exception(EXCEPTION_GP);
	} else if (hidden) {
		drop_write(address);
	} else if (try_lock(&management_lock)) {
		if (root_bus_claims(address))
			emulate(root_bus_access, address, true);
		unlock(&management_lock);
	}
}

void exit_memory(gpa_t address, enum rights attempted)
{
	hpa_t mapped_to = 0;
	enum rights rights = paging_translate(&this_cpu.cell->nested, address, &mapped_to);
	bool hidden = root_is_stand_in(mapped_to);

	count_exit(CLOISTER_EXIT_MEMORY);
	if (rights & attempted && !hidden)
		backend->flush(); /* it has been mapped since */
	else if (this_cpu.cell == &root_cell)
		root_fault(address, attempted, rights, hidden);
	else
		cell_fault(this_cpu.cell, address, attempted);
}
