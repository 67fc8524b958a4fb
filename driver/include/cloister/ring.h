/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The one ring that runs over every link, in Linux's kernel, its programs, and inmates. It carries
 * bytes each way; 64-byte messages and records of any size are ways to cut those up.
 *
 * The peer is hostile and can write all of the link at any time. So an end keeps its own counts,
 * reads each of the peer's once and checks it, and never waits. The worst that a peer can do is to
 * send nonsense or to break the session. Whatever is read in place may change under the reader.
 *
 * A session starts when an end opens. If the peer opens again, as after a restart, this end gets
 * CLOISTER_RING_BROKEN and opens again too; what was under way is lost.
 *
 * One thread may send while another receives.
 */
#pragma once

#include <cloister/platform.h>

#define CLOISTER_MESSAGE_SIZE 64
#define CLOISTER_RING_BROKEN  (-1)
#define CLOISTER_STREAM_ENDS  128 /* that may be unread; see <cloister/stream.h> */

/* Each side writes its own. What changes often has a cache line to itself. */
struct cloister_ring_side {
	/* Even, and one less while the counts are being reset. */
	uint64_t session __attribute__((aligned(64)));
	uint64_t data_waits, room_waits; /* how often it has asked to be woken for each */
	uint64_t produced __attribute__((aligned(64)));
	uint64_t ends_produced;
	uint64_t consumed __attribute__((aligned(64)));
	uint64_t answer_end, request_end; /* once `produced` is the one, `consumed` is the other */
	uint64_t ends_consumed;
	uint64_t ends[CLOISTER_STREAM_ENDS] __attribute__((aligned(64)));
};

struct cloister_ring_way {
	uint8_t *bytes;
	uint64_t count; /* what this end has produced or consumed */
	uint64_t limit; /* how far `count` may go, as last seen */
	uint64_t waits; /* this end's */
	uint64_t woken; /* the peer's waits, when this end last rang */
} __attribute__((aligned(64)));

/* One end, in its owner's private memory. */
struct cloister_ring {
	struct cloister_ring_side *own;
	const struct cloister_ring_side *peer;
	uint64_t size, last_message; /* the offset of that, and so a mask for offsets */
	uint64_t session;
	struct cloister_ring_way out, in;
};

#define CLOISTER_RING_LOAD(word)	 __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define CLOISTER_RING_STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)

/* Where a link's buffers begin. */
static inline uint64_t cloister_ring_extent(uint32_t ring_size)
{
	return CLOISTER_FRAME_SIZE + 2 * (uint64_t)ring_size;
}

static inline void cloister_ring_attach(struct cloister_ring *ring, void *link, uint32_t ring_size,
					unsigned int side)
{
	struct cloister_ring_side *sides = (struct cloister_ring_side *)link;
	uint8_t *bytes = (uint8_t *)link + CLOISTER_FRAME_SIZE;

	*ring = (struct cloister_ring){ .own = &sides[side], .peer = &sides[!side] };
	ring->size = ring_size;
	ring->last_message = ring_size - CLOISTER_MESSAGE_SIZE;
	ring->out.bytes = side ? bytes + ring_size : bytes;
	ring->in.bytes = side ? bytes : bytes + ring_size;
	/* These go on from session to session, so that a new wait never looks like an old one. */
	ring->out.waits = CLOISTER_RING_LOAD(ring->own->room_waits);
	ring->in.waits = CLOISTER_RING_LOAD(ring->own->data_waits);
}

/* Joins the session that the peer has begun, or begins one. Ring the peer's bell afterwards. */
static inline void cloister_ring_open(struct cloister_ring *ring)
{
	uint64_t next = ((CLOISTER_RING_LOAD(ring->own->session) | 1) + 1) ?: 2;
	uint64_t begun = (CLOISTER_RING_LOAD(ring->peer->session) + 1) & ~1ULL;

	/* Session 0 is nobody's. An end that dies in here never comes back to its old session. */
	ring->session = begun && (int64_t)(begun - next) > 0 ? begun : next;
	CLOISTER_RING_STORE(ring->own->session, ring->session - 1);
	ring->out.count = ring->in.count = ring->in.limit = 0;
	ring->out.limit = ring->size;
	CLOISTER_RING_STORE(ring->own->produced, 0);
	CLOISTER_RING_STORE(ring->own->consumed, 0);
	CLOISTER_RING_STORE(ring->own->answer_end, 0);
	CLOISTER_RING_STORE(ring->own->ends_produced, 0);
	CLOISTER_RING_STORE(ring->own->ends_consumed, 0);
	CLOISTER_RING_STORE(ring->own->session, ring->session);
}

