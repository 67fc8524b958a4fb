// SPDX-License-Identifier: BSD-2-Clause
/* The little of a C library that Caladan needs here. files/build.mk gives it these names. */
#include <poll.h>
#include <sys/mman.h>

#include "../../caladan/lib/error.h"
#include "devices/links.h"
#include "files/storage.h"
#include "program/program.h"
#include "time/clocks.h"

#define SENTENCE_SIZE 256

static char sentence[SENTENCE_SIZE];

const char *caladan_error(void)
{
	return sentence;
}

void caladan_set_error(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vformat_string(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
}

char *storage_strerror(int error)
{
	static char text[sizeof("error -2147483648")];

	format_string(text, sizeof(text), "error %d", error);
	return text;
}

/* Only a failure of the next would be read there, and that has none. */
int *storage___errno_location(void)
{
	static int unused;

	return &unused;
}

ssize_t storage_getrandom(void *bytes, size_t size, unsigned int flags)
{
	(void)flags;
	random_fill(bytes, size);
	return size;
}

int storage_clock_gettime(clockid_t clock, struct timespec *time)
{
	*time = to_timespec(node_time() + (clock_is_wall(clock) ? node_epoch() : 0));
	return 0;
}

/* Counts are far too small to overflow. */
void *storage_calloc(size_t count, size_t size)
{
	return heap_take(count * size);
}

/* Without vector registers, alignment is only a matter of speed. */
void *storage_aligned_alloc(size_t alignment, size_t size)
{
	(void)alignment;
	return heap_take(size);
}

/* Caladan's arrays only grow. */
void *storage_reallocarray(void *block, size_t count, size_t size)
{
	return heap_grow(block, count * size);
}

void storage_free(void *block)
{
	heap_give(block);
}

void *storage_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
	gpa_t frames = 0;

	(void)address, (void)protection, (void)file, (void)offset;
	if (!(flags & MAP_HUGETLB))
		frames = frames_take(size / FRAME_SIZE);
	else if (size == LARGE_SIZE)
		frames = frames_take_large(0);
	return frames ? frames_pointer(frames) : MAP_FAILED;
}

int storage_munmap(void *memory, size_t size)
{
	frames_give(frames_address(memory), size / FRAME_SIZE);
	return 0;
}

/* Only a served disk lets Caladan sleep, and it has just armed its bell. */
int storage_poll(struct pollfd *files, nfds_t count, int timeout)
{
	(void)files, (void)count;
	links_hold_core(timeout * MILLISECOND);
	return 0;
}
