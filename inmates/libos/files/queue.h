/* SPDX-License-Identifier: BSD-2-Clause */
/* What has been written to a pipe or a local socket, and not yet read. */
#ifndef LIBOS_QUEUE_H
#define LIBOS_QUEUE_H

#include "files/file.h"

#define QUEUE_CAPACITY (64 * KIB)

/* Open files that travel with a message. */
struct parcel {
	size_t count;
	struct file *files[];
};

struct queue {
	struct parcel *arrived; /* with the bytes last taken, for the taker to claim */
	struct list messages;
	size_t bytes;
	size_t cost; /* what counts against its capacity; even an empty message has some */
};

void queue_init(struct queue *queue);
void queue_clear(struct queue *queue);
bool queue_has_room(const struct queue *queue);
/* These return -EAGAIN while it is full. A stream takes PIPE_BUF bytes whole or not at all. */
long queue_add_stream(struct queue *queue, struct buffers *buffers);
long queue_add_message(struct queue *queue, struct buffers *buffers);
/* These need it not to be empty. The second returns the message's whole size. */
long queue_take_stream(struct queue *queue, struct buffers *buffers, bool peek);
long queue_take_message(struct queue *queue, struct buffers *buffers, bool peek);
/* Gives it to the message last added. A read of a stream ends with that message. */
void queue_attach(struct queue *queue, struct parcel *parcel);
/* It may be NULL. */
void parcel_release(struct parcel *parcel);
/* FIONREAD. */
long queue_control(const struct queue *queue, unsigned int request, int *count);

static inline bool queue_is_empty(const struct queue *queue)
{
	return list_is_empty(&queue->messages);
}

#endif
