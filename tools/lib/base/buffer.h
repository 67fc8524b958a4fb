/* SPDX-License-Identifier: GPL-2.0-only */
/* A growing run of bytes. All zeroes is an empty one. */
#ifndef TOOLS_BUFFER_H
#define TOOLS_BUFFER_H

#include "util.h"

struct buffer {
	char *data; /* followed by a terminator, once anything has been appended */
	size_t size, room;
};

void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_append_string(struct buffer *buffer, const char *string);
/* Forgets the first `size` bytes. */
void buffer_drop(struct buffer *buffer, size_t size);
/* Appends what one read() gives, and returns its result. */
ssize_t buffer_read(struct buffer *buffer, int file);
/* Reads until the file ends or the buffer holds more than `limit`. Sets errno on failure. */
bool buffer_read_all(struct buffer *buffer, int file, size_t limit);
void buffer_free(struct buffer *buffer);

static inline const char *buffer_string(const struct buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}

#endif
