// SPDX-License-Identifier: BSD-2-Clause
/*
 * The conformance program's Internet part, on this machine's Linux and then on the library OS's
 * sockets: within the cell, and through the stack. The linker leads its calls here.
 */
#include <arpa/inet.h>
#include <netinet/if_ether.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmocka.h>

#include "machine.h"
#include "network/network.h"
#include "sockets/inbox.h"
#include "time/timer.h"

#define MOST_LINES 400
#define LINE_SIZE  200

void try_internet(const char *address);

static char expected[MOST_LINES][LINE_SIZE];
static unsigned int line_count, lines_seen, differences;
static bool on_libos;

void show(const char *expression, long value)
{
	char line[LINE_SIZE];

	snprintf(line, sizeof(line), "%s = %ld %s", expression, value,
		 value == -1 ? strerrorname_np(errno) : "");
	if (!on_libos) {
		assert_in_range(line_count, 0, MOST_LINES - 1);
		memcpy(expected[line_count++], line, sizeof(line));
	} else if (strcmp(line, expected[lines_seen++]) != 0) {
		print_error("Linux: %s\n here: %s\n", expected[lines_seen - 1], line);
		differences++;
	}
}

long made(const char *expression, long value)
{
	show(expression, MIN(value, 0));
	return value;
}

static long finish(long result)
{
	machine_settle();
	errno = result < 0 ? -result : errno;
	return MAX(result, -1);
}

/* Every argument is in a register of its own, whatever its type. */
typedef long any_call(long, long, long, long, long, long);

#define LEAD(name, served)                                                 \
	any_call __real_##name, served;                                    \
	long __wrap_##name(long a, long b, long c, long d, long e, long f) \
	{                                                                  \
		return on_libos ? finish(served(a, b, c, d, e, f))         \
				: __real_##name(a, b, c, d, e, f);         \
	}
#define AS_IT_IS(name) LEAD(name, sys_##name)

AS_IT_IS(socket)
AS_IT_IS(socketpair)
AS_IT_IS(bind)
AS_IT_IS(listen)
AS_IT_IS(connect)
AS_IT_IS(accept)
AS_IT_IS(accept4)
AS_IT_IS(shutdown)
AS_IT_IS(getsockname)
AS_IT_IS(getpeername)
AS_IT_IS(getsockopt)
AS_IT_IS(setsockopt)
AS_IT_IS(sendto)
AS_IT_IS(recvfrom)
AS_IT_IS(sendmmsg)
AS_IT_IS(recvmmsg)

long __wrap_send(long descriptor, long bytes, long size, long flags)
{
	return __wrap_sendto(descriptor, bytes, size, flags, 0, 0);
}

long __wrap_recv(long descriptor, long bytes, long size, long flags)
{
	return __wrap_recvfrom(descriptor, bytes, size, flags, 0, 0);
}

long __wrap_write(long descriptor, long bytes, long size)
{
	return __wrap_send(descriptor, bytes, size, 0);
}

long __wrap_read(long descriptor, long bytes, long size)
{
	return __wrap_recv(descriptor, bytes, size, 0);
}

int __real_close(int descriptor);
int __wrap_close(int descriptor)
{
	return on_libos ? finish(sys_close(descriptor)) : __real_close(descriptor);
}

int __real_ioctl(int descriptor, unsigned int request, void *argument);
int __wrap_ioctl(int descriptor, unsigned int request, void *argument)
{
	struct file *file = file_of(descriptor);

	return on_libos ? finish(file->type->control(file, request, argument))
			: __real_ioctl(descriptor, request, argument);
}

int __real_poll(struct pollfd *entries, size_t count, int timeout);
int __wrap_poll(struct pollfd *entries, size_t count, int timeout)
{
	int ready = 0;

	if (!on_libos)
		return __real_poll(entries, count, timeout);
	for (;; machine_idle(NEVER)) {
		for (struct pollfd *entry = entries; entry < entries + count; entry++) {
			entry->revents =
				file_events(file_of(entry->fd)) & (entry->events | ALWAYS_REPORTED);
			ready += entry->revents != 0;
		}
		if (ready || !timeout)
			return ready;
	}
}

static void compare_with_linux(const char *address)
{
	lines_seen = differences = 0;
	try_internet(address);
	assert_int_equal(differences, 0);
	assert_int_equal(lines_seen, line_count);
	assert_int_equal(machine_open_files(), 0);
}

static void loopback_is_like_linux(void **state)
{
	(void)state;
	compare_with_linux("127.0.0.1");
}

static void the_own_address_is_like_linux(void **state)
{
	(void)state;
	compare_with_linux(OWN_ADDRESS);
}

