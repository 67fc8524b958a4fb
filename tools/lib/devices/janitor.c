// SPDX-License-Identifier: GPL-2.0-only
/* A child that outlives SIGKILL to the command, and to its process group. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "janitor.h"
#include "storage.h"

/* A process has closed its files, and so ended its unfinished cell, before its pidfd is ready. */
static _Noreturn void sweep_after(int command, struct control *control)
{
	struct pollfd end = { .fd = command, .events = POLLIN };
	struct error error;

	control_close(control);
	while (poll(&end, 1, -1) < 0 && errno == EINTR)
		;
	if (control_open(control, CONTROL_CHANGE, &error) && storage_sweep(&error))
		_exit(EXIT_SUCCESS);
	notice("a VF is left over: %s", error.text);
	_exit(EXIT_FAILURE);
}

pid_t janitor_hire(struct control *control, struct error *error)
{
	int self = pidfd_open(getpid(), 0);
	pid_t janitor = self < 0 ? -1 : fork();

	if (!janitor)
		sweep_after(self, control);
	if (janitor < 0)
		error_set(error, "cannot start a process to watch the drive: %s", strerror(errno));
	else
		setpgid(janitor, janitor);
	if (self >= 0)
		close(self);
	return MAX(janitor, 0);
}

void janitor_dismiss(pid_t janitor)
{
	if (janitor && !kill(janitor, SIGKILL))
		waitpid(janitor, NULL, 0);
}
