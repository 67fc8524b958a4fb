// SPDX-License-Identifier: GPL-2.0-only
/* The emulator's end of host-ports.h. BOCHS_CHANNELS lists the channels' sockets, by descriptor. */
#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bochs-hooks.h"

/* A machine that runs fewer than this, of the 25,000 that each CPU could, is idle. */
#define IDLE_INSTRUCTIONS_PER_MS 5000

static struct pollfd sockets[HOST_CHANNELS];
static unsigned int channel_count;

static struct channel {
	uint8_t in[HOST_CHUNK], out[HOST_CHUNK];
	size_t taken, written;
} channels[HOST_CHANNELS];

__attribute__((constructor)) static void find_sockets(void)
{
	char *list = getenv("BOCHS_CHANNELS");

	while (list && *list && channel_count < HOST_CHANNELS)
		sockets[channel_count++].fd = (int)strtol(list, &list, 10);
}

uint32_t bochs_port_read(uint16_t port)
{
	unsigned int index = (port - HOST_PORT_BASE) / 2;
	struct channel *channel;
	ssize_t size;

	if (index >= channel_count)
		return HOST_END;
	channel = &channels[index];
	if (port == HOST_PORT_DATA(index))
		return channel->in[channel->taken++ % HOST_CHUNK];
	channel->taken = 0;
	size = recv(sockets[index].fd, channel->in, HOST_CHUNK, MSG_DONTWAIT);
	if (size < 0 && errno == EAGAIN)
		size = 0;
	else if (size <= 0)
		size = HOST_END;
	sockets[index].events = size == HOST_END ? 0 : POLLIN;
	return size;
}

/* Bochs's clock counts instructions, so an idle machine would keep a host core busy with it. */
static void rest_if_idle(uint32_t milliseconds)
{
	static uint64_t before;
	uint64_t now = bochs_instructions();

	if (now - before < (uint64_t)milliseconds * IDLE_INSTRUCTIONS_PER_MS)
		poll(sockets, channel_count, (int)milliseconds);
	before = now;
}

static void flush(unsigned int index)
{
	struct channel *channel = &channels[index];

	for (size_t done = 0; done < channel->written;) {
		ssize_t sent = send(sockets[index].fd, channel->out + done, channel->written - done,
				    MSG_NOSIGNAL);

		if (sent < 0 && errno != EINTR)
			break;
		done += sent < 0 ? 0 : sent;
	}
	channel->written = 0;
}

void bochs_port_write(uint16_t port, unsigned int size, uint32_t value)
{
	unsigned int index = (port - HOST_PORT_BASE) / 2;
	static bool booted;

	(void)size;
	if (port == HOST_PORT_BOOT && booted)
		_exit(EXIT_SUCCESS);
	else if (port == HOST_PORT_BOOT)
		booted = true;
	else if (port == HOST_PORT_IDLE)
		rest_if_idle(value);
	else if (index < channel_count && port == HOST_PORT_CONTROL(index))
		flush(index);
	else if (index < channel_count && channels[index].written < HOST_CHUNK)
		channels[index].out[channels[index].written++] = value;
}
