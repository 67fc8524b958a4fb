/* SPDX-License-Identifier: BSD-2-Clause */
/* What start-up shares with the library's other parts. */
#ifndef INMATE_START_INTERNAL_H
#define INMATE_START_INTERNAL_H

#include <cloister/inmate/start.h>

#define LOW_MEMORY_END 0x100000 /* the allocator leaves what is below to real-mode code */
#define NO_ADDRESS     UINT64_MAX

/* The lowest page from `from` on with `size` bytes of RAM free of boot data, or NO_ADDRESS. */
gpa_t memory_find_free(gpa_t from, uint64_t size);

/* entry.S has mapped the first 4 GiB; this maps the rest. */
void memory_map_high(void);

/* Makes `cpu` the calling CPU's data, and readies its FPU and APIC. */
void cpu_init(struct cpu *cpu);

_Noreturn void start_inmate(const struct pvh_start_info *start_info);

#endif
