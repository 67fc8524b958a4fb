// SPDX-License-Identifier: GPL-2.0-only
/*
 * `cell exec`, with an agent that answers anything or nothing. A pipe gets just the bytes of the
 * output, a terminal nothing that controls it, and only a command that runs is waited for for ever.
 */
#include <ctype.h>
#include <errno.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cloister/link-agent.h>

#include "protocols.h"

#define RELAY	1000000 /* above every real file */
#define SIGNALS (RELAY + 1)
#define C1_LEAD 0xc2 /* in UTF-8, and the second byte is below the next */
#define C1_END	0xa0

enum step {
	STEP_SILENCE,
	STEP_REPLY,
	STEP_CUT_OFF,
	STEP_INPUT,
	STEP_SIGNAL,
	STEP_CELL_CHANGES,
	STEPS
};

/* Beside a bit for each file that is a terminal. */
enum setting {
	SETTING_SEALED = BIT(STDIN_FILENO),
	SETTING_FULL_DISK = BIT(STDERR_FILENO + 1),
	SETTING_SLOW_READER = BIT(STDERR_FILENO + 2),
};

static struct {
	uint8_t settings;
	bool is_following, is_cut_off, has_input_under_way, has_ended_input, has_stalled;
	struct buffer due[STDERR_FILENO + 1]; /* to a pipe */
} run;

static bool is_terminal(int file)
{
	return run.settings & BIT(file);
}

static void send_to_agent(int file, const struct msghdr *message, int flags)
{
	const struct cloister_call_header *header = message->msg_iov[0].iov_base;
	const struct iovec *body = &message->msg_iov[1];

	assert_true(file == RELAY && flags & MSG_NOSIGNAL);
	assert_in_range(body->iov_len, 0, sizeof(struct cloister_agent_piece));
	run.is_following |= header->call == cloister_agent_output_number;
	if (header->call != cloister_agent_input_number)
		return;
	assert_true(run.is_following && !run.has_input_under_way && !run.has_ended_input);
	run.has_input_under_way = true;
	run.has_ended_input = !((const struct cloister_agent_piece *)body->iov_base)->size;
}

static ssize_t receive_reply(struct cloister_agent_reply *reply, size_t room)
{
	const struct cloister_agent_output_reply *output = &reply->output;
	size_t size = run.is_cut_off ? 0 : take_body(reply, room);
	int file = output->stream == STDERR_FILENO ? STDERR_FILENO : STDOUT_FILENO;

	if (reply->header.call == cloister_agent_input_number)
		run.has_input_under_way = false;
	if (run.is_following && reply->header.call == cloister_agent_output_number &&
	    output->stream && !is_terminal(file))
		buffer_append(&run.due[file], output->piece.bytes,
			      MIN(output->piece.size, sizeof(output->piece.bytes)));
	return (ssize_t)size;
}

static ssize_t read_file(int file, void *bytes, size_t room)
{
	size_t size = file == SIGNALS ? room : take_number(1);

	memset(bytes, SIGINT, size);
	errno = EAGAIN;
	return size == UINT8_MAX ? -1 : (ssize_t)size;
}

static bool has_controls(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if ((iscntrl(bytes[i]) && bytes[i] != '\n' && bytes[i] != '\t') ||
		    (bytes[i] == C1_LEAD && (i + 1 == size || bytes[i + 1] < C1_END)))
			return true;
	return false;
}

static ssize_t write_file(int file, const char *text, size_t size)
{
	const uint8_t *bytes = (const uint8_t *)text;

	assert_in_range(file, STDOUT_FILENO, STDERR_FILENO);
	run.has_stalled = run.settings & SETTING_SLOW_READER && !run.has_stalled;
	errno = run.has_stalled ? EAGAIN : ENOSPC;
	if (run.has_stalled || run.settings & SETTING_FULL_DISK)
		return -1;
	if (is_terminal(file)) {
		assert_false(has_controls(bytes, size));
		return (ssize_t)size;
	}
	size -= size / 2;
	assert_in_range(size, 1, run.due[file].size);
	assert_true(!memcmp(bytes, run.due[file].data, size));
	buffer_drop(&run.due[file], size);
	return (ssize_t)size;
}

static void change_cell(void)
{
	switch (take_number(1) % 3) {
	case 0:
		driver.parent->starts++;
		break;
	case 1:
		driver.parent->state = CLOISTER_STATE_FAILED;
		break;
	default:
		driver.parent->id++;
	}
}