static void the_stack_is_like_linux(void **state)
{
	(void)state;
	compare_with_linux(PEER_ADDRESS);
}

static struct sockaddr_in address_at(const char *ip, uint16_t port)
{
	return (struct sockaddr_in){ AF_INET, htons(port), { inet_addr(ip) }, { 0 } };
}

static int bound_to(int kind, const char *ip, uint16_t port)
{
	struct sockaddr_in address = address_at(ip, port);
	int made_socket = socket(AF_INET, kind | SOCK_NONBLOCK, 0);

	assert_int_equal(bind(made_socket, (struct sockaddr *)&address, sizeof(address)), 0);
	return made_socket;
}

static int connecting(int kind, uint16_t port)
{
	struct sockaddr_in address = address_at(PEER_ADDRESS, port);
	int client = socket(AF_INET, kind | SOCK_NONBLOCK, 0);

	assert_true(!connect(client, (struct sockaddr *)&address, sizeof(address)) ||
		    errno == EINPROGRESS);
	return client;
}

static int events_of(int descriptor, int timeout)
{
	struct pollfd entry = { descriptor, POLLIN | POLLOUT, 0 };

	poll(&entry, 1, timeout);
	return entry.revents;
}

static void a_full_backlog_makes_clients_wait(void **state)
{
	int listener = bound_to(SOCK_STREAM, "0.0.0.0", 80), first, second;

	(void)state;
	listen(listener, 0);
	first = connecting(SOCK_STREAM, 80);
	second = connecting(SOCK_STREAM, 80);
	assert_int_equal(events_of(first, 0), POLLOUT);
	assert_int_equal(events_of(second, 0), 0);
	close(accept(listener, NULL, NULL));
	assert_int_equal(events_of(second, -1), POLLOUT);
	assert_int_equal(close(first) + close(second) + close(listener), 0);
}

static void what_is_bound_to_loopback_is_closed_to_the_wire(void **state)
{
	int inner = bound_to(SOCK_STREAM, "127.0.0.1", 81), client;
	int outer = bound_to(SOCK_STREAM, OWN_ADDRESS, 81);

	(void)state;
	listen(inner, 1);
	client = connecting(SOCK_STREAM, 81);
	assert_true(events_of(client, 0) & POLLERR);
	listen(outer, 1);
	close(client);
	client = connecting(SOCK_STREAM, 81);
	assert_int_equal(events_of(inner, 0), 0);
	assert_int_equal(events_of(outer, 0), POLLIN);
	assert_int_equal(close(client) + close(inner) + close(outer), 0);
}

static const char *forged_sender;

static bool forge_sender(uint8_t *frame, size_t length)
{
	struct iphdr ip;
	uint32_t sum = 0;
	uint16_t words[sizeof(ip) / sizeof(uint16_t)];

	assert_true(length >= ETH_HLEN + sizeof(ip) + sizeof(struct udphdr));
	memcpy(&ip, frame + ETH_HLEN, sizeof(ip));
	ip.saddr = inet_addr(forged_sender);
	ip.check = 0;
	memcpy(words, &ip, sizeof(ip));
	for (size_t index = 0; index < COUNT_OF(words); index++)
		sum += words[index];
	ip.check = ~(sum % UINT16_MAX);
	memcpy(frame + ETH_HLEN, &ip, sizeof(ip));
	memset(frame + ETH_HLEN + sizeof(ip) + offsetof(struct udphdr, check), 0, sizeof(ip.check));
	return true;
}

static void a_forged_loopback_sender_is_not_heard(void **state)
{
	int server = bound_to(SOCK_DGRAM, "0.0.0.0", 53), client = connecting(SOCK_DGRAM, 53);
	char byte = 0;

	(void)state;
	wire_meddler = forge_sender;
	forged_sender = "127.0.0.1";
	assert_int_equal(write(client, "a", 1), 1);
	forged_sender = "10.0.0.99";
	assert_int_equal(write(client, "b", 1), 1);
	wire_meddler = NULL;
	assert_int_equal(read(server, &byte, 1), 1);
	assert_int_equal(byte, 'b');
	assert_int_equal(close(client) + close(server), 0);
}

#define UPLOADERS   60
#define UPLOAD_SIZE (400 * KIB)

struct upload {
	int client, server;
	size_t sent, received;
};

static void send_more(struct upload *upload)
{
	uint8_t bytes[8 * KIB];
	long result;

	do {
		for (size_t index = 0; index < sizeof(bytes); index++)
			bytes[index] = (upload->sent + index) % 251;
		result = write(upload->client, bytes,
			       MIN(sizeof(bytes), UPLOAD_SIZE - upload->sent));
		assert_true(result >= 0 || errno == EAGAIN);
		upload->sent += MAX(result, 0);
	} while (result > 0);
}

