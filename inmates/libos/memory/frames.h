/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The node's physical memory. Frames are handed out from the top, and large pages from the bottom,
 * so that the large pages stay whole and lie side by side. All come zeroed; 0 stands for none.
 * Frames, but not large pages, are borrowed from the cell's spare memory when the node's run out.
 */
#ifndef LIBOS_FRAMES_H
#define LIBOS_FRAMES_H

#include "base/base.h"

#define FRAMES_PER_LARGE (LARGE_SIZE / FRAME_SIZE)
#define MAX_LOANS	 64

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
bool frames_is_borrowed(gpa_t address);
bool frames_have_room(uint64_t size);
/* These two count what could be borrowed. */
uint64_t frames_total_bytes(void);
uint64_t frames_free_bytes(void);
uint64_t frames_free_large_pages(void);

/* From node/: whole large pages of zeroes, mapped in the window, or else an empty span. */
struct span node_borrow(uint64_t least, uint64_t wanted);
void node_end_loan(gpa_t start);
uint64_t node_spare_bytes(void);

static inline void *frames_pointer(gpa_t address)
{
	return (void *)(frames_window + address);
}

static inline gpa_t frames_address(const void *pointer)
{
	return (uintptr_t)pointer - frames_window;
}

#endif
