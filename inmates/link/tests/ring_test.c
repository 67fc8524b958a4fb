// SPDX-License-Identifier: GPL-2.0-only
/* The ring and typed calls, between two threads and against a peer that keeps no rule. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include <cloister/typed-calls.h>

#include "support.h"

#define RING_SIZE    4096U
#define LARGEST	     (RING_SIZE / 4)
#define STREAM_BYTES (1 << 20)
#define ROUNDS	     20000
#define PATIENCE_S   60
#define RFLAGS_TF    0x100

// clang-format off
#define ADDER(CALL, p) \
	CALL(p, 1, add, (uint64_t a, b;), (uint64_t sum;)) \
	CALL(p, 2, unserved, (), ())
#define NEWER_ADDER(CALL, p) \
	CALL(p, 1, add, (uint64_t a, b, c;), (uint64_t sum, carry;)) \
	CALL(p, 3, unknown, (), ())
// clang-format on
CLOISTER_DECLARE_CALLS(adder, ADDER)
CLOISTER_DECLARE_CALLS(newer, NEWER_ADDER)

struct end {
	struct cloister_ring ring;
	sem_t interrupt;
	struct end *peer;
	uint64_t seed;
	bool armed;
	bool failed;
};

static uint8_t *frames;
static struct end ends[2];
static struct cloister_ring *const one = &ends[0].ring, *const other = &ends[1].ring;

static void attach(unsigned int side)
{
	cloister_ring_attach(&ends[side].ring, frames, RING_SIZE, side);
}

static void restart(unsigned int side)
{
	attach(side);
	cloister_ring_open(&ends[side].ring);
}

/* The link ends at its rings, so that the sanitizer sees any access beyond them. */
static int set_up(__attribute__((unused)) void **state)
{
	free(frames);
	frames = aligned_alloc(CLOISTER_FRAME_SIZE, cloister_ring_extent(RING_SIZE));
	memset(frames, 0, cloister_ring_extent(RING_SIZE));
	for (unsigned int side = 0; side < 2; side++) {
		ends[side] = (struct end){ .peer = &ends[!side], .seed = side };
		sem_init(&ends[side].interrupt, 0, 0);
		restart(side);
	}
	return 0;
}

static void ring_bell(struct end *end)
{
	if (__atomic_exchange_n(&end->peer->armed, false, __ATOMIC_SEQ_CST))
		sem_post(&end->peer->interrupt);
}

/* Only the bell ends this sleep in time, so a lost wake-up fails the test. */
static void await(struct end *end, bool room)
{
	struct timespec deadline = { .tv_sec = time(NULL) + PATIENCE_S };

	__atomic_store_n(&end->armed, true, __ATOMIC_SEQ_CST);
	(room ? cloister_ring_await_room : cloister_ring_await_data)(&end->ring);
	if (!(room ? cloister_ring_room : cloister_ring_data)(&end->ring, 1))
		end->failed |= sem_timedwait(&end->interrupt, &deadline) != 0;
}

static uint8_t byte_at(uint64_t offset)
{
	return draw(&offset);
}

static void *write_stream(void *argument)
{
	struct end *end = argument;
	uint8_t bytes[2 * RING_SIZE];

	for (uint64_t done = 0; done < STREAM_BYTES && !end->failed;) {
		uint64_t size = 1 + draw(&end->seed) % (1 + draw(&end->seed) % sizeof(bytes));
		int64_t written;

		size = size < STREAM_BYTES - done ? size : STREAM_BYTES - done;
		for (uint64_t at = 0; at < size; at++)
			bytes[at] = byte_at(done + at);
		written = cloister_ring_write(&end->ring, bytes, size);
		end->failed |= written < 0;
		done += written;
		if (!written)
			await(end, true);
		else if (cloister_ring_peer_awaits_data(&end->ring))
			ring_bell(end);
	}
	return NULL;
}

static void stream_between_threads(void)
{
	struct end *end = &ends[1];
	uint8_t bytes[RING_SIZE];
	pthread_t writer;

	pthread_create(&writer, NULL, write_stream, &ends[0]);
	for (uint64_t done = 0; done < STREAM_BYTES;) {
		int64_t size = cloister_ring_read(other, bytes, 1 + draw(&end->seed) % RING_SIZE);

		assert_true(size >= 0 && !end->failed);
		for (int64_t at = 0; at < size; at++)
			end->failed |= bytes[at] != byte_at(done++);
		if (!size)
			await(end, false);
		else if (cloister_ring_peer_awaits_room(other))
			ring_bell(end);
	}
	pthread_join(writer, NULL);
	assert_false(ends[0].failed || ends[1].failed);
}

