/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The node's physical memory. Frames are handed out from the top, and large pages from the bottom,
 * so that the large pages stay whole and lie side by side. All come zeroed; 0 stands for none.
 */
#ifndef LIBOS_FRAMES_H
#define LIBOS_FRAMES_H

#include "base/base.h"

#define FRAMES_PER_LARGE (LARGE_SIZE / FRAME_SIZE)

struct span {
	uint64_t start, end;
};

/* The library OS reaches every frame at this plus its address. */
extern uintptr_t frames_window;

/* The spans rise, and are whole large pages of zeroes. */
void frames_init(const struct span *spans, size_t count, uintptr_t window);
/* A contiguous run. */
gpa_t frames_take(size_t count);
/* The large page at `wanted`, or with 0 the lowest. */
gpa_t frames_take_large(gpa_t wanted);
void frames_give(gpa_t address, size_t count);
/* The lowest place from `from` on where `size` bytes of large pages are free. */
gpa_t frames_find_large(gpa_t from, uint64_t size);
uint64_t frames_total_bytes(void);
uint64_t frames_free_bytes(void);
uint64_t frames_free_large_pages(void);

static inline void *frames_pointer(gpa_t address)
{
	return (void *)(frames_window + address);
}

static inline gpa_t frames_address(const void *pointer)
{
	return (uintptr_t)pointer - frames_window;
}

#endif
