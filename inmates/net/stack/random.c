// SPDX-License-Identifier: BSD-2-Clause
/* Numbers that a peer cannot predict, from one secret and with no system call after the start. */
#include <md5.h>
#include <sys/random.h>

#include "stack.h"

#define US_PER_SEQUENCE_NUMBER 4

static uint8_t secret[MD5_DIGEST_LENGTH];

int random_init(void)
{
	if (getrandom(secret, sizeof(secret), 0) != sizeof(secret))
		return net_complain(errno, "cannot get random numbers: %s", strerror(errno));
	return 0;
}

static uint32_t keyed_hash(const void *data, size_t size)
{
	uint32_t digest[MD5_DIGEST_LENGTH / sizeof(uint32_t)];
	MD5_CTX context;

	MD5Init(&context);
	MD5Update(&context, data, size);
	MD5Update(&context, secret, sizeof(secret));
	MD5Final((uint8_t *)digest, &context);
	return digest[0];
}

uint32_t stack_random(void)
{
	static uint64_t counter;

	counter++;
	return keyed_hash(&counter, sizeof(counter));
}

/* RFC 6528, section 3. */
uint32_t initial_sequence_number(const ip_addr_t *local, uint16_t local_port,
				 const ip_addr_t *remote, uint16_t remote_port)
{
	struct net_address ends[2];

	memset(ends, 0, sizeof(ends)); /* the padding is hashed too */
	address_from_lwip(local, local_port, &ends[0]);
	address_from_lwip(remote, remote_port, &ends[1]);
	return keyed_hash(ends, sizeof(ends)) + net_now_us() / US_PER_SEQUENCE_NUMBER;
}
