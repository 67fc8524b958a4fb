// SPDX-License-Identifier: BSD-2-Clause
/* Each write becomes one block of the heap. */
#include <sys/ioctl.h>

#include "files/queue.h"

struct message {
	struct list link;
	size_t size, taken;
	struct parcel *parcel;
	char bytes[];
};

void queue_init(struct queue *queue)
{
	list_init(&queue->messages);
}

static void consume(struct queue *queue, struct message *message, size_t size)
{
	queue->arrived = message->parcel;
	message->parcel = NULL;
	message->taken += size;
	queue->bytes -= size;
	queue->cost -= message->size ? size : 1;
	if (message->taken == message->size) {
		list_remove(&message->link);
		heap_give(message);
	}
}

APART void parcel_release(struct parcel *parcel)
{
	for (size_t index = 0; parcel && index < parcel->count; index++)
		file_release(parcel->files[index]);
	heap_give(parcel);
}

void queue_attach(struct queue *queue, struct parcel *parcel)
{
	OWNER_OF(queue->messages.previous, struct message, link)->parcel = parcel;
}

void queue_clear(struct queue *queue)
{
	for_each_item(message, &queue->messages, struct message, link) {
		consume(queue, message, message->size - message->taken);
		parcel_release(queue->arrived);
	}
}

static size_t room_in(const struct queue *queue)
{
	return QUEUE_CAPACITY - queue->cost;
}

bool queue_has_room(const struct queue *queue)
{
	return room_in(queue) >= PIPE_BUF;
}

static long add(struct queue *queue, struct buffers *buffers, size_t size)
{
	struct message *message;

	buffers_check(*buffers, size);
	message = heap_take(sizeof(*message) + size);
	if (!message)
		return -ENOMEM;
	message->size = buffers_get(buffers, message->bytes, size);
	list_add_before(&queue->messages, &message->link);
	queue->bytes += size;
	queue->cost += size ?: 1;
	return size;
}

long queue_add_stream(struct queue *queue, struct buffers *buffers)
{
	if (room_in(queue) < MIN(buffers->left, PIPE_BUF))
		return -EAGAIN;
	return buffers->left ? add(queue, buffers, MIN(buffers->left, room_in(queue))) : 0;
}

long queue_add_message(struct queue *queue, struct buffers *buffers)
{
	if (buffers->left > QUEUE_CAPACITY)
		return -EMSGSIZE;
	return MAX(buffers->left, 1) > room_in(queue) ? -EAGAIN
						      : add(queue, buffers, buffers->left);
}

long queue_take_stream(struct queue *queue, struct buffers *buffers, bool peek)
{
	long done = 0;

	for_each_item(message, &queue->messages, struct message, link) {
		size_t size = buffers_put(buffers, message->bytes + message->taken,
					  message->size - message->taken);

		if (!size)
			break;
		done += size;
		if (!peek)
			consume(queue, message, size);
		if (queue->arrived)
			break;
	}
	return done;
}

long queue_take_message(struct queue *queue, struct buffers *buffers, bool peek)
{
	struct message *message = OWNER_OF(queue->messages.next, struct message, link);
	size_t size = message->size;

	buffers_put(buffers, message->bytes, size);
	if (!peek)
		consume(queue, message, size);
	return size;
}

long queue_control(const struct queue *queue, unsigned int request, int *count)
{
	if (request != FIONREAD)
		return -ENOTTY;
	*count = queue->bytes;
	return 0;
}
