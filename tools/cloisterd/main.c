// SPDX-License-Identifier: GPL-2.0-only
/* cloisterd: root's services to cells. This file makes sure that it runs once, and starts it. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "confine.h"
#include "share/share.h"
#include "supervisor.h"
#include "worker.h"

#define LOCK_FILE    DAEMON_FOLDER "/lock"
#define LOCK_WAIT_MS 10
#define SPARE_FILES  64
#define STATUS_USAGE 2
#define READY	     "READY=1"

/* Its own, and those that its workers need. */
#define DAEMON_CAPABILITIES (CAPABILITY(SYS_ADMIN) | CAPABILITY(SYS_CHROOT) | FILE_CAPABILITIES)

static const char help[] =
	"Usage: cloisterd\n\n"
	"Serves cells' disks, shared folders, agents and requests, and keeps their consoles.\n"
	"It also records crashes, mounts exports and balances CPUs.\n"
	"It stays in the foreground, logs to standard error, and ends on SIGTERM.\n"
	"Cells wait while it is away, and go on when it is back.\n";

static bool make_folder(const char *path, struct error *error)
{
	return !mkdir(path, S_IRWXU) || errno == EEXIST ||
	       fail(error, "cannot make %s: %s; run it as root", path, strerror(errno));
}

/* A daemon that was killed holds the lock for as long as any of its workers lives. */
static bool become_the_only_one(struct error *error)
{
	int lock = open(LOCK_FILE, O_RDONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

	if (lock < 0)
		return fail(error, "cannot open %s: %s", LOCK_FILE, strerror(errno));
	while (flock(lock, LOCK_EX | LOCK_NB)) {
		if (errno != EWOULDBLOCK)
			return fail(error, "cannot lock %s: %s", LOCK_FILE, strerror(errno));
		if (daemon_settle("", error))
			return fail(error, "it is running already");
		poll(NULL, 0, LOCK_WAIT_MS);
	}
	workers_hold(lock);
	return true;
}

/* As sd_notify(3) describes it. */
static void tell_systemd(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = getenv("NOTIFY_SOCKET");
	int file;

	if (!path || strlen(path) >= sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, strlen(path));
	if (*path == '@')
		address.sun_path[0] = '\0';
	file = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	sendto(file, READY, strlen(READY), 0, (const struct sockaddr *)&address,
	       offsetof(struct sockaddr_un, sun_path) + strlen(path));
	close(file);
}

static bool run(struct error *error)
{
	const struct rlimit files = { MAX_FIDS + SPARE_FILES, MAX_FIDS + SPARE_FILES };
	int listener;

	umask(S_IRWXG | S_IRWXO);
	setrlimit(RLIMIT_NOFILE, &files);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (chdir("/") || !make_folder(DAEMON_FOLDER, error) || !make_folder(DAEMON_CELLS, error) ||
	    !keep_capabilities(DAEMON_CAPABILITIES, error) || !become_the_only_one(error))
		return false;
	listener = socket_listen(DAEMON_SOCKET);
	if (listener < 0)
		return fail(error, "cannot listen on %s: %s", DAEMON_SOCKET, strerror(errno));
	tell_systemd();
	return supervise(listener, error);
}

int main(int argc, char **argv)
{
	struct error error = { "" };

	if (argc > 3 && !strcmp(argv[1], WORKER_OPTION))
		return worker_main(argv[2], argv[3]);
	if (argc == 2 && !strcmp(argv[1], "--help"))
		return fputs(help, stdout) < 0;
	if (argc == 2 && !strcmp(argv[1], "--version"))
		return puts("cloisterd " VERSION) < 0;
	if (argc > 1) {
		notice("unexpected argument \"%s\"; see \"cloisterd --help\"", argv[1]);
		return STATUS_USAGE;
	}
	if (run(&error))
		return EXIT_SUCCESS;
	notice("%s", error.text);
	return EXIT_FAILURE;
}
