// SPDX-License-Identifier: GPL-2.0-only
/* Maps a link's device file, and works its bells. */
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "mapped_link.h"

static void note_told(struct mapped_link *end)
{
	end->told_produced = end->ring.out.count;
	end->told_consumed = end->ring.in.count;
}

static void ring_bell(struct mapped_link *end)
{
	note_told(end);
	ioctl(end->device, CLOISTER_LINK_RING);
}

bool mapped_link_take(struct mapped_link *end, int device, struct error *error)
{
	end->device = device;
	if (ioctl(device, CLOISTER_LINK_DESCRIBE, &end->link) ||
	    ioctl(device, CLOISTER_LINK_TAKE_RINGS))
		return fail(error, "cannot take the link: %s", strerror(errno));
	end->memory = mmap(NULL, end->link.size, PROT_READ | PROT_WRITE, MAP_SHARED, device, 0);
	if (end->memory == MAP_FAILED)
		return fail(error, "cannot map the link: %s", strerror(errno));
	cloister_ring_attach(&end->ring, end->memory, end->link.ring_size, end->link.side);
	cloister_ring_resume(&end->ring);
	/* The last user may have died between its work and the bell. */
	ring_bell(end);
	return true;
}

void mapped_link_reopen(struct mapped_link *end)
{
	cloister_ring_open(&end->ring);
	ring_bell(end);
}

/* With nothing new there is no bell, or two ends that wait would wake each other for ever. */
void mapped_link_wake_peer(struct mapped_link *end)
{
	struct cloister_ring *ring = &end->ring;
	bool for_data =
		ring->out.count != end->told_produced && cloister_ring_peer_awaits_data(ring);
	bool for_room =
		ring->in.count != end->told_consumed && cloister_ring_peer_awaits_room(ring);

	note_told(end);

	if (for_data || for_room)
		ioctl(end->device, CLOISTER_LINK_RING);
}

void mapped_link_arm(struct mapped_link *end, bool blocked)
{
	ioctl(end->device, CLOISTER_LINK_ARM);
	cloister_ring_await_data(&end->ring);
	if (blocked)
		cloister_ring_await_room(&end->ring);
}

int ring_has_room_for_record(struct cloister_ring *ring, uint64_t size)
{
	/* At worst, it has to skip the end of the ring first. */
	uint64_t needed = 2 * cloister_record_extent(size);
	int64_t room = cloister_ring_room(ring, needed);

	return room < 0 ? CLOISTER_RING_BROKEN : (uint64_t)room >= needed;
}

void ring_pieces(const struct cloister_ring *ring, const struct cloister_ring_way *way,
		 uint64_t offset, uint64_t size, struct iovec pieces[RING_PIECES])
{
	const struct cloister_ring_way moved = { .bytes = way->bytes,
						 .count = way->count + offset };
	uint64_t first = cloister_ring_span(ring, &moved, size);

	pieces[0] = (struct iovec){ cloister_ring_at(ring, &moved), first };
	pieces[1] = (struct iovec){ way->bytes, size - first };
}
