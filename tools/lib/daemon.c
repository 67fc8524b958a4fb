// SPDX-License-Identifier: GPL-2.0-only
/* The daemon's files and socket, as others see them. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon.h"
#include "timing.h"

#define ANSWER_SECONDS 60

struct run_path run_path(uint64_t serial, const char *name, const char *suffix)
{
	struct run_path path;

	snprintf(path.text, sizeof(path.text), DAEMON_CELLS "/%" PRIu64 "/%s%s", serial, name,
		 suffix);
	return path;
}

bool usage_read(const char *path, struct usage *usage)
{
	int file = open(path, O_RDONLY | O_CLOEXEC);
	bool whole = file >= 0 && read(file, usage, sizeof(*usage)) == sizeof(*usage);

	if (file >= 0)
		close(file);
	return whole && usage->version == STATE_VERSION;
}

static int bind_and_listen(int file, const struct sockaddr *address, socklen_t size)
{
	return bind(file, address, size) || listen(file, SOMAXCONN);
}

static int plain_connect(int file, const struct sockaddr *address, socklen_t size)
{
	return connect(file, address, size);
}

static int make_socket(const char *path, int (*join)(int, const struct sockaddr *, socklen_t))
{
	int file = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), failure;
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	strncpy(address.sun_path, path, sizeof(address.sun_path) - 1);
	if (file < 0 || !join(file, (const struct sockaddr *)&address, sizeof(address)))
		return file;
	failure = errno;
	close(file);
	errno = failure;
	return -1;
}

int socket_connect(const char *path)
{
	return make_socket(path, plain_connect);
}

int socket_listen(const char *path)
{
	unlink(path);
	return make_socket(path, bind_and_listen);
}

static int send_request(const char *cell, bool wants_answer, struct error *error)
{
	struct daemon_request request = { .wants_answer = wants_answer };
	int file = socket_connect(DAEMON_SOCKET);

	if (file < 0 && (errno == ENOENT || errno == ECONNREFUSED))
		error_set(error,
			  "cloisterd is not running; start it with \"systemctl start cloisterd\"");
	else if (file < 0)
		error_set(error, "cannot reach cloisterd: %s", strerror(errno));
	snprintf(request.cell, sizeof(request.cell), "%s", cell);
	if (file >= 0)
		send(file, &request, sizeof(request), MSG_NOSIGNAL);
	return file;
}

bool daemon_check(struct error *error)
{
	int file = send_request("", false, error);

	if (file >= 0)
		close(file);
	return file >= 0;
}

bool daemon_settle(const char *cell, struct error *error)
{
	struct pollfd answer = { .fd = send_request(cell, true, error), .events = POLLIN };
	ssize_t size = 0;

	if (answer.fd < 0)
		return false;
	if (TIMED(TIMING_FLUSH, poll(&answer, 1, ANSWER_SECONDS * MS_PER_SECOND)) > 0)
		size = recv(answer.fd, error->text, sizeof(error->text), 0);
	close(answer.fd);
	if (size <= 0)
		return fail(error, "cloisterd did not answer; see its log");
	error->text[size - 1] = '\0';
	return !*error->text;
}

void daemon_nudge(void)
{
	struct error ignored;

	daemon_check(&ignored);
}
