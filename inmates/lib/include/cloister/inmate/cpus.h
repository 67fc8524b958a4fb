/* SPDX-License-Identifier: BSD-2-Clause */
/* The cell's other CPUs. They are numbered from 0, which runs main(), to cpu_count() - 1. */
#ifndef CLOISTER_INMATE_CPUS_H
#define CLOISTER_INMATE_CPUS_H

#include <stdint.h>

unsigned int cpu_count(void);
uint32_t cpu_apic_id(unsigned int index);

/*
 * Resets another CPU and has it call `entry`, in the state in which main() starts. Returns once it
 * runs. If `entry` returns, the CPU idles with interrupts on.
 */
void cpu_start(unsigned int index, void (*entry)(void));

/* Each is one exit. */
void ipi_send(unsigned int index, unsigned int vector);
void nmi_send(unsigned int index);

#endif
