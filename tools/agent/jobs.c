// SPDX-License-Identifier: GPL-2.0-only
/* Serves <cloister/link-agent.h>: commands, and the pipes to them. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cloister/link-agent.h>

#include "agent.h"
#include "buffer.h"

#define STREAMS	     3
#define USUAL_UMASK  022
#define COMMAND_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define COMMAND_HOME "/root"

enum {
	READ_END,
	WRITE_END
};
enum {
	WATCH_BELL,
	WATCH_CHILDREN,
	WATCH_PIPES
};

struct job {
	uint64_t tag; /* 0 for a free job */
	struct buffer words, input;
	pid_t process;
	int pipes[STREAMS]; /* -1 once closed */
	bool owes_output, has_ended;
	int wait_status;
	int last_stream;
};

struct agent {
	const struct system *system;
	struct mapped_link *end;
	int children; /* a signalfd */
	struct job jobs[CLOISTER_AGENT_JOBS];
};

static void answer(struct agent *agent, uint64_t tag, uint32_t call, int status)
{
	cloister_call_send(&agent->end->ring, (struct cloister_call_header){ call, status, tag },
			   "", 0);
}

static bool has_room(struct agent *agent)
{
	return ring_has_room_for_record(&agent->end->ring, sizeof(struct cloister_agent_reply)) > 0;
}

static struct job *find_job(struct agent *agent, uint64_t tag)
{
	for (size_t i = 0; i < ARRAY_SIZE(agent->jobs); i++)
		if (agent->jobs[i].tag == tag)
			return &agent->jobs[i];
	return NULL;
}

static struct job *find_or_add_job(struct agent *agent, uint64_t tag)
{
	struct job *job = find_job(agent, tag) ?: find_job(agent, 0);

	if (job && !job->tag)
		*job = (struct job){ .tag = tag, .pipes = { -1, -1, -1 } };
	return job;
}

static void close_pipe(int *pipe)
{
	if (*pipe >= 0)
		close(*pipe);
	*pipe = -1;
}

static int send_signal(const struct job *job, int number)
{
	return job->process && !job->has_ended && !kill(-job->process, number) ? 0 : -ESRCH;
}

static void end_job(struct job *job)
{
	if (!job->tag)
		return;
	send_signal(job, SIGHUP);
	for (int stream = 0; stream < STREAMS; stream++)
		close_pipe(&job->pipes[stream]);
	buffer_free(&job->words);
	buffer_free(&job->input);
	*job = (struct job){ 0 };
}

static char **split_words(const struct buffer *words)
{
	char **list = allocate((words->size + 1) * sizeof(*list)), **next = list;

	for (size_t at = 0; at < words->size; at += strlen(words->data + at) + 1)
		*next++ = words->data + at;
	return list;
}

/* The last of `ends` takes the errno of a failure. */
static void become_command(const struct agent *agent, const struct job *job,
			   const int ends[STREAMS + 1])
{
	char **words = split_words(&job->words);
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	setsid();
	umask(USUAL_UMASK);
	clearenv();
	setenv("PATH", COMMAND_PATH, true);
	setenv("HOME", COMMAND_HOME, true);
	for (int stream = 0; stream < STREAMS; stream++)
		dup2(ends[stream], stream);
	if (enter_current_root(agent->system))
		execvp(words[0] ?: "", words);
	(void)!write(ends[STREAMS], &errno, sizeof(errno));
	_exit(EXIT_FAILURE);
}

static bool make_pipe(int *ours, int *theirs, bool we_write)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return false;
	*ours = ends[we_write ? WRITE_END : READ_END];
	*theirs = ends[we_write ? READ_END : WRITE_END];
	return true;
}

static int start(const struct agent *agent, struct job *job)
{
	int theirs[STREAMS + 1] = { -1, -1, -1, -1 }, verdict = -1, failure = 0;
	bool made;

	if (job->process)
		return -EALREADY;
	made = make_pipe(&verdict, &theirs[STREAMS], false);
	for (int stream = 0; stream < STREAMS && made; stream++)
		made = make_pipe(&job->pipes[stream], &theirs[stream], stream == STDIN_FILENO) &&
		       !fcntl(job->pipes[stream], F_SETFL, O_NONBLOCK);
	job->process = made ? fork() : -1;
	if (!job->process)
		become_command(agent, job, theirs);
	if (job->process < 0) {
		failure = errno;
		job->process = 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(theirs); i++)
		close_pipe(&theirs[i]);
	(void)!read(verdict, &failure, sizeof(failure));
	close_pipe(&verdict);
	return -failure;
}

static int add_piece(struct buffer *buffer, const struct cloister_agent_piece *piece)
{
	if (piece->size > sizeof(piece->bytes) ||
	    buffer->size + piece->size > CLOISTER_AGENT_MAX_WORDS)
		return -E2BIG;
	buffer_append(buffer, piece->bytes, piece->size);
	return 0;
}

