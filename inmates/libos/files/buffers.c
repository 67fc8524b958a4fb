// SPDX-License-Identifier: BSD-2-Clause
/* Walks the vector of a read or a write. */
#include "files/buffers.h"

long buffers_init(struct buffers *buffers, const struct iovec *vector, size_t count)
{
	*buffers = (struct buffers){ .next = vector };
	if (count > UIO_MAXIOV)
		return -EINVAL;
	for (; count--; vector++) {
		if (vector->iov_len > INT64_MAX)
			return -EINVAL;
		buffers->left = MIN(buffers->left + vector->iov_len, MAX_TRANSFER);
	}
	return 0;
}

struct iovec buffers_next(struct buffers *buffers, size_t most)
{
	struct iovec piece;

	for (; buffers->used == buffers->next->iov_len; buffers->next++)
		buffers->used = 0;
	piece.iov_base = (char *)buffers->next->iov_base + buffers->used;
	piece.iov_len = MIN(MIN(most, buffers->left), buffers->next->iov_len - buffers->used);
	buffers->used += piece.iov_len;
	buffers->left -= piece.iov_len;
	return piece;
}

size_t buffers_put(struct buffers *buffers, const void *bytes, size_t size)
{
	size = MIN(size, buffers->left);
	for (size_t done = 0; done < size;) {
		struct iovec piece = buffers_next(buffers, size - done);

		memcpy(piece.iov_base, (const char *)bytes + done, piece.iov_len);
		done += piece.iov_len;
	}
	return size;
}

size_t buffers_get(struct buffers *buffers, void *bytes, size_t size)
{
	size = MIN(size, buffers->left);
	for (size_t done = 0; done < size;) {
		struct iovec piece = buffers_next(buffers, size - done);

		memcpy((char *)bytes + done, piece.iov_base, piece.iov_len);
		done += piece.iov_len;
	}
	return size;
}

void buffers_check(struct buffers buffers, size_t size)
{
	while (size) {
		struct iovec piece = buffers_next(&buffers, MIN(size, FRAME_SIZE));
		const volatile char *bytes = piece.iov_base;

		(void)bytes[0];
		(void)bytes[piece.iov_len - 1];
		size -= piece.iov_len;
	}
}
