// SPDX-License-Identifier: BSD-2-Clause
/*
 * Memory lies in zones: the node's own, and then what it has borrowed from the cell, in rising
 * order. A zone has one bit for each frame, set while it is free. A free frame is all zeroes.
 */
#include "base/lock.h"
#include "memory/frames.h"

#define WORD_BITS	64
#define WORDS_PER_LARGE (FRAMES_PER_LARGE / WORD_BITS)
#define LOAN_DIVISOR	8  /* a loan is this share of all memory so far, so that a few will do */
#define SLACK_FRAMES	64 /* that must be free below a loan for it to go back */

/* Frames are counted from its base. */
struct zone {
	gpa_t base;
	uint64_t *bitmap;
	uint64_t limit, total, free;
	uint64_t free_limit; /* no frame from this one up is free */
};

uintptr_t frames_window;

static SHARED struct lock lock;
static SHARED struct zone zones[1 + MAX_LOANS];
static SHARED size_t zone_count;
static struct zone *const own = zones;

#define for_each_zone(each) \
	for (struct zone * (each) = zones; (each) < zones + zone_count; (each)++)

static bool is_free(const struct zone *zone, uint64_t frame)
{
	return zone->bitmap[frame / WORD_BITS] >> frame % WORD_BITS & 1;
}

static void flip(struct zone *zone, uint64_t first, uint64_t count)
{
	for (uint64_t frame = first, step; count; frame += step, count -= step) {
		step = MIN(count, WORD_BITS - frame % WORD_BITS);
		zone->bitmap[frame / WORD_BITS] ^= UINT64_MAX >> -step % WORD_BITS
									 << frame % WORD_BITS;
	}
}

static gpa_t claim(struct zone *zone, uint64_t first, uint64_t count)
{
	flip(zone, first, count);
	zone->free -= count;
	return zone->base + first * FRAME_SIZE;
}

static void mark_free(struct zone *zone, gpa_t address, size_t count)
{
	uint64_t first = (address - zone->base) / FRAME_SIZE;

	flip(zone, first, count);
	zone->free += count;
	zone->free_limit = MAX(zone->free_limit, first + count);
}

/* Its bitmap takes the last frames. */
static void zone_init(struct zone *zone, gpa_t base, const struct span *spans, size_t count)
{
	gpa_t end = spans[count - 1].end;

	*zone = (struct zone){ .base = base, .limit = (end - base) / FRAME_SIZE };
	end -= align_up(zone->limit / CHAR_BIT, FRAME_SIZE);
	zone->bitmap = frames_pointer(end);
	for (const struct span *span = spans; span < spans + count; span++)
		mark_free(zone, span->start, (MIN(span->end, end) - span->start) / FRAME_SIZE);
	zone->total = zone->free;
}

void frames_init(const struct span *spans, size_t count, uintptr_t window)
{
	frames_window = window;
	zone_init(own, 0, spans, count);
	zone_count = 1;
}

/* The cell's spare memory lies above all that its nodes own. */
bool frames_is_borrowed(gpa_t address)
{
	return address >= own->limit * FRAME_SIZE;
}

/* Without the slack, one frame that comes and goes would make a loan come and go. */
static void return_empty_loans(void)
{
	uint64_t slack = 0;

	for (struct zone *zone = zones; zone < zones + zone_count;) {
		if (slack >= SLACK_FRAMES && zone->free == zone->total) {
			node_end_loan(zone->base);
			zone_count--;
			memmove(zone, zone + 1, (zones + zone_count - zone) * sizeof(*zone));
		} else {
			slack += zone++->free;
		}
	}
}

void frames_give(gpa_t address, size_t count)
{
	struct zone *zone;

	memset(frames_pointer(address), 0, count * FRAME_SIZE);
	lock_take(&lock);
	for (zone = &zones[zone_count - 1]; address < zone->base;)
		zone--;
	mark_free(zone, address, count);
	if (zone_count > 1)
		return_empty_loans();
	lock_give(&lock);
}

