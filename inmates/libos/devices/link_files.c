// SPDX-License-Identifier: BSD-2-Clause
/* The files of <cloister/link-device.h>. Links that the library OS uses itself are busy. */
#include <cloister/link-device.h>
#include <cloister/stream.h>

#include "devices/devices.h"
#include "devices/links.h"
#include "files/mounts.h"
#include "memory/regions.h"

#define MOST_TRIES 4

/* A link that has been opened. A `link` node's stays so until it is gone, with what is unread. */
struct port {
	struct link_end end;
	struct list link, files;
	struct link_file *ring_taker;
	struct contents *mappings; /* empty, but each mapping has a reference to it */
	unsigned int writers, resets;
	bool has_written, peer_ran;
};

struct link_file {
	struct file file;
	struct list link;
	struct port *port;
	unsigned int events, resets;
	bool streams;
};

static struct list ports = EMPTY_LIST(ports);

static void drop_unused_ports(void)
{
	for_each_item(port, &ports, struct port, link) {
		if (!list_is_empty(&port->files) || port->mappings->references > 1 ||
		    (port->end.about.protocol == CLOISTER_PROTOCOL_USER &&
		     !link_is_gone(&port->end)))
			continue;
		link_close(&port->end);
		contents_release(port->mappings);
		list_remove(&port->link);
		heap_give(port);
	}
}

static struct port *port_of(const struct cloister_link *about)
{
	struct port *port;

	for_each_item(open, &ports, struct port, link)
		if (open->end.about.serial == about->serial)
			return open;
	port = heap_take(sizeof(*port));
	if (!port)
		return NULL;
	port->mappings = contents_create(false);
	if (!port->mappings || !link_take(&port->end, (struct link_query){ .name = about->name })) {
		contents_release(port->mappings);
		heap_give(port);
		return NULL;
	}
	port->mappings->size = MAX_CONTENTS_SIZE;
	list_init(&port->files);
	list_add_before(&ports, &port->link);
	return port;
}

static int64_t note_restart(struct port *port, int64_t result)
{
	if (result == LINK_RESTARTED) {
		port->resets += port->peer_ran;
		port->peer_ran = false;
	}
	return result;
}

/* A peer that stops and then starts again is one reset. All that it sent is read first. */
static void watch_peer(struct port *port)
{
	struct cloister_link now;

	link_describe(port->end.handle, &now);
	note_restart(port, now.peer_state == CLOISTER_PEER_RUNNING ? 0 : LINK_RESTARTED);
	port->peer_ran =
		now.peer_state == CLOISTER_PEER_RUNNING && cloister_ring_is_joined(&port->end.ring);
}

/* The bell stays armed for whatever the stream is short of. */
static unsigned int stream_events(struct port *port)
{
	struct cloister_ring *ring = &port->end.ring;
	int64_t data, room;

	link_arm(&port->end, 1);
	if (!cloister_stream_data(ring, 1))
		cloister_ring_await_data(ring);
	if (cloister_ring_room(ring, PIPE_BUF) < PIPE_BUF)
		cloister_ring_await_room(ring);
	data = cloister_stream_data(ring, 1);
	room = cloister_ring_room(ring, PIPE_BUF);
	if (data == CLOISTER_RING_BROKEN || room < 0) {
		note_restart(port, link_restart(&port->end));
		cloister_ring_await_data(ring);
		return READABLE | WRITABLE;
	}
	if (data)
		port->peer_ran = true;
	else
		watch_peer(port);
	return (data ? READABLE : 0) | (room >= PIPE_BUF ? WRITABLE : 0);
}

static bool has_streams(struct port *port)
{
	for_each_item(file, &port->files, struct link_file, link)
		if (file->streams)
			return true;
	return false;
}

static void refresh(struct port *port)
{
	unsigned int events = 0;

	if (port->ring_taker)
		events = link_is_armed(&port->end) ? 0 : POLLIN;
	else if (!list_is_empty(&port->files))
		events = stream_events(port);
	if (link_is_gone(&port->end))
		events |= POLLHUP | READABLE;
	for_each_item(file, &port->files, struct link_file, link) {
		file->events = events | (file->resets != port->resets ? READABLE | POLLERR : 0);
		if (file->events)
			file_notify(&file->file, file->events);
	}
}

