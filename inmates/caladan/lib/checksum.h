/* SPDX-License-Identifier: BSD-2-Clause */
/* CRC-32C, by SSE4.2's instruction. A running sum starts as CRC_START and ends inverted. */
#ifndef CALADAN_CHECKSUM_H
#define CALADAN_CHECKSUM_H

#include <nmmintrin.h>
#include <string.h>

#include "format.h"

#define CRC_START 0xffffffffU

typedef uint64_t __attribute__((may_alias, aligned(1))) any_u64;
typedef uint32_t __attribute__((may_alias, aligned(1))) any_u32;
typedef uint16_t __attribute__((may_alias, aligned(1))) any_u16;

static inline __attribute__((always_inline)) uint64_t crc_words(uint64_t sum, const uint8_t **bytes,
								size_t size)
{
#pragma GCC unroll 32
	for (size_t at = 0; at < size; at += sizeof(uint64_t))
		sum = _mm_crc32_u64(sum, *(const any_u64 *)(*bytes + at));
	*bytes += size;
	return sum;
}

/* Unrolled by the bits of the size, so that it takes little more than an instruction a word. */
static inline uint32_t crc_add(uint64_t sum, const void *data, size_t size)
{
	const uint8_t *bytes = data;

	for (const uint8_t *end = bytes + (size & ~255UL); bytes != end;)
		sum = crc_words(sum, &bytes, 256);
#pragma GCC unroll 5
	for (size_t piece = 128; piece >= sizeof(uint64_t); piece /= 2)
		if (size & piece)
			sum = crc_words(sum, &bytes, piece);
	if (size % sizeof(uint64_t) == 0)
		return sum;
	if (size & sizeof(uint32_t)) {
		sum = _mm_crc32_u32(sum, *(const any_u32 *)bytes);
		bytes += sizeof(uint32_t);
	}
	if (size & sizeof(uint16_t)) {
		sum = _mm_crc32_u16(sum, *(const any_u16 *)bytes);
		bytes += sizeof(uint16_t);
	}
	return size & 1 ? _mm_crc32_u8(sum, *bytes) : sum;
}

static inline __attribute__((always_inline)) uint32_t
record_checksum(const struct record *record, size_t size, uint64_t salt, uint64_t position)
{
	uint32_t sum = _mm_crc32_u64(CRC_START, salt ^ position);

	return ~crc_add(_mm_crc32_u32(sum, record->type_and_size), record + 1, size);
}

static inline uint32_t digest_add(uint32_t digest, const struct record *record)
{
	return _mm_crc32_u32(digest, record->checksum);
}

#endif
