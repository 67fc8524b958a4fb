// SPDX-License-Identifier: GPL-2.0-only
/* Breaks the rules on every link that its cell has, in the ways that its arguments name. */
#include <cloister/link-end.h>

#include "../../link/directory.h"
#include "../common/testing.h"

#define ROUNDS_A_REPORT 2000
#define SMALL		0x2000

static struct link_end ends[CLOISTER_MAX_LINKS];
static unsigned int count;

static void open_all(void)
{
	struct cloister_link about;

	for (unsigned int entry = 0; entry < CLOISTER_MAX_LINKS; entry++)
		if (link_describe(entry, &about))
			count += link_open(&ends[count], (struct link_query){ .name = about.name },
					   0);
	printf("%u links\n", count);
}

/* Values near the right ones get furthest. */
static uint64_t plausible(uint64_t old)
{
	const uint64_t values[] = { random64(),
				    0,
				    UINT64_MAX,
				    random64() % 8,
				    random64() % SMALL,
				    old + random64() % 8 * CLOISTER_MESSAGE_SIZE,
				    random64() % 64 * CLOISTER_FRAME_SIZE,
				    (random64() % SMALL) << 32 | random64() % SMALL };

	return values[random64() % ARRAY_SIZE(values)];
}

static void scribble(struct link_end *end)
{
	bool on_counts = random64() % 2;
	volatile uint64_t *words = (uint64_t *)end->memory;
	uint64_t index = random64() % end->about.size / sizeof(*words);

	if (on_counts)
		index = (random64() % 2 * sizeof(struct cloister_ring_side) +
			 random64() % 4 * CLOISTER_MESSAGE_SIZE) /
				sizeof(*words) +
			random64() % 3;
	words[index] = plausible(words[index]);
	link_ring(end);
}

/* Keeps the ring's rules, so that the nonsense reaches the protocol. */
static void babble(struct link_end *end)
{
	uint64_t size =
		1 + random64() % (random64() % 2 ? CLOISTER_MESSAGE_SIZE : end->ring.size / 4);
	int64_t data = cloister_ring_data(&end->ring, end->ring.size);
	void *place;
	int room = cloister_record_reserve(&end->ring, size, &place);

	if (data > 0)
		cloister_ring_consume(&end->ring, data);
	if (room > 0) {
		for (uint64_t at = 0; at < size && at < SMALL / 16; at += sizeof(uint64_t))
			*(uint64_t *)(place + at) = plausible(0);
		cloister_record_send(&end->ring, size);
	}
	link_served(end, data < 0 ? data : room);
}

static void babble_and_scribble(struct link_end *end)
{
	babble(end);
	if (random64() % 16 == 0)
		scribble(end);
}

static void restart(struct link_end *end)
{
	babble(end);
	link_restart(end);
}

/* It also keeps asking to be woken. */
static void ring(struct link_end *end)
{
	cloister_ring_await_data(&end->ring);
	cloister_ring_await_room(&end->ring);
	link_ring(end);
}

/* Asks and asks, and never reads. */
static void stall(struct link_end *end)
{
	const uint64_t first_call[] = { 1, 0 };
	void *place;
	int room = cloister_record_reserve(&end->ring, sizeof(first_call), &place);

	if (room > 0) {
		memcpy(place, first_call, sizeof(first_call));
		cloister_record_send(&end->ring, sizeof(first_call));
	}
	link_sent(end, room);
}

static const struct {
	const char *name;
	void (*act)(struct link_end *end);
} abuses[] = { { "babble", babble },
	       { "scribble", babble_and_scribble },
	       { "restart", restart },
	       { "ring", ring },
	       { "stall", stall } };

static void abuse_links(uint64_t rounds)
{
	for (size_t kind = 0; kind < ARRAY_SIZE(abuses); kind++) {
		if (!argument_given(abuses[kind].name))
			continue;
		for (uint64_t round = 0; round < rounds; round++)
			for (unsigned int index = 0; index < count; index++)
				abuses[kind].act(&ends[index]);
		printf("did %s.\n", abuses[kind].name);
	}
}

static void ring_every_bell(void)
{
	unsigned int rung = 0;

	for (uint64_t bell = 0; bell <= CLOISTER_MAX_BELLS; bell++)
		rung += !hypercall(CLOISTER_CALL_RING, bell).error;
	printf("%u bells rang\n", rung);
}

/* It leaves the pages dirty for the next cell's link. */
static void check_zeroes(void)
{
	for (struct link_end *end = ends; end < ends + count; end++) {
		for (uint64_t at = CLOISTER_FRAME_SIZE; at < end->about.size; at++)
			expect(!end->memory[at]);
		memset(end->memory, UINT8_MAX, end->about.size);
	}
}

/* Counts the interrupts on a link of its own, on which nobody writes. */
static void listen(void)
{
	printf("listening\n");
	link_wait(&ends[0], LINK_DATA, LINK_FOREVER);
	printf("%u interrupts\n", link_host_interrupts());
}

int main(void)
{
	open_all();
	if (argument_given("zeroes"))
		check_zeroes();
	if (argument_given("bells"))
		ring_every_bell();
	if (argument_given("listen"))
		listen();
	do
		abuse_links(argument_number("rounds", ROUNDS_A_REPORT));
	while (argument_given("forever"));
	return 0;
}
