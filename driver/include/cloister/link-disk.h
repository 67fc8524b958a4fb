/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A disk that root serves over a link. Data lies in the link's buffers, and `buffer` is an offset
 * from the start of the link. Offsets and sizes on the disk are bytes, in whole blocks.
 *
 * A flush makes durable all that was answered before it was sent. A server that restarts may carry
 * out again a request that it has not answered. One that it has answered it never touches again.
 */
#pragma once

#include <cloister/typed-calls.h>

// clang-format off
#define CLOISTER_DISK_CALLS(CALL, p) \
	CALL(p, 1, describe, (), (uint64_t size; uint32_t block_size, read_only;)) \
	CALL(p, 2, read, (uint64_t offset; uint32_t size, buffer;), ()) \
	CALL(p, 3, write, (uint64_t offset; uint32_t size, buffer;), ()) \
	CALL(p, 4, flush, (), ()) \
	CALL(p, 5, zero, (uint64_t offset, size;), ())
// clang-format on

CLOISTER_DECLARE_CALLS(cloister_disk, CLOISTER_DISK_CALLS)
