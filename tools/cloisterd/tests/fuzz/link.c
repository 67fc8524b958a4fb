// SPDX-License-Identifier: GPL-2.0-only
/* Rings, and root's servers at the end of one. The input's first byte says which. */
#include "../../share/share.h"
#include "link.h"

const struct fuzz_limits fuzz_limits = { 512, 6000 };

struct port port;
struct cloister_ring client;

void fuzz_set_up(void)
{
	port.end = (struct mapped_link){ .device = -1,
					 .link = { .size = LINK_SIZE, .ring_size = RING_SIZE },
					 .memory = aligned_alloc(CLOISTER_FRAME_SIZE, LINK_SIZE) };
	port.usage = calloc(1, CLOISTER_FRAME_SIZE + sizeof(struct share_state));
}

void fuzz_make_seeds(void)
{
	ring_seeds();
	disk_seeds();
	share_seeds();
}

void scribble(uint8_t *link, size_t extent)
{
	const size_t counts = offsetof(struct cloister_ring_side, ends) + sizeof(uint64_t);
	size_t where = take_number(1), at = where / 4 * sizeof(uint64_t) % counts;
	uint64_t *word;

	if (where % 4 == 1)
		at += sizeof(struct cloister_ring_side);
	else if (where % 4 > 1)
		at = CLOISTER_FRAME_SIZE +
		     take_number(1) * CLOISTER_MESSAGE_SIZE % (extent - CLOISTER_FRAME_SIZE);
	word = (uint64_t *)(link + at);
	*word = take_number(1) % 2 ? take_number(sizeof(*word))
				   : *word + (int16_t)take_number(sizeof(int16_t));
}

void serve_all(const struct server *server)
{
	for (size_t steps = 0; port_step(&port, server) != PROGRESS_NONE; steps++)
		assert_true(steps < RING_SIZE);
}

static void connect_ends(void)
{
	memset(port.end.memory, 0, LINK_SIZE);
	port.end.link.flags = take_number(1) % 2 ? CLOISTER_LINK_READ_ONLY : 0;
	cloister_ring_attach(&port.end.ring, port.end.memory, RING_SIZE, 0);
	cloister_ring_resume(&port.end.ring);
	cloister_ring_attach(&client, port.end.memory, RING_SIZE, 1);
	cloister_ring_open(&client);
}

void fuzz_one(void)
{
	enum part part = take_number(1) % PARTS;

	if (part == PART_RING) {
		ring_fuzz();
		return;
	}
	connect_ends();
	(part == PART_DISK ? disk_fuzz : share_fuzz)();
}