static void take_request(struct agent *agent, const struct cloister_agent_request *request)
{
	struct job *job = find_or_add_job(agent, request->header.tag);
	int status = 0;

	if (!job) {
		answer(agent, request->header.tag, request->header.call, -EAGAIN);
		return;
	}
	switch (request->header.call) {
	case cloister_agent_hello_number:
		break;
	case cloister_agent_words_number:
		status = add_piece(&job->words, &request->words.piece);
		break;
	case cloister_agent_start_number:
		status = start(agent, job);
		break;
	case cloister_agent_input_number:
		status = add_piece(&job->input, &request->input.piece);
		if (job->input.size)
			return;
		close_pipe(&job->pipes[STDIN_FILENO]);
		break;
	case cloister_agent_output_number:
		job->owes_output = true;
		return;
	case cloister_agent_signal_number:
		status = send_signal(job, (int)request->signal.number);
		break;
	case cloister_agent_end_number:
		end_job(job);
		return;
	default:
		status = CLOISTER_CALL_UNKNOWN;
	}
	answer(agent, request->header.tag, request->header.call, status);
}

static void pass_input(struct agent *agent, struct job *job)
{
	ssize_t size = write(job->pipes[STDIN_FILENO], job->input.data, job->input.size);

	if (size < 0 && errno == EAGAIN)
		return;
	buffer_drop(&job->input, size < 0 ? job->input.size : (size_t)size);
	if (!job->input.size)
		answer(agent, job->tag, cloister_agent_input_number, size < 0 ? -EPIPE : 0);
}

/* The streams take turns. What the command leaves running may keep them open, and is not awaited.
 */
static void pass_output(struct agent *agent, struct job *job)
{
	const size_t head_size = offsetof(struct cloister_agent_output_reply, piece.bytes);
	struct cloister_agent_output_reply reply;
	ssize_t size = 0;

	for (int tries = 0; tries < 2 && size <= 0; tries++) {
		job->last_stream =
			job->last_stream == STDOUT_FILENO ? STDERR_FILENO : STDOUT_FILENO;
		size = read(job->pipes[job->last_stream], reply.piece.bytes,
			    sizeof(reply.piece.bytes));
		if (!size)
			close_pipe(&job->pipes[job->last_stream]);
	}
	if (size <= 0 && !job->has_ended)
		return;
	reply.stream = size > 0 ? job->last_stream : 0;
	reply.wait_status = job->wait_status;
	reply.piece.size = MAX(size, 0);
	job->owes_output = false;
	cloister_call_send(
		&agent->end->ring,
		(struct cloister_call_header){ cloister_agent_output_number, 0, job->tag }, &reply,
		head_size + reply.piece.size);
}

static void reap(struct agent *agent)
{
	struct signalfd_siginfo ignored;
	pid_t process;
	int status;

	(void)!read(agent->children, &ignored, sizeof(ignored));
	while ((process = waitpid(-1, &status, WNOHANG)) > 0)
		for (struct job *job = agent->jobs; job < agent->jobs + CLOISTER_AGENT_JOBS; job++)
			if (job->process == process && !job->has_ended) {
				job->has_ended = true;
				job->wait_status = status;
			}
}

static void start_over(struct agent *agent)
{
	for (size_t i = 0; i < ARRAY_SIZE(agent->jobs); i++)
		end_job(&agent->jobs[i]);
	mapped_link_reopen(agent->end);
}

/* Returns false if it had to stop for lack of room. */
static bool work(struct agent *agent)
{
	struct cloister_ring *ring = &agent->end->ring;
	struct cloister_agent_request request;
	int taken = 1;

	while (taken > 0 && has_room(agent)) {
		taken = cloister_agent_next_request(ring, &request);
		if (taken > 0)
			take_request(agent, &request);
	}
	if (taken < 0 || cloister_ring_room(ring, ring->size) < 0) {
		start_over(agent);
		return false;
	}
	for (struct job *job = agent->jobs; job < agent->jobs + CLOISTER_AGENT_JOBS; job++) {
		if (job->input.size && has_room(agent))
			pass_input(agent, job);
		if (job->owes_output && has_room(agent))
			pass_output(agent, job);
		if ((job->input.size || job->owes_output) && !has_room(agent))
			return false;
	}
	return !taken;
}

static size_t list_pipes(const struct agent *agent, struct pollfd *files)
{
	size_t count = 0;

	for (const struct job *job = agent->jobs; job < agent->jobs + CLOISTER_AGENT_JOBS; job++) {
		if (job->input.size)
			files[count++] = (struct pollfd){ job->pipes[STDIN_FILENO], POLLOUT, 0 };
		for (int stream = STDOUT_FILENO; stream < STREAMS && job->owes_output; stream++)
			files[count++] = (struct pollfd){ job->pipes[stream], POLLIN, 0 };
	}
	return count;
}

void serve_jobs(const struct system *system, struct mapped_link *end)
{
	struct pollfd files[WATCH_PIPES + CLOISTER_AGENT_JOBS * STREAMS];
	struct agent agent = { .system = system, .end = end };
	sigset_t children;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_BLOCK, &children, NULL);
	agent.children = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
	files[WATCH_BELL] = (struct pollfd){ end->device, POLLIN, 0 };
	files[WATCH_CHILDREN] = (struct pollfd){ agent.children, POLLIN, 0 };
	start_over(&agent);
	for (bool blocked = false, done; !(files[WATCH_BELL].revents & POLLHUP); blocked = !done) {
		mapped_link_arm(end, blocked);
		reap(&agent);
		done = work(&agent);
		mapped_link_wake_peer(end);
		/* Unless it has asked to be woken for room, it looks again at once. */
		poll(files, WATCH_PIPES + (done ? list_pipes(&agent, files + WATCH_PIPES) : 0),
		     done || (blocked && !has_room(&agent)) ? -1 : 0);
	}
}
