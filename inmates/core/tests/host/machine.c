// SPDX-License-Identifier: GPL-2.0-only
/* Stands in for the parts of the kernel that need a CPU or a device. */
#include <stdio.h>
#include "model.h"

char *cell_memory;
unsigned int translation_drops;

void cpu_unload(void)
{
}

void cpu_drop_translations(void)
{
	translation_drops++;
}

void kernel_panic(const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	vfprintf(stderr, pattern, arguments);
	va_end(arguments);
	abort();
}

/* The tests hold no capability for a device, so nothing may come here. */
#define UNREACHABLE(declaration)                \
	declaration                             \
	{                                       \
		kernel_panic("%s\n", __func__); \
	}
#pragma GCC diagnostic ignored "-Wunused-parameter"

UNREACHABLE(struct cloister_result cpu_hypercall(uint64_t call, uint64_t first, uint64_t second,
						 uint64_t third, uint64_t fourth))
UNREACHABLE(void device_route(const struct interrupt *interrupt, bool enabled))
UNREACHABLE(void device_ring(uint32_t node, unsigned int doorbell))
UNREACHABLE(uint32_t device_port(uint16_t port, unsigned int bytes, bool write, uint32_t value))
UNREACHABLE(uint32_t device_config(unsigned int slot, unsigned int offset, unsigned int bytes,
				   bool write, uint32_t value))
UNREACHABLE(bool device_set_dma(unsigned int slot, gpa_t start, uint64_t size, bool open))
