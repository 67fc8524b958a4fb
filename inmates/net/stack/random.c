// SPDX-License-Identifier: BSD-2-Clause
/* Numbers that a peer cannot predict, from one secret and with no system call after the start. */
#include <sys/random.h>

#include "stack.h"

#define US_PER_SEQUENCE_NUMBER 4

static uint64_t secret[2];

int random_init(void)
{
	if (getrandom(secret, sizeof(secret), 0) != sizeof(secret))
		return net_complain(errno, "cannot get random numbers: %m");
	return 0;
}

static uint64_t rotate(uint64_t word, unsigned int bits)
{
	return word << bits | word >> (64 - bits);
}

static void half_round(uint64_t *a, uint64_t *b, uint64_t *c, uint64_t *d, unsigned int first,
		       unsigned int second)
{
	*a += *b;
	*c += *d;
	*b = rotate(*b, first) ^ *a;
	*d = rotate(*d, second) ^ *c;
	*a = rotate(*a, 32);
}

static void mix(uint64_t v[4], unsigned int rounds)
{
	while (rounds--) {
		half_round(&v[0], &v[1], &v[2], &v[3], 13, 16);
		half_round(&v[2], &v[1], &v[0], &v[3], 17, 21);
	}
}

/* By Aumasson and Bernstein. Debian's libraries of it use registers that the library OS may not. */
uint64_t siphash_2_4(const uint64_t key[2], const uint64_t *words, size_t count)
{
	uint64_t v[4] = { key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
			  key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573 };

	for (size_t i = 0; i <= count; i++) {
		uint64_t word = i < count ? words[i] : count * sizeof(*words) << 56;

		v[3] ^= word;
		mix(v, 2);
		v[0] ^= word;
	}
	v[2] ^= UINT8_MAX;
	mix(v, 4);
	return v[0] ^ v[1] ^ v[2] ^ v[3];
}

uint32_t stack_random(void)
{
	static uint64_t counter;

	counter++;
	return siphash_2_4(secret, &counter, 1);
}

/* RFC 6528, section 3. */
uint32_t initial_sequence_number(const ip_addr_t *local, uint16_t local_port,
				 const ip_addr_t *remote, uint16_t remote_port)
{
	union {
		struct net_address ends[2];
		uint64_t words[2 * sizeof(struct net_address) / sizeof(uint64_t)];
	} name = { .words = {} }; /* the padding is hashed too */

	address_from_lwip(local, local_port, &name.ends[0]);
	address_from_lwip(remote, remote_port, &name.ends[1]);
	return siphash_2_4(secret, name.words, ARRAY_SIZE(name.words)) +
	       net_now_us() / US_PER_SEQUENCE_NUMBER;
}