static int take_turn(struct pollfd *files, nfds_t count, int timeout);

#define socket_connect(path)	    ((void)(path), RELAY)
#define close(file)		    assert_int_equal(file, RELAY)
#define sendmsg			    send_to_agent
#define recv(file, to, room, flags) receive_reply(to, room)
#define read			    read_file
#define write			    write_file
#define isatty			    is_terminal
#define signalfd(...)		    SIGNALS
#define sigprocmask(...)	    ((void)0)

#include "../../../cloister/exec.c" // NOLINT(bugprone-suspicious-include)

/* It is only for --timeout, which is not given. */
enum status refuse_option_value(struct invocation *call, enum option_id option)
{
	(void)call, (void)option;
	abort();
}

static int take_turn(struct pollfd *files, nfds_t count, int timeout)
{
	static const int watches[STEPS] = { [STEP_INPUT] = WATCH_INPUT,
					    [STEP_SIGNAL] = WATCH_SIGNALS,
					    [STEP_CELL_CHANGES] = WATCH_CELL };
	enum step step;

	if (files->events == POLLOUT)
		return 1;
	step = fuzz_input.left || !run.is_following ? take_number(1) % STEPS : STEP_CUT_OFF;
	assert_true(timeout >= 0 && (run.is_following || timeout <= DEFAULT_TIMEOUT_MS));
	for (size_t i = 0; i < count; i++)
		files[i].revents = 0;
	run.is_cut_off = step == STEP_CUT_OFF;
	if (step == STEP_CELL_CHANGES)
		change_cell();
	if (step == STEP_SILENCE)
		driver.now_ns += timeout * NS_PER_MS;
	else if (files[watches[step]].fd >= 0)
		files[watches[step]].revents = POLLIN;
	return 1;
}

void exec_fuzz(void)
{
	static char *words[] = { "echo", "hello", NULL };
	struct invocation call = { .operands = { PARENT_NAME }, .command_line = words };
	enum status status;

	memset(&run, 0, sizeof(run));
	run.settings = take_number(1);
	driver_begin(run.settings & SETTING_SEALED ? SHAPE_SEALED : 0);
	driver.sleep = take_turn;
	status = command_cell_exec(&call);
	assert_in_range(status, 0, UINT8_MAX);
	assert_true(call.status_is_anothers ? run.is_following : status && *call.error.text);
	for (size_t i = 0; i < ARRAY_SIZE(run.due); i++) {
		assert_true(!run.due[i].size || run.settings & SETTING_FULL_DISK);
		buffer_free(&run.due[i]);
	}
	control_close(&call.control);
	driver_end();
}

static void seed_reply(uint32_t call, int status)
{
	SEED(STEP_REPLY);
	seed_body(&(struct cloister_call_header){ call, status, 0 }, 2 * sizeof(uint32_t), 0, 0);
}

static void seed_output(uint32_t stream, const char *text)
{
	static struct cloister_agent_reply reply = { .header.call = cloister_agent_output_number };

	reply.output.stream = stream;
	reply.output.piece.size = strlen(text);
	memcpy(reply.output.piece.bytes, text, strlen(text));
	SEED(STEP_REPLY);
	seed_body(&reply, offsetof(struct cloister_agent_reply, output.piece.bytes) + strlen(text),
		  0, 0);
}

void exec_seeds(void)
{
	static const uint8_t settings[] = { SETTING_SLOW_READER, BIT(STDOUT_FILENO) };

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		SEED(PART_EXEC, settings[i], STEP_CUT_OFF);
		for (uint32_t call = cloister_agent_hello_number;
		     call <= cloister_agent_start_number; call++)
			seed_reply(call, 0);
		SEED(STEP_INPUT, 5, STEP_SIGNAL);
		seed_reply(cloister_agent_input_number, 0);
		seed_reply(cloister_agent_signal_number, 0);
		seed_output(STDOUT_FILENO, "a\033[2J\033]0;b\a\r\n\xc2");
		seed_output(STDERR_FILENO, "\033c");
		seed_output(STDOUT_FILENO, "\x9b\xe2\x82\xac");
		SEED(STEP_INPUT, 0);
		seed_output(0, "");
		seed_end();
	}
	SEED(PART_EXEC, 0);
	seed_reply(cloister_agent_hello_number, 0);
	SEED(STEP_CELL_CHANGES, 0);
	seed_reply(cloister_agent_words_number, 0);
	seed_reply(cloister_agent_start_number, -ENOENT);
	seed_end();
}
