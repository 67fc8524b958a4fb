/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Bochs is built with this in front of its own instrument.h, whose hooks are all empty. These five
 * call into libraries that ci/machine/bochs.py preloads, so Bochs need not be built again for them.
 */
#include_next "instrument.h"

extern "C" {
#include "../bochs-hooks.h"
}

#undef BX_INSTR_INITIALIZE
#undef BX_INSTR_INP
#undef BX_INSTR_OUTP
#undef BX_INSTR_VMEXIT
#undef BX_INSTR_TLB_CNTRL

#define BX_INSTR_INITIALIZE(cpu) bochs_cpu_added(cpu, &BX_CPU(cpu)->icount)
#define BX_INSTR_INP(port, size)      \
	if ((port) >= HOST_PORT_BASE) \
	return bochs_port_read(port)
#define BX_INSTR_OUTP(port, size, value) \
	if ((port) >= HOST_PORT_BASE)    \
	return bochs_port_write(port, size, value)
#define BX_INSTR_VMEXIT(cpu, reason, qualification) bochs_guest_left(cpu, reason)
#define BX_INSTR_TLB_CNTRL(cpu, what, cr3)     \
	if ((what) == BX_INSTR_CONTEXT_SWITCH) \
	bochs_state_loaded(cpu)
