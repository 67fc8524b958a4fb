/* SPDX-License-Identifier: BSD-2-Clause */
/* Where in the log each part of a file lies. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct piece {
	uint64_t offset;   /* in the file */
	uint64_t position; /* of the entry */
	uint32_t skip;	   /* of that entry's bytes */
	uint32_t size;
};

/* Sorted, with the spare room where the last change was, since the next tends to be near it. */
struct pieces {
	struct piece *items;
	size_t count, gap, spare;
	uint64_t bytes;
};

static inline uint64_t piece_end(const struct piece *piece)
{
	return piece->offset + piece->size;
}

/* The first that ends after the offset, or NULL. */
const struct piece *caladan_pieces_from(const struct pieces *pieces, uint64_t offset);
/* Makes room for one of the two changes below. */
bool caladan_pieces_prepare(struct pieces *pieces);
void caladan_pieces_cut(struct pieces *pieces, uint64_t start, uint64_t end);
void caladan_pieces_put(struct pieces *pieces, struct piece piece);
