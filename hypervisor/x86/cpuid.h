/* SPDX-License-Identifier: GPL-2.0-only */
/* CPUID as guests see it. */
#pragma once

#include "x86/x86.h"

/* Sets this CPU up for a new guest. */
void cpuid_prepare(void);
/* For the leaves from FIRST_FILTERED_LEAF up. */
uint32_t cpuid_emulate_rest(uint32_t leaf, uint64_t cr4);

#define FIRST_FILTERED_LEAF 5

static inline uint32_t cpuid_answer(struct cpuid answer)
{
	guest_regs[RBX] = answer.ebx;
	guest_regs[RCX] = answer.ecx;
	guest_regs[RDX] = answer.edx;
	return answer.eax;
}

/*
 * Returns EAX, which a back end may keep elsewhere, and sets the other three. It always asks the
 * processor, since root can change the answers through MSRs.
 */
static inline uint32_t cpuid_emulate(uint32_t leaf, uint64_t cr4)
{
	struct cpuid answer;

	if (unlikely(leaf >= FIRST_FILTERED_LEAF))
		return cpuid_emulate_rest(leaf, cr4);
	answer = cpuid(leaf, guest_regs[RCX]);
	if (likely(leaf == CPUID_FEATURES)) {
		answer.ecx = (answer.ecx & this_cpu.arch.shown_ecx) | CPUID_1_ECX_HYPERVISOR |
			     (cr4 & CR4_OSXSAVE ? CPUID_1_ECX_OSXSAVE : 0);
		answer.edx &= this_cpu.arch.shown_edx;
	}
	return cpuid_answer(answer);
}
