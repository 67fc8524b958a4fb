// SPDX-License-Identifier: BSD-2-Clause
/* What the stack needs of a C library, and the memory for its frames. */
#include <sys/random.h>

#include "memory/frames.h"
#include "network/internal.h"
#include "program/program.h"

_Static_assert(FRAME_BLOCK_SIZE == FRAME_SIZE, "a block is a frame of memory");

void *malloc(size_t size)
{
	return heap_take(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return heap_take(nmemb * size);
}

void *realloc(void *ptr, size_t size)
{
	return heap_grow(ptr, size);
}

void free(void *ptr)
{
	heap_give(ptr);
}

ssize_t getrandom(void *buffer, size_t length, unsigned int flags)
{
	(void)flags;
	random_fill(buffer, length);
	return length;
}

int *__errno_location(void)
{
	static int value;

	return &value;
}

/* Only a lack of memory is left to complain of, and the callers report that. */
int net_complain(int error, const char *format, ...)
{
	(void)format;
	return -error;
}

void *host_take_block(void)
{
	gpa_t frame = frames_take(1);

	return frame ? frames_pointer(frame) : NULL;
}

void host_give_block(void *block)
{
	frames_give(frames_address(block), 1);
}
