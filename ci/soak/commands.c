// SPDX-License-Identifier: GPL-2.0-only
/* Runs the command and the daemon. */
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "daemon.h"
#include "soak.h"

#define COMMAND	   "/usr/bin/cloister"
#define DAEMON	   "/usr/sbin/cloisterd"
#define DAEMON_LOG "/run/cloisterd.log"
#define MAX_WORDS  16

void command_start(struct command *command, const char *line, bool traced)
{
	char text[LINE_SIZE], *rest = text, *words[MAX_WORDS + 1] = { "cloister" };

	snprintf(command->line, sizeof(command->line), "%s", line);
	snprintf(text, sizeof(text), "%s", line);
	for (size_t i = 1; i < MAX_WORDS && rest; i++)
		words[i] = strsep(&rest, " ");
	command->output = memfd_create("output", MFD_CLOEXEC);
	// NOLINTBEGIN(clang-analyzer-*): posix_spawn() cannot trace, and fork() is slow here
	command->process = vfork();
	if (!command->process) {
		dup2(command->output, STDOUT_FILENO);
		dup2(command->output, STDERR_FILENO);
		if (traced)
			ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execv(COMMAND, words);
		abort();
	}
	// NOLINTEND(clang-analyzer-*)
	if (command->process < 0 || command->output < 0)
		give_up("cannot start the command: %m");
}

bool command_ends_within(const struct command *command, int milliseconds)
{
	struct pollfd end = { .fd = pidfd_open(command->process, 0), .events = POLLIN };
	bool ended = poll(&end, 1, milliseconds) > 0;

	close(end.fd);
	return ended;
}

void command_finish(struct command *command)
{
	ssize_t size;
	int status;

	if (!command_ends_within(command, PATIENCE_MS))
		give_up("\"%s\" hangs, as process %d", command->line, command->process);
	waitpid(command->process, &status, 0);
	size = pread(command->output, command->said.text, sizeof(command->said.text) - 1, 0);
	command->said.text[MAX(size, 0)] = '\0';
	close(command->output);
	if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
		give_up("\"%s\" has crashed with signal %d: %s", command->line, WTERMSIG(status),
			command->said.text);
	command->status = WIFSIGNALED(status) ? KILLED : WEXITSTATUS(status);
}

void commands_run(const char *lines)
{
	char text[LINE_SIZE], *rest = text;
	struct command command;

	snprintf(text, sizeof(text), "%s", lines);
	while (rest && *rest) {
		command_start(&command, strsep(&rest, ";"), false);
		command_finish(&command);
		if (command.status)
			give_up("\"%s\" has failed: %s", command.line, command.said.text);
	}
}

void destroy_cells(void)
{
	struct cell_name *names;
	char line[LINE_SIZE];
	struct error error;
	size_t count;

	if (!control_cells(&control, &names, &count, &error))
		give_up("%s", error.text);
	while (--count) {
		snprintf(line, sizeof(line), "cell destroy %s", names[count].text);
		commands_run(line);
	}
	free(names);
}

pid_t daemon_process(void)
{
	const struct daemon_request nothing = { 0 };
	int file = socket_connect(DAEMON_SOCKET);
	struct ucred peer = { 0 };

	if (file < 0)
		return 0;
	getsockopt(file, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	send(file, &nothing, sizeof(nothing), MSG_NOSIGNAL);
	close(file);
	return peer.pid;
}

void daemon_replace(void)
{
	int64_t deadline = now_ms() + PATIENCE_MS;
	pid_t old = daemon_process();
	struct error error;

	if (old)
		kill(old, SIGKILL);
	while (daemon_process() && now_ms() < deadline)
		usleep(GLANCE_US);
	// NOLINTNEXTLINE(cert-env33-c): the text is fixed
	if (system("setsid " DAEMON " </dev/null >/dev/null 2>>" DAEMON_LOG " &"))
		give_up("cannot start the daemon");
	while (!daemon_settle("", &error)) {
		if (now_ms() > deadline)
			give_up("the daemon has not come back: %s", error.text);
		usleep(GLANCE_US);
	}
}
