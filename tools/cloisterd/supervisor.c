// SPDX-License-Identifier: GPL-2.0-only
/* The supervisor's loop. Consoles cause no exit and so have to be polled; it all runs on that beat.
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cloister/console.h>

#include "supervisor.h"
#include "text.h"

#define QUIET_BEAT_MS	   250
#define BUSY_BEAT_MS	   20
#define BUSY_CONSOLE_BYTES (CLOISTER_CONSOLE_TEXT / 64)
#define REQUEST_MS	   1000
#define IDLE_BEAT_MS	   1000

static const char *trouble_of(const struct supervisor *supervisor, const char *name)
{
	for (const struct served_cell *cell = supervisor->cells; cell; cell = cell->next)
		for (const struct service *service = cell->services; service;
		     service = service->next)
			if (!service->worker && !strcmp(cell->name.text, name) &&
			    service->link.protocol !=
				    CLOISTER_PROTOCOL_EXPORT /* it runs without */)
				return service->trouble.text;
	return "";
}

static void answer_client(struct supervisor *supervisor, int listener)
{
	struct pollfd client = { accept4(listener, NULL, NULL, SOCK_CLOEXEC), POLLIN, 0 };
	struct daemon_request request = { 0 };
	const char *trouble;

	if (client.fd < 0)
		return;
	if (poll(&client, 1, REQUEST_MS) > 0)
		recv(client.fd, &request, sizeof(request) - 1, MSG_DONTWAIT);
	supervisor->is_behind = true;
	if (request.wants_answer) {
		cells_catch_up(supervisor);
		trouble = trouble_of(supervisor, request.cell);
		send(client.fd, trouble, strlen(trouble) + 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	}
	close(client.fd);
}

/* Returns false when it is time to end. */
static bool take_signal(struct supervisor *supervisor, int signals)
{
	struct signalfd_siginfo signal;
	pid_t worker;
	int status;

	if (read(signals, &signal, sizeof(signal)) != sizeof(signal))
		return true;
	while ((worker = waitpid(-1, &status, WNOHANG)) > 0)
		services_note_end(supervisor, worker, status);
	return signal.ssi_signo == SIGCHLD || signal.ssi_signo == SIGHUP;
}

/* Returns the time of the next. */
static int64_t beat(struct supervisor *supervisor)
{
	struct pollfd news = { .fd = supervisor->news.device, .events = POLLIN };

	if (supervisor->is_behind || poll(&news, 1, 0) > 0)
		cells_catch_up(supervisor);
	return now_ms() + (cells_keep_consoles(supervisor) > BUSY_CONSOLE_BYTES ? BUSY_BEAT_MS
										: QUIET_BEAT_MS);
}

/* A command that is killed may have made a cell, and told nobody. */
static bool there_are_cells(void)
{
	FILE *file = fopen(CLOISTER_CELL_COUNT_FILE, "re");
	bool any = file && fgetc(file) > '0';

	if (file)
		fclose(file);
	return any;
}

static int open_signals(void)
{
	static const int taken[] = { SIGCHLD, SIGTERM, SIGINT, SIGHUP };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		sigaddset(&set, taken[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

bool supervise(int listener, struct error *error)
{
	struct supervisor supervisor = { .control.device = -1, .news.device = -1 };
	struct pollfd files[] = { { open_signals(), POLLIN, 0 }, { listener, POLLIN, 0 } };
	int64_t next_beat = 0;

	if (files[0].fd < 0)
		return fail(error, "cannot take signals: %s", strerror(errno));
	cells_catch_up(&supervisor);
	cells_sweep_folders(&supervisor);
	for (;;) {
		bool idle = !supervisor.cells && !supervisor.is_behind;

		poll(files, ARRAY_SIZE(files),
		     idle ? IDLE_BEAT_MS : (int)MAX(next_beat - now_ms(), 0));
		if (files[0].revents && !take_signal(&supervisor, files[0].fd))
			break;
		if (files[1].revents)
			answer_client(&supervisor, listener);
		else if (idle)
			supervisor.is_behind |= there_are_cells();
		/* Waiting a beat keeps our work out of a new cell's start. */
		if (idle)
			next_beat = now_ms() + BUSY_BEAT_MS;
		else if (now_ms() >= next_beat)
			next_beat = beat(&supervisor);
	}
	cells_keep_consoles(&supervisor);
	for (struct served_cell *cell = supervisor.cells; cell; cell = cell->next)
		services_stop(cell);
	exports_sweep(&supervisor);
	return true;
}
