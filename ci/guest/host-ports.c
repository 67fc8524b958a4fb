// SPDX-License-Identifier: GPL-2.0-only
/*
 *   host-ports NAME...
 *
 * Root's end of ci/emulator/host-ports.h, under Bochs. Makes the pipes NAME.in and NAME.out for
 * each channel, or /dev/hvc0 for the one named `terminal`, and then carries their bytes in the
 * background.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pty.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/io.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../emulator/host-ports.h"

#define ALL_PORTS      3
#define LONGEST_NAP_MS 16 /* the ports have no interrupt */

static struct channel {
	int in; /* or -1, once the host has ended it */
	uint32_t fetched, passed_on;
	char bytes[HOST_CHUNK];
} channels[HOST_CHANNELS];

static struct pollfd outs[HOST_CHANNELS];

static int make_pipe(const char *name, const char *suffix)
{
	char path[PATH_MAX];
	int end;

	snprintf(path, sizeof(path), "%s.%s", name, suffix);
	end = mkfifo(path, 0600) ? -1 : open(path, O_RDWR | O_NONBLOCK);
	if (end < 0)
		err(EXIT_FAILURE, "%s", path);
	return end;
}

static int make_terminal(void)
{
	int master, slave;

	if (openpty(&master, &slave, NULL, NULL, NULL) || fcntl(master, F_SETFL, O_NONBLOCK) ||
	    symlink(ptsname(master), "/dev/hvc0"))
		err(EXIT_FAILURE, "terminal");
	return master;
}

/* These two return whether they carried anything. */
static bool carry_out(int index)
{
	static char bytes[HOST_CHUNK];
	ssize_t size = outs[index].revents ? read(outs[index].fd, bytes, sizeof(bytes)) : 0;

	if (size <= 0)
		return false;
	__asm__ volatile("" : : : "memory"); /* outsb() does not say that it reads memory */
	outsb(HOST_PORT_DATA(index), bytes, size);
	outl(0, HOST_PORT_CONTROL(index));
	return true;
}

static bool carry_in(int index)
{
	struct channel *channel = &channels[index];
	ssize_t size;

	if (channel->in >= 0 && channel->passed_on == channel->fetched) {
		channel->passed_on = 0;
		channel->fetched = inl(HOST_PORT_CONTROL(index));
		if (channel->fetched == HOST_END) {
			close(channel->in);
			channel->in = -1;
		} else {
			insb(HOST_PORT_DATA(index), channel->bytes, channel->fetched);
		}
	}
	if (channel->in < 0 || !channel->fetched)
		return false;
	size = write(channel->in, channel->bytes + channel->passed_on,
		     channel->fetched - channel->passed_on);
	channel->passed_on += size < 0 ? 0 : size;
	return size > 0;
}

static void serve(int count)
{
	for (int nap = 0;;) {
		bool busy = false;

		if (!poll(outs, count, nap) && nap)
			outl(nap, HOST_PORT_IDLE);
		for (int i = 0; i < count; i++)
			busy |= (int)carry_out(i) | (int)carry_in(i);
		if (busy)
			nap = 0;
		else if (nap < LONGEST_NAP_MS)
			nap++;
	}
}

int main(int argc, char **argv)
{
	int count = argc - 1;

	if (count > HOST_CHANNELS)
		errx(EXIT_FAILURE, "the limit is %d channels", HOST_CHANNELS);
	for (int i = 0; i < count; i++) {
		const char *name = argv[i + 1];
		bool terminal = !strcmp(name, "terminal");

		outs[i] = (struct pollfd){ terminal ? make_terminal() : make_pipe(name, "out"),
					   POLLIN, 0 };
		channels[i].in = terminal ? dup(outs[i].fd) : make_pipe(name, "in");
	}
	if (iopl(ALL_PORTS) || daemon(true, true))
		err(EXIT_FAILURE, "cannot serve the ports");
	serve(count);
}
