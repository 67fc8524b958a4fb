// SPDX-License-Identifier: GPL-2.0-only
/* `cell exec`: one job of <cloister/link-agent.h>, by way of cloisterd. The agent is hostile. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cloister/link-agent.h>

#include "command.h"
#include "daemon.h"
#include "explain.h"
#include "output.h"
#include "units.h"
#include "watch.h"

#define DEFAULT_TIMEOUT_MS (120 * MS_PER_SECOND)
#define SIGNAL_TIMEOUT_MS  (10 * MS_PER_SECOND)
#define RECONNECT_MS	   50

enum {
	WATCH_RELAY,
	WATCH_CELL,
	WATCH_SIGNALS,
	WATCH_INPUT,
	WATCH_COUNT
};

enum event {
	EVENT_REPLY,
	EVENT_CUT_OFF, /* by a new session, or by the daemon's end */
	EVENT_TIMED_OUT,
	EVENT_CELL_ENDED, /* and the error says how */
};

struct job {
	struct invocation *call;
	struct cloister_status_request status;
	struct pollfd files[WATCH_COUNT];
	int64_t deadline;
	struct cloister_agent_reply reply;
	struct text_filter filters[STDERR_FILENO + 1];
	bool input_ended;
};

/* A failure shows at the next reply, which is then a hang-up. */
static void send_call(struct job *job, uint32_t call, const void *body, size_t size)
{
	struct cloister_call_header header = { .call = call };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)body, size } };

	sendmsg(job->files[WATCH_RELAY].fd,
		&(struct msghdr){ .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) },
		MSG_NOSIGNAL);
}

static void send_piece(struct job *job, uint32_t call, const struct cloister_agent_piece *piece)
{
	send_call(job, call, piece, offsetof(struct cloister_agent_piece, bytes) + piece->size);
}

static void pass_input(struct job *job)
{
	struct cloister_agent_piece piece;
	ssize_t size = read(STDIN_FILENO, piece.bytes, sizeof(piece.bytes));

	if (size < 0 && errno == EAGAIN)
		return;
	piece.size = MAX(size, 0);
	job->input_ended = !piece.size;
	job->files[WATCH_INPUT].fd = -1;
	send_piece(job, cloister_agent_input_number, &piece);
}

static void pass_signal(struct job *job)
{
	struct signalfd_siginfo signal;

	if (read(job->files[WATCH_SIGNALS].fd, &signal, sizeof(signal)) != sizeof(signal))
		return;
	send_call(job, cloister_agent_signal_number,
		  &(struct cloister_agent_signal_request){ signal.ssi_signo },
		  sizeof(struct cloister_agent_signal_request));
	job->deadline = MIN(job->deadline, now_ms() + SIGNAL_TIMEOUT_MS);
}

/* A command that has started does not outlive a restart. */
static bool cell_goes_on(struct job *job)
{
	const char *name = job->call->operands[0];
	bool has_started = job->files[WATCH_SIGNALS].fd >= 0;
	struct cloister_status_request now;

	if (!control_status(&job->call->control, name, &now, &job->call->error) ||
	    now.serial != job->status.serial)
		return fail(&job->call->error, "cell \"%s\" was destroyed", name);
	if (now.state != CLOISTER_STATE_RUNNING)
		return fail(&job->call->error, "cell \"%s\" is %s", name, state_name(now.state));
	if (has_started && now.starts != job->status.starts)
		return fail(&job->call->error, "cell \"%s\" has restarted", name);
	job->status = now;
	return true;
}

static enum event next_event(struct job *job)
{
	struct pollfd *files = job->files;

