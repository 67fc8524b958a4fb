// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded into QEMU, so that a device writes a word of memory once, as a real one does.
 *
 * QEMU's DMA is a memmove(), and glibc's copies 2, 4 or 8 bytes by storing them twice. A polling
 * driver can see a descriptor's done bit after the first store and reuse the descriptor, and the
 * second store then marks it done again. On its next lap the driver takes an empty packet from
 * there, runs ahead of the device, and receives no more.
 */
#include <stddef.h>
#include <stdint.h>

/* glibc's memmove() under a name that does not lead back here. */
void *real_memmove(void *to, const void *from, size_t size, size_t room) __asm__("__memmove_chk");

#define COPY_AS(type)                                                     \
	do {                                                              \
		typedef type word __attribute__((aligned(1), may_alias)); \
		*(volatile word *)to = *(const word *)from;               \
	} while (0)

void *memmove(void *to, const void *from, size_t size)
{
	if (size == sizeof(uint16_t))
		COPY_AS(uint16_t);
	else if (size == sizeof(uint32_t))
		COPY_AS(uint32_t);
	else if (size == sizeof(uint64_t))
		COPY_AS(uint64_t);
	else
		real_memmove(to, from, size, size);
	return to;
}
