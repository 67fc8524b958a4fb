/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Ends of file in a ring's stream, so that one link carries one file after another. An end is a
 * position, kept beside the ring. A reader that does not look for them sees one stream.
 *
 * These counts lie only in the link, where the peer can spoil nothing but its own stream.
 */
#pragma once

#include <cloister/ring.h>

#define CLOISTER_STREAM_END (-2)

/* Ends the file here. If too many ends are unread, it runs together with the one before. */
static inline void cloister_stream_end(struct cloister_ring *ring)
{
	uint64_t ends = CLOISTER_RING_LOAD(ring->own->ends_produced);
	uint64_t read = 0;

	if (cloister_ring_is_joined(ring))
		read = CLOISTER_RING_LOAD(ring->peer->ends_consumed);
	if (ends - read >= CLOISTER_STREAM_ENDS)
		ends--;
	CLOISTER_RING_STORE(ring->own->ends[ends % CLOISTER_STREAM_ENDS], ring->out.count);
	CLOISTER_RING_STORE(ring->own->ends_produced, ends + 1);
}

/* As cloister_ring_data(), up to the next end. There it returns CLOISTER_STREAM_END. */
static inline int64_t cloister_stream_data(struct cloister_ring *ring, uint64_t wanted)
{
	int64_t data = cloister_ring_data(ring, wanted);
	uint64_t read = CLOISTER_RING_LOAD(ring->own->ends_consumed);
	uint64_t left;

	if (data < 0 || !cloister_ring_is_joined(ring) ||
	    read == CLOISTER_RING_LOAD(ring->peer->ends_produced))
		return data;
	left = CLOISTER_RING_LOAD(ring->peer->ends[read % CLOISTER_STREAM_ENDS]) - ring->in.count;
	if ((int64_t)left <= 0)
		return CLOISTER_STREAM_END;
	return left < (uint64_t)data ? (int64_t)left : data;
}

/* Goes on to the next file. */
static inline void cloister_stream_pass_end(struct cloister_ring *ring)
{
	CLOISTER_RING_STORE(ring->own->ends_consumed,
			    CLOISTER_RING_LOAD(ring->own->ends_consumed) + 1);
}
