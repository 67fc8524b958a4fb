/* SPDX-License-Identifier: BSD-2-Clause */
/* Time, in cycles of the TSC, and each CPU's one-shot timer. Only timer_init() exits. */
#ifndef CLOISTER_INMATE_TIMER_H
#define CLOISTER_INMATE_TIMER_H

#include <cloister/inmate/x86.h>

#define NS_PER_US     1000UL
#define NS_PER_MS     1000000UL
#define NS_PER_SECOND 1000000000UL

uint64_t ns_to_cycles(uint64_t ns);
uint64_t cycles_to_ns(uint64_t cycles);

/* Spins. */
void delay_ns(uint64_t ns);

/* Makes the calling CPU's timer raise `vector`. */
void timer_init(unsigned int vector);

/*
 * One interrupt when read_tsc() reaches `deadline`, at once if it has; replaces the last request.
 * A CPU without the TSC deadline mode counts at most 2^32 APIC ticks, and interrupts after those.
 */
void timer_arm(uint64_t deadline);

void timer_cancel(void);

#endif
