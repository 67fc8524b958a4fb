// SPDX-License-Identifier: BSD-2-Clause
/* A file's pieces, in an array with a gap. */
#include <stdlib.h>
#include <string.h>

#include "pieces.h"

#define MOST_ADDED 2 /* a piece that lands inside another */

static struct piece *item(const struct pieces *pieces, size_t index)
{
	return &pieces->items[index < pieces->gap ? index : index + pieces->spare];
}

static size_t index_from(const struct pieces *pieces, uint64_t offset)
{
	size_t low = 0, high = pieces->count;

	if (!high || piece_end(item(pieces, high - 1)) <= offset)
		return high;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (piece_end(item(pieces, middle)) <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct piece *caladan_pieces_from(const struct pieces *pieces, uint64_t offset)
{
	size_t index = index_from(pieces, offset);

	return index < pieces->count ? item(pieces, index) : NULL;
}

static void move_gap(struct pieces *pieces, size_t to)
{
	struct piece *items = pieces->items;
	size_t gap = pieces->gap;

	if (to < gap)
		memmove(items + to + pieces->spare, items + to, (gap - to) * sizeof(*items));
	else if (to > gap)
		memmove(items + gap, items + gap + pieces->spare, (to - gap) * sizeof(*items));
	pieces->gap = to;
}

bool caladan_pieces_prepare(struct pieces *pieces)
{
	size_t spare = pieces->count / 2 + MOST_ADDED;
	struct piece *items;

	if (pieces->spare >= MOST_ADDED)
		return true;
	move_gap(pieces, pieces->count);
	items = reallocarray(pieces->items, pieces->count + spare, sizeof(*items));
	if (!items)
		return false;
	pieces->items = items;
	pieces->spare = spare;
	return true;
}

static void add_at_gap(struct pieces *pieces, struct piece piece)
{
	pieces->items[pieces->gap++] = piece;
	pieces->spare--;
	pieces->count++;
	pieces->bytes += piece.size;
}

/* It leaves the gap where the range was. */
void caladan_pieces_cut(struct pieces *pieces, uint64_t start, uint64_t end)
{
	move_gap(pieces, index_from(pieces, start));
	while (pieces->gap < pieces->count && item(pieces, pieces->gap)->offset < end) {
		struct piece *next = item(pieces, pieces->gap);
		uint64_t taken = (piece_end(next) < end ? piece_end(next) : end) - next->offset;

		if (next->offset < start)
			add_at_gap(pieces, (struct piece){ next->offset, next->position, next->skip,
							   start - next->offset });
		pieces->bytes -= taken;
		next->offset += taken;
		next->skip += taken;
		next->size -= taken;
		if (!next->size) {
			pieces->count--;
			pieces->spare++;
		}
	}
}

void caladan_pieces_put(struct pieces *pieces, struct piece piece)
{
	struct piece *last;

	caladan_pieces_cut(pieces, piece.offset, piece_end(&piece));
	last = pieces->gap ? item(pieces, pieces->gap - 1) : NULL;
	if (last && last->position == piece.position && piece_end(last) == piece.offset) {
		last->size += piece.size;
		pieces->bytes += piece.size;
	} else {
		add_at_gap(pieces, piece);
	}
}