/*
 * Goes on where this side's last user stopped, unseen by the peer. For a server that restarts.
 * Ring the peer's bell afterwards, since that user may have owed a ring.
 */
static inline void cloister_ring_resume(struct cloister_ring *ring)
{
	ring->session = CLOISTER_RING_LOAD(ring->own->session);
	ring->out.count = CLOISTER_RING_LOAD(ring->own->produced);
	/* The first ringful needs no word from the peer, which may not have joined yet. */
	ring->out.limit = ring->out.count > ring->size ? ring->out.count : ring->size;
	if (ring->out.count && ring->out.count == CLOISTER_RING_LOAD(ring->own->answer_end))
		CLOISTER_RING_STORE(ring->own->consumed,
				    CLOISTER_RING_LOAD(ring->own->request_end));
	ring->in.count = ring->in.limit = CLOISTER_RING_LOAD(ring->own->consumed);
	if (!ring->session || ring->session % 2)
		cloister_ring_open(ring);
}

/* Whether the peer is in this session. An end may send before that. */
static inline bool cloister_ring_is_joined(const struct cloister_ring *ring)
{
	return CLOISTER_RING_LOAD(ring->peer->session) == ring->session;
}

/* Reads a count of the peer's, to which `way` may go on by `lead` bytes. */
static inline int64_t cloister_ring_look(struct cloister_ring *ring, struct cloister_ring_way *way,
					 const uint64_t *peers_count, uint64_t lead)
{
	uint64_t session = CLOISTER_RING_LOAD(ring->peer->session);
	uint64_t limit = CLOISTER_RING_LOAD(*peers_count) + lead;

	/* A peer that has overwritten this end's session could never join it again. */
	if (CLOISTER_RING_LOAD(ring->own->session) != ring->session)
		return CLOISTER_RING_BROKEN;
	if (session != ring->session) {
		/* Neither 0 nor the number before it can be joined. */
		if (session + 1 > 1 && (int64_t)(ring->session - session) < 0)
			return CLOISTER_RING_BROKEN;
	} else if (cloister_ring_is_joined(ring)) {
		if (limit - way->count > ring->size)
			return CLOISTER_RING_BROKEN;
		way->limit = limit;
	}
	return (int64_t)(way->limit - way->count);
}

/* These two return how many bytes there are, and read the peer's count only if short of `wanted`.
 */

static inline int64_t cloister_ring_room(struct cloister_ring *ring, uint64_t wanted)
{
	uint64_t known = ring->out.limit - ring->out.count;

	/* Or a whole ring's worth would go to a peer that has long since started again. */
	if (known >= wanted && cloister_ring_is_joined(ring))
		return (int64_t)known;
	return cloister_ring_look(ring, &ring->out, &ring->peer->consumed, ring->size);
}

static inline int64_t cloister_ring_data(struct cloister_ring *ring, uint64_t wanted)
{
	uint64_t known = ring->in.limit - ring->in.count;

	if (known >= wanted)
		return (int64_t)known;
	return cloister_ring_look(ring, &ring->in, &ring->peer->produced, 0);
}

/* The next byte of `in` or `out`, and how many of `size` lie there before the ring wraps. */

static inline uint8_t *cloister_ring_at(const struct cloister_ring *ring,
					const struct cloister_ring_way *way)
{
	return way->bytes + (way->count & (ring->size - 1));
}

static inline uint64_t cloister_ring_span(const struct cloister_ring *ring,
					  const struct cloister_ring_way *way, uint64_t size)
{
	uint64_t left = ring->size - (way->count & (ring->size - 1));

	return size < left ? size : left;
}

static inline void cloister_ring_produce(struct cloister_ring *ring, uint64_t size)
{
	ring->out.count += size;
	CLOISTER_RING_STORE(ring->own->produced, ring->out.count);
}

/* False if the peer has left the session, and may have overwritten what was read: drop that. */
static inline bool cloister_ring_consume(struct cloister_ring *ring, uint64_t size)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (!cloister_ring_is_joined(ring)) {
		ring->in.limit = ring->in.count;
		return false;
	}
	ring->in.count += size;
	CLOISTER_RING_STORE(ring->own->consumed, ring->in.count);
	return true;
}

/*
 * Produces an answer and consumes its request, in one step as cloister_ring_resume() sees it. A
 * request that has been answered must not be carried out again: its buffer has other uses.
 */
