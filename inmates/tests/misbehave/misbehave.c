// SPDX-License-Identifier: GPL-2.0-only
/*
 * A hostile cell. It does what its command line names and then, if it still runs, spins on every
 * CPU with interrupts off.
 */
#include "misbehave.h"

static void ignore(struct exception_frame *frame)
{
	(void)frame;
}

static _Noreturn void spin(void)
{
	for (;;)
		cpu_relax();
}

/* Its NMIs stay blocked, since the handler never returns. */
static void spin_in_handler(struct exception_frame *frame)
{
	(void)frame;
	printf("spinning in the NMI handler\n");
	spin();
}

static void spin_in_nmi(void)
{
	exception_set_handler(EXCEPTION_NMI, spin_in_handler);
	nmi_send(0);
}

static void halt(void)
{
	printf("halting\n");
	idle();
}

static void do_nothing(void)
{
}

int main(void)
{
	static const struct scenario misdeeds[] = {
		{ "spin", do_nothing },
		{ "spin-in-nmi", spin_in_nmi },
		{ "halt", halt },
		{ "triple-fault", triple_fault },
		{ "msrs", write_every_msr },
		{ "efer", write_efer },
		{ "hypercalls", make_random_hypercalls },
		{ "user-hypercall", make_user_hypercall },
		{ "virtualisation", use_virtualisation },
		{ "instructions", use_rare_instructions },
		{ "ac-loop", loop_in_alignment_check },
		{ "db-loop", loop_in_debug_trap },
		{ "fixed", send_fixed },
		{ "nmi", send_nmi },
		{ "init", send_init },
		{ "sipi", send_startup },
		{ "smi", send_smi },
		{ "extint", send_extint },
		{ "icr", send_one_ipi },
		{ "read", read_outside },
		{ "write", write_outside },
		{ "execute", execute_outside },
		{ "ports", poke_every_port },
		{ "port", poke_one_port },
		{ "string-ports", poke_ports_with_strings },
		{ "ioapic", scribble_on_ioapic },
		{ "ioapic-string", fill_ioapic },
		{ "console", scribble_on_console },
	};

	exception_set_handler(EXCEPTION_NMI, ignore);
	for (unsigned int cpu = 1; cpu < cpu_count(); cpu++)
		cpu_start(cpu, spin);
	run_scenarios(misdeeds, ARRAY_SIZE(misdeeds));
	spin();
}
