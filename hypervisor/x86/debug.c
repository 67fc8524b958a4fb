// SPDX-License-Identifier: GPL-2.0-only
/* A CPU's side of being dumped or debugged. Breakpoints are in the guest's own debug registers. */
#include "x86/x86.h"

#define shown (this_cpu.debug.registers)

void debug_show_registers(void)
{
	const uint64_t breakpoints[] = { READ_REGISTER(dr0), READ_REGISTER(dr1), READ_REGISTER(dr2),
					 READ_REGISTER(dr3) };
	struct guest_state state;

	backend->read(&state);
	memcpy(&shown.rip, &state.rip, (char *)&state.pat - (char *)&state.rip);
	memcpy(shown.breakpoints, breakpoints, sizeof(breakpoints));
	memcpy(shown.general, guest_regs, sizeof(guest_regs));
}

void debug_exchange_registers(void)
{
	if (!EXCHANGE(this_cpu.debug.changed, false))
		return debug_show_registers();
	memcpy(guest_regs, shown.general, sizeof(guest_regs));
	write_breakpoints(shown.breakpoints);
	backend->write(&shown);
	STORE(this_cpu.debug.pace, this_cpu.debug.next_pace);
	if (this_cpu.debug.next_pace == CLOISTER_PACE_STEP)
		backend->step();
}

bool debug_holds(enum cloister_pace pace, uint64_t dr6)
{
	if (this_cpu.debug.next_pace != pace)
		return false;
	shown.dr6 = dr6;
	STORE(this_cpu.debug.pace, CLOISTER_PACE_HELD);
	news_tell();
	return true;
}