	while (now_ms() < job->deadline) {
		poll(files, WATCH_COUNT, (int)MIN(job->deadline - now_ms(), INT_MAX));
		if (files[WATCH_SIGNALS].revents)
			pass_signal(job);
		if (files[WATCH_INPUT].revents)
			pass_input(job);
		if (files[WATCH_RELAY].revents) {
			memset(&job->reply, 0, sizeof(job->reply));
			if (recv(files[WATCH_RELAY].fd, &job->reply, sizeof(job->reply), 0) > 0)
				return EVENT_REPLY;
			return cell_goes_on(job) ? EVENT_CUT_OFF : EVENT_CELL_ENDED;
		}
		if (files[WATCH_CELL].revents && !cell_goes_on(job))
			return EVENT_CELL_ENDED;
	}
	return EVENT_TIMED_OUT;
}

static enum status explain_event(struct job *job, enum event event)
{
	const char *name = job->call->operands[0];

	if (event == EVENT_CUT_OFF)
		error_set(
			&job->call->error,
			"the command was cut off: cloisterd or the agent of cell \"%s\" has restarted",
			name);
	if (event != EVENT_TIMED_OUT)
		return STATUS_FAILED;
	error_set(&job->call->error,
		  "timed out: no agent answers in cell \"%s\"; \"cloister initramfs\" adds one",
		  name);
	return STATUS_TIMED_OUT;
}

static bool check_cell(struct job *job)
{
	struct invocation *call = job->call;
	const char *name = call->operands[0];
	struct config config;

	if (!control_status(&call->control, name, &job->status, &call->error))
		return false;
	if (job->status.id == CLOISTER_ROOT_ID)
		return fail(&call->error, "this is the root cell; just run the command");
	if (!control_config(&call->control, name, &config, &call->error))
		return false;
	if (config.kind != KIND_LINUX)
		return fail(&call->error, "cell \"%s\" is a %s cell, and only Linux runs commands",
			    name, kind_name(config.kind));
	if (config.sealed)
		return fail(&call->error,
			    "cell \"%s\" is sealed, so root cannot run commands in it", name);
	return cell_goes_on(job);
}

/* A cell that is still booting begins a new session, which cuts off those who wait. */
static enum status greet_agent(struct job *job)
{
	const struct run_path path = run_path(job->status.serial, AGENT_SOCKET, "");
	struct pollfd *relay = &job->files[WATCH_RELAY];

	for (;;) {
		enum event event;

		relay->fd = socket_connect(path.text);
		if (relay->fd < 0 && !daemon_settle(job->call->operands[0], &job->call->error))
			return STATUS_FAILED;
		if (relay->fd < 0)
			relay->fd = socket_connect(path.text);
		if (relay->fd < 0)
			return status_of(fail(&job->call->error,
					      "cannot reach the cell's agent: %s",
					      strerror(errno)));
		send_call(job, cloister_agent_hello_number, NULL, 0);
		event = next_event(job);
		if (event != EVENT_CUT_OFF)
			return event == EVENT_REPLY ? STATUS_DONE : explain_event(job, event);
		close(relay->fd);
		poll(NULL, 0, RECONNECT_MS);
	}
}

static enum status await_consent(struct job *job)
{
	enum event event = next_event(job);
	int failure = -(job->reply.header.status % INT16_MAX);

	if (event != EVENT_REPLY)
		return explain_event(job, event);
	if (!job->reply.header.status)
		return STATUS_DONE;
	error_set(&job->call->error, "cannot run \"%s\" in cell \"%s\": %s",
		  *job->call->command_line, job->call->operands[0], strerror(failure));
	return failure == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
}

static enum status send_words(struct job *job)
{
	enum status status = STATUS_DONE;
	struct cloister_agent_piece piece;
	struct buffer words = { 0 };

	for (char **word = job->call->command_line; *word; word++)
		buffer_append(&words, *word, strlen(*word) + 1);
	for (size_t at = 0; at < words.size && !status; at += piece.size) {
		piece.size = MIN(words.size - at, sizeof(piece.bytes));
		memcpy(piece.bytes, words.data + at, piece.size);
		send_piece(job, cloister_agent_words_number, &piece);
		status = await_consent(job);
	}
	buffer_free(&words);
	return status;
}

