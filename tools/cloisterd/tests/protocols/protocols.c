// SPDX-License-Identifier: GPL-2.0-only
/*
 * Root's side of a cell's requests, its agent's answers and its frames. The input's first byte says
 * which. Root's code runs its own loop, and the cell takes its next step whenever that sleeps.
 */
#include <unistd.h>

#include "protocols.h"

#define LINK_SIZE (CLOISTER_FRAME_SIZE + 2 * RING_SIZE)

const struct fuzz_limits fuzz_limits = { 1024, 500 };

struct port port;
struct cloister_ring cell;

void fuzz_set_up(void)
{
	port.end.memory = aligned_alloc(CLOISTER_FRAME_SIZE, LINK_SIZE);
	port.usage = calloc(1, sizeof(*port.usage));
}

void fuzz_make_seeds(void)
{
	requests_seeds();
	relay_seeds();
	exec_seeds();
	frame_seeds();
}

void connect_ends(void)
{
	port = (struct port){ .end = { .device = -1, .memory = port.end.memory },
			      .usage = port.usage };
	memset(port.end.memory, 0, LINK_SIZE);
	cloister_ring_attach(&port.end.ring, port.end.memory, RING_SIZE, 0);
	cloister_ring_resume(&port.end.ring);
	cloister_ring_attach(&cell, port.end.memory, RING_SIZE, 1);
	cloister_ring_open(&cell);
}

void scribble(void)
{
	uint64_t *const words[] = {
		&cell.own->session,
		&cell.own->produced,
		&cell.own->consumed,
		&port.end.ring.own->session,
		(uint64_t *)cloister_ring_at(&cell, &port.end.ring.in),
	};
	uint64_t *word = TAKE_FROM(words);

	*word = take_number(1) % 2 ? take_number(sizeof(*word))
				   : *word + (int16_t)take_number(sizeof(int16_t));
}

size_t take_body(void *body, size_t room)
{
	size_t given = take_number(sizeof(uint16_t)), filled = take_number(sizeof(uint16_t));
	uint8_t filler = take_number(1);

	given = MIN(given, MIN(room, fuzz_input.left));
	filled = MIN(MAX(filled, given), room);
	take_bytes(body, given);
	memset((uint8_t *)body + given, filler, filled - given);
	return filled;
}

void seed_body(const void *bytes, size_t size, size_t filled_size, uint8_t filler)
{
	seed_put(sizeof(uint16_t), size);
	seed_put(sizeof(uint16_t), filled_size);
	SEED(filler);
	seed_bytes(bytes, size);
}

static int lowest_free_file(void)
{
	int file = dup(STDERR_FILENO);

	close(file);
	return file;
}

void fuzz_one(void)
{
	static void (*const parts[PARTS])(void) = { requests_fuzz, relay_fuzz, exec_fuzz,
						    frame_fuzz };
	int free_file = lowest_free_file();

	TAKE_FROM(parts)();
	assert_int_equal(lowest_free_file(), free_file);
}
