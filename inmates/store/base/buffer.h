/* SPDX-License-Identifier: GPL-2.0-only */
/* Bytes that are added at one end and taken from the other, within memory.buffer_limit. */
#ifndef STORE_BASE_BUFFER_H
#define STORE_BASE_BUFFER_H

#include "base/bytes.h"

/* Up to this size a buffer is outside the limit, so that every client can always be served. */
#define BUFFER_SMALL 256

/* All zeroes is an empty buffer. */
struct buffer {
	char *data;
	size_t start, end, capacity;
};

/* Called at the limit. Returns whether it freed some holder of more than @size bytes. */
extern bool (*buffer_reclaim)(size_t size);

bool buffer_grow(struct buffer *buffer, size_t room);
void buffer_free(struct buffer *buffer);

static inline size_t buffer_length(const struct buffer *buffer)
{
	return buffer->end - buffer->start;
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
	return bytes_at(buffer->data ? buffer->data + buffer->start : "", buffer_length(buffer));
}

/* Makes @room bytes free after the end. */
static inline bool buffer_reserve(struct buffer *buffer, size_t room)
{
	return buffer->capacity - buffer->end >= room || buffer_grow(buffer, room);
}

static inline bool buffer_append(struct buffer *buffer, struct bytes bytes)
{
	if (!bytes.length)
		return true;
	if (!buffer_reserve(buffer, bytes.length))
		return false;
	memcpy(buffer->data + buffer->end, bytes.data, bytes.length);
	buffer->end += bytes.length;
	return true;
}

/* Empties it, and keeps its memory if that is at most @kept bytes. */
static inline void buffer_clear(struct buffer *buffer, size_t kept)
{
	buffer->start = buffer->end = 0;
	if (buffer->capacity > kept)
		buffer_free(buffer);
}

static inline void buffer_consume(struct buffer *buffer, size_t length)
{
	buffer->start += length;
	if (buffer->start == buffer->end)
		buffer_clear(buffer, BUFFER_SMALL);
}

#endif
