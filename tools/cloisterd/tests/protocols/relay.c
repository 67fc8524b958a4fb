// SPDX-License-Identifier: GPL-2.0-only
/*
 * The relay, between commands that come and go and an agent that answers anything. Each command
 * gets just the replies with its own tag, and the relay sleeps when there is nothing to do.
 */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cloister/link-agent.h>

#include "protocols.h"

#define MAX_CLIENTS	(2 * CLOISTER_AGENT_JOBS)
#define LISTENER	MAX_CLIENTS
#define MOST_BUSY_TURNS (RING_SIZE / CLOISTER_MESSAGE_SIZE + MAX_CLIENTS)

enum step {
	STEP_CONNECT,
	STEP_ASK,
	STEP_HANG_UP,
	STEP_STOP_READING,
	STEP_LISTEN,
	STEP_ANSWER,
	STEP_AGENT_RESTARTS,
	STEP_SCRIBBLE,
	STEPS
};

/* A client's number is its file, and one less than its tag. */
static struct {
	struct client {
		bool is_open, has_hung_up, is_full;
		size_t request_size; /* of the one that waits, or 0 */
		size_t owed;	     /* how many replies are on their way to it */
	} clients[MAX_CLIENTS];
	size_t connected, accepted, open;
	unsigned int busy_turns;
	bool has_scribbled;
} run;

static struct client *open_client(int file)
{
	assert_in_range(file, 0, MAX_CLIENTS - 1);
	assert_true(run.clients[file].is_open);
	return &run.clients[file];
}

static int accept_client(int listener)
{
	assert_true(listener == LISTENER && run.accepted < run.connected);
	assert_in_range(++run.open, 1, CLOISTER_AGENT_JOBS);
	run.clients[run.accepted].is_open = true;
	return (int)run.accepted++;
}

static void close_client(int file)
{
	open_client(file)->is_open = false;
	run.open--;
}

/* It claims the first client's tag, and gives its true number as the status. */
static ssize_t receive_request(int file, struct cloister_agent_request *request, size_t room)
{
	struct client *client = open_client(file);
	size_t size = MIN(client->request_size, room);

	client->request_size = 0;
	memset(request, 0, size);
	request->header = (struct cloister_call_header){ cloister_agent_input_number, file, 1 };
	client->has_hung_up |= size && size < sizeof(request->header);
	errno = EAGAIN;
	return size || client->has_hung_up ? (ssize_t)size : -1;
}

static ssize_t send_reply(int file, const struct cloister_agent_reply *reply, size_t size)
{
	struct client *client = open_client(file);

	assert_int_equal(reply->header.tag, file + 1);
	assert_in_range(size, 1, sizeof(*reply));
	assert_true(client->owed-- || run.has_scribbled);
	return client->is_full ? -1 : (ssize_t)size;
}

static void listen_to_root(void)
{
	static struct cloister_agent_request request;
	int result;

	while ((result = cloister_agent_next_request(&cell, &request)) > 0) {
		if (run.has_scribbled)
			continue;
		assert_in_range(request.header.tag, 1, run.accepted);
		if (request.header.call == cloister_agent_end_number)
			assert_true(run.clients[request.header.tag - 1].has_hung_up);
		else
			assert_int_equal(request.header.tag, request.header.status + 1);
	}
	if (result < 0)
		cloister_ring_open(&cell);
}

static void answer(void)
{
	static uint8_t body[RING_SIZE / 4 - sizeof(struct cloister_call_header)];
	const struct cloister_call_header header = { .tag = take_number(1) };
	size_t times = take_number(1), size = take_body(body, sizeof(body));

	for (; times && cloister_call_send(&cell, header, body, size) > 0; times--)
		if (header.tag - 1 < run.accepted)
			run.clients[header.tag - 1].owed++;
}

static void take_step(void)
{
	enum step step = take_number(1) % STEPS;
	size_t number = take_number(step <= STEP_STOP_READING) % MAX_CLIENTS;

	switch (step) {
	case STEP_CONNECT:
		run.connected = MIN(run.connected + number, MAX_CLIENTS);
		break;
	case STEP_ASK:
		run.clients[number].request_size = take_number(sizeof(uint16_t));
		break;
	case STEP_HANG_UP:
		run.clients[number].has_hung_up = true;
		break;
	case STEP_STOP_READING:
		run.clients[number].is_full = true;
		break;
	case STEP_LISTEN:
		listen_to_root();
		break;
	case STEP_ANSWER:
		answer();
		break;
	case STEP_AGENT_RESTARTS:
		cloister_ring_open(&cell);
		break;
	default:
		run.has_scribbled = true;
		scribble();
	}
}

static bool is_ready(int file)
{
	if (file == LISTENER)
		return run.accepted < run.connected;
	return file >= 0 && (open_client(file)->request_size || open_client(file)->has_hung_up);
}

/* The link's bell comes first among the files. */
static int take_cells_turn(struct pollfd *files, nfds_t count, int timeout)
{
	int ready = 0;

	for (size_t i = 1; i < count; i++) {
		files[i].revents = is_ready(files[i].fd) ? POLLIN : 0;
		ready += files[i].revents;
	}
	if (ready || !timeout) {
		assert_in_range(++run.busy_turns, 1, MOST_BUSY_TURNS);
		return ready;
	}
	run.busy_turns = 0;
	for (size_t i = 0; i < run.accepted && !run.has_scribbled; i++)
		assert_false(run.clients[i].is_open && run.clients[i].owed);
	files[0].revents = fuzz_input.left ? POLLIN : POLLHUP;
	if (fuzz_input.left)
		take_step();
	return 1;
}

#define accept4(listener, ...)	    accept_client(listener)
#define close			    close_client
#define recv(file, to, room, flags) receive_request(file, to, room)
#define send(file, from, size, how) send_reply(file, from, size)
#define shutdown(file, how)	    (open_client(file)->has_hung_up = true)

#include "../../relay.c" // NOLINT(bugprone-suspicious-include)

void relay_fuzz(void)
{
	memset(&run, 0, sizeof(run));
	connect_ends();
	driver.sleep = take_cells_turn;
	relay_serve(&port, LISTENER);
}

void relay_seeds(void)
{
	SEED(PART_RELAY, STEP_LISTEN, STEP_CONNECT, 3, STEP_ASK, 1, 40, 0, STEP_LISTEN);
	SEED(STEP_ANSWER, 2, 1);
	seed_body("reply", 5, 0, 0);
	SEED(STEP_STOP_READING, 0, STEP_ANSWER, 1, UINT8_MAX);
	seed_body("", 0, 0, 0);
	SEED(STEP_HANG_UP, 2, STEP_LISTEN, STEP_AGENT_RESTARTS, STEP_CONNECT, 1);
	seed_end();

	SEED(PART_RELAY, STEP_LISTEN, STEP_CONNECT, CLOISTER_AGENT_JOBS + 1);
	for (uint8_t client = 0; client < 4; client++)
		SEED(STEP_ASK, client, UINT8_MAX, UINT8_MAX);
	SEED(STEP_HANG_UP, 5, STEP_LISTEN, STEP_ANSWER, 1, 2);
	seed_body("", 0, UINT16_MAX, 1);
	SEED(STEP_SCRIBBLE, 2, 0, 1, 1, STEP_LISTEN);
	seed_end();
}
