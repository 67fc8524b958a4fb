/* SPDX-License-Identifier: BSD-2-Clause */
/* How a guest makes one of the calls of <cloister/hypercall.h>. */
#pragma once

#include <cloister/hypercall.h>

/* `vmcall` says that the CPU is Intel's. */
static inline struct cloister_result cloister_hypercall(bool vmcall, uint64_t call, uint64_t first,
							uint64_t second, uint64_t third,
							uint64_t fourth)
{
	struct cloister_result result = { call, third };

	if (vmcall)
		__asm__ volatile("vmcall"
				 : "+a"(result.error), "+d"(result.value)
				 : "D"(first), "S"(second), "c"(fourth)
				 : "memory");
	else
		__asm__ volatile("vmmcall"
				 : "+a"(result.error), "+d"(result.value)
				 : "D"(first), "S"(second), "c"(fourth)
				 : "memory");
	return result;
}
