// SPDX-License-Identifier: GPL-2.0-only
/* The exits that are too small for a file of their own. */

#include "pci/pci.h"
#include "x86/cpuid.h"

/* Root may have taken the recovery point a moment before the failure, and then that start is due.
 */
static bool survives(enum cloister_stop failure, uint64_t detail, uint64_t rip)
{
	if (!cpu_recover(this_cpu.self))
		return LOAD(this_cpu.start.kind) != START_NONE;
	if (log_allows(&this_cpu.cell->log_limit))
		log_line("cell %u recovers from a failure (%u, 0x%lx) on APIC id %u at rip 0x%lx",
			 this_cpu.cell->id, failure, detail, this_cpu.apic_id, rip);
	return true;
}

void guest_stop(enum cloister_stop reason, uint64_t detail)
{
	struct guest_state state;

	backend->read(&state);
	if (reason >= CLOISTER_STOP_TRIPLE_FAULT && reason != CLOISTER_STOP_MACHINE_CHECK &&
	    survives(reason, detail, state.rip))
		return;
	if (this_cpu.cell != &root_cell) {
		cell_halt(this_cpu.cell, (struct cloister_stop_cause){ reason, this_cpu.apic_id,
								       detail, state.rip });
		return;
	}
	log_line("root cannot go on (%u, 0x%lx) at rip 0x%lx", reason, detail, state.rip);
	machine_reset();
}

unsigned int guest_mode(const struct guest_state *state)
{
	if (state->efer & EFER_LMA && state->cs.attributes & SEGMENT_L)
		return sizeof(uint64_t);
	return state->cs.attributes & SEGMENT_DB ? sizeof(uint32_t) : sizeof(uint16_t);
}

void guest_set_register(unsigned int reg, unsigned int size, uint64_t value)
{
	if (size == sizeof(uint32_t))
		guest_regs[reg] = 0;
	memcpy(&guest_regs[reg], &value, size);
}

void exit_failure(enum cloister_stop reason, uint64_t detail)
{
	count_exit(CLOISTER_EXIT_EXCEPTION);
	guest_stop(reason, detail);
}

void exit_undefined(void)
{
	count_exit(CLOISTER_EXIT_INSTRUCTION);
	backend->raise_exception(EXCEPTION_UD);
}

void exit_cpuid(uint64_t cr4, unsigned int length)
{
	count_exit(CLOISTER_EXIT_CPUID);
	guest_regs[RAX] = cpuid_emulate(guest_regs[RAX], cr4);
	backend->advance(length);
}

void exit_hypercall(unsigned int length)
{
	const uint64_t arguments[] = { guest_regs[RDI], guest_regs[RSI], guest_regs[RDX],
				       guest_regs[RCX] };
	bool from_root = this_cpu.cell == &root_cell;
	uint64_t call = guest_regs[RAX];
	result_t result = REFUSE(NO_CALL, call);

	count_exit(CLOISTER_EXIT_HYPERCALL);
	if (call == CLOISTER_CALL_RING) {
		result = bell_ring(this_cpu.cell, arguments[0], backend->cpl());
	} else if (backend->cpl()) {
		backend->raise_exception(EXCEPTION_UD);
		return;
	} else if (call == CLOISTER_CALL_NULL) {
		result = RESULT_OK;
	} else if (call == CLOISTER_CALL_EXIT && !from_root) {
		guest_stop(CLOISTER_STOP_EXIT, arguments[0]);
	} else if (call == CLOISTER_CALL_DMA_WINDOW && !from_root) {
		result = function_set_window(this_cpu.cell, arguments[0], arguments[1],
					     arguments[2], arguments[3]);
	} else if (call >= CLOISTER_CALL_INFO && from_root) {
		if (!try_lock(&management_lock))
			return;
		result = manage(call, arguments);
		unlock(&management_lock);
	} else if (!from_root) {
		result = handover_serve(&this_cpu, call, arguments);
	}
	guest_regs[RAX] = result.error;
	guest_regs[RDX] = result.value;
	backend->advance(length);
}

void exit_machine_check(void)
{
	uint64_t error = 0;

	count_exit(CLOISTER_EXIT_EXCEPTION);
	if (!machine_check_end(&error, NULL))
		guest_stop(CLOISTER_STOP_MACHINE_CHECK, error);
}

/* XCR0 is the guest's own. The exit is there so that the hypervisor sees the #GP first. */
void exit_xsetbv(unsigned int length)
{
	count_exit(CLOISTER_EXIT_INSTRUCTION);
	if (!backend->cpl() && try_xsetbv(guest_regs[RCX], join(guest_regs[RDX], guest_regs[RAX])))
		backend->advance(length);
	else
		backend->raise_exception(EXCEPTION_GP);
}

/* INVD would lose others' data and WBINVD would stall them. A cell needs neither: DMA snoops. */
void exit_cache_flush(unsigned int length)
{
	count_exit(CLOISTER_EXIT_INSTRUCTION);
	if (this_cpu.cell == &root_cell)
		wbinvd();
	backend->advance(length);
}