TEST(a_stream_arrives_whole_and_no_wake_up_is_lost)
{
	stream_between_threads();
}

TEST(counts_wrap_around)
{
	one->own->produced = other->own->consumed = -(uint64_t)STREAM_BYTES / 2;
	cloister_ring_resume(one);
	cloister_ring_resume(other);
	stream_between_threads();
}

/* Each message comes back before the next goes, so that both ends sleep as often as they can. */
static void *bounce(void *argument)
{
	struct end *end = argument;
	struct cloister_message message = { { 0 } };

	for (uint64_t turn = end - ends; turn < ROUNDS && !end->failed; turn += 2) {
		while (turn && !end->failed && !cloister_message_receive(&end->ring, &message))
			await(end, false);
		end->failed |= message.words[0] != turn;
		message.words[0]++;
		end->failed |= cloister_message_send(&end->ring, &message) != 1;
		if (cloister_ring_peer_awaits_data(&end->ring))
			ring_bell(end);
	}
	return NULL;
}

TEST(messages_bounce_between_sleepers)
{
	pthread_t thread;

	pthread_create(&thread, NULL, bounce, &ends[1]);
	bounce(&ends[0]);
	pthread_join(thread, NULL);
	assert_false(ends[0].failed || ends[1].failed);
}

/* A record starts with its session and its number in that, and the rest follows from them. */
static int send_numbered(struct end *end, uint64_t number)
{
	uint64_t head[2] = { end->ring.session, number };
	uint64_t size = sizeof(head) + draw(&end->seed) % (LARGEST - sizeof(head) + 1);
	void *place;
	int result = cloister_record_reserve(&end->ring, size, &place);

	if (result > 0) {
		memcpy(memset(place, byte_at(number), size), head, sizeof(head));
		cloister_record_send(&end->ring, size);
	}
	return result;
}

static int receive_numbered(struct end *end, uint64_t number)
{
	uint64_t head[2] = { end->ring.session, number };
	uint8_t copy[LARGEST], expected[LARGEST];
	const void *place;
	int64_t size = cloister_record_peek(&end->ring, &place);

	if (size <= 0)
		return (int)size;
	memcpy(copy, place, size);
	if (!cloister_record_finish(&end->ring, size))
		return CLOISTER_RING_BROKEN;
	memcpy(memset(expected, byte_at(number), sizeof(expected)), head, sizeof(head));
	end->failed |= memcmp(copy, expected, size) != 0;
	return 1;
}

static void *exchange_and_restart(void *argument)
{
	static uint64_t totals[2];
	struct end *end = argument;
	uint64_t sent = 0, received = 0;

	while (CLOISTER_RING_LOAD(totals[0]) < ROUNDS || CLOISTER_RING_LOAD(totals[1]) < ROUNDS) {
		int out = send_numbered(end, sent), in = receive_numbered(end, received);

		sent += out > 0;
		received += in > 0;
		__atomic_add_fetch(&totals[end - ends], in > 0, __ATOMIC_RELAXED);
		if (out < 0 || in < 0 || (in && draw(&end->seed) % 50 == 0)) {
			restart(end - ends);
			sent = received = 0;
		} else if (!out && !in) {
			usleep(1);
		}
	}
	return NULL;
}

TEST(records_never_cross_a_restart)
{
	pthread_t thread;

	pthread_create(&thread, NULL, exchange_and_restart, &ends[1]);
	exchange_and_restart(&ends[0]);
	pthread_join(thread, NULL);
	assert_false(ends[0].failed || ends[1].failed);
}

TEST(a_sender_hears_of_a_restart_at_once)
{
	struct cloister_message message = { { 0 } };

	assert_int_equal(cloister_message_send(one, &message), 1);
	restart(1);
	assert_int_equal(cloister_message_send(one, &message), CLOISTER_RING_BROKEN);
}

static int add(void *context, const struct adder_add_request *request,
	       struct adder_add_reply *reply)
{
	++*(unsigned int *)context;
	reply->sum = request->a + request->b;
	return 0;
}

static const struct adder_server server = { .add = add };

