// SPDX-License-Identifier: GPL-2.0-only
/* Linux loads no microcode under a hypervisor, so each CPU gets it here before its first guest. */
#include "x86/microcode.h"
#include "x86/x86.h"

#define MSR_UPDATE_INTEL 0x79
#define MSR_UPDATE_AMD	 0xc0010020
#define INTEL_EBX	 0x756e6547 /* "Genu" */

/* CPUID fills in Intel's half of the register. */
static uint32_t revision(bool intel)
{
	uint64_t value = 0;

	if (intel)
		try_wrmsr(MSR_MICROCODE, 0);
	cpuid(CPUID_FEATURES, 0);
	try_rdmsr(MSR_MICROCODE, &value);
	return value >> (intel ? 32 : 0);
}

/* A CPU faults on an update whose signature it does not know, and keeps what it has. */
uint32_t microcode_load(void)
{
	static lock_t one_at_a_time; /* the threads of a core share its microcode */
	bool intel = cpuid(0, 0).ebx == INTEL_EBX;

	lock(&one_at_a_time);
	if (microcode_applies(machine.microcode, machine.microcode_size, intel, revision(intel)))
		try_wrmsr(intel ? MSR_UPDATE_INTEL : MSR_UPDATE_AMD,
			  own_address(machine.microcode) + (intel ? INTEL_HEADER_SIZE : 0));
	invlpg(machine.microcode); /* Zen 1 and 2 leave a slow translation of it, as Linux knows */
	unlock(&one_at_a_time);
	return revision(intel);
}