void link_files_serve(void)
{
	for_each_item(port, &ports, struct port, link)
		refresh(port);
	drop_unused_ports();
}

static long begin_streaming(struct link_file *file)
{
	bool was_reset = file->resets != file->port->resets;

	if (file->port->ring_taker)
		return -EBUSY;
	file->streams = true;
	file->resets = file->port->resets;
	return was_reset ? -ECONNRESET : 0;
}

static long read_bytes(struct link_file *file, struct buffers *buffers)
{
	struct link_end *end = &file->port->end;
	bool gone = link_is_gone(end);
	int64_t data = cloister_stream_data(&end->ring, buffers->left), done = 0;

	if (data == CLOISTER_STREAM_END) {
		cloister_stream_pass_end(&end->ring);
		return 0;
	}
	while (done < data && buffers->left) {
		struct iovec piece = buffers_next(buffers, data - done);

		if (note_restart(file->port, link_read(end, piece.iov_base, piece.iov_len)) < 0)
			return begin_streaming(file) ?: -ECONNRESET;
		done += piece.iov_len;
	}
	return done ?: gone ? -ECONNRESET : -EAGAIN;
}

static long write_bytes(struct link_file *file, struct buffers *buffers)
{
	struct link_end *end = &file->port->end;
	int64_t room = cloister_ring_room(&end->ring, buffers->left), done = 0;

	if (link_is_gone(end))
		return -EPIPE;
	if (room < (int64_t)MIN(buffers->left, PIPE_BUF))
		return -EAGAIN;
	while (done < room && buffers->left) {
		struct iovec piece = buffers_next(buffers, room - done);

		if (note_restart(file->port, link_write(end, piece.iov_base, piece.iov_len)) < 0)
			return begin_streaming(file) ?: -ECONNRESET;
		done += piece.iov_len;
	}
	file->port->has_written = true;
	return done;
}

/* A wait would miss what has come since the try. Only a peer that scribbles takes it away again. */
static long transfer(struct link_file *file, struct buffers *buffers, bool writes)
{
	for (unsigned int tries = 0; tries < MOST_TRIES; tries++) {
		long result =
			begin_streaming(file) ?: (writes ? write_bytes : read_bytes)(file, buffers);

		refresh(file->port);
		if (result != -EAGAIN || !(file->events & (POLLERR | (writes ? POLLOUT : POLLIN))))
			return result;
	}
	return -ECONNRESET;
}

static long read_link(struct file *file, struct buffers *buffers, uint64_t offset)
{
	(void)offset;
	return transfer((struct link_file *)file, buffers, false);
}

static long write_link(struct file *file, struct buffers *buffers, uint64_t offset)
{
	(void)offset;
	return transfer((struct link_file *)file, buffers, true);
}

static unsigned int link_events(struct file *file)
{
	return ((struct link_file *)file)->events;
}

static bool send_to(const struct cloister_link *about, const struct cloister_message *message)
{
	struct port *port = port_of(about);
	int64_t room = port && !port->ring_taker
			       ? cloister_ring_room(&port->end.ring, sizeof(*message))
			       : 0;

	if (room < 0) {
		note_restart(port, link_restart(&port->end));
		room = sizeof(*message);
	}
	return room >= (int64_t)sizeof(*message) &&
	       note_restart(port, link_write(&port->end, message, sizeof(*message))) > 0;
}

static long broadcast(struct cloister_link_broadcast *argument)
{
	struct cloister_link_broadcast request = *argument;
	struct link_query query = { .group = *request.group ? request.group : NULL };
	struct cloister_link about;

	if (!memchr(request.group, '\0', sizeof(request.group)))
		return -EINVAL;
	request.sent = request.missed = 0;
	for (unsigned int entry = 0; entry < CLOISTER_MAX_LINKS; entry++)
		if (link_describe(entry, &about) && link_matches(&about, query))
			++*(send_to(&about, &request.message) ? &request.sent : &request.missed);
	link_files_serve();
	*argument = request;
	return 0;
}

static long describe(const struct port *port, struct cloister_link *about)
{
	if (link_is_gone(&port->end)) {
		*about = port->end.about;
		about->peer_state = CLOISTER_PEER_GONE;
	} else {
		link_describe(port->end.handle, about);
	}
	return 0;
}

