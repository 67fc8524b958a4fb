/* SPDX-License-Identifier: BSD-2-Clause */
/* The bytes of a file, or of shared anonymous memory. A page is allocated when first needed. */
#ifndef LIBOS_CONTENTS_H
#define LIBOS_CONTENTS_H

#include "memory/page_tree.h"

#define MAX_CONTENTS_SIZE (1ULL << 46)

struct contents {
	unsigned int references;
	unsigned int pins; /* DMA mappings; while there is one, no page is freed */
	bool large;	   /* it has large pages, so a device may use it */
	uint64_t size;
	const uint8_t *original; /* what it holds where it has no page */
	uint64_t original_size;
	struct page_tree pages;
};

struct contents *contents_create(bool large);
void contents_release(struct contents *contents);
/* The physical address of the byte, or 0 if it has no page yet. */
gpa_t contents_find(const struct contents *contents, uint64_t offset);
/* The same, but it allocates the page: the large one at `wanted`, unless that is 0. */
gpa_t contents_provide(struct contents *contents, uint64_t offset, gpa_t wanted);
/* Beyond the size are zeroes. */
void contents_read(const struct contents *contents, uint64_t offset, void *buffer, size_t size);
/* Returns how many bytes there was memory for. */
size_t contents_write(struct contents *contents, uint64_t offset, const void *bytes, size_t size);
/* Zeroes a range and frees its pages, which nothing may have mapped. Only a hole can fail. */
bool contents_erase(struct contents *contents, uint64_t start, uint64_t end);

static inline uint64_t contents_page_size(const struct contents *contents)
{
	return contents->large ? LARGE_SIZE : FRAME_SIZE;
}

#endif