static inline bool cloister_ring_answer(struct cloister_ring *ring, uint64_t answer_size,
					uint64_t request_size)
{
	bool joined;

	CLOISTER_RING_STORE(ring->own->request_end, ring->in.count + request_size);
	CLOISTER_RING_STORE(ring->own->answer_end, ring->out.count + answer_size);
	cloister_ring_produce(ring, answer_size);
	joined = cloister_ring_consume(ring, request_size);
	CLOISTER_RING_STORE(ring->own->answer_end, 0);
	return joined;
}

/*
 * To sleep: arm the bell, ask to be woken, look once more, and sleep if there is still nothing.
 * After producing or consuming, ring the peer's bell if it waits for that. A peer that polls never
 * asks, and so costs no exit.
 */

static inline void cloister_ring_await_data(struct cloister_ring *ring)
{
	__atomic_store_n(&ring->own->data_waits, ++ring->in.waits, __ATOMIC_SEQ_CST);
}

static inline void cloister_ring_await_room(struct cloister_ring *ring)
{
	__atomic_store_n(&ring->own->room_waits, ++ring->out.waits, __ATOMIC_SEQ_CST);
}

static inline bool cloister_ring_is_awaited(struct cloister_ring_way *way, const uint64_t *waits)
{
	uint64_t now;

	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	now = CLOISTER_RING_LOAD(*waits);
	if (__builtin_expect(now == way->woken, 1))
		return false;
	way->woken = now;
	return true;
}

static inline bool cloister_ring_peer_awaits_data(struct cloister_ring *ring)
{
	return cloister_ring_is_awaited(&ring->out, &ring->peer->data_waits);
}

static inline bool cloister_ring_peer_awaits_room(struct cloister_ring *ring)
{
	return cloister_ring_is_awaited(&ring->in, &ring->peer->room_waits);
}

/* Streams. These move as much as they can, and return how much. */

static inline int64_t cloister_ring_write(struct cloister_ring *ring, const void *from,
					  uint64_t size)
{
	int64_t room = cloister_ring_room(ring, size);
	uint64_t first;

	if (room <= 0)
		return room;
	size = size < (uint64_t)room ? size : (uint64_t)room;
	first = cloister_ring_span(ring, &ring->out, size);
	__builtin_memcpy(cloister_ring_at(ring, &ring->out), from, first);
	if (first < size)
		__builtin_memcpy(ring->out.bytes, (const uint8_t *)from + first, size - first);
	cloister_ring_produce(ring, size);
	return (int64_t)size;
}

static inline int64_t cloister_ring_read(struct cloister_ring *ring, void *to, uint64_t size)
{
	int64_t data = cloister_ring_data(ring, size);
	uint64_t first;

	if (data <= 0)
		return data;
	size = size < (uint64_t)data ? size : (uint64_t)data;
	first = cloister_ring_span(ring, &ring->in, size);
	__builtin_memcpy(to, cloister_ring_at(ring, &ring->in), first);
	if (first < size)
		__builtin_memcpy((uint8_t *)to + first, ring->in.bytes, size - first);
	return cloister_ring_consume(ring, size) ? (int64_t)size : CLOISTER_RING_BROKEN;
}

/*
 * Messages: a stream that moves 64 bytes at a time, so that none wraps. These return 1, or 0 if the
 * ring is full or empty.
 */

struct cloister_message {
	uint64_t words[CLOISTER_MESSAGE_SIZE / sizeof(uint64_t)];
};

static inline struct cloister_message *cloister_message_at(const struct cloister_ring *ring,
							   uint8_t *bytes, uint64_t count)
{
	return (struct cloister_message *)(bytes + (count & ring->last_message));
}

/* These two keep the usual case in registers, and leave all others to cloister_ring_look(). */

static inline int cloister_message_send(struct cloister_ring *ring,
					const struct cloister_message *message)
{
	uint64_t count = ring->out.count, next = count + sizeof(*message);

	if (__builtin_expect(
		    (int64_t)(ring->out.limit - next) < 0 || !cloister_ring_is_joined(ring), 0)) {
		int64_t room = cloister_ring_room(ring, sizeof(*message));

		if (room < (int64_t)sizeof(*message))
			return room < 0 ? CLOISTER_RING_BROKEN : 0;
	}
	*cloister_message_at(ring, ring->out.bytes, count) = *message;
	ring->out.count = next;
	CLOISTER_RING_STORE(ring->own->produced, next);
	return 1;
}

