// SPDX-License-Identifier: GPL-2.0-only
/* Growing and freeing buffers. */
#include <stdlib.h>

#include "base/buffer.h"
#include "base/memory.h"

bool (*buffer_reclaim)(size_t size);

static size_t charge(size_t capacity)
{
	return capacity > BUFFER_SMALL ? capacity : 0;
}

static bool resize(struct buffer *buffer, size_t capacity)
{
	size_t total = memory.buffers - charge(buffer->capacity) + charge(capacity);
	char *data;

	if (charge(capacity) && total > memory.buffer_limit)
		return false;
	data = realloc(buffer->data, capacity);
	if (!data)
		return false;
	memory.buffers = total;
	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}

OUT_OF_LINE bool buffer_grow(struct buffer *buffer, size_t room)
{
	size_t length = buffer_length(buffer);
	size_t needed;

	if (room > memory.buffer_limit)
		return false;
	/* Moving the bytes down pays only if it frees a fair part of what it copies. */
	if (buffer->start > length / 4) {
		memmove(buffer->data, buffer->data + buffer->start, length);
		buffer->start = 0;
		buffer->end = length;
		if (buffer->capacity - length >= room)
			return true;
	}
	needed = MAX(buffer->end + room, BUFFER_SMALL);
	if (needed < 2 * buffer->capacity && resize(buffer, 2 * buffer->capacity))
		return true;
	while (!resize(buffer, needed))
		if (!buffer_reclaim || !buffer_reclaim(needed))
			return false;
	return true;
}

OUT_OF_LINE void buffer_free(struct buffer *buffer)
{
	memory.buffers -= charge(buffer->capacity);
	free(buffer->data);
	*buffer = (struct buffer){};
}
