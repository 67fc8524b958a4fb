/* SPDX-License-Identifier: GPL-2.0-only */
/* What the core asks of the processor. x86/ provides it, and so do the tests on the host. */
#pragma once

#include "core/base.h"

#define FIRST_VECTOR 32 /* the ones below are exceptions */

struct cell;
struct cpu;

/* Each CPU has these windows on frames that the hypervisor does not own. */
enum window {
	WINDOW_FROM,
	WINDOW_TO,
	WINDOW_DEVICE, /* uncached */
};

/* Shows `address` until the end of its frame, and until this CPU next uses that window. */
void *window_open(enum window window, hpa_t address);
/* A device's register, of 1, 2, 4 or 8 bytes. */
uint64_t device_read(hpa_t address, unsigned int size);
void device_write(hpa_t address, unsigned int size, uint64_t value);
/* For an IOMMU that reads its tables past the caches. */
void cache_write_back(const void *start, size_t size);
/* Zeroes a page all the way to DRAM. */
void page_zero(hpa_t page);
/* Adds a page to the hypervisor's own memory, or takes it out. */
void host_map_page(hpa_t page, bool mapped);

/* Gives a new cell its nested table and its lists of MSRs and ports, out of its own frames. */
void arch_cell_init(struct cell *cell);
/* Puts the emulated devices of a stopped cell into their reset state. */
void arch_cell_reset(struct cell *cell);
result_t arch_cell_add_ports(struct cell *cell, uint64_t first, uint64_t count);
/* Gives the cell's ports back to root. */
void arch_cell_release(struct cell *cell);
/* Returns how many of the bytes the cell's UART had room for. */
size_t arch_cell_input(struct cell *cell, const uint8_t *bytes, size_t count);
/* From any CPU: raises a pin of a cell's, or root's vector on the CPU with that APIC id. */
void arch_cell_interrupt(struct cell *cell, uint32_t where);
/* In the calling CPU's last-level cache. A bandwidth of 0 sets no limit. */
void arch_set_class(unsigned int index, uint64_t ways, uint64_t bandwidth);
void arch_set_time(uint64_t nanoseconds);
uint64_t arch_nanoseconds(void);

/* Makes a CPU leave its guest, or wake, and call cpu_serve_requests(). */
void cpu_kick(struct cpu *cpu);
/* Does the CPU's own part of a flush at once, if it is the caller. */
bool cpu_flush_if_self(struct cpu *cpu);
void cpu_interrupt(uint32_t apic_id, uint8_t vector);