TEST(calls_can_grow_and_unknown_ones_are_refused)
{
	struct newer_reply reply = { 0 };
	unsigned int calls = 0;

	assert_int_equal(newer_add(one, 7, &(struct newer_add_request){ 2, 3, 4 }), 1);
	assert_int_equal(newer_unknown(one, 8, &(struct newer_unknown_request){}), 1);
	assert_int_equal(adder_unserved(one, 9, &(struct adder_unserved_request){}), 1);
	while (adder_serve(other, &server, &calls))
		continue;
	assert_int_equal(newer_next_reply(one, &reply), 1);
	assert_true(reply.header.tag == 7 && !reply.header.status);
	assert_true(reply.add.sum == 5 && !reply.add.carry);
	for (uint64_t tag = 8; tag <= 9; tag++) {
		assert_int_equal(newer_next_reply(one, &reply), 1);
		assert_true(reply.header.tag == tag &&
			    reply.header.status == CLOISTER_CALL_UNKNOWN);
	}
	assert_int_equal(calls, 1);
}

static sigjmp_buf death;
static volatile unsigned int steps_left;

static void step(int signal, siginfo_t *info, void *context)
{
	(void)info;
	if (signal == SIGUSR1)
		((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= RFLAGS_TF;
	else if (signal == SIGUSR2)
		((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~RFLAGS_TF;
	else if (memcmp(frames, frames + CLOISTER_FRAME_SIZE / 2, CLOISTER_FRAME_SIZE / 2) != 0) {
		memcpy(frames + CLOISTER_FRAME_SIZE / 2, frames, CLOISTER_FRAME_SIZE / 2);
		if (!steps_left--)
			siglongjmp(death, 1);
	}
}

/* Steps through `work`, and abandons it at one of its stores to the counts. True if it did. */
static bool dies_in(void (*work)(void), unsigned int store)
{
	struct sigaction action = { .sa_sigaction = step, .sa_flags = SA_SIGINFO };

	sigaction(SIGTRAP, &action, NULL);
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);
	memcpy(frames + CLOISTER_FRAME_SIZE / 2, frames, CLOISTER_FRAME_SIZE / 2);
	steps_left = store;
	if (sigsetjmp(death, true))
		return true;
	kill(getpid(), SIGUSR1);
	work();
	kill(getpid(), SIGUSR2);
	return false;
}

static void serve_one(void)
{
	unsigned int calls = 0;

	adder_serve(other, &server, &calls);
}

TEST(a_server_that_dies_anywhere_answers_once)
{
	unsigned int store = 0;

	for (bool died = true; died; store++) {
		struct adder_reply reply = { 0 };

		assert_int_equal(adder_add(one, store, &(struct adder_add_request){ 1, 2 }), 1);
		died = dies_in(serve_one, store);
		attach(1);
		cloister_ring_resume(other);
		serve_one();
		assert_int_equal(adder_next_reply(one, &reply), 1);
		assert_int_equal(reply.header.tag, store);
		assert_int_equal(adder_next_reply(one, &reply), 0);
	}
	assert_true(store > 2);
}

static void open_other(void)
{
	cloister_ring_open(other);
}

TEST(an_end_that_dies_while_it_opens_leaves_its_session)
{
	unsigned int store = 0;

	for (bool died = true; died; store++) {
		uint8_t bytes[2] = { 0 };

		restart(1);
		restart(0);
		assert_int_equal(cloister_ring_write(other, bytes, 1), 1);
		assert_int_equal(cloister_ring_read(one, bytes, 1), 1);
		died = dies_in(open_other, store);
		restart(1);
		assert_int_equal(cloister_ring_write(other, bytes, 2), 2);
		assert_int_equal(cloister_ring_read(one, bytes, 2), CLOISTER_RING_BROKEN);
	}
	assert_true(store > 2);
}

/* Mostly values near the right ones, since others are refused at once. */
static void scribble(uint64_t *seed)
{
	uint64_t range = draw(seed) % 2 ? 2 * sizeof(struct cloister_ring_side)
					: cloister_ring_extent(RING_SIZE);
	uint64_t stride = draw(seed) % 2 ? CLOISTER_MESSAGE_SIZE : sizeof(uint64_t);
	uint64_t *word = (uint64_t *)(frames + draw(seed) % range / stride * stride);
	uint64_t values[] = { draw(seed),
			      0,
			      UINT64_MAX,
			      draw(seed) % RING_SIZE,
			      CLOISTER_RING_LOAD(*word) + draw(seed) % RING_SIZE,
			      CLOISTER_RING_LOAD(*word) + draw(seed) % 8 * CLOISTER_MESSAGE_SIZE,
			      CLOISTER_RING_LOAD(one->own->session) };

	CLOISTER_RING_STORE(*word, values[draw(seed) % (sizeof(values) / sizeof(*values))]);
}

static void *keep_scribbling(void *argument)
{
	struct end *end = argument;

	while (!CLOISTER_RING_LOAD(end->armed))
		scribble(&end->seed);
	return NULL;
}

static int64_t do_anything(uint64_t *seed)
{
	struct cloister_message message = { { 0 } };
	uint8_t bytes[2 * RING_SIZE] = { 0 };
	unsigned int calls = 0;

	switch (draw(seed) % 8) {
	case 0:
		return cloister_ring_write(one, bytes, draw(seed) % sizeof(bytes));
	case 1:
		return cloister_ring_read(one, bytes, draw(seed) % sizeof(bytes));
	case 2:
		return cloister_message_send(one, &message);
	case 3:
		return cloister_message_receive(one, &message);
	case 4:
		return send_numbered(&ends[0], 0);
	case 5:
		return receive_numbered(&ends[0], 0);
	case 6:
		return adder_serve(one, &server, &calls);
	default:
		cloister_ring_resume(one);
		return 0;
	}
}

TEST(a_scribbling_peer_leads_nowhere_outside_the_link)
{
	uint64_t seed = 0, moved = 0;
	pthread_t thread;

	pthread_create(&thread, NULL, keep_scribbling, &ends[1]);
	for (unsigned int round = 0; round < 10 * ROUNDS; round++) {
		int64_t result = do_anything(&seed);

		assert_true(result >= CLOISTER_RING_BROKEN && result <= RING_SIZE);
		moved += result > 0;
		if (result < 0)
			cloister_ring_open(one);
		scribble(&seed);
	}
	CLOISTER_RING_STORE(ends[1].armed, true);
	pthread_join(thread, NULL);
	assert_true(moved);
}

static bool passes(struct cloister_ring *from, struct cloister_ring *to)
{
	uint8_t byte = 0;

	if (cloister_ring_write(from, &byte, 1) < 0)
		cloister_ring_open(from);
	if (cloister_ring_data(to, RING_SIZE + 1) < 0)
		cloister_ring_open(to);
	return cloister_ring_read(to, &byte, 1) == 1;
}

TEST(a_peer_that_has_scribbled_can_start_again)
{
	for (uint64_t round = 0, seed = 0; round < ROUNDS; round++) {
		for (unsigned int count = draw(&seed) % 32; count; count--)
			scribble(&seed);
		restart(1);
		for (unsigned int turn = 0; turn < 4; turn++)
			passes(turn % 2 ? one : other, turn % 2 ? other : one);
		assert_true(passes(one, other) && passes(other, one));
	}
}

TEST(no_session_of_the_peers_breaks_the_ring_for_good)
{
	one->own->session = 3ULL << 62;
	other->own->session = UINT64_MAX;
	cloister_ring_open(one);
	assert_int_equal(cloister_ring_data(one, 1), 0);
}

TEST(sessions_that_are_half_the_numbers_apart_meet)
{
	other->own->session = other->session = one->session + (1ULL << 63);
	assert_int_equal(cloister_ring_data(one, 1), CLOISTER_RING_BROKEN);
	cloister_ring_open(one);
	assert_true(cloister_ring_is_joined(one));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_stream_arrives_whole_and_no_wake_up_is_lost, set_up),
		cmocka_unit_test_setup(counts_wrap_around, set_up),
		cmocka_unit_test_setup(messages_bounce_between_sleepers, set_up),
		cmocka_unit_test_setup(records_never_cross_a_restart, set_up),
		cmocka_unit_test_setup(a_sender_hears_of_a_restart_at_once, set_up),
		cmocka_unit_test_setup(calls_can_grow_and_unknown_ones_are_refused, set_up),
		cmocka_unit_test_setup(a_server_that_dies_anywhere_answers_once, set_up),
		cmocka_unit_test_setup(an_end_that_dies_while_it_opens_leaves_its_session, set_up),
		cmocka_unit_test_setup(a_scribbling_peer_leads_nowhere_outside_the_link, set_up),
		cmocka_unit_test_setup(a_peer_that_has_scribbled_can_start_again, set_up),
		cmocka_unit_test_setup(no_session_of_the_peers_breaks_the_ring_for_good, set_up),
		cmocka_unit_test_setup(sessions_that_are_half_the_numbers_apart_meet, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
