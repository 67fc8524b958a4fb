// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two ends send, receive and restart. While both are honest, each gets just what the other sent in
 * its session. Once one scribbles, an end only has to stay inside the ring, and to recover.
 */
#include <cloister/stream.h>

#include "link.h"

#define SIZE	512
#define EXTENT	(CLOISTER_FRAME_SIZE + 2 * SIZE)
#define LARGEST (SIZE / 4)

enum form {
	STREAM,
	MESSAGES,
	RECORDS,
	FORMS
};

enum action {
	SEND,
	RECEIVE,
	REOPEN,
	RESUME,
	END_FILE,
	SCRIBBLE,
	ACTIONS
};

static struct end {
	struct cloister_ring ring;
	uint64_t sent, received;
} ends[2];
static uint8_t *link_memory;
static enum form form;
static bool honest;

void ring_seeds(void)
{
	for (int each = 0; each < FORMS; each++) {
		SEED(PART_RING, each);
		for (int round = 0; round < 6; round++)
			SEED(2 * SEND, 100, 2 * END_FILE, 2 * RECEIVE + 1, 200, 2 * RECEIVE + 1, 1);
		SEED(2 * RESUME, 2 * SEND + 1, 9, 2 * REOPEN + 1, 2 * RECEIVE, 9, 2 * SCRIBBLE, 32,
		     0, 64, 0, 2 * RECEIVE + 1, 50);
		seed_end();
	}
}

static uint8_t byte_at(const struct end *end, uint64_t position)
{
	return position + position / UINT8_MAX + 37 * end->ring.session;
}

static void reopen(struct end *end)
{
	cloister_ring_open(&end->ring);
	end->sent = end->received = 0;
}

static void resume(struct end *end)
{
	cloister_ring_attach(&end->ring, link_memory, SIZE, end - ends);
	cloister_ring_resume(&end->ring);
}

static void assert_inside(const struct cloister_ring_way *way, const void *place, uint64_t size)
{
	assert_in_range((const uint8_t *)place - way->bytes, 0, SIZE - size);
}

static int64_t send_record(struct cloister_ring *ring, const void *bytes, uint64_t size)
{
	void *place;
	int result = cloister_record_reserve(ring, size, &place);

	if (result <= 0)
		return result;
	assert_inside(&ring->out, place, size);
	memcpy(place, bytes, size);
	cloister_record_send(ring, size);
	return (int64_t)size;
}

static int64_t send_some(struct end *end, uint64_t size)
{
	struct cloister_message room[SIZE / CLOISTER_MESSAGE_SIZE];
	int64_t done;

	for (size_t i = 0; i < MAX(size, sizeof(*room)); i++)
		((uint8_t *)room)[i] = byte_at(end, end->sent + i);
	if (form == STREAM)
		done = cloister_ring_write(&end->ring, room, size);
	else if (form == MESSAGES)
		done = cloister_message_send(&end->ring, room) * (int64_t)sizeof(*room);
	else
		done = send_record(&end->ring, room, MIN(size, LARGEST));
	end->sent += MAX(done, 0);
	return done;
}

static int64_t receive_record(struct cloister_ring *ring, void *bytes)
{
	const void *place;
	int64_t size = cloister_record_peek(ring, &place);

	if (size <= 0)
		return size;
	assert_in_range(size, 1, LARGEST);
	assert_inside(&ring->in, place, size);
	memcpy(bytes, place, size);
	return cloister_record_finish(ring, size) ? size : CLOISTER_RING_BROKEN;
}

static int64_t receive_stream(struct cloister_ring *ring, void *bytes, uint64_t size)
{
	int64_t data = cloister_stream_data(ring, size);

	if (data == CLOISTER_STREAM_END) {
		cloister_stream_pass_end(ring);
		return 0;
	}
	assert_true(data <= SIZE);
	return data <= 0 ? data : cloister_ring_read(ring, bytes, MIN(size, (uint64_t)data));
}

static int64_t receive_some(struct end *end, uint64_t size)
{
	struct cloister_message room[SIZE / CLOISTER_MESSAGE_SIZE];
	int64_t done;

	if (form == STREAM)
		done = receive_stream(&end->ring, room, size);
	else if (form == MESSAGES)
		done = cloister_message_receive(&end->ring, room) * (int64_t)sizeof(*room);
	else
		done = receive_record(&end->ring, room);
	for (int64_t i = 0; honest && i < done; i++)
		assert_true(((uint8_t *)room)[i] == byte_at(end, end->received++));
	return done;
}

static void act(struct end *end, enum action action)
{
	const struct end *peer = &ends[end == ends];
	int64_t result = 0;

	if (action == SEND || action == RECEIVE)
		result = (action == SEND ? send_some : receive_some)(end, 1 + take_number(1));
	else if (action == RESUME)
		resume(end);
	else if (action == END_FILE)
		cloister_stream_end(&end->ring);
	else if (action == SCRIBBLE)
		scribble(link_memory, EXTENT);
	honest &= action != SCRIBBLE;
	assert_true(result >= 0 || !honest || peer->ring.session != end->ring.session);
	if (result < 0 || action == REOPEN)
		reopen(end);
}

/* After one end has started afresh, ends that only open again when told to must meet. */
static void check_recovery(void)
{
	reopen(&ends[0]);
	for (int round = 0; round < 4; round++)
		for (struct end *end = ends; end < ends + 2; end++)
			if (cloister_ring_data(&end->ring, SIZE + 1) < 0)
				reopen(end);
	assert_int_equal(ends[0].ring.session, ends[1].ring.session);
	assert_true(cloister_ring_is_joined(&ends[0].ring) &&
		    cloister_ring_is_joined(&ends[1].ring));
}

void ring_fuzz(void)
{
	link_memory = memset(aligned_alloc(CLOISTER_MESSAGE_SIZE, EXTENT), 0, EXTENT);
	form = take_number(1) % FORMS;
	honest = true;
	for (struct end *end = ends; end < ends + 2; end++) {
		cloister_ring_attach(&end->ring, link_memory, SIZE, end - ends);
		reopen(end);
	}
	while (fuzz_input.left) {
		uint8_t choice = take_number(1);

		act(&ends[choice % 2], choice / 2 % ACTIONS);
	}
	check_recovery();
	free(link_memory);
}