static long control_link(struct file *base, unsigned int request, void *argument)
{
	struct link_file *file = (struct link_file *)base;
	struct port *port = file->port;

	switch (request) {
	case CLOISTER_LINK_DESCRIBE:
		return describe(port, argument);
	case CLOISTER_LINK_BROADCAST:
		return broadcast(argument);
	case CLOISTER_LINK_RING:
		link_ring(&port->end);
		return 0;
	case CLOISTER_LINK_TAKE_RINGS:
		if (port->ring_taker ? port->ring_taker != file : has_streams(port))
			return -EBUSY;
		port->ring_taker = file;
		link_disarm(&port->end);
		break;
	case CLOISTER_LINK_ARM:
		if (port->ring_taker != file)
			return -EPERM;
		link_arm(&port->end, 1);
		break;
	default:
		return -ENOTTY;
	}
	refresh(port);
	return 0;
}

static long map_link(struct file *file, struct region *region, uint64_t size)
{
	struct port *port = ((struct link_file *)file)->port;

	if (region->backing != BACKING_SHARED || region->offset + size > port->end.about.size)
		return -EINVAL;
	region->backing = BACKING_DEVICE;
	region->offset += port->end.about.address;
	region->contents = port->mappings;
	port->mappings->references++;
	return 0;
}

static void close_link(struct file *base)
{
	struct link_file *file = (struct link_file *)base;
	struct port *port = file->port;

	list_remove(&file->link);
	port->writers -= file_is_writable(base);
	if (port->ring_taker == file) {
		port->ring_taker = NULL;
		cloister_ring_attach(&port->end.ring, port->end.memory, port->end.about.ring_size,
				     port->end.about.side);
		cloister_ring_resume(&port->end.ring);
	} else if (!port->writers && port->has_written && !port->ring_taker) {
		port->has_written = false;
		cloister_stream_end(&port->end.ring);
		link_ring(&port->end);
	}
	link_files_serve();
}

static const struct file_type link_type = { S_IFCHR,
					    .read = read_link,
					    .write = write_link,
					    .events = link_events,
					    .control = control_link,
					    .map = map_link,
					    .close = close_link };

static bool find_link(const char *name, struct cloister_link *about)
{
	for (unsigned int entry = 0; entry < CLOISTER_MAX_LINKS; entry++)
		if (link_describe(entry, about) &&
		    link_matches(about, (struct link_query){ .name = name }))
			return true;
	return false;
}

static long open_link(struct inode *inode, int flags)
{
	struct cloister_link about;
	struct link_file *file;
	struct port *port;

	if (!find_link(inode->name, &about))
		return -ENOENT;
	port = port_of(&about);
	file = port ? file_create(&link_type, sizeof(*file), flags) : NULL;
	if (!file)
		return port ? -ENOMEM : -EBUSY;
	file->port = port;
	port->writers += file_is_writable(&file->file);
	if (!port->ring_taker)
		stream_events(port); /* what happened before is no news to this file */
	file->resets = port->resets;
	list_add_before(&port->files, &file->link);
	refresh(port);
	return descriptor_add(file, flags);
}

static struct facts facts_of(const struct cloister_link *about)
{
	return (struct facts){ .number = about->serial, .mode = DEVICE_MODE, .open = open_link };
}

static long find(struct inode *folder, const char *name, struct facts *facts)
{
	struct cloister_link about;

	(void)folder;
	drop_unused_ports();
	if (!find_link(name, &about))
		return -ENOENT;
	*facts = facts_of(&about);
	return 0;
}

static long list(struct inode *folder)
{
	struct cloister_link about;
	long result = 0;

	for (unsigned int entry = 0; entry < CLOISTER_MAX_LINKS && !result; entry++)
		if (link_describe(entry, &about) && about.peer_state != CLOISTER_PEER_GONE) {
			struct facts facts = facts_of(&about);

			result = mount_listed(folder, about.name, &facts);
		}
	return result;
}

void link_files_mount(void)
{
	static const struct mount_type type = { .find = find, .list = list };
	static struct mount mount;

	mount_at(&mount, &type, CLOISTER_LINK_FOLDER);
}