static enum status start_command(struct job *job)
{
	/* Not SIGQUIT, so that the keyboard can end this whatever the agent answers. */
	static const int passed[] = { SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2 };
	struct sigaction action;
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(passed); i++)
		if (!sigaction(passed[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&signals, passed[i]);
	if (!cell_goes_on(job))
		return STATUS_FAILED;
	sigprocmask(SIG_BLOCK, &signals, NULL);
	send_call(job, cloister_agent_start_number, NULL, 0);
	job->files[WATCH_SIGNALS].fd = signalfd(-1, &signals, SFD_CLOEXEC);
	return await_consent(job);
}

static bool write_all(int file, const char *bytes, size_t size, struct error *error)
{
	while (size) {
		ssize_t put = write(file, bytes, size);

		if (put < 0 && errno != EAGAIN)
			return fail(error, "cannot write the output: %s", strerror(errno));
		if (put < 0)
			poll(&(struct pollfd){ file, POLLOUT, 0 }, 1, -1);
		bytes += MAX(put, 0);
		size -= MAX(put, 0);
	}
	return true;
}

/* A pipe or a file gets every byte, and a terminal nothing that controls it. */
static bool show_output(struct job *job)
{
	const struct cloister_agent_output_reply *output = &job->reply.output;
	int file = output->stream == STDERR_FILENO ? STDERR_FILENO : STDOUT_FILENO;
	size_t size = MIN(output->piece.size, sizeof(output->piece.bytes));
	const char *bytes = (const char *)output->piece.bytes;
	struct buffer text = { 0 };
	bool done;

	if (!isatty(file))
		return write_all(file, bytes, size, &job->call->error);
	text_filter(&job->filters[file], bytes, size, &text);
	done = write_all(file, text.data, text.size, &job->call->error);
	buffer_free(&text);
	return done;
}

static enum status follow_command(struct job *job)
{
	const struct cloister_agent_reply *reply = &job->reply;
	enum event event;
	int how;

	job->deadline = NO_DEADLINE;
	job->files[WATCH_INPUT].fd = STDIN_FILENO;
	send_call(job, cloister_agent_output_number, NULL, 0);
	while ((event = next_event(job)) == EVENT_REPLY) {
		if (reply->header.call == cloister_agent_signal_number)
			job->deadline = NO_DEADLINE;
		if (reply->header.call == cloister_agent_input_number && !reply->header.status &&
		    !job->input_ended)
			job->files[WATCH_INPUT].fd = STDIN_FILENO;
		if (reply->header.call != cloister_agent_output_number)
			continue;
		if (!reply->output.stream)
			break;
		send_call(job, cloister_agent_output_number, NULL, 0);
		if (!show_output(job))
			return STATUS_FAILED;
	}
	if (event != EVENT_REPLY)
		return explain_event(job, event);
	job->call->status_is_anothers = true;
	how = (int)reply->output.wait_status;
	return WIFEXITED(how) ? WEXITSTATUS(how) : STATUS_SIGNALLED + WTERMSIG(how);
}

enum status command_cell_exec(struct invocation *call)
{
	const char *timeout = call->options[OPTION_TIMEOUT];
	int64_t milliseconds = DEFAULT_TIMEOUT_MS;
	struct job job = { .call = call };

	if (call->options[OPTION_JSON]) {
		error_set(&call->error, "--json cannot go with a command's own output");
		return STATUS_USAGE;
	}
	if (timeout && !seconds_parse(timeout, &milliseconds, &call->error))
		return refuse_option_value(call, OPTION_TIMEOUT);
	for (size_t i = 0; i < WATCH_COUNT; i++)
		job.files[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	if (!call_open(call, CONTROL_LOOK) || !check_cell(&job))
		return STATUS_FAILED;
	job.files[WATCH_CELL].fd = call->control.device;
	job.deadline = now_ms() + milliseconds;
	return greet_agent(&job) ?: send_words(&job) ?: start_command(&job) ?: follow_command(&job);
}
