/* SPDX-License-Identifier: BSD-2-Clause */
/* What has been written to a pipe or a local socket, and not yet read. */
#ifndef LIBOS_QUEUE_H
#define LIBOS_QUEUE_H

#include "files/file.h"

#define QUEUE_CAPACITY (64 * KIB)

struct queue {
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
/* FIONREAD. */
long queue_control(const struct queue *queue, unsigned int request, int *count);

static inline bool queue_is_empty(const struct queue *queue)
{
	return list_is_empty(&queue->messages);
}

#endif