static void receive_more(struct upload *upload)
{
	uint8_t bytes[8 * KIB];

	for (long size; (size = read(upload->server, bytes, sizeof(bytes))) > 0;)
		for (long index = 0; index < size; index++)
			if (bytes[index] != upload->received++ % 251)
				fail();
	assert_int_equal(errno, EAGAIN);
}

static void unread_uploads_stay_within_a_budget_and_lose_nothing(void **state)
{
	int listener = bound_to(SOCK_STREAM, "0.0.0.0", 82), waiting;
	struct upload uploads[UPLOADERS] = { 0 }, *end = uploads + UPLOADERS;
	size_t unread = 0;

	(void)state;
	listen(listener, 1);
	for (struct upload *upload = uploads; upload < end; upload++) {
		upload->client = connecting(SOCK_STREAM, 82);
		upload->server = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
		send_more(upload);
		ioctl(upload->server, FIONREAD, &waiting);
		unread += waiting;
	}
	assert_in_range(unread, 1, MACHINE_MEMORY / 4);
	for (struct upload *upload = end; upload-- > uploads;) {
		for (receive_more(upload); upload->received < UPLOAD_SIZE; receive_more(upload)) {
			struct pollfd ends[] = { { upload->server, POLLIN, 0 },
						 { upload->client,
						   upload->sent < UPLOAD_SIZE ? POLLOUT : 0, 0 } };

			poll(ends, COUNT_OF(ends), -1);
			send_more(upload);
		}
		assert_int_equal(close(upload->client) + close(upload->server), 0);
	}
	assert_false(inboxes_are_over_budget());
	close(listener);
}

static void a_core_with_few_ports_cuts_time_wait_short(void **state)
{
	int listener = bound_to(SOCK_STREAM, "0.0.0.0", 83);

	(void)state;
	listen(listener, 1);
	core_count = MAX_CORES;
	for (int round = 0; round < 2 * EPHEMERAL_PORTS / MAX_CORES; round++) {
		uint64_t later = deadline_after(5 * MILLISECOND);
		int client = connecting(SOCK_STREAM, 83), server = accept(listener, NULL, NULL);

		assert_int_equal(close(client), 0);
		assert_int_equal(close(server), 0);
		while (time_until(later))
			machine_idle(later);
	}
	core_count = 1;
	close(listener);
}

/* With no round after it. */
static long send_only(int descriptor, const char *text)
{
	return sys_sendto(descriptor, (long)text, strlen(text), 0, 0, 0);
}

static void replies_in_a_backlog_leave_with_its_last_one_or_in_time(void **state)
{
	int listener = bound_to(SOCK_STREAM, "0.0.0.0", 84), clients[2], servers[2];
	char byte;

	(void)state;
	listen(listener, 1);
	for (int index = 0; index < 2; index++) {
		clients[index] = connecting(SOCK_STREAM, 84);
		servers[index] = accept(listener, NULL, NULL);
	}
	files_in_backlog = 2;
	assert_int_equal(send_only(servers[0], "a"), 1);
	assert_false(wire_has_frames);
	assert_int_equal(send_only(servers[1], "b"), 1);
	assert_true(wire_has_frames);
	machine_settle();

	files_in_backlog = 2;
	assert_int_equal(send_only(clients[0], "c"), 1);
	assert_false(wire_has_frames);
	/* The program computes, so only timers run. */
	for (uint64_t limit = deadline_after(20 * MILLISECOND); !wire_has_frames; timers_expire())
		assert_true(time_until(limit));
	machine_settle();
	assert_int_equal(read(servers[0], &byte, 1), 1);
	for (int index = 0; index < 2; index++)
		assert_int_equal(close(clients[index]) + close(servers[index]), 0);
	close(listener);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(loopback_is_like_linux),
		cmocka_unit_test(the_own_address_is_like_linux),
		cmocka_unit_test(the_stack_is_like_linux),
		cmocka_unit_test(a_full_backlog_makes_clients_wait),
		cmocka_unit_test(what_is_bound_to_loopback_is_closed_to_the_wire),
		cmocka_unit_test(unread_uploads_stay_within_a_budget_and_lose_nothing),
		cmocka_unit_test(a_core_with_few_ports_cuts_time_wait_short),
		cmocka_unit_test(a_forged_loopback_sender_is_not_heard),
		cmocka_unit_test(replies_in_a_backlog_leave_with_its_last_one_or_in_time),
	};

	try_internet("127.0.0.1");
	on_libos = true;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
