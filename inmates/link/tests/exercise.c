// SPDX-License-Identifier: GPL-2.0-only
/*
 * One program that uses links, built as a bare inmate, for the core kernel, and for Linux. Its
 * argument says what it does. It sleeps with no time-out, so a lost wake-up stops it for good.
 */
#if defined(FOR_BARE)
#include <cloister/inmate.h>
#elif defined(FOR_CORE)
#include <cloister/core/program.h>
#else
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#endif
#include <cloister/link-end.h>

#define ROUNDS	      100
#define REPORT_EVERY  50
#define STREAM_BYTES  0x40000
#define LARGEST_PIECE 3001
#define MILLISECOND   1000000ULL

#define EXPECT(condition) \
	((condition) ? (void)0 : (printf("FAILED at line %d\n", __LINE__), exit(EXIT_FAILURE)))

static struct link_end end;
static struct link_group group;

static void open_any(void)
{
	EXPECT(link_open(&end, (struct link_query){ 0 }, LINK_FOREVER));
	printf("linked to %s\n", end.about.peer);
}

/* Sends back each message, on all links, and drops it if the peer has left no room. */
static void echo_all(void)
{
	struct cloister_message message;

	for (unsigned int count = 0;;) {
		struct link_end *from = link_group_receive(&group, &message);

		if (count != group.count)
			printf("links: %u.\n", count = group.count);
		if (from)
			link_send(from, &message);
		else
			link_group_wait(&group, LINK_FOREVER);
	}
}

/* Sends back all bytes, on one link after another. */
static void echo(void)
{
	static uint8_t bytes[CLOISTER_FRAME_SIZE / 2];

	for (;; link_close(&end)) {
		open_any();
		while (link_wait(&end, LINK_ROOM, LINK_FOREVER) != LINK_GONE &&
		       link_wait(&end, LINK_DATA, LINK_FOREVER) != LINK_GONE) {
			int64_t size = link_read(&end, bytes, sizeof(bytes));

			if (size > 0)
				link_write(&end, bytes, size);
		}
		printf("%s is gone\n", end.about.peer);
	}
}

static int round_trip(uint64_t number)
{
	struct cloister_message message = { { number, ~number } };
	int result = link_send(&end, &message);

	if (result > 0)
		result = link_wait(&end, LINK_DATA, LINK_FOREVER);
	message = (struct cloister_message){ { 0 } };
	if (result > 0)
		result = link_receive(&end, &message);
	EXPECT(result < 0 || (message.words[0] == number && message.words[1] == ~number));
	return result;
}

static void ping(void)
{
	open_any();
	for (uint64_t number = 1;;) {
		int result = round_trip(number);

		if (result == LINK_GONE)
			return;
		if (result == LINK_RESTARTED)
			printf("restarted\n");
		else if (number++ % REPORT_EVERY == 0)
			printf("ping %lu.\n", number / REPORT_EVERY);
		/* Nothing is due, so this is a pause, and it must run out. */
		EXPECT(link_wait(&end, LINK_DATA, MILLISECOND) <= 0);
	}
}

static uint8_t byte_at(uint64_t offset)
{
	return offset * offset >> 3;
}

static void stream(void)
{
	static uint8_t bytes[LARGEST_PIECE];
	uint64_t sent = 0, received = 0;

	open_any();
	while (round_trip(0) == LINK_RESTARTED)
		continue;
	while (received < STREAM_BYTES) {
		int64_t size =
			STREAM_BYTES - sent < sizeof(bytes) ? STREAM_BYTES - sent : sizeof(bytes);

		EXPECT(link_wait(&end, LINK_DATA | (size ? LINK_ROOM : 0), LINK_FOREVER) > 0);
		for (int64_t at = 0; at < size; at++)
			bytes[at] = byte_at(sent + at);
		sent += link_write(&end, bytes, size);
		size = link_read(&end, bytes, sizeof(bytes));
		for (int64_t at = 0; at < size; at++)
			EXPECT(bytes[at] == byte_at(received++));
	}
}

/* The end that comes first finds zeroes and fills the buffers, and the other finds that. */
static void share_buffers(void)
{
	uint64_t size;
	uint8_t *buffers;
	bool is_first;

	open_any();
	buffers = link_buffers(&end, &size);
	EXPECT(size);
	is_first = !buffers[size - 1];
	for (uint64_t at = 0; at < size; at++) {
		EXPECT(buffers[at] == (is_first ? 0 : byte_at(at) | 1));
		buffers[at] = byte_at(at) | 1;
	}
	printf("%s %lu bytes\n", is_first ? "filled" : "found", size);
}

static void count_answers(const char *name)
{
	struct cloister_message message = { { 0 } };
	unsigned int reached;

	group.query.group = name;
	reached = link_group_send(&group, &message);
	for (unsigned int answers = 0; answers < reached;)
		if (link_group_receive(&group, &message))
			answers++;
		else
			link_group_wait(&group, LINK_FOREVER);
	printf("%s: %u answers\n", name ?: "all", reached);
	link_group_close(&group);
}

static void broadcast(void)
{
	count_answers("red");
	count_answers(NULL);
}

static void mark(void)
{
	__asm__ volatile("nopl 0x4b52414d(%%rax)" : : : "memory");
}

/* Not inlined, so that nothing stays in registers from one message to the next. */
static __attribute__((noinline)) int send_one(const struct cloister_message *message)
{
	return link_send(&end, message);
}

static __attribute__((noinline)) int receive_one(struct cloister_message *message)
{
	return link_receive(&end, message);
}

/*
 * Each round is a span for the exit meter. The peer's answer is in before it starts, and there is
 * only that one, so the receiver reads the peer's count each time.
 */
static void cost(void)
{
	struct cloister_message message = { { 0 } };

	open_any();
	while (!cloister_ring_is_joined(&end.ring))
		continue;
	EXPECT(send_one(&message) > 0);
	for (unsigned int round = 0; round < ROUNDS; round++) {
		int moved;

		while (CLOISTER_RING_LOAD(end.ring.peer->produced) == end.ring.in.count)
			continue;
		mark();
		moved = receive_one(&message);
		moved += send_one(&message);
		mark();
		EXPECT(moved == 2);
	}
}

static void poll_and_echo(void)
{
	struct cloister_message message;

	open_any();
	for (;;)
		if (link_receive(&end, &message) > 0)
			link_send(&end, &message);
}

static int run(const char *name)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "echo", echo },     { "echo-all", echo_all },	    { "ping", ping },
		{ "stream", stream }, { "buffers", share_buffers }, { "broadcast", broadcast },
		{ "cost", cost },     { "poll", poll_and_echo }
	};

	for (size_t index = 0; index < sizeof(modes) / sizeof(*modes); index++)
		if (!strcmp(name, modes[index].name)) {
			modes[index].run();
			return EXIT_SUCCESS;
		}
	return EXIT_FAILURE;
}

#if defined(FOR_BARE)
int main(void)
{
	return run(command_line());
}
#else
int main(int count, char **arguments)
{
#if !defined(FOR_CORE)
	setlinebuf(stdout);
#endif
	return run(arguments[count - 1]);
}
#endif
