// SPDX-License-Identifier: GPL-2.0-only
/* The hypervisor's own exceptions, of which all but a few are fatal. */
#include "x86/x86.h"

#define GATE_INTERRUPT 0x8e00
#define TRAP_STUB_SIZE 16
#define COM1	       0x3f8
#define COM1_STATUS    (COM1 + 5)
#define COM1_READY     BIT(6) /* wholly empty, or the reset would cut off more than the newline */

struct gate {
	uint16_t offset_low, selector, attributes, offset_middle;
	uint64_t offset_high;
};

_Static_assert(sizeof(struct gate) == 16, "APM 4.8.4");

struct trap_frame {
	uint64_t vector, error_code, rip;
};

/* In entry.S. */
extern const char trap_stubs[], nmi_entry[], ignore_entry[], restartable_start[];

/* A guest can make any vector from 16 up pending, so the second table overlaps the exceptions. */
static struct gate exceptions[EXCEPTION_COUNT], ignoring[VECTOR_COUNT];

static struct gate gate_to(const char *entry)
{
	uintptr_t offset = (uintptr_t)entry;

	return (struct gate){ offset, HOST_CODE, GATE_INTERRUPT, offset >> 16, offset >> 32 };
}

void machine_reset(void)
{
	port_write(CLOISTER_RESET_PORT, 1, CLOISTER_RESET_VALUE);
	load_idt(NULL, 1); /* a triple fault, for a chipset without that port */
	__builtin_trap();
}

FROM_ASSEMBLY void trap_fatal(const struct trap_frame *frame)
{
	uint64_t position = log_extent().end;
	char byte;

	log_line("Cloister panic: exception %lu (0x%lx) on APIC id %u at rip 0x%lx, cr2 0x%lx",
		 frame->vector, frame->error_code, this_cpu.apic_id, frame->rip,
		 READ_REGISTER(cr2));
	while (log_read(position++, &byte, 1)) {
		while (!(port_read(COM1_STATUS, 1) & COM1_READY))
			__builtin_ia32_pause();
		port_write(COM1, 1, byte);
	}
	machine_reset();
}

/* Root must get its own, since Linux panics unless all of its CPUs arrive in the handler. */
__attribute__((interrupt)) static void machine_check_entry(volatile uintptr_t *rip)
{
	bool runs_root = this_cpu.cell == &root_cell && !this_cpu.parked;
	uint64_t error = 0;

	if (!machine_check_end(&error, runs_root ? &this_cpu.arch.machine_check_due : NULL))
		trap_fatal(&(struct trap_frame){ EXCEPTION_MC, error, *rip });
	if (this_cpu.arch.machine_check_due)
		cpu_kick(this_cpu.self); /* in case this exit is past cpu_serve_requests() */
	if (*rip >= (uintptr_t)restartable_start) /* an NMI may have come inside this handler */
		*rip = ROUND_DOWN(*rip, RESTARTABLE_SIZE);
}

void traps_init(void)
{
	for (size_t vector = 0; vector < EXCEPTION_COUNT; vector++)
		exceptions[vector] = gate_to(trap_stubs + vector * TRAP_STUB_SIZE);
	for (size_t vector = 0; vector < VECTOR_COUNT; vector++)
		ignoring[vector] = gate_to(ignore_entry);
	exceptions[EXCEPTION_MC] = ignoring[EXCEPTION_MC] =
		gate_to((const char *)machine_check_entry);
	exceptions[EXCEPTION_NMI] = ignoring[EXCEPTION_NMI] = gate_to(nmi_entry);
}

void traps_load(bool ignore_interrupts)
{
	if (ignore_interrupts)
		load_idt(ignoring, sizeof(ignoring));
	else
		load_idt(exceptions, sizeof(exceptions));
}
