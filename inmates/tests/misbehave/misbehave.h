/* SPDX-License-Identifier: GPL-2.0-only */
/* The misdeeds. One that returns has checked that the machine answered as it should. */
#ifndef TESTS_MISBEHAVE_H
#define TESTS_MISBEHAVE_H

#include "../common/testing.h"

void triple_fault(void);
void write_every_msr(void);
void write_efer(void);
void make_random_hypercalls(void);
void make_user_hypercall(void);
void use_virtualisation(void);
void use_rare_instructions(void);
void loop_in_alignment_check(void);
void loop_in_debug_trap(void);

void send_fixed(void);
void send_nmi(void);
void send_init(void);
void send_startup(void);
void send_smi(void);
void send_extint(void);
void send_one_ipi(void);

void read_outside(void);
void write_outside(void);
void execute_outside(void);
void poke_every_port(void);
void poke_one_port(void);
void poke_ports_with_strings(void);
void scribble_on_ioapic(void);
void fill_ioapic(void);
void scribble_on_console(void);

#endif
