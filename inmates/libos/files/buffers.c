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

static bool is_one_piece(const struct buffers *buffers, size_t size)
{
	return size && size <= buffers->next->iov_len - buffers->used;
}

static void *take_piece(struct buffers *buffers, size_t size)
{
	char *start = (char *)buffers->next->iov_base + buffers->used;

	buffers->used += size;
	buffers->left -= size;
	return start;
}

static APART void put_pieces(struct buffers *buffers, const char *bytes, size_t size)
{
	while (size) {
		struct iovec piece = buffers_next(buffers, size);

		memcpy(piece.iov_base, bytes, piece.iov_len);
		bytes += piece.iov_len;
		size -= piece.iov_len;
	}
}

size_t buffers_put(struct buffers *buffers, const void *bytes, size_t size)
{
	size = MIN(size, buffers->left);
	if (is_one_piece(buffers, size))
		memcpy(take_piece(buffers, size), bytes, size);
	else
		put_pieces(buffers, bytes, size);
	return size;
}

static APART void get_pieces(struct buffers *buffers, char *next, size_t size)
{
	struct buffers rest = { buffers->next, buffers->used, size }; /* in registers */

	while (rest.left) {
		struct iovec piece = buffers_next(&rest, rest.left);

		memcpy(next, piece.iov_base, piece.iov_len);
		next += piece.iov_len;
	}
	*buffers = (struct buffers){ rest.next, rest.used, buffers->left - size };
}

size_t buffers_get(struct buffers *buffers, void *bytes, size_t size)
{
	size = MIN(size, buffers->left);
	if (is_one_piece(buffers, size))
		memcpy(bytes, take_piece(buffers, size), size);
	else
		get_pieces(buffers, bytes, size);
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
