// SPDX-License-Identifier: GPL-2.0-only
/* A growing run of bytes. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "buffer.h"

#define READ_SIZE 4096

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!buffer->data || buffer->size + size >= buffer->room) {
		buffer->room = 2 * (buffer->size + size) + 1;
		buffer->data = reallocate(buffer->data, buffer->room);
	}
	memcpy(buffer->data + buffer->size, bytes, size);
	buffer->size += size;
	buffer->data[buffer->size] = '\0';
}

void buffer_append_string(struct buffer *buffer, const char *string)
{
	buffer_append(buffer, string, strlen(string));
}

void buffer_drop(struct buffer *buffer, size_t size)
{
	if (!buffer->data)
		return;
	buffer->size -= size;
	memmove(buffer->data, buffer->data + size, buffer->size + 1);
}

ssize_t buffer_read(struct buffer *buffer, int file)
{
	char bytes[READ_SIZE];
	ssize_t size = read(file, bytes, sizeof(bytes));

	if (size > 0)
		buffer_append(buffer, bytes, size);
	return size;
}

bool buffer_read_all(struct buffer *buffer, int file, size_t limit)
{
	ssize_t size;

	do
		size = buffer_read(buffer, file);
	while (size > 0 && buffer->size <= limit);
	return size >= 0;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}
