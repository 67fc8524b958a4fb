/* SPDX-License-Identifier: BSD-2-Clause */
/* The program's buffers of one read or write, which are used up from the front. */
#ifndef LIBOS_BUFFERS_H
#define LIBOS_BUFFERS_H

#include <sys/uio.h>

#include "base/base.h"

#define MAX_TRANSFER 0x7ffff000UL /* in one call, as on Linux */

struct buffers {
	const struct iovec *next;
	size_t used; /* of that one */
	size_t left; /* in all */
};

long buffers_init(struct buffers *buffers, const struct iovec *vector, size_t count);
/* Uses up the next contiguous piece, of `most` bytes at most. Some bytes must be left. */
struct iovec buffers_next(struct buffers *buffers, size_t most);
/* These copy as much as is left, and return how much that was. */
size_t buffers_put(struct buffers *buffers, const void *bytes, size_t size);
size_t buffers_get(struct buffers *buffers, void *bytes, size_t size);
/* Abandons the call now, if reading that much would. */
void buffers_check(struct buffers buffers, size_t size);

#endif
