/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether the hypervisor runs this CPU. CPUID tells, without the driver and without privileges. */
#ifndef TOOLS_PRESENCE_H
#define TOOLS_PRESENCE_H

#include <cpuid.h>

#include <cloister/hypercall.h>
#include <cloister/platform.h>

#include "util.h"

struct presence {
	bool running, in_root;
	uint32_t abi;
};

static inline struct presence hypervisor_presence(void)
{
	unsigned int eax, ebx, ecx, edx;

	__cpuid(CLOISTER_CPUID_SIGNATURE, eax, ebx, ecx, edx);
	if (ebx != CLOISTER_SIGNATURE_EBX || ecx != CLOISTER_SIGNATURE_ECX)
		return (struct presence){ 0 };
	__cpuid(CLOISTER_CPUID_INFO, eax, ebx, ecx, edx);
	return (struct presence){ .running = true, .in_root = edx == CLOISTER_ROOT_ID, .abi = eax };
}

#endif