static inline int cloister_message_receive(struct cloister_ring *ring,
					   struct cloister_message *message)
{
	const struct cloister_ring_side *peer = ring->peer;
	uint64_t count = ring->in.count, next = count + sizeof(*message), session = ring->session;

	if ((int64_t)(ring->in.limit - next) < 0) {
		bool joined = CLOISTER_RING_LOAD(peer->session) == session;
		uint64_t limit = CLOISTER_RING_LOAD(peer->produced);

		if (__builtin_expect(joined && limit - next <= ring->last_message, 1)) {
			ring->in.limit = limit;
		} else {
			int64_t data = cloister_ring_data(ring, sizeof(*message));

			if (data < (int64_t)sizeof(*message))
				return data < 0 ? CLOISTER_RING_BROKEN : 0;
		}
	}
	*message = *cloister_message_at(ring, ring->in.bytes, count);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (__builtin_expect(CLOISTER_RING_LOAD(peer->session) != session, 0)) {
		ring->in.limit = count;
		return CLOISTER_RING_BROKEN;
	}
	ring->in.count = next;
	CLOISTER_RING_STORE(ring->own->consumed, next);
	return 1;
}

/*
 * Records: a word with the size, and that many bytes in one piece, to be written and read in place.
 * A size of 0 skips the rest of the ring. One is at least a byte and at most a quarter of the ring.
 */

static inline uint64_t cloister_record_extent(uint64_t size)
{
	return (sizeof(uint64_t) + size + CLOISTER_MESSAGE_SIZE - 1) & -CLOISTER_MESSAGE_SIZE;
}

/* Returns 1 with the place for `size` bytes, or 0 if there is no room yet. */
static inline int cloister_record_reserve(struct cloister_ring *ring, uint64_t size, void **place)
{
	uint64_t extent = cloister_record_extent(size);
	uint64_t span = cloister_ring_span(ring, &ring->out, extent);
	uint64_t needed = span < extent ? span + extent : extent;
	int64_t room = cloister_ring_room(ring, needed);

	if (room < 0 || ring->out.count % CLOISTER_MESSAGE_SIZE)
		return CLOISTER_RING_BROKEN;
	if ((uint64_t)room < needed)
		return 0;
	if (span < extent) {
		*(uint64_t *)cloister_ring_at(ring, &ring->out) = 0;
		ring->out.count += span;
	}
	*place = cloister_ring_at(ring, &ring->out) + sizeof(uint64_t);
	return 1;
}

/* With at most the size that was reserved. */
static inline void cloister_record_send(struct cloister_ring *ring, uint64_t size)
{
	*(uint64_t *)cloister_ring_at(ring, &ring->out) = size;
	cloister_ring_produce(ring, cloister_record_extent(size));
}

/* Returns the next record's size with its place, or 0 if there is none. */
static inline int64_t cloister_record_peek(struct cloister_ring *ring, const void **place)
{
	for (unsigned int skips = 0; skips < 2; skips++) {
		int64_t data = cloister_ring_data(ring, CLOISTER_MESSAGE_SIZE);
		uint64_t span = cloister_ring_span(ring, &ring->in, (uint64_t)data);
		const uint8_t *at = cloister_ring_at(ring, &ring->in);
		uint64_t size;

		if (data <= 0)
			return data;
		if (ring->in.count % CLOISTER_MESSAGE_SIZE)
			break;
		size = CLOISTER_RING_LOAD(*(const uint64_t *)at);
		if (size > ring->size / 4 || cloister_record_extent(size) > span)
			break;
		*place = at + sizeof(size);
		if (size)
			return (int64_t)size;
		if ((ring->in.count + span) & (ring->size - 1) ||
		    !cloister_ring_consume(ring, span))
			break;
	}
	return CLOISTER_RING_BROKEN;
}

/* As cloister_ring_consume(). */
static inline bool cloister_record_finish(struct cloister_ring *ring, uint64_t size)
{
	return cloister_ring_consume(ring, cloister_record_extent(size));
}

/* Sends a record and finishes the one that it answers, as cloister_ring_answer() does. */
static inline bool cloister_record_answer(struct cloister_ring *ring, uint64_t answer_size,
					  uint64_t request_size)
{
	*(uint64_t *)cloister_ring_at(ring, &ring->out) = answer_size;
	return cloister_ring_answer(ring, cloister_record_extent(answer_size),
				    cloister_record_extent(request_size));
}
