// SPDX-License-Identifier: GPL-2.0-only
/* SipHash (Aumasson and Bernstein, 2012) with one round for each word and three at the end. */
#include <limits.h>

#include "data/hash.h"

#define WORD_BITS  64
#define FINAL_MARK 0xff

uint64_t hash_secret[2];

struct sip {
	uint64_t v0, v1, v2, v3;
};

static inline uint64_t rotate(uint64_t word, int bits)
{
	return word << bits | word >> (WORD_BITS - bits);
}

static inline void sip_round(struct sip *s)
{
	s->v0 += s->v1;
	s->v2 += s->v3;
	s->v1 = rotate(s->v1, 13) ^ s->v0;
	s->v3 = rotate(s->v3, 16) ^ s->v2;
	s->v0 = rotate(s->v0, 32) + s->v3;
	s->v2 += s->v1;
	s->v1 = rotate(s->v1, 17) ^ s->v2;
	s->v3 = rotate(s->v3, 21) ^ s->v0;
	s->v2 = rotate(s->v2, 32);
}

static inline void absorb(struct sip *s, uint64_t word)
{
	s->v3 ^= word;
	sip_round(s);
	s->v0 ^= word;
}

static uint64_t sip_hash(struct bytes text)
{
	struct sip s = { hash_secret[0] ^ 0x736f6d6570736575, hash_secret[1] ^ 0x646f72616e646f6d,
			 hash_secret[0] ^ 0x6c7967656e657261, hash_secret[1] ^ 0x7465646279746573 };
	uint64_t word, last = (uint64_t)text.length << (WORD_BITS - CHAR_BIT);

	for (; text.length >= sizeof(word); text = bytes_after(text, sizeof(word))) {
		memcpy(&word, text.data, sizeof(word));
		absorb(&s, word);
	}
	for (size_t i = 0; i < text.length; i++)
		last |= (uint64_t)(uint8_t)text.data[i] << (i * CHAR_BIT);
	absorb(&s, last);
	s.v2 ^= FINAL_MARK;
	sip_round(&s);
	sip_round(&s);
	sip_round(&s);
	return s.v0 ^ s.v1 ^ s.v2 ^ s.v3;
}

uint32_t hash_of(struct bytes name)
{
	return (uint32_t)sip_hash(name);
}

uint64_t random_below(uint64_t limit)
{
	static uint64_t counter;

	counter++;
	return sip_hash(bytes_at(&counter, sizeof(counter))) % limit;
}