/* The number after that of the highest free frame below `limit`, or 0. */
static uint64_t skip_taken(const struct zone *zone, uint64_t limit)
{
	while (limit && !is_free(zone, limit - 1))
		limit = zone->bitmap[(limit - 1) / WORD_BITS] ? limit - 1
							      : align_down(limit - 1, WORD_BITS);
	return limit;
}

static gpa_t take_run(struct zone *zone, size_t count)
{
	uint64_t end = zone->free_limit = skip_taken(zone, zone->free_limit), first = end;

	while (first && end - first < count) {
		if (is_free(zone, first - 1))
			first--;
		else
			first = end = skip_taken(zone, first);
	}
	return end - first == count ? claim(zone, first, count) : 0;
}

static gpa_t take_borrowed_run(size_t count)
{
	/* A bitmap takes far less than a frame for each large page. */
	uint64_t least = align_up((count + 1 + count / FRAMES_PER_LARGE) * FRAME_SIZE, LARGE_SIZE);
	struct zone *zone = &zones[zone_count];
	uint64_t total = 0;
	struct span loan;

	if (zone_count == COUNT_OF(zones))
		return 0;
	for_each_zone(each)
		total += each->total * FRAME_SIZE;
	loan = node_borrow(least, MAX(least, align_up(total / LOAN_DIVISOR, LARGE_SIZE)));
	if (!loan.end)
		return 0;
	for (; zone[-1].base > loan.start; zone--)
		*zone = zone[-1];
	zone_count++;
	zone_init(zone, loan.start, &loan, 1);
	return take_run(zone, count);
}

gpa_t frames_take(size_t count)
{
	gpa_t run = 0;

	lock_take(&lock);
	for (struct zone *zone = zones; !run && zone < zones + zone_count; zone++)
		run = take_run(zone, count);
	run = run ?: take_borrowed_run(count);
	lock_give(&lock);
	return run;
}

static bool large_is_free(gpa_t address)
{
	uint64_t first = address / FRAME_SIZE, all = first < own->limit ? UINT64_MAX : 0;

	for (size_t word = 0; all && word < WORDS_PER_LARGE; word++)
		all &= own->bitmap[first / WORD_BITS + word];
	return all == UINT64_MAX;
}

gpa_t frames_find_large(gpa_t from, uint64_t size)
{
	gpa_t start = align_up(from, LARGE_SIZE);

	for (gpa_t page = start; page < own->limit * FRAME_SIZE; page += LARGE_SIZE) {
		if (!large_is_free(page))
			start = page + LARGE_SIZE;
		else if (page + LARGE_SIZE - start >= size)
			return start;
	}
	return 0;
}

gpa_t frames_take_large(gpa_t wanted)
{
	gpa_t page;

	lock_take(&lock);
	page = wanted ?: frames_find_large(0, LARGE_SIZE);
	page = large_is_free(page) ? claim(own, page / FRAME_SIZE, FRAMES_PER_LARGE) : 0;
	lock_give(&lock);
	return page;
}

uint64_t frames_total_bytes(void)
{
	uint64_t frames = 0;

	for_each_zone(zone)
		frames += zone->total;
	return frames * FRAME_SIZE + node_spare_bytes();
}

uint64_t frames_free_bytes(void)
{
	uint64_t frames = 0;

	for_each_zone(zone)
		frames += zone->free;
	return frames * FRAME_SIZE + node_spare_bytes();
}

bool frames_have_room(uint64_t size)
{
	return size <= own->free * FRAME_SIZE || size <= frames_free_bytes();
}

uint64_t frames_free_large_pages(void)
{
	uint64_t count = 0;

	for (gpa_t page = 0; page < own->limit * FRAME_SIZE; page += LARGE_SIZE)
		count += large_is_free(page);
	return count;
}
