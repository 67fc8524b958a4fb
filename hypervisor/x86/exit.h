/* SPDX-License-Identifier: GPL-2.0-only */
/* What a back end calls on an exit, with the guest's registers in guest_regs. */
#pragma once

#include "x86/backend.h"

struct port_exit {
	struct access access;
	bool string, repeat;
	unsigned int address_size; /* of a string instruction; 0 for the code segment's */
	unsigned int length;
};

static inline void count_exit(enum cloister_exit reason)
{
	this_cpu.exits[reason]++;
}

/* Stops the calling CPU's cell. If that is root, it resets the machine, as hardware would. */
void guest_stop(enum cloister_stop reason, uint64_t detail);
/* The code segment's width in bytes. */
unsigned int guest_mode(const struct guest_state *state);
/* As an instruction of that operand size would write it. */
void guest_set_register(unsigned int reg, unsigned int size, uint64_t value);

/* Loads a guest whose FS and GS are like its DS, and whose TR and LDTR are as after reset. */
void guest_load(struct guest_state *state);

/* Each of these completes the instruction, raises an exception, or lets the guest try again. */
void exit_cpuid(uint64_t cr4, unsigned int length);
void exit_hypercall(unsigned int length);
void exit_msr(bool write, unsigned int length);
void exit_port(const struct port_exit *exit);
void exit_memory(gpa_t address, enum rights attempted);
void exit_xsetbv(unsigned int length);
void exit_cache_flush(unsigned int length);
void exit_undefined(void);
void exit_failure(enum cloister_stop reason, uint64_t detail);
/* A cell's, not root's. */
void exit_machine_check(void);
void exit_stepped(void);
/* A physical NMI is pending. */
void exit_nmi(void);

/* The last step of any exit that is not a fast one. It returns when the guest is to run. */
void cpu_serve_requests(void);
